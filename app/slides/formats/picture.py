"""Ordinary pictures, which Pillow decodes whole: PNG, JPEG, and TIFF in a palette or CMYK."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from ..cache import SlideCache
from ..errors import SlideError
from ..reader import BLACK, WHITE, Box, Level, Pixels, Reader, SlideInfo, Stain
from .limits import check_fits_cache, check_untiled

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")

# Used directly because `Image.open` has a size limit of its own, set for the whole process.
_DECODERS: dict[bytes, Callable[[Path], Image.Image]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}
_BAND_ROWS = 256
_ONE_AT_A_TIME = threading.Lock()
"""A picture being decoded is not yet counted by the cache."""


class PictureReader(Reader):
    def __init__(self, path: Path, cache: SlideCache) -> None:
        self._path = path
        self._cache = cache
        with self._open() as image:
            check_untiled(*image.size)
            check_fits_cache(image.width * image.height * 3, cache)
            kind, icc_profile = str(image.format).lower(), image.info.get("icc_profile")
        pixels = self._pixels()
        is_color = pixels.ndim == 3
        self.info = SlideInfo(
            format=kind,
            levels=(Level(pixels.shape[1], pixels.shape[0], 1.0),),
            background=WHITE if is_color else BLACK,
            icc_profile=icc_profile,
            stains=() if is_color else (Stain(),),
        )

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        return self._pixels()[box.top : box.bottom, box.left : box.right]

    def _open(self) -> Image.Image:
        with self._path.open("rb") as file:
            decoder = _DECODERS.get(file.read(2))
        if decoder is None:
            raise SlideError("its content is not that of a TIFF, PNG or JPEG image")
        return decoder(self._path)

    def _pixels(self) -> Pixels:
        return self._cache.get_or_make("picture", self._decode)

    def _decode(self) -> Pixels:
        with _ONE_AT_A_TIME, self._open() as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return np.asarray(image)
            # In bands, since converting it all at once would hold three more copies of it.
            pixels = np.empty((image.height, image.width, 3), np.uint8)
            for top in range(0, image.height, _BAND_ROWS):
                band = image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))
                pixels[top : top + _BAND_ROWS] = on_white(band)
            return pixels


def on_white(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, WHITE), image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
