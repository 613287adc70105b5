"""One image inside a TIFF, read a block (a tile or a strip) at a time."""

from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TIFF

from ...cache import SlideCache
from ...errors import SlideError, UnreadableTileError
from ...reader import Box, Pixels
from ..files import read_bytes
from ..grid import Grid
from ..jpeg import decode_jpeg, standalone_jpeg
from ..limits import check_declared_size, check_fits_cache, check_untiled
from .layout import JPEG_COMPRESSIONS, Page, is_color, tags_of


class PageBlocks:
    def __init__(self, page: Page, cache: SlideCache, *, color: bool) -> None:
        key = tags_of(page)
        width, height = key.imagewidth, key.imagelength
        if key.is_tiled:
            self.grid = Grid(width, height, key.tilewidth, key.tilelength)
        else:
            check_untiled(width, height)
            self.grid = Grid(width, height, width, min(key.rowsperstrip or height, height))
        self.path = page.parent.filehandle.path
        self._cache = cache
        self._color = color
        self._identity = self.path, Path(self.path).stat().st_ctime_ns, page.offset
        self._dtype = np.dtype(key.dtype)
        self._interleaved = key.samplesperpixel if key.planarconfig == 1 else 1
        self._offsets = np.array(page.dataoffsets, np.uint64)
        self._lengths = np.array(page.databytecounts, np.uint64)
        self._decode = key.decode
        self._jpeg_tables = page.jpegtables
        self._declares_size = key.compression in TIFF.IMAGE_COMPRESSIONS
        self._is_rgb = key.photometric == PHOTOMETRIC.RGB
        self._is_color_jpeg = (
            key.compression in JPEG_COMPRESSIONS and is_color(key) and self._interleaved == 3
        )
        planes = key.samplesperpixel // self._interleaved
        if min(len(self._offsets), len(self._lengths)) < self.grid.blocks * planes:
            raise SlideError("its list of tiles is incomplete")
        pixel_bytes = key.samplesperpixel * self._dtype.itemsize
        self._block_bytes = self.grid.block_width * self.grid.block_height * pixel_bytes
        check_fits_cache(self._block_bytes, cache)

    def jpeg_block(self, box: Box) -> int | None:
        return self.grid.whole_block_at(box) if self._is_color_jpeg else None

    def jpeg(self, box: Box, *, wait: bool) -> bytes | None:
        """Give the block that is this box as a JPEG file, if that is what it holds."""
        index = self.jpeg_block(box)
        return None if index is None else self._as_jpeg(self._bytes(index, wait=wait))

    def read(self, box: Box, sample: int) -> Pixels:
        """Give shape (height, width, samples): `sample` and any that are interleaved with it."""
        first = sample // self._interleaved * self.grid.blocks
        if self._color and (index := self.grid.block_at(box)) is not None:
            return self._block(first + index)  # Its encoded tile is cached, so this need not be.
        return self.grid.assemble(box, lambda index: self._cached_block(first + index))

    def _cached_block(self, index: int) -> Pixels:
        # Copied, since a cropped view would keep more memory alive than the cache counts.
        key = "block", self._identity, index
        return self._cache.get_or_make(key, lambda: self._block(index).copy())

    def _block(self, index: int) -> Pixels:
        width, height = self.grid.box(index % self.grid.blocks).size
        shape = height, width, self._interleaved
        if not self._lengths[index]:  # Never scanned.
            return np.full(shape, 255 * self._color, self._dtype)
        data = self._bytes(index)
        if self._is_color_jpeg and (jpeg := self._as_jpeg(data)):
            return decode_jpeg(jpeg)[:height, :width]
        if self._declares_size:
            check_declared_size(data, self.grid.block_size)
        try:
            volume = self._decode(data, index, jpegtables=self._jpeg_tables)[0]
            pixels: Pixels = np.asarray(volume)[0]
        except Exception as error:  # Each codec has errors of its own.
            raise UnreadableTileError(f"the file's tile is corrupt: {error}") from error
        if pixels[:height, :width].shape != shape:
            raise UnreadableTileError("the file's tile is corrupt: it has the wrong size")
        return pixels[:height, :width]

    def _as_jpeg(self, data: bytes) -> bytes | None:
        size = self.grid.block_size
        return standalone_jpeg(data, size, tables=self._jpeg_tables, rgb=self._is_rgb)

    def _bytes(self, index: int, *, wait: bool = True) -> bytes:
        length = int(self._lengths[index])
        if length > 4 * self._block_bytes + 2**20:
            raise UnreadableTileError("the file's tile is corrupt: it is far too long")
        return read_bytes(self.path, int(self._offsets[index]), length, wait=wait)
