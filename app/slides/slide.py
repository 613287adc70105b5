"""One open slide: its tiles and thumbnail, as the bytes that a browser gets."""

import math

import imagecodecs
import numpy as np
from PIL import Image

from .address import TileAddress
from .cache import SlideCache
from .errors import SlideError
from .reader import Pixels, Reader
from .rendering.channels import ChannelSetting, composite, parse_channels
from .rendering.color import conversion_to_srgb
from .rendering.contrast import automatic_channels
from .rendering.pyramid import Pyramid

JPEG_QUALITY = 90
THUMBNAIL_PX = 256
PLAUSIBLE_MICRONS_PER_PIXEL = (0.02, 16.0)
"""Outside this lie printers' defaults, such as 72 dpi, and mistaken units."""
PLAUSIBLE_MAGNIFICATION = (0.5, 200.0)


class Slide:
    def __init__(self, reader: Reader, cache: SlideCache, version: str, *, is_local: bool) -> None:
        self.info = info = reader.info
        self.version = version
        self.is_local = is_local
        self.pyramid = Pyramid(reader, cache)
        self.channels = automatic_channels(reader)
        self.microns_per_pixel = _within(info.microns_per_pixel, PLAUSIBLE_MICRONS_PER_PIXEL)
        self.magnification = _within(info.magnification, PLAUSIBLE_MAGNIFICATION)
        self._cache = cache
        self._to_srgb = None if self.channels else conversion_to_srgb(info.icc_profile)
        self._recolors = bool(self.channels or self._to_srgb)

    def stored_tile(self, address: TileAddress, *, wait: bool = True) -> bytes | None:
        """Give the file's own bytes where they are the right pixels. Decodes nothing."""
        return None if self._recolors else self.pyramid.stored_tile(*address.place, wait=wait)

    def needs_decoding(self, address: TileAddress) -> bool:
        """Tell from memory alone. A request that is going to be refused needs none."""
        try:
            is_stored = self.pyramid.stores_tile(*address.place) and not self._recolors
            return not is_stored and not self.cached_tile(address)
        except SlideError:
            return False

    def cached_tile(self, address: TileAddress) -> bytes | None:
        data: bytes | None = self._cache.get(
            ("tile", address.place, self._settings(address.channels))
        )
        return data

    def encoded_tile(self, address: TileAddress) -> bytes:
        settings = self._settings(address.channels)
        return self._cache.get_or_make(
            ("tile", address.place, settings),
            lambda: self._encode(self._pixels(*address.place, settings), self.info.tile_suffix),
        )

    def thumbnail(self) -> bytes:
        """Shrink the slide itself: the file's own previews can show its label."""
        return self._cache.get_or_make("thumbnail", self._make_thumbnail)

    def _make_thumbnail(self) -> bytes:
        pyramid, tile_size = self.pyramid, self.info.tile_size
        zoom = min(pyramid.top_zoom, THUMBNAIL_PX.bit_length())
        image = Image.new("RGB", pyramid.size(zoom))
        for row in range(math.ceil(image.height / tile_size)):
            for column in range(math.ceil(image.width / tile_size)):
                pixels = self._pixels(zoom, column, row, self._settings(None))
                image.paste(Image.fromarray(pixels), pyramid.box(zoom, column, row)[:2])
        image.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX), Image.Resampling.LANCZOS)
        return self._encode(np.asarray(image), "jpeg")

    def _settings(self, text: str | None) -> tuple[ChannelSetting, ...]:
        if text is None or not self.channels:
            return tuple(channel.setting for channel in self.channels if channel.visible)
        return parse_channels(text, len(self.channels))

    def _pixels(
        self, zoom: int, column: int, row: int, settings: tuple[ChannelSetting, ...]
    ) -> Pixels:
        if self.channels:
            size = self.pyramid.box(zoom, column, row).size
            return composite(settings, size, lambda at: self.pyramid.tile(zoom, column, row, at))
        pixels = self.pyramid.tile(zoom, column, row)
        return self._to_srgb(pixels) if self._to_srgb else pixels

    def _encode(self, pixels: Pixels, suffix: str) -> bytes:
        pixels = np.ascontiguousarray(pixels)
        if suffix == "png":
            return bytes(imagecodecs.png_encode(pixels))
        # A fluorescent detail differs from its surroundings in colour alone, so keep all of that.
        subsampling = "444" if self.channels else "420"
        return bytes(imagecodecs.jpeg8_encode(pixels, JPEG_QUALITY, subsampling=subsampling))


def _within(value: float | None, limits: tuple[float, float]) -> float | None:
    return round(value, 6) if value is not None and limits[0] <= value <= limits[1] else None
