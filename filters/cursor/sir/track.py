"""Turns pointer events, which come unevenly, late or not at all, into regular measurements.

The track keeps the last 2 s of the cursor's path as *knots*: a time, a position and the distance
travelled, for each event that moved the cursor. Times are on the track's own clock, which runs
forwards even if the client's jumps back. From the knots it measures the heading, the recent
positions, and the observation for the particles: the distance covered since the last sample.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ...trace import Floats
from ..predictor import TICK_MS, Sample
from . import layout
from .compiled import compiled, inlined
from .layout import LAGS_MS, PART_EDGES, PARTS

REST_MS = 250.0
"""After this long with no movement, the stroke is over."""

TIME, X, Y, TRAVELLED = range(4)

_FRAME_MS = 1000 / 60
_KNOT_SPACING_MS = 6.0
_KNOTS_KEPT = int(LAGS_MS[-1] / _KNOT_SPACING_MS) + 4
_LONGEST_GAP_MS = 10_000.0
_HEADING_PX = 3.0

_STATE = np.dtype(
    [
        ("knot_count", "i8"),
        ("client_ms", "f8"),  # The last sample's time on the client's clock.
        ("now_ms", "f8"),  # The same moment on the track's clock.
        ("event_interval_ms", "f8"),  # How often this device reports while it moves.
        ("intervals_seen", "f8"),
        ("still_ms", "f8"),
        ("observed_ms", "f8"),  # When the last observation ended.
        ("heading_x", "f8"),
        ("heading_y", "f8"),
    ]
)


class Track:
    def __init__(self) -> None:
        self.states: Any = np.zeros(1, _STATE)
        self.state = self.states[0]
        self.recent = np.zeros((len(LAGS_MS), 4))
        """The track at each of LAGS_MS: TIME, X, Y and TRAVELLED."""
        self.observation = np.zeros(layout.OBSERVATION_SIZE)
        self.knots = np.zeros((_KNOTS_KEPT + 64, 4))
        self.arrays: tuple[Any, ...] = self.states, self.knots, self.recent, self.observation

    @property
    def heading(self) -> tuple[float, float]:
        return float(self.state["heading_x"]), float(self.state["heading_y"])

    def follow(self, sample: Sample) -> bool:
        """Take in a checked sample, and say whether the cursor is in motion."""
        t, x, y, _, path = sample
        return follow(float(t), float(x), float(y), flattened(path), self.arrays)


def flattened(path: Sequence[Sequence[float]]) -> Floats:
    """Give t, x, y, t, x, y and so on, which is quicker to build than a table."""
    return np.fromiter(chain.from_iterable(path), np.float64, 3 * len(path))


@compiled
def follow(t: float, x: float, y: float, flat_path: Floats, arrays: tuple[Any, ...]) -> bool:
    states, knots, recent, observation = arrays
    _add_sample(states[0], knots, t, x, y, flat_path)
    return _measure(states[0], knots, recent, observation)


@inlined
def _add_sample(state: Any, knots: Floats, t: float, x: float, y: float, path: Floats) -> None:
    if state.knot_count == 0 or t < state.client_ms:
        # This is the first sample, or the client's clock went back: start a new track here.
        state.now_ms += _LONGEST_GAP_MS
        knots[0, TIME] = state.now_ms - _LONGEST_GAP_MS
        knots[0, X] = path[1] if len(path) else x
        knots[0, Y] = path[2] if len(path) else y
        state.knot_count = 1
        if state.intervals_seen == 0:
            state.event_interval_ms = _FRAME_MS if len(path) else TICK_MS
    else:
        state.now_ms += min(t - state.client_ms, _LONGEST_GAP_MS)
    state.client_ms = t
    for event in range(0, len(path), 3):
        event_ms = state.now_ms - max(t - path[event], 0.0)
        _add_event(state, knots, event_ms, path[event + 1], path[event + 2])
    _add_event(state, knots, state.now_ms, x, y)


@inlined
def _add_event(state: Any, knots: Floats, t: float, x: float, y: float) -> None:
    last = state.knot_count - 1
    last_t, last_x, last_y = knots[last, TIME], knots[last, X], knots[last, Y]
    travelled = knots[last, TRAVELLED]
    step, gap = math.sqrt((x - last_x) ** 2 + (y - last_y) ** 2), t - last_t
    if step == 0 or gap < 0:
        return
    if gap > max(2.5 * state.event_interval_ms, 50.0):
        # A still pointer fires no events: this move began one event ago, not at the last knot.
        _append(state, knots, t - state.event_interval_ms, last_x, last_y, travelled)
    if step >= _HEADING_PX and 0 < gap < REST_MS:
        state.intervals_seen += 1
        # Capped, so that a pause is not mistaken for a device that reports slowly.
        interval = min(gap, 2 * state.event_interval_ms + _KNOT_SPACING_MS)
        rate = max(1 / (state.intervals_seen + 1), 0.03)
        state.event_interval_ms += rate * (interval - state.event_interval_ms)
    _append(state, knots, t, x, y, travelled + step)


@inlined
def _append(state: Any, knots: Floats, t: float, x: float, y: float, travelled: float) -> None:
    count = state.knot_count
    if count > 2 and knots[count - 2, TIME] - knots[count - 3, TIME] < _KNOT_SPACING_MS:
        # Drop knots that lie very close, so that a fast device cannot overfill the array.
        for column in range(4):
            knots[count - 2, column] = knots[count - 1, column]
        count -= 1
    if count == len(knots):
        for row in range(_KNOTS_KEPT):
            for column in range(4):
                knots[row, column] = knots[count - _KNOTS_KEPT + row, column]
        count = _KNOTS_KEPT
    knots[count, TIME], knots[count, X], knots[count, Y] = t, x, y
    knots[count, TRAVELLED] = travelled
    state.knot_count = count + 1


@inlined
def _interpolate(knots: Floats, before: int, t: float, column: int) -> float:
    start, span = knots[before, TIME], knots[before + 1, TIME] - knots[before, TIME]
    share = min(max((t - start) / span, 0.0), 1.0) if span > 0 else 1.0
    return float(
        knots[before, column] + share * (knots[before + 1, column] - knots[before, column])
    )


@inlined
def _knot_before(knots: Floats, latest: int, t: float) -> int:
    while latest > 0 and knots[latest, TIME] > t:
        latest -= 1
    return latest


@inlined
def _measure(state: Any, knots: Floats, recent: Floats, observation: Floats) -> bool:
    newest_ms = knots[state.knot_count - 1, TIME]
    state.still_ms = state.now_ms - newest_ms
    if state.knot_count == 1 or state.still_ms > REST_MS:
        return False

    before = state.knot_count - 2
    for row in range(len(LAGS_MS)):
        t = newest_ms - LAGS_MS[row]
        before = _knot_before(knots, before, t)
        recent[row, TIME] = t
        for column in range(X, TRAVELLED + 1):
            recent[row, column] = _interpolate(knots, before, t, column)

    # A moving cursor's newest event can be one event interval older than the sample, so the
    # observation ends at that event. After a longer silence the cursor is taken to be still.
    end_ms = max(newest_ms, state.now_ms - 1.5 * state.event_interval_ms, state.observed_ms)
    afresh = end_ms - state.observed_ms > REST_MS
    elapsed_ms = TICK_MS if afresh else end_ms - state.observed_ms
    state.observed_ms = end_ms
    before, travelled = state.knot_count - 2, knots[state.knot_count - 1, TRAVELLED]
    for part in range(PARTS - 1, -1, -1):
        t = end_ms - elapsed_ms * (1 - PART_EDGES[part])
        before = _knot_before(knots, before, t)
        earlier = _interpolate(knots, before, t, TRAVELLED)
        observation[layout.DISTANCES + part] = travelled - earlier
        travelled = earlier
    observation[layout.ELAPSED_S] = elapsed_ms / 1000
    observation[layout.LATE_S] = (state.now_ms - end_ms) / 1000
    observation[layout.DETAIL] = state.event_interval_ms * 2 < elapsed_ms
    observation[layout.TURN] = _turn(state, recent)
    observation[layout.AFRESH] = afresh
    return True


@inlined
def _turn(state: Any, recent: Floats) -> float:
    """Update the heading, and give 1 - cos of its change.

    The heading is that of the shortest recent stretch that rounding to pixels does not skew.
    """
    dx = dy = length = 0.0
    for row in range(1, len(LAGS_MS)):
        dx, dy = recent[0, X] - recent[row, X], recent[0, Y] - recent[row, Y]
        length = math.sqrt(dx * dx + dy * dy)
        if length >= _HEADING_PX or (length > 0 and LAGS_MS[row] >= TICK_MS):
            break
    if length == 0:
        dx, dy, length = 1.0, 0.0, 1.0
    turn = 1 - (dx * state.heading_x + dy * state.heading_y) / length
    state.heading_x, state.heading_y = dx / length, dy / length
    return float(turn)
