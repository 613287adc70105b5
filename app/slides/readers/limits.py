"""How large an image may be when it lacks the tiles or the pyramid that make slides cheap."""

from ..cache import SlideCache
from ..errors import SlideError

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


def _check_area(width: int, height: int, megapixels: int, what: str) -> None:
    if width * height > megapixels * 1_000_000:
        raise SlideError(
            f"{width} × {height} pixels is over the limit of {megapixels} megapixels for {what}: "
            f"{_CONVERT}"
        )
