"""Fit the seven delta-lognormal parameters to every velocity peak, by non-linear least squares."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..cursor import stroke
from ..trace import Floats, Trace
from .peaks import FRAME_S, Peak, velocity_peaks

_ITERATIONS = 25
_BATCH = 2000
# The curve alone leaves the antagonist almost free. These weak pulls towards the first guess, as
# standard deviations, pick one of the many parameter sets that draw it.
_PULL = np.array([0.08, 1.0, 0.7, 1.0, 0.5, 0.5, 0.4])


@dataclass(frozen=True, eq=False)
class FittedStroke:
    person: str
    trace: str
    start_ms: float
    dragging: bool
    parameters: Floats
    """In the order of `stroke.PARAMETER_NAMES`; t0 is in seconds from `start_ms`."""
    snr_db: float
    speeds: Floats
    """Observed, in pixels a second, at `times`."""

    @property
    def times(self) -> Floats:
        """Seconds from `start_ms`."""
        return (np.arange(len(self.speeds)) + 0.5) * FRAME_S


def fit_strokes(
    traces: Sequence[Trace], *, limit: int | None = None, seed: int = 0
) -> list[FittedStroke]:
    """Fit every peak of the traces, or a random `limit` of them."""
    peaks = [peak for trace in traces for peak in velocity_peaks(trace)]
    if limit is not None and len(peaks) > limit:
        chosen = np.random.default_rng(seed).choice(len(peaks), limit, replace=False)
        peaks = [peaks[index] for index in np.sort(chosen)]

    by_length = defaultdict(list)
    for peak in peaks:
        by_length[len(peak.distances)].append(peak)
    fitted: dict[Peak, FittedStroke] = {}
    for alike in by_length.values():
        for first in range(0, len(alike), _BATCH):
            batch = alike[first : first + _BATCH]
            fitted.update(zip(batch, _fit_batch(batch), strict=True))
    return [fitted[peak] for peak in peaks]


def _fit_batch(peaks: Sequence[Peak]) -> list[FittedStroke]:
    observed = np.array([peak.distances for peak in peaks])
    edges = np.arange(observed.shape[1] + 1) * FRAME_S
    parameters = fit_distances(observed)
    misfit = np.diff(stroke.distance(parameters.T[..., None], edges)) - observed
    snr_db = 10 * np.log10((observed**2).sum(axis=1) / ((misfit**2).sum(axis=1) + 1e-9))
    return [
        FittedStroke(p.person, p.trace, p.start_ms, p.dragging, row, snr, p.distances / FRAME_S)
        for p, row, snr in zip(peaks, parameters, snr_db.tolist(), strict=True)
    ]


def fit_distances(observed: Floats, guess: Floats | None = None) -> Floats:
    """Run Levenberg-Marquardt on many peaks at once; SciPy's, one peak a call, takes minutes.

    `observed` holds pixels per frame, with shape (peaks, frames), and the result (peaks, 7).
    """
    edges = np.arange(observed.shape[1] + 1) * FRAME_S
    guess = _first_guess(observed, edges) if guess is None else guess
    noise = 0.3 + 0.05 * observed.max(axis=1, keepdims=True)

    def misfit(parameters: Floats) -> tuple[Floats, Floats]:
        residuals = (np.diff(stroke.distance(parameters.T[..., None], edges)) - observed) / noise
        cost = (residuals**2).sum(axis=1) + (((parameters - guess) / _PULL) ** 2).sum(axis=1)
        return residuals, cost

    parameters, damping = guess.copy(), np.ones(len(guess))
    residuals, cost = misfit(parameters)
    for _ in range(_ITERATIONS):
        jacobian = np.diff(_distance_gradient(parameters.T[..., None], edges)) / noise[:, None]
        curvature = jacobian @ jacobian.transpose(0, 2, 1) + np.diag(_PULL**-2)
        slope = (jacobian @ residuals[..., None])[..., 0] + (parameters - guess) / _PULL**2
        damped = curvature * (1 + damping[:, None, None] * np.eye(7))
        step = np.linalg.solve(damped, slope[..., None])[..., 0]
        trial = parameters - np.clip(step, -_PULL, _PULL)
        trial_residuals, trial_cost = misfit(trial)
        better = trial_cost < cost
        parameters[better], residuals[better] = trial[better], trial_residuals[better]
        cost[better] = trial_cost[better]
        damping *= np.where(better, 0.3, 4.0)
    return parameters


def _first_guess(observed: Floats, edges: Floats) -> Floats:
    """Match a lognormal's moments to each peak's, and add a small, later antagonist."""
    total = observed.sum(axis=1) + 1e-6
    t0 = np.full(len(observed), -0.05)
    log_age = np.log(edges[1:] - FRAME_S / 2 - t0[0])
    mu = observed @ log_age / total
    log_sigma = 0.5 * np.log(np.maximum(observed @ log_age**2 / total - mu**2, 0.01))
    log_d1, log_d2 = np.log(1.15 * total), np.log(0.12 * total)
    return np.column_stack([t0, log_d1, log_d2, mu + 0.03, mu + 0.3, log_sigma, log_sigma - 0.2])


def _distance_gradient(parameters: Floats, t: Floats) -> Floats:
    """Differentiate `stroke.distance` by each parameter: shape (peaks, 7, times)."""
    _, log_d1, log_d2, _, _, log_sigma1, log_sigma2 = parameters
    z1, z2 = stroke.standard_scores(parameters, t)
    d1, d2 = np.exp(log_d1), np.exp(log_d2)
    slope1, slope2 = d1 * stroke.normal_density(z1), d2 * stroke.normal_density(z2)
    return np.stack(
        [
            -stroke.speed(parameters, t),
            d1 * ndtr(z1),
            -d2 * ndtr(z2),
            -slope1 * np.exp(-log_sigma1),
            slope2 * np.exp(-log_sigma2),
            -slope1 * z1,
            slope2 * z2,
        ],
        axis=1,
    )
