"""Adapts `sir` to the person during a session, by comparing past forecasts with what happened.

Each forecast is kept as pending until its horizons have passed. Its errors then train a personal
correction to the read-out's last layer (by normalised least mean squares), and move a factor on r90
up or down until one forecast in ten falls outside it.
"""

import math
from typing import Any

import numpy as np

from ...trace import Floats
from ..predictor import TICK_MS
from .compiled import inlined
from .kernel import Singles
from .layout import HORIZONS_MS, WILD_ERROR_UNITS
from .perception import EXPECTED, UNIT
from .readout import ACROSS, ALONG, LOG_RADIUS
from .track import TIME, X, Y

_HORIZONS = len(HORIZONS_MS)
# Successive long forecasts cover mostly the same time, so their errors are correlated. The rates
# are therefore lower at long horizons.
_LEARNING_RATES = np.interp(HORIZONS_MS, [500, 1300], [0.01, 0.003])
_RADIUS_RATES = np.interp(HORIZONS_MS, [100, 1300], [0.03, 0.01])
_MOST_LOG_FACTOR = 2.0
_SPACING_MS = 0.9 * TICK_MS
"""The least time between two forecasts that are kept to learn from. It bounds their number."""
_SLOTS = int(HORIZONS_MS[-1] / _SPACING_MS) + 2

_PENDING = np.dtype(
    [
        *((name, "f8") for name in ("made_ms", "x", "y", "heading_x", "heading_y")),
        ("unchecked", "i8"),
        *((name, "f4", (_HORIZONS,)) for name in ("along", "across", "radius", "unit")),
    ]
)


def new_adaptation(feature_count: int) -> tuple[Any, ...]:
    """Give one session's weights, log factors on r90, pending forecasts, and their features."""
    return (
        np.zeros((_HORIZONS, 2, feature_count), np.float32),
        np.zeros(_HORIZONS),
        np.zeros(_SLOTS, _PENDING),
        np.zeros((_SLOTS, 2, feature_count), np.float32),
    )


@inlined
def make_forecast(
    adaptation: tuple[Any, ...],
    track: Any,
    recent: Floats,
    scales: Floats,
    features: Singles,
    outputs: Floats,
    forecast: Floats,
) -> None:
    """Turn the network's outputs into `forecast`: dx, dy and r90 in pixels, for each horizon."""
    weights, log_factors, pending, pending_features = adaptation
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


@inlined
def learn_from_due_forecasts(adaptation: tuple[Any, ...], track: Any, knots: Floats) -> None:
    """Learn from each pending forecast's error at every horizon that has now passed."""
    weights, log_factors, pending, pending_features = adaptation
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
