"""Brushes for the synthetic slide. Lengths are in pixels of a quarter of a micron."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..reader import Rgb

Field = NDArray[np.float32]
Point = tuple[float, float]

GLASS: Rgb = (244, 242, 246)
NUCLEUS: Rgb = (98, 58, 142)
LYMPHOCYTE: Rgb = (66, 38, 116)
BLOOD: Rgb = (218, 62, 92)


def noise(rng: np.random.Generator, size: tuple[int, int], cells: tuple[int, int]) -> Field:
    """Give smooth noise of about unit spread whose opposite edges match."""
    lattice = np.pad(rng.standard_normal(cells[::-1], np.float32), 2, mode="wrap")
    inner = (2, 2, cells[0] + 2, cells[1] + 2)
    return np.asarray(Image.fromarray(lattice).resize(size, Image.Resampling.BICUBIC, inner))


def blend(first: Rgb, second: Rgb, share: float) -> Rgb:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


def oval(
    center: Point, length: float, width: float, angle: float, corners: int = 14
) -> list[Point]:
    cos, sin = math.cos(angle), math.sin(angle)
    turns = (math.tau * corner / corners for corner in range(corners))
    offsets = ((length * math.cos(turn), width * math.sin(turn)) for turn in turns)
    return [(center[0] + x * cos - y * sin, center[1] + x * sin + y * cos) for x, y in offsets]


class Brush:
    """Draws cells on an image; if `seamless`, what leaves one side comes in at the other."""

    def __init__(self, image: Image.Image, rng: np.random.Generator, *, seamless: bool) -> None:
        self._draw = ImageDraw.Draw(image)
        self._period = image.width if seamless else None
        self._rng = rng

    def shape(
        self, points: list[Point], fill: Rgb, outline: Rgb | None = None, width: int = 1
    ) -> None:
        xs, ys = zip(*points, strict=True)
        for dx in self._shifts(min(xs), max(xs)):
            for dy in self._shifts(min(ys), max(ys)):
                moved = [(x + dx, y + dy) for x, y in points]
                self._draw.polygon(moved, fill)
                if outline:
                    self._draw.line([*moved, moved[0]], outline, width)

    def nucleus(self, center: Point, length: float, width: float, angle: float, ink: Rgb) -> None:
        """A dark membrane round paler chromatin, with a few clumps in it."""
        pallor, *clumps = self._rng.random(9).tolist()
        inside = blend(ink, (190, 150, 205), 0.08 + 0.34 * pallor)
        self.shape(oval(center, length, width, angle), inside, ink, 2)
        rim = oval(center, length, width, angle, corners=len(clumps))
        for (x, y), reach in zip(rim, clumps, strict=True):
            if reach < 0.7:
                spot = center[0] + (x - center[0]) * reach, center[1] + (y - center[1]) * reach
                self.shape(
                    oval(spot, 2.2, 1.6, reach * 9, corners=5), blend(ink, (40, 20, 80), reach)
                )

    def red_cell(self, center: Point) -> None:
        tilt, angle = self._rng.random(2).tolist()
        fill = blend(BLOOD, (240, 120, 135), tilt * 0.6)
        self.shape(oval(center, 13, 7 + 6 * tilt, angle * math.pi), fill, (196, 48, 84), 2)

    def _shifts(self, low: float, high: float) -> list[int]:
        if self._period is None:
            return [0]
        return [0] + [self._period] * (low < 2) + [-self._period] * (high > self._period - 2)
