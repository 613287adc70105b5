"""What names one tile."""

from typing import NamedTuple


class TileAddress(NamedTuple):
    slide_id: str
    place: tuple[int, int, int]
    """Deep Zoom level, column and row."""
    channels: str | None = None
    version: str | None = None
