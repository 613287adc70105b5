"""The rivals that estimate velocity and acceleration with a Kalman filter."""

from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from ...trace import Floats
from .forecast import Forecast, Milliseconds
from .history import Steps


class KalmanForecast(Forecast):
    """A constant-acceleration Kalman filter over the recent steps; subclasses extrapolate it."""

    SEARCH: ClassVar[dict[str, tuple[float, float, float, float]]]
    """For each setting: its lowest value, two for tuning to start from, and its highest."""

    step_ms: Milliseconds
    agility: float = Field(ge=1e-6, le=1e6)
    """The variance of a step's change in acceleration, over that of a measured position."""

    def motion(self, steps: Steps) -> tuple[Steps, Steps]:
        """Give velocity (px/ms) and acceleration (px/ms²), each with shape (..., 1)."""
        state = steps @ _state_weights(self.agility, steps.shape[-1])
        return state[..., :1] / self.step_ms, state[..., 1:] / self.step_ms**2


@lru_cache(maxsize=16)
def _state_weights(agility: float, count: int) -> Steps:
    """Run the filter on each unit step. It is linear, so any steps are then one product.

    The state is position, velocity and acceleration, with the step as the unit of time.
    """
    advance = np.array([[1, 1, 1 / 2], [0, 1, 1], [0, 0, 1]])
    jerk = np.array([1 / 6, 1 / 2, 1])
    process_noise = agility * np.outer(jerk, jerk)
    state = np.zeros((3, count))
    covariance = np.eye(3) * (1 + agility)
    for positions in np.tri(count):
        state = advance @ state
        covariance = advance @ covariance @ advance.T + process_noise
        gain = covariance[:, 0] / (covariance[0, 0] + 1)
        state += np.outer(gain, positions - state[0])
        covariance -= np.outer(gain, covariance[0])
    return state[1:, ::-1].T.astype(np.complex128)


def _faded_ms(horizons_ms: Floats, fade_ms: float) -> Floats:
    """Integrate exp(-t / fade) up to each horizon."""
    return -fade_ms * np.expm1(-horizons_ms / fade_ms)


class Kalman(KalmanForecast):
    """Extrapolates `velocity + acceleration * t`, each term fading at its own tuned rate.

    Endless fades give the textbook forecast, which is far worse than staying still.
    """

    SEARCH = {  # noqa: RUF012
        "agility": (1e-4, 1, 100, 1e4),
        "velocity_fade_ms": (5, 150, 50, 1e5),
        "acceleration_fade_ms": (5, 50, 20, 1e5),
        "gain": (0.05, 1, 0.7, 4),
    }

    velocity_fade_ms: Milliseconds
    acceleration_fade_ms: Milliseconds
    gain: float = Field(ge=0, le=10)

    def displacements(self, steps: Steps, horizons_ms: Floats) -> Steps:
        velocity, acceleration = self.motion(steps)
        fade = self.acceleration_fade_ms
        ramp = fade * (_faded_ms(horizons_ms, fade) - horizons_ms * np.exp(-horizons_ms / fade))
        coast = _faded_ms(horizons_ms, self.velocity_fade_ms)
        return velocity * (self.gain * coast) + acceleration * (self.gain * ramp)


class Elliptical(KalmanForecast):
    """After Chan, Lau and Ng: linear when slow, and when fast a pulse `v = K1 (1 - cos K2 t)`.

    The pulse is an ellipse in the plane of speed and acceleration. With K2 tuned, the filter's
    point in that plane gives K1 and how far round the ellipse the stroke has come.
    """

    SEARCH = {  # noqa: RUF012
        "agility": (1e-4, 1, 100, 1e4),
        "threshold_px_per_ms": (1e-3, 0.3, 4, 20),
        "slow_fade_ms": (5, 250, 80, 1e5),
        "pulse_ms": (50, 400, 160, 5000),
        "earliest_phase": (0.1, 2, 3, 6),
        "gain": (0.05, 0.8, 1.2, 4),
    }

    threshold_px_per_ms: float = Field(ge=0)
    slow_fade_ms: Milliseconds
    pulse_ms: Milliseconds
    earliest_phase: float = Field(ge=0.01, le=6.2)
    """In radians. Near zero, a little noise would imply a pulse of any size."""
    gain: float = Field(ge=0, le=10)

    def displacements(self, steps: Steps, horizons_ms: Floats) -> Steps:
        velocity, acceleration = self.motion(steps)
        speed = np.abs(velocity)
        k2 = 2 * np.pi / self.pulse_ms
        # On the pulse, acceleration / (K2 speed) = cot(phase / 2).
        phase = 2 * np.arctan2(k2 * speed**2, (acceleration * velocity.conj()).real)
        phase = np.clip(phase, self.earliest_phase, 2 * np.pi - 1e-3)
        end = np.minimum(phase + k2 * horizons_ms, 2 * np.pi)
        pulse_ms = (end - np.sin(end) - (phase - np.sin(phase))) / (k2 * (1 - np.cos(phase)))
        linear_ms = _faded_ms(horizons_ms, self.slow_fade_ms)
        travel_ms = np.where(speed > self.threshold_px_per_ms, pulse_ms, linear_ms)
        return velocity * (self.gain * travel_ms)
