"""The pixels of a slide behind DICOMweb: frames are fetched in groups, and JPEG passes through."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import imagecodecs
import numpy as np

from ..cache import KeyedLocks, SlideCache
from ..errors import SlideError, UnreadableTileError
from ..formats.dicom import WHOLE_SLIDE_IMAGE
from ..formats.grid import Grid
from ..formats.jpeg import JpegTiles, decode_jpeg
from ..formats.jpeg2000 import decode_jpeg2000
from ..formats.limits import check_declared_size, check_fits_cache
from ..formats.metadata import bounded_properties, instrument, parse_date, parse_number, pixel_size
from ..formats.notices import FINEST_LEVEL_MISSING
from ..reader import Box, Level, Patch, Pixels, Reader, SlideInfo, tile_size_for
from ..rendering.color import UNUSABLE_PROFILE
from .dicomweb_json import Attributes, Series

if TYPE_CHECKING:
    from .dicomweb_server import Server

GROUP_SIDE = 2
"""Frames are fetched in squares this many wide, since a view mostly shows them together."""
MAX_FRAMES_PER_REQUEST = 64

_SIDE_FLAVOURS = {"label": "LABEL", "macro": "OVERVIEW"}
_JPEG_LS_FRAME = b"\xff\xf7"
_JPEG_XL_STARTS = b"\xff\x0a", b"\0\0\0\x0cJXL "
_JPEG_2000_STARTS = b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  "
_JPEG_START = b"\xff\xd8"


class _Level:
    """One size of the image. It is one instance, or several if they are parts of a whole."""

    def __init__(self, instances: list[Attributes]) -> None:
        self.header = first = instances[0]
        names = "TotalPixelMatrixColumns", "TotalPixelMatrixRows", "Columns", "Rows"
        self.grid = Grid(*map(first.number, names))
        if (first.number("SamplesPerPixel"), first.number("BitsAllocated")) != (3, 8):
            raise SlideError("only DICOM slides in 8-bit colour are supported")
        if not all(self.grid):
            raise SlideError("its DICOM header gives no size")
        is_rgb = first.text("PhotometricInterpretation") == "RGB"
        self.jpegs = JpegTiles(self.grid.block_size, rgb=is_rgb)
        self.may_be_jpeg = True
        whole = first.text("ConcatenationUID")
        self._parts = [i for i in instances if i.text("ConcatenationUID") == whole]
        if not whole:
            del self._parts[1:]
        self.sparse = None
        if first.text("DimensionOrganizationType") != "TILED_FULL" and self.grid.blocks > 1:
            self.sparse = self._place_frames()
        layers = "TotalPixelMatrixFocalPlanes", "NumberOfOpticalPaths"
        self.has_layers = len(self._parts) < len(instances) or max(map(first.number, layers)) > 1

    def frame_of(self, block: int) -> tuple[str, int] | None:
        """Give the instance and frame number of a block; None if it was not scanned."""
        if self.sparse is not None:
            return self.sparse.get(block)
        for part in self._parts:
            number = block + 1 - part.number("ConcatenationFrameOffsetNumber")
            if 1 <= number <= (part.number("NumberOfFrames") or 1):
                return part.text("SOPInstanceUID"), number
        raise UnreadableTileError("the DICOM series lacks this tile")

    def group_of(self, block: int) -> list[int]:
        row, column = divmod(block, self.grid.columns)
        width, height = (GROUP_SIDE * side for side in self.grid.block_size)
        x, y = column // GROUP_SIDE * width, row // GROUP_SIDE * height
        far = min(x + width, self.grid.width), min(y + height, self.grid.height)
        return self.grid.blocks_under(Box(x, y, *far))

    def _place_frames(self) -> dict[int, tuple[str, int]]:
        frames: dict[int, tuple[str, int]] = {}
        for part in self._parts:
            for number, groups in enumerate(part.items("PerFrameFunctionalGroupsSequence"), 1):
                position = groups.within("PlanePositionSlideSequence")
                x = position.number("ColumnPositionInTotalImagePixelMatrix") - 1
                y = position.number("RowPositionInTotalImagePixelMatrix") - 1
                if min(x, y) < 0 or x % self.grid.block_width or y % self.grid.block_height:
                    raise SlideError("its DICOM frames do not lie on a grid")
                if x < self.grid.width and y < self.grid.height:
                    (block,) = self.grid.blocks_under(Box(x, y, x + 1, y + 1))
                    frames.setdefault(block, (part.text("SOPInstanceUID"), number))
        if not frames:
            raise SlideError("the DICOMweb server does not say where its frames lie")
        return frames


class DicomWebReader(Reader):
    is_remote = True

    def __init__(
        self,
        server: "Server",
        series: Series,
        instances: list[Attributes],
        cache: SlideCache,
        flavour: str = "VOLUME",
    ) -> None:
        self._server = server
        self._series = series
        self._instances = instances
        self._cache = cache
        self._fetching = KeyedLocks()
        self._levels = _levels(instances, flavour)
        header, grids = self._levels[0].header, [level.grid for level in self._levels]
        check_fits_cache(max(3 * grid.block_width * grid.block_height for grid in grids), cache)
        notices = [FINEST_LEVEL_MISSING] if "RESAMPLED" in header.values("ImageType") else []
        if self._levels[0].has_layers:
            notices.append("The series has several focal planes or lights; the first is shown.")
        optics = header.within("OpticalPathSequence")
        profile = self._profile(header, optics)
        if profile is None and optics.element("ICCProfile").keys() - {"vr"}:
            notices.append(UNUSABLE_PROFILE)
        measures = header.within("SharedFunctionalGroupsSequence", "PixelMeasuresSequence")
        down, across = map(parse_number, [*measures.values("PixelSpacing"), None, None][:2])
        microns, aspect = pixel_size(across, down, microns_per_unit=1000)
        flavours = {kind for instance in instances for kind in instance.values("ImageType")}
        full_span = grids[0].width + grids[0].height
        self.info = SlideInfo(
            format="dicom",
            levels=tuple(Level(w, h, full_span / (w + h)) for w, h, _, _ in grids),
            tile_size=tile_size_for(grids[0].block_size),
            microns_per_pixel=microns,
            pixel_aspect=aspect,
            magnification=parse_number(optics.text("ObjectiveLensPower")),
            icc_profile=profile,
            notices=tuple(notices),
            scan_date=parse_date(header.text("AcquisitionDateTime")),
            scanner=instrument(header.text("Manufacturer"), header.text("ManufacturerModelName")),
            properties=bounded_properties((f"dicom.{k}", text) for k, text in header.texts()),
            side_images=tuple(name for name, kind in _SIDE_FLAVOURS.items() if kind in flavours),
        )

    def side_image(self, name: str) -> Reader:
        cache, flavour = self._cache.within(name), _SIDE_FLAVOURS[name]
        return DicomWebReader(self._server, self._series, self._instances, cache, flavour)

    def stores_tile(self, level: int, box: Box) -> bool:
        stored = self._levels[level]
        return stored.may_be_jpeg and stored.grid.full_width_block_at(box) is not None

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        block = self._levels[level].grid.full_width_block_at(box)
        if block is None or not self._levels[level].may_be_jpeg:
            return None
        return self._levels[level].jpegs.standalone(
            self._frame(level, block, wait=wait), box.size[1]
        )

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        def pixels(block: int) -> Pixels:
            key = "block", level, block
            return self._cache.get_or_make(key, lambda: self._decode(level, block))

        return self._levels[level].grid.assemble(box, pixels)

    def read_halved(self, level: int, box: Box) -> Pixels | None:
        stored = self._levels[level]
        # Sparse frames are averaged in full, so that they equal OpenSlide's pixels of the files.
        if stored.sparse or (block := stored.grid.block_at(box)) is None:
            return None
        return stored.jpegs.halved(self._frame(level, block), box.size)

    def expect(self, patches: Iterable[Patch]) -> None:
        for level, box, _ in patches:
            blocks = self._levels[level].grid.blocks_under(box)
            if len(blocks) > GROUP_SIDE**2:  # Fewer come with the first that is read.
                # If one frame is missing, or so many are refused, `_frame` asks for each alone.
                with suppress(UnreadableTileError):
                    self._fetch(level, blocks[:MAX_FRAMES_PER_REQUEST])

    def _frame(self, level: int, block: int, *, wait: bool = True) -> bytes:
        """Give a block's bytes, which are empty if it was not scanned."""
        frame: bytes | None = self._cache.get(("frame", level, block))
        if frame is not None:
            return frame
        if not wait:
            raise BlockingIOError
        group = self._levels[level].group_of(block)
        with self._fetching.hold((level, group[0])):
            try:
                return self._fetch(level, group)[block]
            except UnreadableTileError:  # The fault may lie in another frame of the group.
                return self._fetch(level, [block])[block]

    def _fetch(self, level: int, blocks: list[int]) -> dict[int, bytes]:
        stored = self._levels[level]
        frames = {block: self._cache.get(("frame", level, block)) for block in blocks}
        wanted: dict[str, dict[int, int]] = defaultdict(dict)
        for block in [block for block, frame in frames.items() if frame is None]:
            if place := stored.frame_of(block):
                wanted[place[0]][place[1]] = block
            else:
                frames[block] = b""
        for instance, by_number in wanted.items():
            numbers = sorted(by_number)
            fetched = self._server.frames(self._series, instance, numbers)
            for number, frame in zip(numbers, fetched, strict=True):
                frames[by_number[number]] = frame
                self._cache.put(("frame", level, by_number[number]), frame)
            # The metadata need not name the codec, so the frames have to.
            stored.may_be_jpeg = any(frame.startswith(_JPEG_START) for frame in fetched)
        return frames

    def _decode(self, level: int, block: int) -> Pixels:
        frame, stored = self._frame(level, block), self._levels[level]
        shape = stored.grid.block_height, stored.grid.block_width, 3
        if not frame:
            return np.full(shape, 255, np.uint8)
        if jpeg := stored.jpegs.standalone(frame):
            return decode_jpeg(jpeg)
        pixels = _decode_other(
            frame, shape, is_planar=stored.header.number("PlanarConfiguration") == 1
        )
        if pixels.shape != shape or pixels.dtype != np.uint8:
            raise UnreadableTileError("the file's tile is corrupt: it has the wrong size")
        return pixels

    def _profile(self, header: Attributes, optics: Attributes) -> bytes | None:
        element = optics.element("ICCProfile")
        if link := element.get("BulkDataURI"):
            return self._server.bulk_data(self._series, header.text("SOPInstanceUID"), str(link))
        inline = element.get("InlineBinary")
        return base64.b64decode("".join(inline)) if inline else None


def _levels(instances: list[Attributes], flavour: str) -> list[_Level]:
    by_width: dict[int, list[Attributes]] = defaultdict(list)
    for instance in sorted(instances, key=lambda instance: instance.number("InstanceNumber")):
        is_image = instance.text("SOPClassUID") == WHOLE_SLIDE_IMAGE
        has_uid = re.fullmatch(r"[0-9]+(?:\.[0-9]+)*", instance.text("SOPInstanceUID"))
        if is_image and has_uid and flavour in instance.values("ImageType"):
            by_width[instance.number("TotalPixelMatrixColumns")].append(instance)
    if not by_width:
        raise SlideError("the series holds no whole-slide image")
    return [_Level(by_width[width]) for width in sorted(by_width, reverse=True)]


def _decode_other(frame: bytes, shape: tuple[int, int, int], *, is_planar: bool) -> Pixels:
    """Decode a frame that no browser could show, choosing the codec by its first bytes."""
    height, width, samples = shape
    if 0 <= len(frame) - height * width * samples <= 1:  # DICOM pads to an even length.
        raw = np.frombuffer(frame, np.uint8, height * width * samples)
        return (
            raw.reshape(samples, height, width).transpose(1, 2, 0)
            if is_planar
            else raw.reshape(shape)
        )
    check_declared_size(frame, (width, height))
    if frame.startswith(_JPEG_2000_STARTS):
        return decode_jpeg2000(frame)
    try:
        if frame.startswith(_JPEG_XL_STARTS):
            return imagecodecs.jpegxl_decode(frame, out=np.empty(shape, np.uint8))
        if frame.startswith(_JPEG_START) and _JPEG_LS_FRAME in frame[:80]:
            return imagecodecs.jpegls_decode(frame, out=np.empty(shape, np.uint8))
        if frame.startswith(_JPEG_START):
            return imagecodecs.jpeg_decode(frame)
    except Exception as error:  # Each codec has errors of its own.
        raise UnreadableTileError(f"the file's tile is corrupt: {error}") from error
    raise UnreadableTileError(
        "the tile is corrupt, or in a DICOM compression that is not supported"
    )
