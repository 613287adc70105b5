"""Resamples the cursor's recent past into evenly spaced steps, which the rivals predict from.

Throughout this package a point or a step is a complex number, x + iy.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ...trace import MAX_GAP_MS
from ..predictor import TICK_MS, Sample

Steps = NDArray[np.complex128]
"""Shape (..., steps), newest first."""

TICK_STEPS = 10
FINE_STEPS = 20
FINE_STEP_MS = 20.0
LINEAR_STEPS = 8
_FINEST_STEP_MS, _FINEST_STEPS = 10.0, 40
PATH_LINEAR_STEPS = _FINEST_STEPS + LINEAR_STEPS

_MIN_SPACING_MS = 4.0  # Closer points are merged, which bounds memory.
_REST_MS = 3.5 * TICK_MS  # A longer silence was a rest, not a few lost samples.


class _Track:
    """Recent points, on a clock that neither runs backwards nor jumps far as the client's may."""

    def __init__(self, step_ms: float, count: int) -> None:
        self._lags = step_ms * np.arange(count + 1)
        self._span_ms = step_ms * count
        self._times: deque[float] = deque()
        self._points: deque[complex] = deque()
        self._client_time = 0.0

    def add(self, t: float, point: complex) -> None:
        if not self._times:
            self._client_time = t
            self._append(0.0, point)
            return
        elapsed = t - self._client_time
        if -_REST_MS <= elapsed <= 0:
            self._points[-1] = point
            return
        self._client_time = t
        now = self._times[-1] + (elapsed if 0 < elapsed < MAX_GAP_MS else MAX_GAP_MS)
        if now - self._times[-1] > _REST_MS:
            self._append(now - TICK_MS, self._points[-1])
        elif len(self._times) > 1 and now - self._times[-2] < _MIN_SPACING_MS:
            self._times.pop()
            self._points.pop()
        self._append(now, point)
        while self._times[1] < now - self._span_ms:
            self._times.popleft()
            self._points.popleft()

    def steps(self) -> Steps:
        if not self._times:
            return np.zeros(len(self._lags) - 1, dtype=np.complex128)
        times, points = np.array(self._times), np.array(self._points, dtype=np.complex128)
        past = np.interp(times[-1] - self._lags, times, points)
        return np.asarray(past[:-1] - past[1:])

    def _append(self, time: float, point: complex) -> None:
        self._times.append(time)
        self._points.append(point)


class TickHistory:
    """The last second in steps of 0.1 s, from the samples alone."""

    def __init__(self) -> None:
        self._track = _Track(TICK_MS, TICK_STEPS)

    def observe(self, sample: Sample) -> None:
        self._track.add(sample.t, complex(sample.x, sample.y))

    def steps(self) -> Steps:
        return self._track.steps()


class FineHistory:
    """The last 0.4 s in short steps, from the events in each sample's `path` too."""

    def __init__(self, step_ms: float = FINE_STEP_MS, count: int = FINE_STEPS) -> None:
        self._track = _Track(step_ms, count)
        self.has_path = False

    def observe(self, sample: Sample) -> None:
        for t, x, y in sample.path:
            self._track.add(min(t, sample.t), complex(x, y))
        if sample.path:
            self.has_path = True
            t, x, y = sample.path[-1]
            # The sample only repeats an event this fresh, and would look like braking.
            if sample.t - t < FINE_STEP_MS and (x, y) == (sample.x, sample.y):
                return
        self._track.add(sample.t, complex(sample.x, sample.y))

    def steps(self) -> Steps:
        return self._track.steps()


class PathLinearHistory(FineHistory):
    """The last 0.4 s in steps of 10 ms, and then the 0.1 s steps that best linear gets."""

    def __init__(self) -> None:
        super().__init__(_FINEST_STEP_MS, _FINEST_STEPS)
        self._ticks = TickHistory()

    def observe(self, sample: Sample) -> None:
        super().observe(sample)
        self._ticks.observe(sample)

    def steps(self) -> Steps:
        return np.concatenate([super().steps(), self._ticks.steps()[:LINEAR_STEPS]])
