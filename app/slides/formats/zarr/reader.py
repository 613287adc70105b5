"""An OME-Zarr image as a slide: colour or channels, at the first time point and one focal plane."""

import copy
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...cache import SlideCache
from ...errors import STORAGE_FAULTS, SlideError, UnreadableTileError
from ...files import SlideFile
from ...reader import (
    BLACK,
    CAMERA_STAINS,
    SIDE_IMAGES,
    WHITE,
    Box,
    Level,
    Patch,
    Pixels,
    Reader,
    SlideInfo,
    Stain,
    tile_size_for,
)
from ...rendering.channels import MAX_CHANNELS
from ...rendering.contrast import may_be_rgb
from ..grid import Grid
from ..metadata import parse_xml
from ..notices import DAMAGED_LEVEL, only_first_time_of, only_largest_of
from ..tiff.ome import describe, sort_images
from .arrays import MAX_METADATA_BYTES, ChunkedArray, checked_path, parse_json, read_json
from .metadata import ome_attributes, parse_multiscale

PARALLEL_READS = 16


def open_ome_zarr(file: SlideFile, cache: SlideCache) -> Reader:
    """`file` is the `zarr.json` or `.zattrs` at the top of the slide's folder."""
    group = parse_json(file.read(0, min(file.size, MAX_METADATA_BYTES + 1)), file.name)
    attributes = ome_attributes(group)
    if "bioformats2raw.layout" in attributes and "plate" not in attributes:
        return _open_converted(file, cache)
    return _ZarrReader(file, cache, "", attributes)


def _open_converted(file: SlideFile, cache: SlideCache) -> Reader:
    """bioformats2raw puts each image in a numbered folder, and describes them all in OME XML."""
    xml = file.read_beside("OME/METADATA.ome.xml", 0, MAX_METADATA_BYTES) or b""
    root = parse_xml(xml.decode(errors="replace"))
    images = [] if root is None else root.findall("{*}Image")
    if root is None or not images:
        return _open_image(file, cache, 0)
    slides, side_images = sort_images(images)
    reader = _open_image(file, cache, slides[0])
    reader.side_folders = {name: side_images[name] for name in SIDE_IMAGES if name in side_images}
    described = describe(root, images[slides[0]])
    reader.info = replace(
        reader.info,
        magnification=described.magnification,
        scan_date=described.scan_date,
        scanner=described.scanner,
        properties=described.properties,
        side_images=tuple(reader.side_folders),
        notices=(*reader.info.notices, *[only_largest_of(len(slides))] * (len(slides) > 1)),
    )
    return reader


def _open_image(file: SlideFile, cache: SlideCache, number: int) -> "_ZarrReader":
    attributes = ome_attributes(read_json(file, f"{number}/{file.name}"))
    return _ZarrReader(file, cache, f"{number}/", attributes)


class _ZarrReader(Reader):
    def __init__(
        self, file: SlideFile, cache: SlideCache, folder: str, attributes: dict[str, Any]
    ) -> None:
        image = parse_multiscale(attributes)
        self.side_folders: dict[str, int] = {}
        self.is_remote = file.path is None
        self._file = file
        self._cache = cache
        self._axes = image.axes
        paths = [folder + checked_path(path) for path in image.paths]
        self._arrays, notices = self._open_levels(paths)
        first = self._arrays[0]
        count, planes, times = (self._length(first.shape, role) for role in "czt")
        if count > MAX_CHANNELS:
            raise SlideError(f"it has more than {MAX_CHANNELS} channels")
        if times > 1:
            notices.append(only_first_time_of(times))
        stains = image.stains if len(image.stains) == count else (Stain(),) * count
        self._is_color = first.dtype == np.uint8 and _is_rgb(stains)
        self._grids = [
            Grid(*(self._length(s, role) for s in (a.shape, a.chunk_shape) for role in "xy"))
            for a in self._arrays
        ]
        full_span = self._grids[0].width + self._grids[0].height
        self.info = SlideInfo(
            format="ome-zarr",
            levels=tuple(Level(w, h, full_span / (w + h)) for w, h, _, _ in self._grids),
            # Nothing passes through, so a large chunk is best served as several tiles.
            tile_size=min(tile_size_for(self._grids[0].block_size), 512),
            microns_per_pixel=image.microns_per_pixel,
            pixel_aspect=image.pixel_aspect,
            background=WHITE if self._is_color else BLACK,
            stains=() if self._is_color else stains,
            planes=planes,
            plane_spacing_microns=image.plane_spacing_microns,
            notices=tuple(notices),
        )
        self._plane = self.info.default_plane

    def at_plane(self, plane: int) -> Reader:
        reader = copy.copy(self)
        reader._plane = plane
        return reader

    def side_image(self, name: str) -> Reader:
        return _open_image(self._file, self._cache, self.side_folders[name])

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        if self._is_color:
            return np.stack([self._read(level, box, at) for at in range(3)], axis=-1)
        return self._read(level, box, channel)

    def expect(self, patches: Iterable[Patch]) -> None:
        wanted = {
            (self._arrays[level], self._locate(level, block, at)[0])
            for level, box, channel in patches
            for at in (range(3) if self._is_color else [channel])
            for block in self._grids[level].blocks_under(box)
        }

        def load(array: ChunkedArray, place: tuple[int, ...]) -> None:
            with suppress(UnreadableTileError):  # It is raised again when the chunk is read.
                array.chunk(place)

        if len(missing := [(array, at) for array, at in wanted if not array.holds(at)]) > 1:
            with ThreadPoolExecutor(PARALLEL_READS) as threads:
                list(threads.map(load, *zip(*missing, strict=True)))

    def _read(self, level: int, box: Box, channel: int) -> Pixels:
        def block(index: int) -> Pixels:
            place, within = self._locate(level, index, channel)
            pixels: Pixels = self._arrays[level].chunk(place)[within]
            return pixels if self._axes.index("y") < self._axes.index("x") else pixels.T

        return self._grids[level].assemble(box, block)

    def _locate(
        self, level: int, block: int, channel: int
    ) -> tuple[tuple[int, ...], tuple[int | slice, ...]]:
        """Find a block's chunk, and the index within it of the wanted channel and plane."""
        array = self._arrays[level]
        row, column = divmod(block, self._grids[level].columns)
        # Coarse levels may have fewer focal planes too.
        plane = self._plane * self._length(array.shape, "z") // self.info.planes
        positions = {"c": channel, "z": plane}
        found = [
            ({"y": row, "x": column}[role], slice(None))
            if role in "xy"
            else divmod(positions.get(role, 0), length)
            for role, length in zip(self._axes, array.chunk_shape, strict=True)
        ]
        return tuple(place for place, _ in found), tuple(within for _, within in found)

    def _length(self, shape: tuple[int, ...], role: str) -> int:
        return shape[self._axes.index(role)] if role in self._axes else 1

    def _open_levels(self, paths: list[str]) -> tuple[list[ChunkedArray], list[str]]:
        """Read every level's metadata at once, and leave out the damaged ones."""
        with ThreadPoolExecutor(PARALLEL_READS) as threads:
            opening = [threads.submit(self._open_level, path) for path in paths]
        arrays, notices = [opening[0].result()], []
        for level in opening[1:]:
            try:
                array, finer = level.result(), arrays[-1]
            except STORAGE_FAULTS:
                raise
            except SlideError:
                notices = [DAMAGED_LEVEL]
                continue
            before, after = ([self._length(a.shape, r) for r in "cxy"] for a in (finer, array))
            shrinks = all(
                new < old or old == 1 for old, new in zip(before[1:], after[1:], strict=True)
            )
            if shrinks and before != after and before[0] == after[0] and array.dtype == finer.dtype:
                arrays.append(array)
        return arrays, notices

    def _open_level(self, path: str) -> ChunkedArray:
        array = ChunkedArray(self._file, path, self._cache)
        if len(array.shape) != len(self._axes):
            raise SlideError(f"its array {path} does not have the axes that its metadata lists")
        return array


def _is_rgb(stains: tuple[Stain, ...]) -> bool:
    """OME-Zarr has no mark for a colour picture: it is three channels that are shown as one is."""
    return (
        [stain.color for stain in stains] == [stain.color for stain in CAMERA_STAINS]
        and all(stain.window in (None, (0, 255)) for stain in stains)
        and may_be_rgb([stain._replace(window=None) for stain in stains])
    )
