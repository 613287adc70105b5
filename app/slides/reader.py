"""The one interface that every slide format sits behind."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

Pixels = NDArray[Any]
"""Shape (height, width, 3) and uint8 for a colour slide; (height, width) for one channel."""

Rgb = tuple[int, int, int]

WHITE: Rgb = (255, 255, 255)
BLACK: Rgb = (0, 0, 0)
DEFAULT_TILE_SIZE = 256


class Box(NamedTuple):
    """A rectangle of pixels; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top


class Level(NamedTuple):
    """One resolution that the file stores."""

    width: int
    height: int
    downsample: float


class Stain(NamedTuple):
    """What the file says of one channel."""

    name: str | None = None
    color: Rgb | None = None


CAMERA_STAINS = (Stain("Red", (255, 0, 0)), Stain("Green", (0, 255, 0)), Stain("Blue", (0, 0, 255)))


@dataclass(frozen=True, kw_only=True)
class SlideInfo:
    format: str
    levels: tuple[Level, ...]
    """Finest first."""
    tile_size: int = DEFAULT_TILE_SIZE
    tile_overlap: int = 0
    tile_suffix: str = "jpeg"
    microns_per_pixel: float | None = None
    magnification: float | None = None
    background: Rgb = WHITE
    icc_profile: bytes | None = None
    stains: tuple[Stain, ...] = ()
    """One for each channel; none for a colour slide."""
    camera_rgb: bool = False
    """The channels are a camera's red, green and blue, so they start out as it recorded them."""
    parts: tuple[str, ...] = ()
    """Further files that pixels come from. A change to any of them is a change to the slide."""


class Reader(Protocol):
    """Safe to call from several threads. Holds no file open, so there is nothing to close."""

    info: SlideInfo

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        """Decode a box that lies inside a level, or raise `UnreadableTileError`.

        The result may be shared with the cache, so callers never write to it.
        """

    def stores_tile(self, level: int, box: Box) -> bool:
        """Say, without touching the file, whether `stored_tile` is worth asking."""
        return False

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        """Give the file's own bytes, if a browser would show them as exactly this box.

        Unless it may `wait`, it raises `BlockingIOError` rather than wait for the disk.
        """
        return None


def tile_size_for(block_size: tuple[int, int]) -> int:
    """Take the file's own grid if a viewer can use it, so that each tile is one block."""
    width, height = block_size
    is_usable = width == height and width % 2 == 0 and 128 <= width <= 1024
    return width if is_usable else DEFAULT_TILE_SIZE
