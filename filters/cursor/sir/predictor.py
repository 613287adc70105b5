"""`sir`, the predictor that is served.

A sample goes through the track and the particles (`perception.py`), and then through the read-out
and its adaptation to the person. Each half is one call into compiled code.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..predictor import Displacement, Sample, StrokeEstimate, check_horizons
from ..samples import checked
from .adaptation import learn_from_due_forecasts, make_forecast, new_adaptation
from .compiled import compiled
from .kernel import Singles
from .layout import HORIZONS_MS, LATE_S
from .perception import Perception
from .readout import Network, evaluate
from .sparse_samples import SparseSamples

_KNOTS_MS: list[float] = [0.0, *HORIZONS_MS.tolist()]
_ROWS = {ms: row for row, ms in enumerate(_KNOTS_MS)}


class SirPredictor:
    def __init__(self, perception: Perception, network: Network, *, adapts: bool = True) -> None:
        self._perception, self._adapts = perception, adapts
        self._sparse: SparseSamples | None = SparseSamples()
        self._forecast = np.zeros((len(_KNOTS_MS), 3))
        """Rows of dx, dy and r90."""
        self._at_rest = [[0.0, 0.0, radius] for radius in (0.0, *network.rest_r90)]
        self._in_motion = False
        self._arrays = (
            *(perception.track.arrays[:3], perception.inputs, perception.scales, network.layers),
            *(new_adaptation(network.feature_count), self._forecast[1:]),
        )

    def observe(self, sample: Sample) -> None:
        sample = checked(sample)
        if len(sample.path):
            self._sparse = None  # With a path, even sparse samples need no calibration.
        sparse = self._sparse
        self._in_motion = self._perception.observe(sparse.follow(sample) if sparse else sample)
        if not self._in_motion:
            return
        if sparse and sparse.interval_ms:
            _read_out(False, self._arrays)
            sparse.rescale(self._forecast[1:])
        else:
            _read_out(self._adapts, self._arrays)

    def predict(self, horizons_ms: Sequence[float], /) -> list[Displacement]:
        check_horizons(horizons_ms)
        rows = self._forecast.tolist() if self._in_motion else self._at_rest
        return [
            Displacement(ms, *(rows[_ROWS[ms]] if ms in _ROWS else _between(rows, ms)))
            for ms in horizons_ms
        ]

    def stroke(self) -> StrokeEstimate | None:
        """Give the likeliest particle's stroke. A mean of different strokes may fit no data."""
        if not self._in_motion:
            return None
        track, cloud = self._perception.track, self._perception.cloud
        t0, log_d1, log_d2, mu1, mu2, log_sigma1, log_sigma2, _ = cloud.particles[
            :, cloud.weights.argmax()
        ].tolist()
        now_ms = track.state["client_ms"] - (self._sparse.added_ms if self._sparse else 0)
        return StrokeEstimate(
            t0=float(now_ms + 1000 * (t0 - track.observation[LATE_S])),
            d1=math.exp(log_d1),
            d2=math.exp(log_d2),
            mu1=mu1,
            mu2=mu2,
            sigma1=math.exp(log_sigma1),
            sigma2=math.exp(log_sigma2),
            heading=track.heading,
            remaining_px=_percentiles(
                cloud.remaining_px, cloud.weights, cloud.remaining_px.argsort()
            ),
        )


def _between(rows: list[list[float]], ms: float) -> list[float]:
    """Interpolate dx, dy and r90 between the two horizons on either side of `ms`."""
    after = bisect_left(_KNOTS_MS, ms, 1, len(_KNOTS_MS) - 1)
    short = (_KNOTS_MS[after] - ms) / (_KNOTS_MS[after] - _KNOTS_MS[after - 1])
    (x0, y0, r0), (x1, y1, r1) = rows[after - 1], rows[after]
    return [x1 + short * (x0 - x1), y1 + short * (y0 - y1), r1 + short * (r0 - r1)]


@compiled
def _read_out(learns: bool, arrays: tuple[Any, ...]) -> None:
    (track_states, knots, recent), inputs, scales, layers, adaptation, forecast = arrays
    if learns:
        learn_from_due_forecasts(adaptation, track_states[0], knots)
    features, outputs = evaluate(inputs, layers)
    make_forecast(adaptation, track_states[0], recent, scales, features, outputs, forecast)


@compiled
def _percentiles(
    values: Singles, weights: Singles, order: np.ndarray
) -> tuple[float, float, float]:
    """Give the weighted 10th, 50th and 90th percentiles of `values`, which `order` sorts."""
    low = middle = high = below = 0.0
    for rank in range(len(order)):
        index = int(order[rank])
        low = values[index] if below < 0.1 else low
        middle = values[index] if below < 0.5 else middle
        high = values[index] if below < 0.9 else high
        below += weights[index]
    return low, middle, high
