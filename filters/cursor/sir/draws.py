"""Tables of random numbers for the particle filter, drawn once per model.

Drawing them at each step would take longer than the step. Instead, a step reads a run of each table
from a random place, so that all sessions can share the tables.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..prior import Prior
from .layout import PARTICLE_SIZE
from .settings import MAX_PARTICLES

ONSET = PARTICLE_SIZE
"""The row of `Draws.strokes` that says how long ago each new stroke began."""
_STROKES = 4 * MAX_PARTICLES
_NORMALS = 16 * MAX_PARTICLES
_TURNS = 4099
_SIZE_AXIS = np.array([0, 1, 1, 0, 0, 0, 0.0])
"""Adding the same amount to log D1 and log D2 changes a stroke's size, and not its shape."""


class Turn(NamedTuple):
    """The random numbers for one filter step."""

    comb_offset: float
    """From 0 to 1: where systematic resampling starts."""
    first_normal: int
    """Where the step starts to read `Draws.normals`."""
    first_stroke: int
    """Where it starts to read `Draws.strokes`."""


class Draws:
    def __init__(self, prior: Prior) -> None:
        random = np.random.default_rng(0)
        self.prior_mean = np.average(prior.means, weights=prior.weights, axis=0)
        self.strokes: NDArray[np.float32] = np.vstack(
            [_unsized_strokes(prior, random), random.standard_exponential(_STROKES)]
        ).astype(np.float32, order="C")
        """Shape (PARTICLE_SIZE + 1, many): particles from the prior, and row ONSET."""
        self.normals = random.standard_normal(_NORMALS, dtype=np.float32)
        self._turns = [
            Turn(*values)
            for values in zip(
                random.random(_TURNS).tolist(),
                random.integers(_NORMALS - 7 * MAX_PARTICLES, size=_TURNS).tolist(),
                random.integers(_STROKES - MAX_PARTICLES, size=_TURNS).tolist(),
                strict=True,
            )
        ]

    def turns(self, seed: int) -> Iterator[Turn]:
        """Give the random numbers for step after step, from a place that `seed` chooses."""
        first = seed * 1543 % _TURNS
        while True:
            yield from islice(self._turns, first, None)
            first = 0


def _unsized_strokes(prior: Prior, random: np.random.Generator) -> NDArray[np.float64]:
    """Draw strokes' shapes from the prior, and give each the mean and variance of its log size.

    The size itself is not drawn. Sizes span three orders of magnitude, so few drawn ones would be
    near the size that is then observed.
    """
    strokes, components = prior.draw(_STROKES, random)
    precision_row = (np.linalg.inv(np.array(prior.covariances)) @ _SIZE_AXIS)[components]
    variance = 1 / (precision_row @ _SIZE_AXIS)
    excess = variance * (precision_row * (strokes.T - np.array(prior.means)[components])).sum(1)
    return np.vstack([strokes - np.outer(_SIZE_AXIS, excess), variance])
