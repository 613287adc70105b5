"""Adapt to the person: check each forecast when its time comes, and learn from the miss.

The session keeps a personal correction to the read-out's last layer, learned by normalised least
mean squares, and a factor on r90 that rises and falls until one forecast in ten misses.
"""

import math
from typing import Any

import numpy as np

from ...trace import Floats
from ..predictor import TICK_MS
from .compiled import compiled, inlined
from .kernel import Singles
from .layout import HORIZONS_MS, WILD_ERROR_UNITS
from .perception import EXPECTED, UNIT, Perception
from .readout import ACROSS, ALONG, LOG_RADIUS
from .track import TIME, X, Y

_HORIZONS = len(HORIZONS_MS)
# Forecasts far ahead overlap and miss together, so each of them teaches less.
_LEARNING_RATES = np.interp(HORIZONS_MS, [500, 1300], [0.01, 0.003])
_RADIUS_RATES = np.interp(HORIZONS_MS, [100, 1300], [0.03, 0.01])
_MOST_LOG_FACTOR = 2.0
_SPACING_MS = 0.9 * TICK_MS
"""A client that samples faster has only some of its forecasts checked."""
_SLOTS = int(HORIZONS_MS[-1] / _SPACING_MS) + 2

_PENDING = np.dtype(
    [
        *((name, "f8") for name in ("made_ms", "x", "y", "heading_x", "heading_y")),
        ("unchecked", "i8"),
        *((name, "f4", (_HORIZONS,)) for name in ("along", "across", "radius", "unit")),
    ]
)


class Adaptation:
    def __init__(self, feature_count: int) -> None:
        self._weights = np.zeros((_HORIZONS, 2, feature_count), np.float32)
        self._log_factors = np.zeros(_HORIZONS)
        self._pending = np.zeros(_SLOTS, _PENDING)
        self._pending_features = np.zeros((_SLOTS, 2, feature_count), np.float32)

    def learn(self, perception: Perception) -> None:
        track = perception.track
        _check_due_forecasts(
            track.states,
            track.knots,
            self._pending,
            self._pending_features,
            self._weights,
            self._log_factors,
        )

    def forecast(
        self, perception: Perception, features: Singles, outputs: Floats, forecast: Floats
    ) -> None:
        """Turn the network's outputs into `forecast`: dx, dy and r90 in pixels, per horizon."""
        _forecast(
            perception.track.states,
            perception.track.recent,
            perception.scales,
            features,
            outputs,
            self._weights,
            self._log_factors,
            self._pending,
            self._pending_features,
            forecast,
        )


@compiled
def _forecast(
    track_states: Any,
    recent: Floats,
    scales: Floats,
    features: Singles,
    outputs: Floats,
    weights: Singles,
    log_factors: Floats,
    pending: Any,
    pending_features: Singles,
    forecast: Floats,
) -> None:
    track = track_states[0]
    newest = oldest = 0
    for slot in range(_SLOTS):
        newest = slot if pending[slot].made_ms > pending[newest].made_ms else newest
        oldest = slot if pending[slot].made_ms < pending[oldest].made_ms else oldest
    remember = track.still_ms < TICK_MS and track.now_ms - pending[newest].made_ms >= _SPACING_MS
    record = pending[oldest]
    if remember:
        record.made_ms, record.x, record.y = track.now_ms, recent[0, X], recent[0, Y]
        record.heading_x, record.heading_y = track.heading_x, track.heading_y
        record.unchecked = _HORIZONS
        for axis in range(2):
            for j in range(features.shape[1]):
                pending_features[oldest, axis, j] = features[axis, j]

    for horizon in range(_HORIZONS):
        unit = scales[UNIT, horizon]
        along = unit * (outputs[ALONG, horizon] + _dot(weights[horizon, ALONG], features[ALONG]))
        across = unit * (
            outputs[ACROSS, horizon] + _dot(weights[horizon, ACROSS], features[ACROSS])
        )
        along += scales[EXPECTED, horizon]
        log_radius = min(max(outputs[LOG_RADIUS, horizon], -5.0), 5.0) + log_factors[horizon]
        radius = unit * math.exp(log_radius)
        forecast[horizon, 0] = along * track.heading_x - across * track.heading_y
        forecast[horizon, 1] = along * track.heading_y + across * track.heading_x
        forecast[horizon, 2] = radius
        if remember:
            record.along[horizon], record.across[horizon] = along, across
            record.radius[horizon], record.unit[horizon] = radius, unit


@compiled
def _check_due_forecasts(
    track_states: Any,
    knots: Floats,
    pending: Any,
    pending_features: Singles,
    weights: Singles,
    log_factors: Floats,
) -> None:
    track = track_states[0]
    for slot in range(_SLOTS):
        record = pending[slot]
        while record.unchecked:
            horizon = _HORIZONS - record.unchecked
            due_ms, knot = record.made_ms + HORIZONS_MS[horizon], track.knot_count - 1
            if due_ms > track.now_ms:
                break
            record.unchecked -= 1
            while knot > 0 and knots[knot, TIME] > due_ms:
                knot -= 1
            dx, dy = knots[knot, X] - record.x, knots[knot, Y] - record.y
            along = dx * record.heading_x + dy * record.heading_y - record.along[horizon]
            across = dy * record.heading_x - dx * record.heading_y - record.across[horizon]
            missed_by = math.sqrt(along * along + across * across)

            change = _RADIUS_RATES[horizon] * ((missed_by > record.radius[horizon]) - 0.1)
            log_factor = log_factors[horizon] + change
            log_factors[horizon] = min(max(log_factor, -_MOST_LOG_FACTOR), _MOST_LOG_FACTOR)
            rate = _LEARNING_RATES[horizon] / max(
                record.unit[horizon], missed_by / WILD_ERROR_UNITS
            )
            _nudge(weights[horizon, ALONG], pending_features[slot, ALONG], rate * along)
            _nudge(weights[horizon, ACROSS], pending_features[slot, ACROSS], rate * across)


@inlined
def _nudge(weights: Singles, features: Singles, amount: float) -> None:
    """Change the weights by the least that moves their output on `features` by about `amount`."""
    step = np.float32(amount / (_dot(features, features) + 0.1))
    for j in range(len(weights)):
        weights[j] += step * features[j]


@inlined
def _dot(first: Singles, second: Singles) -> float:
    total = np.float32(0)
    for j in range(len(first)):
        total += first[j] * second[j]
    return float(total)
