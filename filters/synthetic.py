"""Synthetic traces: delta-lognormal strokes made by a program, for trying things without data."""

import numpy as np
from scipy.special import ndtr

from .trace import Floats, Trace

_SCREEN_PX = np.array([1920.0, 1080.0])
_EVENT_INTERVAL_MS = 1000 / 60
_DRAG_SHARE = 0.35


def synthetic_traces(people: int = 4, seconds: float = 60, seed: int = 0) -> list[Trace]:
    """Give one session for each made-up person: pointing and drags at 60 Hz, with pauses."""
    return [
        _session(f"synthetic-{index + 1:02}", seconds * 1000, np.random.default_rng([seed, index]))
        for index in range(people)
    ]


def _session(person: str, duration_ms: float, random: np.random.Generator) -> Trace:
    count = max(int(duration_ms / _EVENT_INTERVAL_MS), 2)
    t = np.round(
        np.arange(count, dtype=np.float64) * _EVENT_INTERVAL_MS + random.uniform(0, 2, count)
    )
    steps = np.zeros((count, 2))
    buttons = np.zeros(count, dtype=np.uint8)
    pace = random.normal(-1.35, 0.12)  # The person's own typical mu.
    place = origin = _SCREEN_PX * random.uniform(0.3, 0.7, 2)
    start_ms = 100.0
    while start_ms < duration_ms:
        target = _SCREEN_PX * random.uniform(0.1, 0.9, 2)
        target = place + (target - place) * random.uniform(0.15, 1)
        aim = target + random.normal(0, 0.06 * np.hypot(*(target - place)), 2)
        # The main stroke misses a little, and a correction starts before it has ended.
        main_ms = _add_stroke(steps, t, start_ms, aim - place, pace, random)
        correction_start_ms = start_ms + main_ms * random.uniform(0.6, 1)
        correction_ms = _add_stroke(steps, t, correction_start_ms, target - aim, pace - 0.3, random)
        end_ms = max(start_ms + main_ms, correction_start_ms + correction_ms)
        if random.random() < _DRAG_SHARE:
            buttons[slice(*np.searchsorted(t, [start_ms, end_ms]))] = 1
        place, start_ms = target, end_ms + random.lognormal(5.3, 0.8)

    xy = np.round(origin + np.cumsum(steps, axis=0))
    # A still pointer fires no events.
    fires = np.r_[True, np.any(np.diff(np.column_stack([xy, buttons]), axis=0), axis=1)]
    return Trace(person, f"{person}/session", t[fires], xy[fires], buttons[fires])


def _add_stroke(
    steps: Floats,
    t: Floats,
    start_ms: float,
    move: Floats,
    pace: float,
    random: np.random.Generator,
) -> float:
    """Add one gently curved stroke to `steps`, and give its duration in ms."""
    mu1, sigma1 = random.normal(pace, 0.15), random.uniform(0.22, 0.4)
    mu2, sigma2 = mu1 + random.uniform(0.1, 0.3), sigma1 * random.uniform(0.6, 0.9)
    antagonist = random.uniform(0.02, 0.2)  # D2 / (D1 - D2)
    duration_ms = 1000 * float(np.exp(max(mu1 + 3 * sigma1, mu2 + 3 * sigma2)))
    during = slice(*np.searchsorted(t, [start_ms, start_ms + duration_ms], side="right"))
    log_s = np.log((t[during] - start_ms) / 1000)
    done = (1 + antagonist) * ndtr((log_s - mu1) / sigma1) - antagonist * ndtr(
        (log_s - mu2) / sigma2
    )
    bow = random.normal(0, 0.25) * done * (1 - done)
    track = np.outer(done, move) + np.outer(bow, [-move[1], move[0]])
    steps[during] += np.diff(track, axis=0, prepend=np.zeros((1, 2)))
    return duration_ms
