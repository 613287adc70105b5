"""Replay traces, and altered copies of them, into examples for the read-out to learn from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cursor.predictor import TICK_MS
from ..cursor.sir.kernel import Singles
from ..cursor.sir.layout import HORIZONS_MS, READOUT_INPUTS
from ..cursor.sir.perception import Perception
from ..trace import Floats, Trace

_MOST_TICKS = 2_000_000
"""Bounds training time and memory: beyond it, each replay takes only a stretch of its trace."""
_SHARE_OF_STOPPED_TICKS = 0.25
_COARSE_CLOCK_MS = 15.625
"""The step of Windows' default timer."""
_SLOW_DEVICE_MS = 110.0


class Examples(NamedTuple):
    inputs: Singles
    scales: Singles
    """Shape (examples, 2, horizons), as in `Perception`."""
    moves: Singles
    """Shape (examples, 2, horizons): the true displacement along and across the heading."""
    strayed_at_rest: Singles
    """Shape (resting ticks, horizons)."""


def along_and_across(moves: Floats, headings: Floats) -> Floats:
    """Turn moves of shape (ticks, horizons, 2) into the frame of each tick's heading."""
    (dx, dy), (hx, hy) = moves.transpose(2, 0, 1), headings.T[..., None]
    return np.stack([dx * hx + dy * hy, dy * hx - dx * hy], axis=1)


def collect_examples(
    traces: Sequence[Trace],
    new_perception: Callable[[int], Perception],
    random: np.random.Generator,
    progress: Callable[[int, int], None],
) -> Examples:
    ticks_in_all = len(_DEVICES) * sum(len(trace.ticks()) for trace in traces)
    share = min(1.0, _MOST_TICKS / ticks_in_all)
    replays: list[Examples] = []
    for done, trace in enumerate(traces):
        for altered, with_path in _altered_copies(trace, random):
            ticks = altered.ticks(random.uniform(0, TICK_MS))
            count = int(np.ceil(share * len(ticks)))
            ticks = ticks[random.integers(len(ticks) - count + 1) :][:count]
            replays.append(_replay(altered, ticks, with_path, new_perception(len(replays)), random))
        progress(done + 1, len(traces))
    return Examples(*map(np.concatenate, zip(*replays, strict=True)))


def _as_recorded(trace: Trace) -> Trace:
    return trace


def _with_coarse_clock(trace: Trace) -> Trace:
    return replace(trace, t=np.round(np.floor(trace.t / _COARSE_CLOCK_MS) * _COARSE_CLOCK_MS))


def _from_slow_device(trace: Trace) -> Trace:
    kept: NDArray[np.bool_] = np.r_[np.diff(trace.t // _SLOW_DEVICE_MS) > 0, True]
    return replace(trace, t=trace.t[kept], xy=trace.xy[kept], buttons=trace.buttons[kept])


# Each trace is replayed once per row: as from that device, and with or without `path`.
_DEVICES = (
    *[(_as_recorded, True)] * 4,
    *[(_as_recorded, False)] * 2,
    (_with_coarse_clock, True),
    (_from_slow_device, True),
)


def _altered_copies(trace: Trace, random: np.random.Generator) -> Iterator[tuple[Trace, bool]]:
    """Vary screen size, tempo and device, since the people to come will differ in all three."""
    for index, (device, with_path) in enumerate(_DEVICES):
        size, tempo = np.exp(random.normal(0, [0.25, 0.08])) if index else (1.0, 1.0)
        t, xy = (trace.t - trace.t[0]) * float(tempo), np.round(trace.xy * float(size))
        yield device(replace(trace, t=t, xy=xy)), with_path


def _replay(
    trace: Trace,
    ticks: Floats,
    with_path: bool,
    perception: Perception,
    random: np.random.Generator,
) -> Examples:
    wanted = trace.moved(ticks) | (random.random(len(ticks)) < _SHARE_OF_STOPPED_TICKS)
    in_motion = np.zeros(len(ticks), bool)
    inputs = np.empty((len(ticks), READOUT_INPUTS), np.float32)
    scales = np.empty((len(ticks), *perception.scales.shape), np.float32)
    headings = np.empty((len(ticks), 2))
    for tick, sample in enumerate(trace.samples(ticks, with_path=with_path)):
        if perception.observe(sample):
            in_motion[tick], headings[tick] = True, perception.track.heading
            inputs[tick], scales[tick] = perception.inputs, perception.scales

    moves, kept = trace.displacements(ticks, HORIZONS_MS), wanted & in_motion
    turned = along_and_across(moves[kept], headings[kept]).astype(np.float32)
    strayed = np.linalg.norm(moves[wanted & ~in_motion], axis=2).astype(np.float32)
    return Examples(inputs[kept], scales[kept], turned, strayed)
