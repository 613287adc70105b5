"""Slides and their Deep Zoom tiles.

A tile's path runs one way: `responses` → `library` → `slide` → `pyramid` → one of `readers`.
"""

from ..service.slide_api.routes import slide_router
from ..service.slide_api.tiles import TileShortcut
from .errors import SlideError
from .service import SlideLibrary, SlideStats, Tile

__all__ = ["SlideError", "SlideLibrary", "SlideStats", "Tile", "TileShortcut", "slide_router"]
