"""The `sir` predictor: track, particles, read-out and adaptation, in that order."""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from ..predictor import Displacement, Sample, StrokeEstimate, check_horizons, check_sample
from .adaptation import Adaptation
from .compiled import compiled
from .kernel import Singles
from .layout import HORIZONS_MS, LATE_S
from .perception import Perception
from .readout import Network

_KNOTS_MS: list[float] = [0.0, *HORIZONS_MS.tolist()]
_ROWS = {ms: row for row, ms in enumerate(_KNOTS_MS)}


class SirPredictor:
    def __init__(self, perception: Perception, network: Network) -> None:
        self._perception, self._network = perception, network
        self._adaptation = Adaptation(network.feature_count)
        self._features = np.zeros((2, network.feature_count), np.float32)
        self._outputs = np.zeros((3, len(HORIZONS_MS)))
        self._forecast = np.zeros((len(HORIZONS_MS), 3))
        self._at_rest = [[0.0, 0.0, radius] for radius in network.rest_r90]
        self._in_motion = False

    def observe(self, sample: Sample) -> None:
        check_sample(sample)
        perception = self._perception
        self._in_motion = perception.observe(sample)
        if self._in_motion:
            self._adaptation.learn(perception)
            self._network.evaluate(perception.inputs, self._features, self._outputs)
            self._adaptation.forecast(perception, self._features, self._outputs, self._forecast)

    def predict(self, horizons_ms: Sequence[float], /) -> list[Displacement]:
        check_horizons(horizons_ms)
        rows = [[0.0, 0.0, 0.0], *(self._forecast.tolist() if self._in_motion else self._at_rest)]
        return [
            Displacement(ms, *(rows[_ROWS[ms]] if ms in _ROWS else _between(rows, ms)))
            for ms in horizons_ms
        ]

    def stroke(self) -> StrokeEstimate | None:
        """Give the likeliest particle's stroke: the mean of unlike strokes would fit nothing."""
        if not self._in_motion:
            return None
        track, cloud = self._perception.track, self._perception.cloud
        t0, log_d1, log_d2, mu1, mu2, log_sigma1, log_sigma2, _ = cloud.particles[
            :, cloud.weights.argmax()
        ].tolist()
        return StrokeEstimate(
            t0=float(track.state["client_ms"] + 1000 * (t0 - track.observation[LATE_S])),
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
    after = bisect_left(_KNOTS_MS, ms, 1, len(_KNOTS_MS) - 1)
    short = (_KNOTS_MS[after] - ms) / (_KNOTS_MS[after] - _KNOTS_MS[after - 1])
    (x0, y0, r0), (x1, y1, r1) = rows[after - 1], rows[after]
    return [x1 + short * (x0 - x1), y1 + short * (y0 - y1), r1 + short * (r0 - r1)]


@compiled
def _percentiles(
    values: Singles, weights: Singles, order: np.ndarray
) -> tuple[float, float, float]:
    """The weighted 10th, 50th and 90th."""
    low = middle = high = below = 0.0
    for rank in range(len(order)):
        index = int(order[rank])
        low = values[index] if below < 0.1 else low
        middle = values[index] if below < 0.5 else middle
        high = values[index] if below < 0.9 else high
        below += weights[index]
    return low, middle, high
