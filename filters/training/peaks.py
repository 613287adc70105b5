"""Cut a trace into velocity peaks, each of which is taken to be one stroke."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ..trace import Floats, Trace

FRAME_S = 1 / 60
MIN_FRAMES, MAX_FRAMES = 5, 90
MIN_DISTANCE_PX = 8.0
_LONGEST_REST_S = 0.3
_STILL_PX_PER_FRAME = 0.15
_MIN_DIP = 0.35
"""Two peaks are two strokes if log speed dips by this much between them."""


@dataclass(frozen=True, eq=False)
class Peak:
    person: str
    trace: str
    start_ms: float
    dragging: bool
    distances: Floats
    """Pixels covered in each frame of FRAME_S."""


def velocity_peaks(trace: Trace) -> list[Peak]:
    travelled = np.r_[0.0, np.cumsum(np.hypot(*np.diff(trace.xy, axis=0).T))]
    last_of_its_time = np.r_[np.diff(trace.t) > 0, True]
    event_s, travelled = trace.t[last_of_its_time] / 1000, travelled[last_of_its_time]
    if len(event_s) < MIN_FRAMES:
        return []
    gaps = np.diff(event_s)
    event_interval = float(np.clip(np.median(gaps), FRAME_S, _LONGEST_REST_S / 3))

    # Rests are shortened, so that the frame count follows the events and not the clock.
    clock = np.r_[0.0, np.cumsum(np.minimum(gaps, _LONGEST_REST_S))]
    # A still pointer fires no events: a move after a long gap began just before its event.
    set_off = np.maximum(clock[:-1], clock[1:] - 2 * event_interval)
    frames = np.arange(0, clock[-1], FRAME_S)
    if len(frames) <= MIN_FRAMES:
        return []
    distances = np.diff(
        np.interp(
            frames,
            np.column_stack([set_off, clock[1:]]).ravel(),
            np.column_stack([travelled[:-1], travelled[1:]]).ravel(),
        )
    )
    smoothed = gaussian_filter1d(distances, max(1.0, 0.5 * event_interval / FRAME_S))

    peaks = []
    for first, end in _spans(smoothed):
        covered = distances[first:end]
        if MIN_FRAMES <= len(covered) <= MAX_FRAMES and covered.sum() >= MIN_DISTANCE_PX:
            next_event = np.searchsorted(clock, frames[first + 1])
            start_ms = 1000 * float(event_s[next_event] - (clock[next_event] - frames[first]))
            middle = trace.latest_event(np.array([start_ms + 500 * FRAME_S * len(covered)]))
            dragging = bool(trace.buttons[middle[0]])
            peaks.append(Peak(trace.person, trace.name, start_ms, dragging, covered))
    return peaks


def _spans(speeds: Floats) -> list[tuple[int, int]]:
    """Give each peak's frames, from the minimum before it to the one after, less any rest."""
    summits, _ = find_peaks(np.log1p(speeds), prominence=_MIN_DIP, wlen=2 * MAX_FRAMES + 1)
    minima = [a + int(np.argmin(speeds[a:b])) for a, b in pairwise([0, *summits, len(speeds)])]
    spans = []
    for summit, (before, after) in zip(summits, pairwise(minima), strict=True):
        still = before + np.flatnonzero(speeds[before:after] < _STILL_PX_PER_FRAME)
        first = still[still < summit].max(initial=before) + 1
        spans.append((int(first), int(still[still > summit].min(initial=after))))
    return spans
