"""Glands and vessels, each on a transparent square, to be set down all over the tissue."""

import math

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from .paint import GLASS, NUCLEUS, Brush, Point, blend, noise

LATTICE_PX = 32
"""Sprites' sizes and places are multiples of this, so that they fall on pixels at every level."""


class _Ring:
    """An uneven oval, and points in it by their turn and their depth below its edge."""

    def __init__(self, rng: np.random.Generator, radius: float, stretch: float) -> None:
        self.side = math.ceil((radius * stretch * 1.1 + 16) * 2 / LATTICE_PX) * LATTICE_PX
        self._radius, self._stretch = radius, stretch
        self._tilt, *self._phases = rng.uniform(0, math.tau, 3).tolist()

    def at(self, turn: float, depth: float) -> Point:
        wobble = 0.05 * math.sin(2 * turn + self._phases[0]) + 0.04 * math.sin(
            3 * turn + self._phases[1]
        )
        radius = self._radius * (1 + wobble)
        x = (radius * self._stretch - depth) * math.cos(turn)
        y = (radius - depth) * math.sin(turn)
        cos, sin = math.cos(self._tilt), math.sin(self._tilt)
        return self.side / 2 + x * cos - y * sin, self.side / 2 + x * sin + y * cos

    def inward(self, turn: float) -> float:
        (x0, y0), (x1, y1) = self.at(turn, 0), self.at(turn, 10)
        return math.atan2(y1 - y0, x1 - x0)

    def outline(self, depth: float) -> list[Point]:
        return [self.at(math.tau * step / 60, depth) for step in range(60)]

    def canvas(self) -> Image.Image:
        return Image.new("RGBA", (self.side, self.side), (214, 150, 196, 0))


def gland(rng: np.random.Generator) -> Image.Image:
    """A crypt cut across: tall cells with their nuclei at the rim, pale goblets, a lumen."""
    radius = rng.uniform(118, 158)
    ring = _Ring(rng, radius, stretch=rng.uniform(1.0, 1.3))
    image = ring.canvas()
    brush = Brush(image, rng, seamless=False)
    lumen_depth = radius - rng.uniform(14, 36)
    brush.shape(ring.outline(-6), (238, 214, 232))
    brush.shape(ring.outline(0), (196, 132, 190), (190, 104, 166), 3)
    cells = int(radius * 0.33)
    step = math.tau / cells
    for turn in (step * cell for cell in range(cells)):
        corners = [(turn, 4), (turn + step, 4), (turn + step, lumen_depth), (turn, lumen_depth)]
        cytoplasm = blend((186, 122, 186), (218, 152, 200), rng.random())
        brush.shape([ring.at(*corner) for corner in corners], cytoplasm, (184, 116, 178))
    for turn in np.arange(0, math.tau - 0.3, 0.48).tolist():
        if rng.random() < 0.82:
            _goblet(brush, ring, turn + rng.normal(0, 0.05), rng.uniform(44, 56), lumen_depth - 3)
    for turn in (step * (cell + rng.uniform(0.3, 0.7)) for cell in range(cells)):
        center = ring.at(turn, rng.uniform(19, 29))
        brush.nucleus(
            center, rng.uniform(13, 18), rng.uniform(6.5, 8.5), ring.inward(turn), NUCLEUS
        )
    brush.shape(ring.outline(lumen_depth), GLASS, (206, 122, 180), 4)
    return _finish(image, rng)


def vessel(rng: np.random.Generator, radius: float) -> Image.Image:
    """A wall of muscle round some red cells."""
    ring = _Ring(rng, radius, stretch=rng.uniform(1.05, 1.6))
    image = ring.canvas()
    brush = Brush(image, rng, seamless=False)
    wall = radius * rng.uniform(0.2, 0.42)
    for depth in range(0, int(wall), 7):
        layer = blend((230, 150, 190), (204, 96, 156), rng.random())
        brush.shape(ring.outline(depth), layer, (234, 176, 206))
    for turn in rng.uniform(0, math.tau, int(radius * wall / 230) + 3).tolist():
        center = ring.at(turn, rng.uniform(0.2, 0.9) * wall)
        brush.nucleus(center, rng.uniform(12, 22), 4.5, ring.inward(turn) + math.pi / 2, NUCLEUS)
    brush.shape(ring.outline(wall), GLASS, (184, 92, 156), 3)
    room = radius - wall - 16
    for _ in range(int(room**2 / rng.uniform(60, 130))):
        brush.red_cell(ring.at(rng.uniform(0, math.tau), radius - room * math.sqrt(rng.random())))
    return _finish(image, rng)


def _goblet(brush: Brush, ring: _Ring, turn: float, base: float, tip: float) -> None:
    turns = (math.tau * corner / 16 for corner in range(16))
    middle, reach = (base + tip) / 2, (tip - base) / 2
    points = [ring.at(turn + 0.21 * math.sin(at), middle + reach * math.cos(at)) for at in turns]
    brush.shape(points, (232, 220, 238), (190, 140, 198), 2)


def _finish(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Add the grain of stained cytoplasm, then a lens's blur."""
    speckle = 4 * noise(rng, image.size, (image.width // 4, image.height // 4)) + 128
    grey = Image.fromarray(speckle.astype(np.uint8))
    grain = Image.merge("RGBA", [grey, grey, grey, Image.new("L", image.size, 128)])
    return ImageChops.add(image, grain, offset=-128).filter(ImageFilter.SMOOTH)
