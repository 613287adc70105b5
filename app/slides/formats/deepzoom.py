"""An existing Deep Zoom folder, whose tiles are served as they are."""

import io
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from ..errors import SlideError, UnreadableTileError
from ..reader import Box, Level, Pixels, Reader, SlideInfo
from .limits import check_declared_size
from .picture import on_white

MAX_DESCRIPTOR_BYTES = 2**20
MAX_TILE_SIZE = 4096
MAX_SIDE_PX = 2**31
_MAX_METADATA_BYTES = 2**24
"""Some converters copy a scanner's large colour profile into every tile."""
_SUFFIXES = ("jpeg", "jpg", "png", "webp")
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF")


class Descriptor(NamedTuple):
    width: int
    height: int
    tile_size: int
    overlap: int
    suffix: str


def parse_descriptor(xml: bytes) -> Descriptor:
    try:
        image = ElementTree.fromstring(xml)
        size = image.findall("{*}Size")[0].attrib
        descriptor = Descriptor(
            int(size["Width"]),
            int(size["Height"]),
            int(image.attrib["TileSize"]),
            int(image.get("Overlap", 0)),
            image.attrib["Format"],
        )
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SlideError(
            f"it is no Deep Zoom XML with a Format, TileSize, Width and Height ({error})"
        ) from error
    width, height, tile_size, overlap, suffix = descriptor
    if suffix.lower() not in _SUFFIXES:
        raise SlideError(f"its tiles must be one of {', '.join(_SUFFIXES)}")
    if not (0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX):
        raise SlideError("its Width or Height is out of range")
    if not 0 <= overlap < tile_size <= MAX_TILE_SIZE:
        raise SlideError(f"its TileSize must be above its Overlap and at most {MAX_TILE_SIZE}")
    return descriptor


class DeepZoomReader(Reader):
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            width, height, tile_size, overlap, suffix = parse_descriptor(
                file.read(MAX_DESCRIPTOR_BYTES)
            )
        self._suffix = suffix
        self._folder = path.parent.resolve() / f"{path.stem}_files"
        self._top_zoom = (max(width, height) - 1).bit_length()
        if self._folder.is_symlink() or not (self._folder / str(self._top_zoom)).is_dir():
            raise SlideError(
                f"its folder {self._folder.name}/{self._top_zoom} is missing or a link"
            )
        scales = [2**level for level in range(self._top_zoom + 1)]
        self.info = SlideInfo(
            format="deepzoom",
            levels=tuple(Level(-(-width // scale), -(-height // scale), scale) for scale in scales),
            tile_size=tile_size,
            tile_overlap=overlap,
            tile_suffix=suffix.lower(),
        )

    def stores_tile(self, level: int, box: Box) -> bool:
        return True

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        if not wait:  # Even finding one file among so many may need the disk.
            raise BlockingIOError
        column, row = (-(-edge // self.info.tile_size) for edge in box[:2])
        path = self._folder / str(self._top_zoom - level) / f"{column}_{row}.{self._suffix}"
        # Converters link all blank tiles to one file, so a link is fine while it stays inside.
        if not path.is_file() or not path.resolve().is_relative_to(self._folder):
            return None
        if path.stat().st_size > 8 * box.size[0] * box.size[1] + _MAX_METADATA_BYTES:
            raise UnreadableTileError("the tile's file is far too long")
        data = path.read_bytes()
        if not data.startswith(_SIGNATURES):
            raise UnreadableTileError("the tile's file is not an image")
        return data

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        """Decode one tile. Every level is stored, so no other box is ever asked for."""
        data = self.stored_tile(level, box)
        if data is None:  # Converters can leave blank tiles out.
            return np.full((*box.size[::-1], 3), self.info.background, np.uint8)
        check_declared_size(data, (self.info.tile_size + 2 * self.info.tile_overlap,) * 2)
        try:
            with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP"]) as image:
                return on_white(image)[: box.size[1], : box.size[0]]
        except (OSError, SyntaxError, ValueError) as error:
            raise UnreadableTileError("the tile's file is corrupt") from error
