"""Deep Zoom geometry: pixels for any tile, from whichever levels the file stores.

A *zoom* is a Deep Zoom level: 0 is one pixel, and each next one is twice as wide.
A *level* is an index into the resolutions that the reader stores.
"""

import math
from itertools import product

import numpy as np
from PIL import Image

from ..cache import SlideCache
from ..errors import TileNotFoundError, UnreadableTileError
from ..formats.jpeg import decode_jpeg
from ..reader import Box, Level, Pixels, Reader

DAMAGED_GREY = 128
"""Marks a corrupt tile inside a coarser one; the background would pass it off as bare glass."""

ROUNDING_PX = 2
"""Scanners round a level's size up or down, some of them twice."""


class Pyramid:
    def __init__(self, reader: Reader, cache: SlideCache) -> None:
        self._reader = reader
        self._cache = cache
        self._info = reader.info
        self.width, self.height, _ = reader.info.levels[0]
        self.top_zoom = (max(self.width, self.height) - 1).bit_length()
        self.stored_levels = {
            zoom: index
            for zoom in range(self.top_zoom + 1)
            for index, level in reversed(list(enumerate(reader.info.levels)))
            if self._is_zoom(level, zoom)
        }
        """For each zoom that the file stores as it is, its level."""

    def size(self, zoom: int) -> tuple[int, int]:
        scale = self._downsample(zoom)
        return -(-self.width // scale), -(-self.height // scale)

    def box(self, zoom: int, column: int, row: int) -> Box:
        if zoom <= self.top_zoom:
            width, height = self.size(zoom)
            size, overlap = self._info.tile_size, self._info.tile_overlap
            left, top = column * size, row * size
            if left < width and top < height:
                return Box(
                    max(left - overlap, 0),
                    max(top - overlap, 0),
                    min(left + size + overlap, width),
                    min(top + size + overlap, height),
                )
        raise TileNotFoundError(f"the slide has no tile {column}_{row} at level {zoom}")

    def stores_tile(self, zoom: int, column: int, row: int) -> bool:
        box, level = self.box(zoom, column, row), self.stored_levels.get(zoom)
        return level is not None and self._reader.stores_tile(level, box)

    def stored_tile(self, zoom: int, column: int, row: int, *, wait: bool = True) -> bytes | None:
        box, level = self.box(zoom, column, row), self.stored_levels.get(zoom)
        return None if level is None else self._reader.stored_tile(level, box, wait=wait)

    def tile(self, zoom: int, column: int, row: int, channel: int = 0) -> Pixels:
        box = self.box(zoom, column, row)
        if zoom in self.stored_levels:
            return self._read(self.stored_levels[zoom], box, channel)
        if (level := self._level_between(zoom)) is not None:
            return self._resample(level, zoom, box, channel)
        if zoom + 1 in self.stored_levels:  # Cheap to make again, and too many to keep.
            return self._from_children(zoom, column, row, channel)
        return self._cache.get_or_make(
            ("pixels", zoom, column, row, channel),
            lambda: self._from_children(zoom, column, row, channel),
        )

    def _downsample(self, zoom: int) -> int:
        return 1 << (self.top_zoom - zoom)

    def _is_zoom(self, level: Level, zoom: int) -> bool:
        scale = self._downsample(zoom)
        return (
            round(math.log2(level.downsample)) == self.top_zoom - zoom
            and abs(level.width - self.width / scale) < ROUNDING_PX
            and abs(level.height - self.height / scale) < ROUNDING_PX
        )

    def _level_between(self, zoom: int) -> int | None:
        """Find a level that is finer than this zoom, but not twice as fine."""
        scale = self._downsample(zoom)
        for index, level in reversed(list(enumerate(self._info.levels))):
            is_near = scale / 2 < level.downsample <= scale * 1.02
            if is_near and index not in self.stored_levels.values():
                return index
        return None

    def _read(self, level: int, box: Box, channel: int) -> Pixels:
        """Read a box, repeating the edge where the file's level was rounded down."""
        width, height, _ = self._info.levels[level]
        inside = Box(
            min(box.left, width - 1),
            min(box.top, height - 1),
            min(box.right, width),
            min(box.bottom, height),
        )
        return _extend(self._reader.read(level, inside, channel), *box.size)

    def _resample(self, level: int, zoom: int, box: Box, channel: int) -> Pixels:
        ratio = self._downsample(zoom) / self._info.levels[level].downsample
        left, top, right, bottom = (edge * ratio for edge in box)
        # The margin gives the filter its neighbours, so that no seam shows between tiles.
        around = Box(max(int(left) - 2, 0), max(int(top) - 2, 0), int(right) + 3, int(bottom) + 3)
        pixels = self._read(level, around, channel)
        exact = (left - around.left, top - around.top, right - around.left, bottom - around.top)
        resized = _to_image(pixels).resize(box.size, Image.Resampling.HAMMING, exact)
        return _from_image(resized, pixels)

    def _from_children(self, zoom: int, column: int, row: int, channel: int) -> Pixels:
        size = self._info.tile_size
        finer_width, finer_height = self.size(zoom + 1)
        width, height = self.box(zoom, column, row).size
        quarters: list[tuple[int, int, Pixels]] = []
        damage = None
        for down, across in product((0, 1), repeat=2):
            child_column, child_row = 2 * column + across, 2 * row + down
            if child_column * size >= finer_width or child_row * size >= finer_height:
                continue
            try:
                child = self._halved_tile(zoom + 1, child_column, child_row, channel)
                quarters.append((across * size // 2, down * size // 2, child))
            except UnreadableTileError as error:
                damage = str(error)
        if not quarters:
            raise UnreadableTileError(damage)
        like = quarters[0][2]
        tile = np.full(
            (height, width, *like.shape[2:]), DAMAGED_GREY * (like.ndim == 3), like.dtype
        )
        for left, top, quarter in quarters:
            tile[top : top + quarter.shape[0], left : left + quarter.shape[1]] = quarter
        return tile

    def _halved_tile(self, zoom: int, column: int, row: int, channel: int) -> Pixels:
        if jpeg := self.stored_tile(zoom, column, row):  # Only Deep Zoom stores other kinds.
            width, height = self.box(zoom, column, row).size
            return decode_jpeg(jpeg, (-(-width // 2), -(-height // 2)))
        pixels = self.tile(zoom, column, row, channel)
        return _from_image(_to_image(pixels).reduce(2), pixels)


def _extend(pixels: Pixels, width: int, height: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    missing = [(0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)]
    return np.pad(pixels, missing[: pixels.ndim], mode="edge")


def _to_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32))


def _from_image(image: Image.Image, like: Pixels) -> Pixels:
    pixels = np.asarray(image)
    if pixels.dtype == like.dtype:
        return pixels
    return (pixels if like.dtype.kind == "f" else np.rint(pixels)).astype(like.dtype)
