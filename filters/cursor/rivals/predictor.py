"""The rivals' settings as a model file stores them, and the `Predictor` that runs any rival."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field

from ...stored import Stored
from ..predictor import Displacement, Predictor, Sample, check_horizons
from ..samples import checked
from .forecast import Forecast
from .history import FineHistory, PathLinearHistory, TickHistory
from .kalman import Elliptical, Kalman
from .linear import BestLinear, Ewma, PathLinear, Still, Velocity
from .radius import Radius

RIVAL_NAMES = ("ewma", "elliptical", "kalman", "velocity", "linear-path", "linear", "still")

F_co = TypeVar("F_co", bound=Forecast, covariant=True)


class Tuned(Stored, Generic[F_co]):
    forecast: F_co
    radius: Radius


class RivalSettings(Stored):
    """What `tune_rivals` learns. The Kalman rivals are tuned apart for clients that send `path`."""

    ewma: Tuned[Ewma]
    elliptical: Tuned[Elliptical]
    elliptical_with_path: Tuned[Elliptical]
    kalman: Tuned[Kalman]
    kalman_with_path: Tuned[Kalman]
    velocity: Tuned[Velocity]
    linear: Tuned[BestLinear]
    still: Tuned[Still]
    linear_path: Tuned[PathLinear] | None = Field(None, exclude_if=lambda tuned: tuned is None)
    """Model files of version 1 have none."""

    def names(self) -> tuple[str, ...]:
        return tuple(name for name in RIVAL_NAMES if name != "linear-path" or self.linear_path)


class _Rival:
    """Uses `with_path` on `events` once the client has sent a path, and until then `plain`."""

    def __init__(
        self, plain: Tuned[Forecast], with_path: Tuned[Forecast] | None, events: FineHistory
    ) -> None:
        self._plain = plain
        self._with_path = with_path
        self._ticks = TickHistory()
        self._events = events

    def observe(self, sample: Sample) -> None:
        sample = checked(sample)
        self._ticks.observe(sample)
        if self._with_path:
            self._events.observe(sample)

    def predict(self, horizons_ms: Sequence[float], /) -> list[Displacement]:
        check_horizons(horizons_ms)
        horizons = np.array(horizons_ms, dtype=np.float64)
        tick_steps = self._ticks.steps()
        if self._with_path and self._events.has_path:
            tuned, steps = self._with_path, self._events.steps()
        else:
            tuned, steps = self._plain, tick_steps
        moves = tuned.forecast.displacements(steps, horizons).tolist()
        radii = tuned.radius.at(tick_steps, horizons).tolist()
        return [
            Displacement(ms, move.real, move.imag, radius)
            for ms, move, radius in zip(horizons_ms, moves, radii, strict=True)
        ]


def make_rival(name: str, settings: RivalSettings) -> Predictor:
    if name == "linear-path":
        return _Rival(settings.linear, settings.linear_path, PathLinearHistory())
    with_path = getattr(settings, f"{name}_with_path", None)
    return _Rival(getattr(settings, name), with_path, FineHistory())
