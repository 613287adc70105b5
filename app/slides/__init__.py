"""Slides and their Deep Zoom tiles. Nothing here knows a web framework or a URL.

A request for a tile goes from `service` to `slide`, then to `rendering` and one of `formats`.
"""

from .errors import SlideError
from .service import SlideLibrary, SlideStats, Tile

__all__ = ["SlideError", "SlideLibrary", "SlideStats", "Tile"]
