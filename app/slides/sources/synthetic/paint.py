"""Brushes for the synthetic slide. Lengths are in pixels of a quarter of a micron."""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...reader import Rgb

Field = NDArray[np.floating]
Point = tuple[float, float]

GLASS: Rgb = (244, 242, 246)
NUCLEUS: Rgb = (98, 58, 142)
LYMPHOCYTE: Rgb = (66, 38, 116)
BLOOD: Rgb = (218, 62, 92)

_CIRCLE = [(math.cos(math.tau * step / 14), math.sin(math.tau * step / 14)) for step in range(15)]


def noise(rng: np.random.Generator, size: tuple[int, int], cells: tuple[int, int]) -> Field:
    """Give smooth noise of about unit spread whose opposite edges match."""
    lattice = np.pad(rng.standard_normal(cells[::-1], np.float32), 2, mode="wrap")
    inner = (2, 2, cells[0] + 2, cells[1] + 2)
    return np.asarray(Image.fromarray(lattice).resize(size, Image.Resampling.BICUBIC, inner))


def blend(first: Rgb, second: Rgb, share: float) -> Rgb:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def oval(center: Point, length: float, width: float, angle: float) -> list[Point]:
    x, y = center
    cos, sin = math.cos(angle), math.sin(angle)
    ax, ay, bx, by = length * cos, length * sin, -width * sin, width * cos
    return [(x + a * ax + b * bx, y + a * ay + b * by) for a, b in _CIRCLE]


class Brush:
    """Draws cells on an image; if `seamless`, what leaves one side comes in at the other."""

    def __init__(self, image: Image.Image, rng: np.random.Generator, *, seamless: bool) -> None:
        self._draw = ImageDraw.Draw(image)
        self._period = image.width if seamless else None
        self._rng = rng

    def shape(
        self, points: list[Point], fill: Rgb, outline: Rgb | None = None, width: int = 1
    ) -> None:
        self._draw.polygon(points, fill)
        if outline:
            self._draw.line([*points, points[0]], outline, width)

    def nucleus(self, center: Point, length: float, width: float, angle: float, ink: Rgb) -> None:
        """A dark membrane round paler chromatin, with a few clumps in it."""
        pallor, *reaches = self._rng.random(6).tolist()
        inside = blend(ink, (190, 150, 205), 0.08 + 0.34 * pallor)
        for x, y in self._copies(center, length):
            rim = oval((x, y), length, width, angle)
            self.shape(rim, inside, ink, 2)
            for (rim_x, rim_y), reach in zip(rim[::3], reaches, strict=True):
                spot = x + (rim_x - x) * reach * 0.7, y + (rim_y - y) * reach * 0.7
                self._draw.circle(spot, 1 + reach, ink)

    def red_cell(self, center: Point) -> None:
        tilt, angle = self._rng.random(2).tolist()
        fill = blend(BLOOD, (240, 120, 135), tilt * 0.6)
        for place in self._copies(center, 13):
            self.shape(oval(place, 13, 7 + 6 * tilt, angle * math.pi), fill, (196, 48, 84), 2)

    def _copies(self, center: Point, radius: float) -> Iterable[Point]:
        if not (period := self._period):
            return [center]
        margin = radius + 2
        xs, ys = (
            [at] + [at + period] * (at < margin) + [at - period] * (at > period - margin)
            for at in center
        )
        return product(xs, ys)
