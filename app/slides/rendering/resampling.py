"""Resizing pixels of any type by averaging, without letting NaN or infinity spread."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from ..reader import Pixels

Edges = tuple[float, float, float, float]


def halve(pixels: Pixels) -> Pixels:
    return _averaged(pixels, lambda image: image.reduce(2))


def resize(pixels: Pixels, size: tuple[int, int], edges: Edges | None = None) -> Pixels:
    """Resize all of the pixels, or the part within `edges` (left, top, right and bottom)."""
    return _averaged(pixels, lambda image: image.resize(size, Image.Resampling.HAMMING, edges))


def extend(pixels: Pixels, width: int, height: int) -> Pixels:
    """Repeat the last row and column up to a size."""
    if pixels.shape[:2] == (height, width):
        return pixels
    missing = [(0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0)]
    return np.pad(pixels, missing[: pixels.ndim], mode="edge")


def _averaged(pixels: Pixels, change: Callable[[Image.Image], Image.Image]) -> Pixels:
    def changed(values: Pixels) -> Pixels:
        return np.asarray(change(Image.fromarray(values)))

    if pixels.dtype == np.uint8:
        return changed(pixels)
    with np.errstate(all="ignore"):
        values = pixels.astype(np.float32)
        result = changed(values)
        if pixels.dtype.kind != "f":
            # The largest 32-bit integers round up to a float that their type cannot hold.
            top = np.nextafter(np.float32(np.iinfo(pixels.dtype).max + 1), np.float32(0))
            return np.minimum(np.rint(result), top).astype(pixels.dtype)
        if not (finite := np.isfinite(values)).all():
            weights = changed(finite.astype(np.float32))
            means = changed(np.where(finite, values, np.float32(0))) / weights
            result = np.where(weights > 0, means, result)
        return result.astype(pixels.dtype)
