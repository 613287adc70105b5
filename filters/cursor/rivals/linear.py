"""The rivals whose forecast is a weighted sum of the cursor's recent steps."""

from abc import abstractmethod
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ...trace import Floats
from ..predictor import MAX_HORIZON_MS, TICK_MS
from .forecast import MAX_WEIGHT, Forecast, Weight, between_ticks
from .history import LINEAR_STEPS, PATH_LINEAR_STEPS, TICK_STEPS, Steps

TICKS_AHEAD = round(MAX_HORIZON_MS / TICK_MS)
TICK_HORIZONS_MS: Floats = np.linspace(TICK_MS, MAX_HORIZON_MS, TICKS_AHEAD)


class Moments:
    """Running sums from which the squared error of any weighted sum of steps follows."""

    def __init__(self, steps: int = TICK_STEPS) -> None:
        self.steps_steps = np.zeros((steps, steps))
        self.steps_moves = np.zeros((steps, TICKS_AHEAD))
        self.moves_moves = np.zeros(TICKS_AHEAD)

    def add(self, steps: Steps, moves: Steps) -> None:
        """The real part of a conjugate product sums over both axes, so they share weights."""
        self.steps_steps += (steps.conj().T @ steps).real
        self.steps_moves += (steps.conj().T @ moves).real
        self.moves_moves += np.sum(np.abs(moves) ** 2, axis=0)

    def error_against_still(self, weights: Floats, tick: int) -> Floats:
        """Give the change in squared error, as a share of staying still's, for each row."""
        spread = np.sum(weights @ self.steps_steps * weights, axis=-1)
        change = spread - 2 * weights @ self.steps_moves[:, tick]
        return np.asarray(change / (self.moves_moves[tick] + 1))


class _WeightedSum(Forecast):
    @abstractmethod
    def by_tick(self) -> Floats:
        """Give the weights, with shape (ticks ahead, steps)."""

    def displacements(self, steps: Steps, horizons_ms: Floats) -> Steps:
        weights = _weights(self, tuple(horizons_ms.tolist()))
        return steps[..., : len(weights)] @ weights


@lru_cache(maxsize=64)
def _weights(forecast: _WeightedSum, horizons_ms: tuple[float, ...]) -> Steps:
    return between_ticks(forecast.by_tick(), np.array(horizons_ms)).T.astype(np.complex128)


class Still(_WeightedSum):
    def by_tick(self) -> Floats:
        return np.zeros((TICKS_AHEAD, 1))


class Velocity(_WeightedSum):
    def by_tick(self) -> Floats:
        return TICK_HORIZONS_MS[:, None] / TICK_MS


class LeastSquares(_WeightedSum):
    """Weights from the first STEPS steps to each horizon, alike for both axes."""

    STEPS: ClassVar[int]

    weights: tuple[tuple[Weight, ...], ...] = Field(min_length=TICKS_AHEAD, max_length=TICKS_AHEAD)

    @model_validator(mode="after")
    def _has_a_weight_for_each_step(self) -> Self:
        if any(len(row) != self.STEPS for row in self.weights):
            raise ValueError(f"each row of weights must have {self.STEPS} values")
        return self

    def by_tick(self) -> Floats:
        return np.array(self.weights)

    @classmethod
    def fit(cls, moments: Moments) -> Self:
        used = slice(cls.STEPS)
        solution = np.linalg.lstsq(
            moments.steps_steps[used, used], moments.steps_moves[used], rcond=1e-9
        )[0]
        return cls(weights=solution.T.clip(-MAX_WEIGHT, MAX_WEIGHT).round(6).tolist())


class BestLinear(LeastSquares):
    """`linear`, which sees the last eight 0.1 s steps."""

    STEPS = LINEAR_STEPS


class PathLinear(LeastSquares):
    """`linear-path`, which sees the steps of a `PathLinearHistory`."""

    STEPS = PATH_LINEAR_STEPS


class Ewma(_WeightedSum):
    """The next step is `weight * decay**age` summed over the window, and is then fed back."""

    window: int = Field(ge=1, le=TICK_STEPS)
    weight: float = Field(ge=0, le=1)
    decay: float = Field(ge=0, le=1)

    def by_tick(self) -> Floats:
        next_step = _ewma_weights(self.window, np.array(self.weight), np.array(self.decay))
        return _feed_back(next_step, TICKS_AHEAD)

    @classmethod
    def search(cls, moments: Moments, horizons_ms: Floats) -> Self:
        """Try every window from 1 to 10 with every weight and decay in steps of 0.01."""
        grid = np.arange(101) / 100
        weight, decay = (axis.ravel() for axis in np.meshgrid(grid, grid))
        ticks = [round(ms / TICK_MS) - 1 for ms in horizons_ms]
        errors = []
        for window in range(1, TICK_STEPS + 1):
            ahead = _feed_back(_ewma_weights(window, weight, decay), max(ticks) + 1)
            errors.append(np.sum([moments.error_against_still(ahead[i], i) for i in ticks], axis=0))
        best_window, best = divmod(int(np.argmin(errors)), len(weight))
        return cls(window=best_window + 1, weight=weight[best], decay=decay[best])


def _ewma_weights(window: int, weight: Floats, decay: Floats) -> Floats:
    age = np.arange(TICK_STEPS)
    return np.asarray(weight[..., None] * decay[..., None] ** age * (age < window))


def _feed_back(next_step: Floats, ticks: int) -> Floats:
    """Give the weights of the displacement after each of `ticks` steps, each taken as observed."""
    weights = [next_step]
    for _ in range(ticks - 1):
        latest = weights[-1]
        aged = np.concatenate([latest[..., 1:], np.zeros_like(latest[..., :1])], axis=-1)
        weights.append(latest[..., :1] * next_step + aged)
    return np.cumsum(weights, axis=0)
