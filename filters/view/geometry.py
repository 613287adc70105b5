"""What a viewer shows, and the ways in which that may change.

Screen vectors are complex numbers here, `x + y·1j` in CSS pixels: they add, turn and scale.
"""

import cmath
import math
from typing import Literal, NamedTuple

Gesture = Literal["hover", "canvas", "navigator", "touch"]

ANY_DIRECTION = 3.0
"""The spread, in radians, of a move that may go any way."""


class View(NamedTuple):
    """A centre in image pixels, CSS pixels per image pixel, and a size in CSS pixels."""

    x: float
    y: float
    zoom: float
    width: float
    height: float
    rotation: float = 0.0
    """Degrees clockwise."""
    flip: bool = False
    """Mirrors the screen left to right, after the rotation."""

    def offset_of(self, other: "View") -> complex:
        """Give where another view's centre lies on this one's screen."""
        offset = complex(other.x - self.x, other.y - self.y)
        offset *= cmath.rect(self.zoom, math.radians(self.rotation))
        return -offset.conjugate() if self.flip else offset

    def room(self, start: complex, heading: complex) -> float:
        """Give the distance from a point, measured from the centre, to the edge along a heading."""
        axes = ((self.width, start.real, heading.real), (self.height, start.imag, heading.imag))
        distances = [(math.copysign(size / 2, step) - at) / step for size, at, step in axes if step]
        return max(min(distances, default=0.0), 0.0)


class Move(NamedTuple):
    """One way that the view may go next. Moves do not exclude each other."""

    chance: float
    shift: complex
    """The median displacement of the view's centre."""
    spread: float
    """The standard deviation of its direction, in radians."""
    stretch: float
    """The standard deviation of the logarithm of its length."""
    zoom: float = 1.0


def unit(vector: complex) -> complex:
    """Give a vector's direction, or zero if it has none."""
    length = abs(vector)
    return vector / length if length > 1e-9 else 0j
