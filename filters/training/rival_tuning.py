"""Tunes every rival predictor on the same ticks and for the same loss, to compare them fairly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np

from ..cursor.predictor import DEFAULT_HORIZONS_MS, TICK_MS
from ..cursor.rivals.forecast import Forecast
from ..cursor.rivals.history import (
    FINE_STEP_MS,
    FINE_STEPS,
    PATH_LINEAR_STEPS,
    TICK_STEPS,
    FineHistory,
    PathLinearHistory,
    Steps,
)
from ..cursor.rivals.kalman import Elliptical, Kalman, KalmanForecast
from ..cursor.rivals.linear import (
    TICK_HORIZONS_MS,
    BestLinear,
    Ewma,
    Moments,
    PathLinear,
    Still,
    Velocity,
)
from ..cursor.rivals.predictor import RivalSettings, Tuned
from ..cursor.rivals.radius import RADIUS_HORIZONS_MS, Radius
from ..trace import Floats, Trace

F = TypeVar("F", bound=Forecast)
K = TypeVar("K", bound=KalmanForecast)

_TUNED_HORIZONS_MS = np.array(DEFAULT_HORIZONS_MS, dtype=np.float64)
_EXAMPLE_TICKS = 30_000
_EVALUATIONS_PER_SETTING = 60
_BLOCK_TICKS = 20_000


@dataclass(frozen=True)
class _Examples:
    """A random share of the ticks, resting ones too, for the searches and for fitting r90."""

    tick_steps: Steps
    fine_steps: Steps
    path_linear_steps: Steps
    moves: Steps
    """The true displacements at `TICK_HORIZONS_MS`."""

    def moves_at(self, horizons_ms: Floats) -> Steps:
        return self.moves[:, np.searchsorted(TICK_HORIZONS_MS, horizons_ms)]


def tune_rivals(traces: Sequence[Trace], *, seed: int = 0) -> RivalSettings:
    """Minimise each rival's squared error, as a share of staying still's, at 0.1, 0.3 and 0.5 s."""
    moments, (path_moments, examples) = _moments(traces), _replay_with_path(traces, seed)
    ticks, fine = examples.tick_steps, examples.fine_steps

    def optimised(kind: type[K], steps: Steps, step_ms: float) -> Tuned[K]:
        return _calibrate(_optimise(kind, steps, step_ms, examples), steps, examples)

    return RivalSettings(
        ewma=_calibrate(Ewma.search(moments, _TUNED_HORIZONS_MS), ticks, examples),
        elliptical=optimised(Elliptical, ticks, TICK_MS),
        elliptical_with_path=optimised(Elliptical, fine, FINE_STEP_MS),
        kalman=optimised(Kalman, ticks, TICK_MS),
        kalman_with_path=optimised(Kalman, fine, FINE_STEP_MS),
        velocity=_calibrate(Velocity(), ticks, examples),
        linear=_calibrate(BestLinear.fit(moments), ticks, examples),
        still=_calibrate(Still(), ticks, examples),
        linear_path=_calibrate(PathLinear.fit(path_moments), examples.path_linear_steps, examples),
    )


def refit_linear(settings: RivalSettings, traces: Sequence[Trace]) -> RivalSettings:
    """Give `settings` with both linear rivals fitted on other traces."""
    moments, (path_moments, examples) = _moments(traces), _replay_with_path(traces, seed=0)
    linear = _calibrate(BestLinear.fit(moments), examples.tick_steps, examples)
    with_path = _calibrate(PathLinear.fit(path_moments), examples.path_linear_steps, examples)
    return settings.model_copy(update={"linear": linear, "linear_path": with_path})


def _as_complex(xy: Floats) -> Steps:
    return np.asarray(xy[..., 0] + 1j * xy[..., 1])


def _steps_and_moves(trace: Trace, ticks: Floats) -> tuple[Steps, Steps]:
    past = _as_complex(trace.position_at(ticks[:, None] - TICK_MS * np.arange(TICK_STEPS + 1)))
    return past[:, :-1] - past[:, 1:], _as_complex(trace.displacements(ticks, TICK_HORIZONS_MS))


def _moments(traces: Sequence[Trace]) -> Moments:
    moments = Moments()
    for trace in traces:
        scored = trace.scored_ticks()
        for start in range(0, len(scored), _BLOCK_TICKS):
            moments.add(*_steps_and_moves(trace, scored[start : start + _BLOCK_TICKS]))
    if not moments.steps_steps.any():
        raise ValueError("the cursor never moves in these traces")
    return moments


def _replay_with_path(traces: Sequence[Trace], seed: int) -> tuple[Moments, _Examples]:
    """Give `linear-path`'s moments over all scored ticks, and the examples."""
    random = np.random.default_rng(seed)
    share = _EXAMPLE_TICKS / sum(len(trace.scored_ticks()) for trace in traces)
    moments, parts = Moments(PATH_LINEAR_STEPS), []
    for trace in traces:
        all_ticks = trace.ticks()
        samples, fine, linear = trace.samples(all_ticks), FineHistory(), PathLinearHistory()
        for start in range(0, len(all_ticks), _BLOCK_TICKS):
            ticks = all_ticks[start : start + _BLOCK_TICKS]
            drawn, scored = random.random(len(ticks)) < share, trace.moved(ticks)
            fine_steps = np.zeros((len(ticks), FINE_STEPS), complex)
            linear_steps = np.zeros((len(ticks), PATH_LINEAR_STEPS), complex)
            for row, sample in enumerate(islice(samples, len(ticks))):
                fine.observe(sample)
                linear.observe(sample)
                if drawn[row]:
                    fine_steps[row] = fine.steps()
                if drawn[row] or scored[row]:
                    linear_steps[row] = linear.steps()
            steps, moves = _steps_and_moves(trace, ticks)
            moments.add(linear_steps[scored], moves[scored])
            parts.append([column[drawn] for column in (steps, fine_steps, linear_steps, moves)])
    return moments, _Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _optimise(kind: type[K], steps: Steps, step_ms: float, examples: _Examples) -> K:
    """Nelder-Mead over the logarithms of the settings, since a threshold has no gradient."""
    from scipy.optimize import Bounds, minimize  # Serving must not pay for this import.

    scored = examples.tick_steps[:, 0] != 0
    steps, moves = steps[scored], examples.moves_at(_TUNED_HORIZONS_MS)[scored]
    still_error = np.sum(np.abs(moves) ** 2, axis=0) + 1
    lowest, *starts, highest = np.log(list(kind.SEARCH.values())).T

    def build(logs: Floats) -> K:
        values = [float(f"{value:.4g}") for value in np.exp(logs)]
        return kind(step_ms=step_ms, **dict(zip(kind.SEARCH, values, strict=True)))

    def loss(logs: Floats) -> float:
        errors = build(logs).displacements(steps, _TUNED_HORIZONS_MS) - moves
        return float(np.mean(np.sum(errors.real**2 + errors.imag**2, axis=0) / still_error))

    def descend(start: Floats) -> Floats:
        result = minimize(
            loss,
            start,
            method="Nelder-Mead",
            bounds=Bounds(lowest, highest),
            options={
                "initial_simplex": np.vstack([start, start - np.diag(highest - lowest) / 8]),
                "maxfev": _EVALUATIONS_PER_SETTING * len(start),
                "xatol": 0.05,
                "fatol": 1e-5,
            },
        )
        return np.asarray(result.x)

    return build(min(map(descend, starts), key=loss))


def _calibrate(forecast: F, steps: Steps, examples: _Examples) -> Tuned[F]:
    predicted = forecast.displacements(steps, RADIUS_HORIZONS_MS)
    errors = np.abs(predicted - examples.moves_at(RADIUS_HORIZONS_MS))
    return Tuned(forecast=forecast, radius=Radius.fit(examples.tick_steps, errors))
