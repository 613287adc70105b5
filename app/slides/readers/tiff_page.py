"""One image inside a TIFF, read a block (a tile or a strip) at a time."""

import os
from itertools import product

import imagecodecs
import numpy as np
from tifffile import PHOTOMETRIC

from ..cache import SlideCache
from ..errors import SlideError, UnreadableTileError
from ..reader import Box, Pixels
from .jpeg import standalone_jpeg
from .limits import check_fits_cache, check_untiled
from .tiff_layout import JPEG_COMPRESSIONS, Page, is_color

_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class PageBlocks:
    def __init__(self, page: Page, cache: SlideCache, *, color: bool) -> None:
        key = page.keyframe
        self.width, self.height = key.imagewidth, key.imagelength
        self.path = page.parent.filehandle.path
        self.block_size = (
            (key.tilewidth, key.tilelength)
            if key.is_tiled
            else (self.width, min(key.rowsperstrip or self.height, self.height))
        )
        self._cache = cache
        self._color = color
        self._identity = self.path, page.offset
        self._dtype = np.dtype(key.dtype)
        self._samples_per_block = key.samplesperpixel if key.planarconfig == 1 else 1
        self._columns = -(-self.width // self.block_size[0])
        self._blocks_per_plane = self._columns * -(-self.height // self.block_size[1])
        self._offsets = np.array(page.dataoffsets, np.uint64)
        self._lengths = np.array(page.databytecounts, np.uint64)
        self._decode = key.decode
        self._jpeg_tables = page.jpegtables
        self._is_rgb = key.photometric == PHOTOMETRIC.RGB
        self.is_color_jpeg = (
            key.compression in JPEG_COMPRESSIONS and is_color(key) and self._samples_per_block == 3
        )
        self._block_bytes = (
            self.block_size[0] * self.block_size[1] * self._samples_per_block * self._dtype.itemsize
        )
        planes = key.samplesperpixel // self._samples_per_block
        if min(len(self._offsets), len(self._lengths)) < self._blocks_per_plane * planes:
            raise SlideError("its list of tiles is incomplete")
        if not key.is_tiled:
            check_untiled(self.width, self.height)
        check_fits_cache(self._block_bytes * planes, cache)

    def jpeg(self, column: int, row: int) -> bytes | None:
        """Give a block as a JPEG file, if that is what it holds."""
        if not self.is_color_jpeg or column >= self._columns:
            return None
        index = row * self._columns + column
        return self._as_jpeg(self._bytes(index)) if index < self._blocks_per_plane else None

    def read(self, box: Box, sample: int) -> Pixels:
        """Give shape (height, width, samples): `sample` and any that are interleaved with it."""
        plane = sample // self._samples_per_block
        block_width, block_height = self.block_size
        rows = range(box.top // block_height, (box.bottom - 1) // block_height + 1)
        columns = range(box.left // block_width, (box.right - 1) // block_width + 1)
        pixels = np.empty((*box.size[::-1], self._samples_per_block), self._dtype)
        for row, column in product(rows, columns):
            left, top = column * block_width, row * block_height
            index = plane * self._blocks_per_plane + row * self._columns + column
            whole = Box(
                left, top, min(left + block_width, self.width), min(top + block_height, self.height)
            )
            if box == whole and self._color:  # Its encoded tile is cached, so this need not be.
                return self._block(index, whole)
            block = self._cached_block(index, whole)
            part = block[max(box.top - top, 0) : box.bottom - top]
            part = part[:, max(box.left - left, 0) : box.right - left]
            y, x = max(top - box.top, 0), max(left - box.left, 0)
            pixels[y : y + part.shape[0], x : x + part.shape[1]] = part
        return pixels

    def _cached_block(self, index: int, whole: Box) -> Pixels:
        return self._cache.get_or_make(
            ("block", self._identity, index), lambda: np.array(self._block(index, whole))
        )

    def _block(self, index: int, whole: Box) -> Pixels:
        width, height = whole.size
        if not self._lengths[index]:  # Never scanned.
            return np.full((height, width, self._samples_per_block), 255 * self._color, self._dtype)
        data = self._bytes(index)
        try:
            if self.is_color_jpeg and (jpeg := self._as_jpeg(data)):
                block = imagecodecs.jpeg8_decode(jpeg)
            else:
                block = self._decode(data, index, jpegtables=self._jpeg_tables)[0][0]
        except Exception as error:  # Each codec has errors of its own.
            raise UnreadableTileError(f"the file's tile is corrupt: {error}") from error
        pixels: Pixels = block[:height, :width]
        if pixels.shape != (height, width, self._samples_per_block):
            raise UnreadableTileError("the file's tile is corrupt: it has the wrong size")
        return pixels

    def _as_jpeg(self, data: bytes) -> bytes | None:
        return standalone_jpeg(data, self.block_size, tables=self._jpeg_tables, rgb=self._is_rgb)

    def _bytes(self, index: int) -> bytes:
        offset, length = int(self._offsets[index]), int(self._lengths[index])
        if length > 4 * self._block_bytes + 2**20 or offset >= 2**62:
            raise UnreadableTileError("the file's tile is corrupt: its place or length is absurd")
        data = read_bytes(self.path, offset, length)
        if len(data) < length:
            raise UnreadableTileError("the file ends before this tile does")
        return data


def read_bytes(path: str, offset: int, length: int) -> bytes:
    """Open the file for each read: no lock, no handle to bound, and Windows can replace it."""
    descriptor = os.open(path, _READ_FLAGS)
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, length)
    finally:
        os.close(descriptor)
