"""DICOM whole-slide images: many files to a slide, decoded by OpenSlide or passed through."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openslide
from numpy.typing import NDArray

from ..cache import SlideCache
from ..errors import UnreadableTileError
from ..reader import Box, Pixels
from .files import read_bytes
from .grid import Grid
from .jpeg import decode_jpeg, standalone_jpeg
from .scanner import ScannerReader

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
    """A level whose frames are JPEG tiles that simply follow one another in rows."""

    path: str
    grid: Grid
    starts: NDArray[np.int64]
    rgb: bool

    def jpeg(self, index: int, *, wait: bool = True) -> bytes | None:
        start = int(self.starts[index])
        declared = int.from_bytes(read_bytes(self.path, start + 4, 4, wait=wait), "little")
        length = min(declared, _MAX_FRAME_BYTES)
        data = read_bytes(self.path, start + _ITEM_HEADER_BYTES, length, wait=wait)
        return standalone_jpeg(data, self.grid.block_size, tables=None, rgb=self.rgb)

    def decode(self, index: int) -> Pixels:
        if not (jpeg := self.jpeg(index)):
            raise UnreadableTileError("the file's tile is corrupt: it is not a whole JPEG")
        return decode_jpeg(jpeg)


class DicomReader(ScannerReader):
    """Reads plain JPEG frames itself, and leaves the rest to OpenSlide.

    Some converters label YCbCr frames as RGB. OpenSlide believes the label and shows them in
    false colours; here the frame's own markers decide.
    """

    def __init__(self, path: Path, shared: openslide.OpenSlideCache, cache: SlideCache) -> None:
        super().__init__(path, shared)
        self._blocks = cache
        files = _series_files(path)
        self.info = replace(self.info, parts=tuple(sorted(map(str, files))))
        found = [frames for file in files if (frames := _index_frames(file))]
        self._frames: dict[int, _Frames] = {}
        for index, level in enumerate(self.info.levels):
            # Two files of one size are focal planes or parts: only OpenSlide knows which it shows.
            if len(matches := [frames for frames in found if frames.grid[:2] == level[:2]]) == 1:
                self._frames[index] = matches[0]

    def stores_tile(self, level: int, box: Box) -> bool:
        return level in self._frames and self._frames[level].grid.whole_block_at(box) is not None

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        frames = self._frames.get(level)
        if frames is None or (index := frames.grid.whole_block_at(box)) is None:
            return None
        return frames.jpeg(index, wait=wait)

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        if not (frames := self._frames.get(level)):
            return super().read(level, box, channel)

        def block(index: int) -> Pixels:
            return self._blocks.get_or_make(("block", level, index), lambda: frames.decode(index))

        return frames.grid.assemble(box, block)


def _series_files(path: Path) -> list[Path]:
    """Any one file stands for its whole series, as it does to OpenSlide."""
    series = slide_series(str(path))
    others = (file for file in path.parent.iterdir() if may_be_dicom(file.name) and file.is_file())
    return [file for file in others if slide_series(str(file)) == series]


def _index_frames(path: Path) -> _Frames | None:
    from pydicom import dcmread
    from pydicom.encaps import parse_basic_offsets, parse_fragments

    try:
        with path.open("rb") as file:
            header = dcmread(file, stop_before_pixels=True)
            size = header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows
            grid = Grid(*size, header.Columns, header.Rows)
            in_rows = header.get("DimensionOrganizationType") == "TILED_FULL" or grid.blocks == 1
            if header.file_meta.TransferSyntaxUID != _JPEG_BASELINE or not in_rows:
                return None
            file.seek(_PIXEL_DATA_HEADER_BYTES, os.SEEK_CUR)
            offsets = parse_basic_offsets(file)
            starts = np.add(offsets, file.tell()) if offsets else np.array(parse_fragments(file)[1])
        frames = _Frames(str(path), grid, starts, header.PhotometricInterpretation == "RGB")
        return frames if len(starts) == grid.blocks and frames.jpeg(0) else None
    except Exception:  # OpenSlide has accepted the slide, and decodes what is not found here.
        return None
