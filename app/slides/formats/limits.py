"""How much may be decoded in one piece, whatever a file declares."""

import io

from PIL import Image

from ..cache import SlideCache
from ..errors import SlideError, UnreadableTileError

MAX_UNTILED_MEGAPIXELS = 100
MAX_COARSEST_LEVEL_MEGAPIXELS = 500
"""The whole of the coarsest level is decoded for the first overview."""
CACHE_SHARE_FOR_ONE_PIECE = 0.75

_CONVERT = "convert it with `vips tiffsave IN OUT.tiff --tile --pyramid --bigtiff`"


def check_untiled(width: int, height: int) -> None:
    _check_area(width, height, MAX_UNTILED_MEGAPIXELS, "an image that is not stored in tiles")


def check_coarsest_level(width: int, height: int) -> None:
    _check_area(width, height, MAX_COARSEST_LEVEL_MEGAPIXELS, "the smallest level of a slide")


def check_fits_cache(piece_bytes: int, cache: SlideCache) -> None:
    """Refuse an image that would be decoded all over again for every tile."""
    if piece_bytes > cache.cache.capacity_bytes * CACHE_SHARE_FOR_ONE_PIECE:
        raise SlideError(
            f"{piece_bytes / 1e6:.0f} MB of it must be decoded at a time, which is too much for "
            f"the cache: raise --cache-mb to {piece_bytes * 1.5e-6 + 1:.0f} or more, or {_CONVERT}"
        )


def check_declared_size(tile: bytes, size: tuple[int, int]) -> None:
    """A decoder believes a tile's own header, in which a few bad bytes can ask for gigabytes."""
    try:
        with Image.open(io.BytesIO(tile), formats=["JPEG2000", "JPEG", "WEBP", "PNG"]) as image:
            fits = image.width * image.height <= 4 * size[0] * size[1]
    except Image.DecompressionBombError:
        fits = False
    except (OSError, ValueError):  # Its decoder says what is wrong, if anything is.
        return
    if not fits:
        raise UnreadableTileError("the file's tile is corrupt: it declares too large a size")


def _check_area(width: int, height: int, megapixels: int, what: str) -> None:
    if width * height > megapixels * 1_000_000:
        raise SlideError(
            f"{width} × {height} pixels is over the limit of {megapixels} megapixels for {what}: "
            f"{_CONVERT}"
        )
