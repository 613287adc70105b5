"""The read-out's inputs besides the particles: the path, the button and the person's habits.

Vectors are measured along and across the heading, so that no direction is special. The values that
change sign when the movement is mirrored come last.

Landmarks are places that the cursor tends to return to: its mean position over the last seconds and
the last minute, and where the button was pressed and released.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...trace import Floats
from ..predictor import TICK_MS
from .compiled import inlined
from .layout import ACROSS, ALONG, ELAPSED_S, LAGS_MS
from .track import TRAVELLED, X, Y

_WINDOWS = len(LAGS_MS) - 1
_ROW_33_MS, _ROW_100_MS, _ROW_200_MS, _ROW_300_MS = 2, 5, 8, 10
_RECENT_MEAN, _LASTING_MEAN, _LAST_PRESS, _PRESS_BEFORE, _LAST_RELEASE = range(5)
_LANDMARKS = 5
_LANDMARK_PX = 150.0

_STATE = np.dtype(
    [
        ("pressed", "?"),
        ("toggled_ms", "f8"),
        ("presses", "i8"),
        ("ticks", "f8"),
        ("log_speed", "f8"),
        ("range_px", "f8"),
        ("persistence", "f8", (2,)),
    ]
)


def new_context() -> tuple[Any, Floats]:
    """Give one session's state and landmarks."""
    return np.zeros(1, _STATE), np.zeros((_LANDMARKS, 2))


@inlined
def note_button(context: tuple[Any, Floats], pressed: bool, t: float, x: float, y: float) -> None:
    """Record when and where the button changes. Call it for every sample, even at rest."""
    state, landmarks = context[0][0], context[1]
    if pressed == state.pressed:
        return
    state.pressed, state.toggled_ms = pressed, t
    if pressed:
        for axis in range(2):
            landmarks[_PRESS_BEFORE, axis] = landmarks[_LAST_PRESS, axis]
        state.presses += 1
    mark = _LAST_PRESS if pressed else _LAST_RELEASE
    landmarks[mark, 0], landmarks[mark, 1] = x, y


@inlined
def _set_vector(
    values: NDArray[np.float32], slot: int, track: Any, dx: float, dy: float, unit: float
) -> None:
    """Store a vector along and across the heading. Its length is a logarithm, to tame jumps."""
    length = math.sqrt(dx * dx + dy * dy) / unit
    factor = min(math.log1p(length), 5.0) / (unit * length) if length > 0 else 0.0
    values[ALONG + slot] = factor * (dx * track.heading_x + dy * track.heading_y)
    values[ACROSS + slot] = factor * (dy * track.heading_x - dx * track.heading_y)


@inlined
def _cosine(recent: Floats, start: int, end: int) -> float:
    """Give about the cosine between the last tick's move and an earlier one; near 0 if small."""
    ax, ay = recent[0, X] - recent[_ROW_100_MS, X], recent[0, Y] - recent[_ROW_100_MS, Y]
    bx, by = recent[end, X] - recent[start, X], recent[end, Y] - recent[start, Y]
    return float(2 * (ax * bx + ay * by) / (ax * ax + ay * ay + bx * bx + by * by + 100))


@inlined
def describe(
    context: tuple[Any, Floats],
    track: Any,
    recent: Floats,
    observation: Floats,
    values: NDArray[np.float32],
) -> float:
    """Fill `values` in the order of `CONTEXT_TOPICS`, and give the pace, in pixels per tick."""
    state, landmarks = context[0][0], context[1]
    x, y = recent[0, X], recent[0, Y]
    last_tick = recent[0, TRAVELLED] - recent[_ROW_100_MS, TRAVELLED]
    pace = 3 + 0.5 * last_tick + 1.5 * (recent[0, TRAVELLED] - recent[_ROW_33_MS, TRAVELLED])

    # Running means: of all samples at first, and then exponential, with a time constant of a
    # minute. The recent mean position has one of 4 s.
    ticks = observation[ELAPSED_S] * 1000 / TICK_MS
    state.ticks += ticks
    rate = ticks / max(min(state.ticks, 600.0), 1e-9)
    for mean, mean_rate in ((_RECENT_MEAN, max(rate, ticks / 40)), (_LASTING_MEAN, rate)):
        landmarks[mean, 0] += mean_rate * (x - landmarks[mean, 0])
        landmarks[mean, 1] += mean_rate * (y - landmarks[mean, 1])
    strayed = math.sqrt(
        (x - landmarks[_LASTING_MEAN, 0]) ** 2 + (y - landmarks[_LASTING_MEAN, 1]) ** 2
    )
    state.range_px += rate * (strayed - state.range_px)
    state.log_speed += rate * (math.log(pace) - state.log_speed)
    state.persistence[0] += rate * (
        _cosine(recent, _ROW_200_MS, _ROW_100_MS) - state.persistence[0]
    )
    state.persistence[1] += rate * (
        _cosine(recent, _ROW_300_MS, _ROW_200_MS) - state.persistence[1]
    )
    # This rises from 0 to 1, and mutes those means while they rest on few samples.
    confidence = state.ticks / (state.ticks + 40)

    values[0] = min(math.log(pace), 8.0) - 3.5
    values[1] = math.log1p(track.still_ms / 10)
    values[2] = math.log(max(track.event_interval_ms, 8.0) / 16)
    values[3] = 2 * track.heading_x**2 - 1
    values[4] = state.pressed
    values[5] = math.exp((state.toggled_ms - track.now_ms) / 400)
    values[6] = min(state.presses, 2) / 2
    values[7] = confidence
    values[8] = confidence * (min(state.log_speed, 6.0) - 3.5)
    values[9] = confidence * math.log((min(state.range_px, 1000.0) + 50) / 400)
    values[10] = confidence * 4 * (state.persistence[0] - 0.4)
    values[11] = confidence * 4 * (state.persistence[1] - 0.2)
    for row in range(_WINDOWS):
        dx, dy = recent[row, X] - recent[row + 1, X], recent[row, Y] - recent[row + 1, Y]
        unit = (LAGS_MS[row + 1] - LAGS_MS[row]) / TICK_MS * (pace if row < _ROW_300_MS else 60.0)
        _set_vector(values, row, track, dx, dy, unit)
    known = (True, True, state.presses > 0, state.presses > 1, state.presses > state.pressed)
    for mark in range(_LANDMARKS):
        dx, dy = known[mark] * (landmarks[mark, 0] - x), known[mark] * (landmarks[mark, 1] - y)
        _set_vector(values, _WINDOWS + mark, track, dx, dy, _LANDMARK_PX)
    values[-1] = 4 * track.heading_x * track.heading_y * values[3]
    return float(pace)
