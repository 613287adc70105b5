"""What this person does next, learned from the session so far.

Three cues bear on the direction of the next pan: the last pan, which people keep to, reverse or
turn from; the return stroke, made with the button up, which runs the way the view is about to
move; and the cursor's place, since a drag needs room. Each is a von Mises density, held as one
complex number whose angle is the direction and whose length is the concentration. Multiplying
densities is then adding numbers.
"""

import math
from typing import NamedTuple

import numpy as np

from .geometry import ANY_DIRECTION, Move, unit

COURSE_CONCENTRATION = 10.0
RETURN_CONCENTRATION = 15.0
PLACE_CONCENTRATION = 1.5
RETURN_STROKE_PX = 60.0
"""A hover of this length counts as half a return stroke."""
LENGTH_STRETCH = 0.6
LONGEST_USUAL_PX = 2000.0
LARGEST_USUAL_ZOOM = 4.0
POOLED_SHARE = 0.1
POOLED_CONCENTRATION = 2.0
"""Beliefs that are less likely or vaguer than these become one move, to keep messages short."""
PRIOR_ACTS = 3.0
"""The starting habits weigh as much as this many pans or zooms."""
REMEMBERED_ACTS = 20.0

# The von Mises normaliser, by concentration. Calling the Bessel function would double the cost.
_STEPS_PER_UNIT = 100
_NORMALISERS: list[float] = np.i0(
    (np.arange(30 * _STEPS_PER_UNIT) + 0.5) / _STEPS_PER_UNIT
).tolist()


class Cues(NamedTuple):
    """What is known before a pan starts."""

    last_pan: complex
    hover: complex | None = None
    """The cursor's displacement since that pan ended. Fingers, keys and navigators have none."""
    place: complex = 0j
    """The cursor's offset from the centre, as a share of the way to each edge."""


def _normaliser(cue: complex) -> float:
    return _NORMALISERS[int(abs(cue) * _STEPS_PER_UNIT)]


def _density(cue: complex, direction: complex) -> float:
    """Give the von Mises density as a multiple of the uniform one."""
    return math.exp((cue * direction.conjugate()).real) / _normaliser(cue)


def _announcement(hover: complex) -> float:
    """Say how much a hover is a return stroke, from 0 to 1."""
    return 1 - 1 / (1 + (abs(hover) / RETURN_STROKE_PX) ** 2)


def _return_cue(hover: complex) -> complex:
    return RETURN_CONCENTRATION * _announcement(hover) * unit(hover)


def _with_doubt(share: float) -> float:
    """Keep a share off 0 and 1: a habit that reached certainty could never be unlearned."""
    return 0.01 + 0.97 * share


class PanHabits:
    """Which way this person's next pan goes, how far, and with how much warning."""

    def __init__(self) -> None:
        self._pans = PRIOR_ACTS
        self._keeps_on, self._goes_back = 0.5, 0.15
        self._return_tells = 0.8
        self._unannounced = 0.25
        self.usual_px = 500.0

    def learn(self, cues: Cues, pan: complex) -> None:
        """Credit each habit with its share of the explanation of a finished pan."""
        self._pans = min(self._pans + 1, REMEMBERED_ACTS)
        rate = 1 / self._pans
        direction = unit(pan)
        if cues.last_pan:
            kept, back, turned = (w * _density(cue, direction) for w, cue in self._courses(cues))
            total = kept + back + turned
            self._keeps_on += rate * (_with_doubt(kept / total) - self._keeps_on)
            self._goes_back += rate * (_with_doubt(back / total) - self._goes_back)
        if cues.hover is not None:
            told = self._return_tells * _density(_return_cue(cues.hover), direction)
            share = told / (told + 1 - self._return_tells)
            self._return_tells += rate * (_with_doubt(share) - self._return_tells)
            self._unannounced += rate * (1 - _announcement(cues.hover) - self._unannounced)
        self.usual_px *= (min(abs(pan), LONGEST_USUAL_PX) / self.usual_px) ** rate

    def next_pans(self, cues: Cues) -> list[Move]:
        """Give the pans that may start before another forecast could warn of them."""
        soon = 1.0
        if cues.hover is not None:
            soon = self._unannounced + (1 - self._unannounced) * _announcement(cues.hover)
        beliefs, total = self._beliefs(cues)
        moves, pooled_weight, pooled = [], 0.0, 0j
        for weight, belief in beliefs:
            if abs(belief) <= POOLED_CONCENTRATION:
                pooled += weight * belief
            elif weight < POOLED_SHARE * total:
                pooled += weight * POOLED_CONCENTRATION * unit(belief)
            else:
                moves.append(self._move(soon * weight / total, belief))
                continue
            pooled_weight += weight
        if pooled_weight:
            moves.append(self._move(soon * pooled_weight / total, pooled / pooled_weight))
        return moves

    def _beliefs(self, cues: Cues) -> tuple[list[tuple[float, complex]], float]:
        """Weigh each course, with the return stroke believed and with it ignored."""
        place = PLACE_CONCENTRATION * cues.place
        readings = [(1.0, place)]
        if cues.hover:
            cue, tells = _return_cue(cues.hover), self._return_tells
            readings = [(tells / _normaliser(cue), cue + place), (1 - tells, place)]
        beliefs, total = [], 0.0
        for course_weight, course in self._courses(cues):
            course_weight /= _normaliser(course)
            for reading_weight, reading in readings:
                weight = course_weight * reading_weight * _normaliser(course + reading)
                beliefs.append((weight, course + reading))
                total += weight
        return beliefs, total

    def _courses(self, cues: Cues) -> list[tuple[float, complex]]:
        if not cues.last_pan:
            return [(1.0, 0j)]
        onward = COURSE_CONCENTRATION * unit(cues.last_pan)
        turns = 1 - self._keeps_on - self._goes_back
        return [(self._keeps_on, onward), (self._goes_back, -onward), (turns, 0j)]

    def _move(self, chance: float, belief: complex) -> Move:
        spread = max(abs(belief), ANY_DIRECTION**-2) ** -0.5
        return Move(chance, self.usual_px * (unit(belief) or 1), spread, LENGTH_STRETCH)


class ZoomHabits:
    """How often this person's next act is a zoom, and by how much they then zoom."""

    def __init__(self) -> None:
        self._acts = PRIOR_ACTS
        self._inward = self._outward = 0.0
        self._usual_factor = 2.0

    def learn(self, factor: float) -> None:
        """Take in a finished act: a burst of zooming, or with a factor of 1 a pan."""
        self._acts = min(self._acts + 1, REMEMBERED_ACTS)
        rate = 1 / self._acts
        self._inward += rate * ((factor > 1) - self._inward)
        self._outward += rate * ((factor < 1) - self._outward)
        if factor != 1:
            size = min(max(factor, 1 / factor), LARGEST_USUAL_ZOOM)
            self._usual_factor *= (size / self._usual_factor) ** rate

    def next_zooms(self) -> list[tuple[float, float]]:
        """Give the chance and the factor of each way."""
        return [(self._inward, self._usual_factor), (self._outward, 1 / self._usual_factor)]
