"""The stroke model. A stroke is one movement of the hand, which speeds up and slows down once.

Its speed follows Plamondon's delta-lognormal curve: the lognormal pulse of the muscles that drive
the hand (the agonist), less that of the muscles that brake it (the antagonist).

    v(t) = D1 Λ(t - t0; µ1, σ1) - D2 Λ(t - t0; µ2, σ2)

Times are in seconds and distances in pixels. `parameters` has the seven values on its first axis,
in the order of PARAMETER_NAMES, and broadcasts against `t` on the others. The positive ones are
held as logarithms, so that a Gaussian step or draw is always a valid stroke.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..trace import Floats

PARAMETER_NAMES = ("t0", "log_d1", "log_d2", "mu1", "mu2", "log_sigma1", "log_sigma2")
T0, LOG_D1, LOG_D2, MU1, MU2, LOG_SIGMA1, LOG_SIGMA2 = range(7)

EARLIEST_S = 1e-4
"""Stands in for times before t0, where the logarithm is undefined and nothing has moved yet."""


def standard_scores(parameters: Floats, t: ArrayLike) -> tuple[Floats, Floats]:
    """Say how far along each pulse is at `t`, in standard deviations of log time."""
    log_age = np.log(np.maximum(t - parameters[T0], EARLIEST_S))
    return (
        (log_age - parameters[MU1]) * np.exp(-parameters[LOG_SIGMA1]),
        (log_age - parameters[MU2]) * np.exp(-parameters[LOG_SIGMA2]),
    )


def normal_density(z: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))


def distance(parameters: Floats, t: ArrayLike) -> Floats:
    """Give the distance covered by time `t`: the integral of the speed."""
    from scipy.special import ndtr  # Serving never comes here, and runs without SciPy.

    z1, z2 = standard_scores(parameters, t)
    return np.asarray(np.exp(parameters[LOG_D1]) * ndtr(z1) - np.exp(parameters[LOG_D2]) * ndtr(z2))


def speed(parameters: Floats, t: ArrayLike) -> Floats:
    """Give the speed at time `t`, in pixels a second."""
    z1, z2 = standard_scores(parameters, t)
    agonist = np.exp(parameters[LOG_D1] - parameters[LOG_SIGMA1]) * normal_density(z1)
    antagonist = np.exp(parameters[LOG_D2] - parameters[LOG_SIGMA2]) * normal_density(z2)
    return np.asarray((agonist - antagonist) / np.maximum(t - parameters[T0], EARLIEST_S))
