"""An image stored as a grid of blocks: tiles, strips or DICOM frames."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ..reader import Box, Pixels


class Grid(NamedTuple):
    width: int
    height: int
    block_width: int
    block_height: int

    @property
    def columns(self) -> int:
        return -(-self.width // self.block_width)

    @property
    def blocks(self) -> int:
        return self.columns * -(-self.height // self.block_height)

    @property
    def block_size(self) -> tuple[int, int]:
        return self.block_width, self.block_height

    def box(self, index: int) -> Box:
        """Give the part of a block that is image; the rest of an edge block is padding."""
        row, column = divmod(index, self.columns)
        left, top = column * self.block_width, row * self.block_height
        right, bottom = left + self.block_width, top + self.block_height
        return Box(left, top, min(right, self.width), min(bottom, self.height))

    def block_at(self, box: Box) -> int | None:
        """Find the block whose image is exactly this box."""
        index = box.top // self.block_height * self.columns + box.left // self.block_width
        return index if self.box(index) == box else None

    def whole_block_at(self, box: Box) -> int | None:
        """Find the block that is exactly this box, with no padding."""
        return self.block_at(box) if box.size == self.block_size else None

    def assemble(self, box: Box, block: Callable[[int], Pixels]) -> Pixels:
        """Cut a box out of the blocks that it touches."""
        rows = range(box.top // self.block_height, (box.bottom - 1) // self.block_height + 1)
        columns = range(box.left // self.block_width, (box.right - 1) // self.block_width + 1)
        parts = []
        for row, column in product(rows, columns):
            x, y = box.left - column * self.block_width, box.top - row * self.block_height
            part = block(row * self.columns + column)
            part = part[max(y, 0) : y + box.size[1], max(x, 0) : x + box.size[0]]
            parts.append((max(-x, 0), max(-y, 0), part))
        first = parts[0][2]
        if len(parts) == 1:
            return first
        pixels = np.empty((*box.size[::-1], *first.shape[2:]), first.dtype)
        for left, top, part in parts:
            pixels[top : top + part.shape[0], left : left + part.shape[1]] = part
        return pixels
