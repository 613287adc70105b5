"""Slides and their Deep Zoom tiles.

A tile's path runs one way: `responses` → `library` → `slide` → `pyramid` → one of `readers`.
"""

from .errors import SlideError
from .library import SlideLibrary, SlideStats, Tile
from .responses import TileShortcut
from .routes import slide_router

__all__ = ["SlideError", "SlideLibrary", "SlideStats", "Tile", "TileShortcut", "slide_router"]
