"""Which way the next pan goes, from two cues.

One is the last pan, which people keep to, reverse or turn from. The other is the return stroke: to
drag again, the cursor runs back with the button up, the way that the view is about to move. Each
cue is a von Mises density, held as one complex number whose angle is the direction and whose length
is the concentration. Multiplying densities is then adding numbers.
"""

import math

import numpy as np

from .geometry import unit
from .habits import RunningHabits

COURSE_CONCENTRATION = 10.0
RETURN_CONCENTRATION = 15.0
RETURN_STROKE_PX = 60.0
"""A hover of this length counts as half a return stroke."""
POOLED_SHARE = 0.12
POOLED_CONCENTRATION = 2.0
"""Beliefs that are less likely or vaguer than these are merged, to keep messages short."""

# The von Mises normaliser, by concentration. Calling the Bessel function would double the cost.
_STEPS_PER_UNIT = 100
_NORMALISERS: list[float] = np.i0(
    (np.arange(30 * _STEPS_PER_UNIT) + 0.5) / _STEPS_PER_UNIT
).tolist()


def announcement(hover: complex) -> float:
    """Say, from 0 to 1, how strongly a move with the button up suggests a coming pan or zoom."""
    return 1 - 1 / (1 + (abs(hover) / RETURN_STROKE_PX) ** 2)


def next_directions(
    habits: RunningHabits, last_pan: complex, hover: complex
) -> list[tuple[float, complex]]:
    """Give a mixture of von Mises densities, as pairs of a share and a density."""
    beliefs = _courses(habits, last_pan)
    if hover:
        cue, tells = _return_cue(hover), habits.values["return_tells"]
        believed = tells / _normaliser(cue)
        beliefs = [
            *(
                (share * believed * _normaliser(course + cue) / _normaliser(course), course + cue)
                for share, course in beliefs
            ),
            *((share * (1 - tells), course) for share, course in beliefs),
        ]
    total = sum([share for share, _ in beliefs])
    directions, pooled_share, pooled = [], 0.0, 0j
    for weight, belief in beliefs:
        share, concentration = weight / total, abs(belief)
        if share >= POOLED_SHARE and concentration > POOLED_CONCENTRATION:
            directions.append((share, belief))
        else:
            pooled_share += share
            pooled += share * belief / max(concentration / POOLED_CONCENTRATION, 1)
    if pooled_share:
        directions.append((pooled_share, pooled / pooled_share))
    return directions


def learn_direction(habits: RunningHabits, last_pan: complex, hover: complex, pan: complex) -> None:
    """Credit each habit with its share of the explanation of a finished pan."""
    direction = unit(pan)
    if last_pan:
        kept, back, turned = (
            share * _density(course, direction) for share, course in _courses(habits, last_pan)
        )
        habits.note("keeps_on", _with_doubt(kept / (kept + back + turned)))
        if kept < back + turned:
            habits.note("turns_back", _with_doubt(back / (back + turned)))
    if announcement(hover) > 0.5:
        tells = habits.values["return_tells"]
        told = tells * _density(_return_cue(hover), direction)
        habits.note("return_tells", _with_doubt(told / (told + 1 - tells)))


def _courses(habits: RunningHabits, last_pan: complex) -> list[tuple[float, complex]]:
    if not last_pan:
        return [(1.0, 0j)]
    onward = COURSE_CONCENTRATION * unit(last_pan)
    keeps_on = habits.values["keeps_on"]
    back = (1 - keeps_on) * habits.values["turns_back"]
    return [(keeps_on, onward), (back, -onward), (1 - keeps_on - back, 0j)]


def _return_cue(hover: complex) -> complex:
    return RETURN_CONCENTRATION * announcement(hover) * unit(hover)


def _normaliser(cue: complex) -> float:
    return _NORMALISERS[int(abs(cue) * _STEPS_PER_UNIT)]


def _density(cue: complex, direction: complex) -> float:
    """Give the von Mises density as a multiple of the uniform one."""
    return math.exp((cue * direction.conjugate()).real) / _normaliser(cue)


def _with_doubt(share: float) -> float:
    """Keep a share off 0 and 1: a habit that reached certainty could never be unlearned."""
    return 0.01 + 0.97 * share
