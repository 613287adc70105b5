"""Where this person's next pan will go, learned from the pans of the session so far.

Three cues bear on its direction: the last pan, which people keep to, reverse or turn from; the
return stroke, made with the button up, which runs the way the view is about to move; and the
cursor's place, since a drag needs room. Each is a von Mises density, held as one complex number
whose angle is the direction and whose length is the concentration. Multiplying densities is then
adding numbers.
"""

import math
from typing import NamedTuple

from scipy.special import i0e

from .view import ANY_DIRECTION, Move, unit

COURSE_CONCENTRATION = 10.0
RETURN_CONCENTRATION = 15.0
PLACE_CONCENTRATION = 1.5
RETURN_STROKE_PX = 60.0
"""A hover of this length counts as half a return stroke."""
LENGTH_STRETCH = 0.6
LONGEST_USUAL_PX = 2000.0
LEAST_CHANCE = 0.1
"""Less likely directions are pooled into one move, to keep messages short."""
PRIOR_PANS = 3.0
P_UNANN = 0.25
P_TELLS = 0.7
P_KEEP = 0.5
"""The starting habits weigh as much as this many pans."""
REMEMBERED_PANS = 20.0


class Cues(NamedTuple):
    """What is known before a pan starts."""

    last_pan: complex
    hover: complex
    """The cursor's displacement since that pan ended."""
    place: complex
    """The cursor's offset from the centre, as a share of the way to each edge."""


def _normaliser(concentration: float) -> float:
    return float(i0e(concentration)) * math.exp(concentration)


def _density(cue: complex, direction: complex) -> float:
    """Give the von Mises density as a multiple of the uniform one."""
    return math.exp((cue * direction.conjugate()).real) / _normaliser(abs(cue))


def _announcement(hover: complex) -> float:
    """Say how much a hover is a return stroke, from 0 to 1."""
    return 1 - 1 / (1 + (abs(hover) / RETURN_STROKE_PX) ** 2)


class PanHabits:
    def __init__(self) -> None:
        self._pans = PRIOR_PANS
        self._courses = [P_KEEP, 0.15, 0.85 - P_KEEP]  # keeps on, goes back, turns
        self._return_tells = P_TELLS
        self._unannounced = P_UNANN
        self._log_length = math.log(500.0)

    @property
    def usual_px(self) -> float:
        return math.exp(self._log_length)

    def learn(self, cues: Cues, pan: complex) -> None:
        """Credit each habit with its share of the explanation of a finished pan."""
        self._pans = min(self._pans + 1, REMEMBERED_PANS)
        rate = 1 / self._pans
        direction = unit(pan)
        fits = [weight * _density(cue, direction) for weight, cue in self._course_cues(cues)]
        self._courses = [
            weight + rate * (fit / sum(fits) - weight)
            for weight, fit in zip(self._courses, fits, strict=True)
        ]
        told, silent = (weight * _density(cue, direction) for weight, cue in self._hover_cues(cues))
        self._return_tells += rate * (told / (told + silent) - self._return_tells)
        self._unannounced += rate * (1 - _announcement(cues.hover) - self._unannounced)
        self._log_length += rate * (math.log(min(abs(pan), LONGEST_USUAL_PX)) - self._log_length)

    def next_pans(self, cues: Cues) -> list[Move]:
        """Give the pans that may start before another forecast could warn of them."""
        place = PLACE_CONCENTRATION * cues.place
        hovers = [(weight / _normaliser(abs(cue)), cue) for weight, cue in self._hover_cues(cues)]
        if not cues.hover:
            hovers = [(1.0, 0j)]
        beliefs = []
        for course_weight, course in self._course_cues(cues) if cues.last_pan else [(1.0, 0j)]:
            course_weight /= _normaliser(abs(course))
            for hover_weight, hover in hovers:
                belief = course + hover + place
                beliefs.append((course_weight * hover_weight * _normaliser(abs(belief)), belief))

        soon = self._unannounced + (1 - self._unannounced) * _announcement(cues.hover)
        total = sum(weight for weight, _ in beliefs)
        moves, rest_weight, rest = [], 0.0, 0j
        for weight, belief in beliefs:
            if weight >= LEAST_CHANCE * total and abs(belief) > 2:
                moves.append(self._move(soon * weight / total, belief))
            else:
                rest_weight += weight
                rest += weight * belief / max(abs(belief) / 2, 1)
        if rest_weight:
            moves.append(self._move(soon * rest_weight / total, rest / rest_weight))
        return moves

    def _course_cues(self, cues: Cues) -> list[tuple[float, complex]]:
        onward = COURSE_CONCENTRATION * unit(cues.last_pan)
        return list(zip(self._courses, (onward, -onward, 0j), strict=True))

    def _hover_cues(self, cues: Cues) -> list[tuple[float, complex]]:
        cue = RETURN_CONCENTRATION * _announcement(cues.hover) * unit(cues.hover)
        return [(self._return_tells, cue), (1 - self._return_tells, 0j)]

    def _move(self, chance: float, belief: complex) -> Move:
        spread = max(abs(belief), ANY_DIRECTION**-2) ** -0.5
        return Move(chance, self.usual_px * (unit(belief) or 1), spread, LENGTH_STRETCH)


class ZoomHabits:
    """How often this person's next act is a zoom, and by how much they then zoom."""

    def __init__(self) -> None:
        self._acts = PRIOR_PANS
        self._inward = self._outward = 0.0
        self.usual_factor = 2.0

    def learn(self, factor: float) -> None:
        """Take in a finished act: a burst of zooming, or with a factor of 1 a pan."""
        self._acts = min(self._acts + 1, REMEMBERED_PANS)
        rate = 1 / self._acts
        self._inward += rate * ((factor > 1) - self._inward)
        self._outward += rate * ((factor < 1) - self._outward)
        if factor != 1:
            self.usual_factor *= (min(max(factor, 1 / factor), 4) / self.usual_factor) ** rate

    def next_zooms(self) -> list[tuple[float, float]]:
        """Give the chance and the factor of each way."""
        return [(self._inward, self.usual_factor), (self._outward, 1 / self.usual_factor)]
