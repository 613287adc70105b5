"""DICOM whole-slide images: many files to a slide, decoded by OpenSlide or passed through."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openslide
from numpy.typing import NDArray

from .jpeg import standalone_jpeg
from .scanner import ScannerReader
from .tiff_page import read_bytes

WHOLE_SLIDE_IMAGE = "1.2.840.10008.5.1.4.1.1.77.1.6"
_JPEG_BASELINE = "1.2.840.10008.1.2.4.50"
_SERIES_UID_TAG = 0x0020000E
_PIXEL_DATA_HEADER_BYTES = 12
_ITEM_HEADER_BYTES = 8
_MAX_FRAME_BYTES = 2**24


def may_be_dicom(name: str) -> bool:
    """Archives also name DICOM files by their UID, or give them no suffix at all."""
    return "." not in name or bool(re.search(r"\.(?:dcm|dicom|[0-9]+)$", name, re.IGNORECASE))


def slide_series(path: str) -> str | None:
    """Give the series that a file belongs to, if it is one level of a whole-slide image."""
    from pydicom.filereader import read_partial  # Slow to import, and most folders hold no DICOM.

    try:
        with Path(path).open("rb") as file:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_UID_TAG)
        is_level = header.SOPClassUID == WHOLE_SLIDE_IMAGE and "VOLUME" in header.ImageType
        return str(header.SeriesInstanceUID) if is_level else None
    except Exception:  # Whatever is wrong with it, it is no slide.
        return None


class _Frames(NamedTuple):
    path: str
    starts: NDArray[np.int64]
    """Where each frame's item starts, in rows of tiles."""
    rgb: bool


class DicomReader(ScannerReader):
    def __init__(self, files: list[Path], cache: openslide.OpenSlideCache) -> None:
        super().__init__(files[0], cache)
        found = [frames for file in files if (frames := _index_frames(file, self.info.tile_size))]
        sizes = [size for size, _ in found]
        # Two files of one size are focal planes or parts, and only OpenSlide knows which it shows.
        self._frames = {size: frames for size, frames in found if sizes.count(size) == 1}

    def stored_tile(self, level: int, column: int, row: int, size: tuple[int, int]) -> bytes | None:
        width, height, _ = self.info.levels[level]
        side = self.info.tile_size
        frames = self._frames.get((width, height))
        if frames is None or (column + 1) * side > width or (row + 1) * side > height:
            return None
        start = int(frames.starts[row, column])
        length = int.from_bytes(read_bytes(frames.path, start + 4, 4), "little")
        data = read_bytes(frames.path, start + _ITEM_HEADER_BYTES, min(length, _MAX_FRAME_BYTES))
        return standalone_jpeg(data, size, tables=None, rgb=frames.rgb)


def _index_frames(path: Path, tile_size: int) -> tuple[tuple[int, int], _Frames] | None:
    """Locate a level's frames, if they are JPEG tiles that simply follow one another in rows."""
    from pydicom import dcmread
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    try:
        with path.open("rb") as file:
            header = dcmread(file, stop_before_pixels=True)
            width, height = header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows
            grid = -(-height // tile_size), -(-width // tile_size)
            if (
                header.file_meta.TransferSyntaxUID != _JPEG_BASELINE
                or header.get("DimensionOrganizationType") != "TILED_FULL"
                or (header.Columns, header.Rows) != (tile_size, tile_size)
            ):
                return None
            file.seek(_PIXEL_DATA_HEADER_BYTES, 1)
            offsets = parse_basic_offsets(file)
            starts = np.add(offsets, file.tell()) if offsets else np.array(parse_fragments(file)[1])
        rgb = header.PhotometricInterpretation == "RGB"
        return (width, height), _Frames(str(path), starts.reshape(grid), rgb)
    except Exception:  # OpenSlide has accepted the slide, and decodes what is not found here.
        return None
