"""DICOM whole-slide images: many files to a slide, decoded by OpenSlide or passed through."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import openslide
from numpy.typing import NDArray

from ..cache import SlideCache
from ..errors import STORAGE_FAULTS, SlideError, UnreadableTileError
from ..files import SlideFile
from ..reader import Box, Pixels
from ..sources.local_file import LocalFile
from ..work import checkpoint
from .grid import Grid
from .jpeg import JpegTiles, decode_jpeg
from .notices import CUT_SHORT, FINEST_LEVEL_MISSING
from .scanner import ScannerReader

WHOLE_SLIDE_IMAGE = "1.2.840.10008.5.1.4.1.1.77.1.6"
_JPEG_BASELINE = "1.2.840.10008.1.2.4.50"
_SERIES_UID_TAG = 0x0020000E
_PIXEL_DATA_HEADER_BYTES = 12
_ITEM_HEADER_BYTES = 8
_MAX_FRAME_BYTES = 2**24
_ITEM = b"\xfe\xff\x00\xe0"
_END_OF_FRAMES = b"\xfe\xff\xdd\xe0\0\0\0\0"
_END_SEARCH_BYTES = 512


def may_be_dicom(name: str) -> bool:
    """Archives also name DICOM files by their UID, or give them no suffix at all."""
    return "." not in name or bool(re.search(r"\.(?:dcm|dicom|[0-9]+)$", name, re.IGNORECASE))


def slide_series(path: str) -> str | None:
    """Give the series that a file belongs to, if it is one level of a whole-slide image.

    Raises `SlideError` for a file that should be DICOM but whose header is damaged.
    """
    from pydicom.filereader import read_partial  # Slow to import, and most folders hold no DICOM.

    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError:
        return None
    with file:
        if file.read(132)[128:] != b"DICM" and not path.lower().endswith((".dcm", ".dicom")):
            return None
        try:
            file.seek(0)
            header = read_partial(file, lambda tag, *_: tag > _SERIES_UID_TAG, force=True)
            kind = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
            is_level = kind == WHOLE_SLIDE_IMAGE and "VOLUME" in header.ImageType
            return str(header.SeriesInstanceUID) if is_level else None
        except Exception as error:  # A damaged header can make a parser raise anything at all.
            raise SlideError("its DICOM header is damaged or cut short") from error


class _Frames(NamedTuple):
    """A level whose frames are JPEG tiles that simply follow one another in rows."""

    file: SlideFile
    grid: Grid
    starts: NDArray[np.int64]
    jpegs: JpegTiles

    def stored(self, index: int, *, wait: bool = True) -> bytes:
        start = int(self.starts[index])
        declared = int.from_bytes(self.file.read(start + 4, 4, wait=wait), "little")
        length = min(declared, _MAX_FRAME_BYTES)
        return self.file.read(start + _ITEM_HEADER_BYTES, length, wait=wait)

    def jpeg(self, index: int, *, rows: int | None = None, wait: bool = True) -> bytes | None:
        return self.jpegs.standalone(self.stored(index, wait=wait), rows)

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
        files, damaged = _series_files(path)
        notices = [*self.info.notices, *_damage(files, damaged, self.info.levels[0].width)]
        if self.info.properties.get("dicom.ImageType[3]") == "RESAMPLED":
            notices.append(FINEST_LEVEL_MISSING)
        parts = tuple(sorted(map(str, files + damaged)))
        self.info = replace(self.info, parts=parts, notices=tuple(dict.fromkeys(notices)))
        found = [frames for file in files if (frames := _index_frames(file))]
        self._frames: dict[int, _Frames] = {}
        for index, level in enumerate(self.info.levels):
            # Two files of one size are focal planes or parts: only OpenSlide knows which it shows.
            if len(matches := [frames for frames in found if frames.grid[:2] == level[:2]]) == 1:
                self._frames[index] = matches[0]

    def stores_tile(self, level: int, box: Box) -> bool:
        frames = self._frames.get(level)
        return frames is not None and frames.grid.full_width_block_at(box) is not None

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        frames = self._frames.get(level)
        if frames is None or (index := frames.grid.full_width_block_at(box)) is None:
            return None
        return frames.jpeg(index, rows=box.size[1], wait=wait)

    def read_halved(self, level: int, box: Box) -> Pixels | None:
        frames = self._frames.get(level)
        if frames is None or (index := frames.grid.block_at(box)) is None:
            return None
        try:
            return frames.jpegs.halved(frames.stored(index), box.size)
        except UnreadableTileError:
            return None  # A full decode says what is wrong, or the tile is mended.

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        if not (frames := self._frames.get(level)):
            return super().read(level, box, channel)

        def block(index: int) -> Pixels:
            return self._blocks.get_or_make(("block", level, index), lambda: frames.decode(index))

        return frames.grid.assemble(box, block)


def _series_files(path: Path) -> tuple[list[Path], list[Path]]:
    """Find the levels of a file's series, and the files beside it that are too damaged to tell."""
    series, files, damaged = slide_series(str(path)), [], []
    for file in sorted(path.parent.iterdir()):
        if may_be_dicom(file.name) and not file.name.startswith(".") and file.is_file():
            try:
                if slide_series(str(file)) == series:
                    files.append(file)
            except SlideError:
                damaged.append(file)
    return files, damaged


def _damage(files: list[Path], damaged: list[Path], shown_width: int) -> list[str]:
    """OpenSlide passes over a level that it cannot read, and shows the rest as a whole slide."""
    from pydicom import dcmread

    notices, unreadable = [], list(damaged)
    for path in files:
        try:
            with path.open("rb") as file:
                header = dcmread(file, stop_before_pixels=True)
                if header.TotalPixelMatrixColumns > shown_width:
                    notices.append(FINEST_LEVEL_MISSING)
                if header.file_meta.TransferSyntaxUID.is_encapsulated:
                    is_whole = _has_end_of_frames(file)
                else:
                    file.seek(_PIXEL_DATA_HEADER_BYTES - 4, os.SEEK_CUR)
                    length = int.from_bytes(file.read(4), "little")
                    is_whole = length > 0 and file.tell() + length <= path.stat().st_size
            if not is_whole:
                notices.append(CUT_SHORT)
        except STORAGE_FAULTS:
            raise
        except Exception:  # A damaged header can make a parser raise anything at all.
            unreadable.append(path)
    if unreadable:
        names = ", ".join(path.name for path in unreadable[:3])
        notices.append(
            f"A DICOM file in its folder is damaged ({names}), so the slide may be shown with "
            "less detail than was scanned."
        )
    return notices


def _has_end_of_frames(file: BinaryIO) -> bool:
    """Say whether compressed pixel data, at whose start `file` stands, runs to its end marker."""
    at = file.tell() + _PIXEL_DATA_HEADER_BYTES
    file.seek(-_END_SEARCH_BYTES, os.SEEK_END)
    if _END_OF_FRAMES in file.read():
        return True
    # More can follow the marker: a file that is also a TIFF keeps its TIFF directory there.
    while True:
        checkpoint()
        file.seek(at)
        item = file.read(_ITEM_HEADER_BYTES)
        if not item.startswith(_ITEM):
            return item == _END_OF_FRAMES
        at += _ITEM_HEADER_BYTES + int.from_bytes(item[len(_ITEM) :], "little")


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
        jpegs = JpegTiles(grid.block_size, rgb=header.PhotometricInterpretation == "RGB")
        frames = _Frames(LocalFile(path), grid, starts, jpegs)
        return frames if len(starts) == grid.blocks and frames.jpeg(0) else None
    except STORAGE_FAULTS:
        raise
    except Exception:  # OpenSlide has accepted the slide, and decodes what is not found here.
        return None
