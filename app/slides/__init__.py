"""Slides and their Deep Zoom tiles.

A tile's path runs one way: `routes` → `library` → `slide` → `pyramid` → one of `readers`.
"""

from .errors import SlideError
from .library import SlideLibrary, SlideStats, Tile
from .routes import slide_router

__all__ = ["SlideError", "SlideLibrary", "SlideStats", "Tile", "slide_router"]
