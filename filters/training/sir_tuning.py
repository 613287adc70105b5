"""Searches for the particle filter's walk and noise settings that predict with the least error."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from ..cursor.sir import layout
from ..cursor.sir.draws import Draws
from ..cursor.sir.kernel import CompiledCloud
from ..cursor.sir.settings import CloudSettings
from ..cursor.sir.track import Track
from ..trace import Floats, Trace
from .readout_examples import along_and_across

SCORED_HORIZONS = [1, 3, 4]
"""Entries of AHEAD_S: 0.1, 0.3 and 0.5 s."""

_MOST_TICKS = 40_000
_FACTORS = (2.0, 1.5)
_LUCK_TRIALS = 6
_KNOBS: list[tuple[str, int | None]] = [
    *((name, None) for name in CloudSettings.model_fields if name not in {"particles", "walk"}),
    *(("walk", parameter) for parameter in range(7)),
]


class Rehearsal(NamedTuple):
    """One session's observations, and what then happened, ready to be filtered many times."""

    observations: list[Floats]
    scored: list[bool]
    moves: Floats
    """Shape (scored ticks, 2, SCORED_HORIZONS): along and across the heading."""


def rehearse(trace: Trace, ticks: Floats) -> Rehearsal:
    track, observations, kept, headings = Track(), [], [], []
    for tick, sample in enumerate(trace.samples(ticks)):
        if track.follow(sample) and track.observation[layout.ELAPSED_S] > 0:
            observations.append(track.observation.copy())
            kept.append(tick)
            headings.append(track.heading)
    scored = trace.moved(ticks[kept])
    moves = trace.displacements(ticks[kept][scored], 1000 * layout.AHEAD_S[SCORED_HORIZONS])
    turned = along_and_across(moves, np.reshape(headings, (-1, 2))[scored])
    return Rehearsal(observations, scored.tolist(), turned)


def cloud_error(
    settings: CloudSettings, draws: Draws, rehearsals: Sequence[Rehearsal], seed: int = 0
) -> Floats:
    """Give the RMSE per horizon of the cloud's distance along the heading, times its best gain."""
    summaries = []
    for session, rehearsal in enumerate(rehearsals, seed * len(rehearsals)):
        cloud = CompiledCloud(settings, draws, session)
        for observation, scored in zip(rehearsal.observations, rehearsal.scored, strict=True):
            cloud.step(observation)
            if scored:
                summaries.append(cloud.summary.copy())
    ahead = np.array(summaries)[:, SCORED_HORIZONS]
    along, across = np.concatenate([rehearsal.moves for rehearsal in rehearsals]).transpose(1, 0, 2)
    gain = (ahead * along).sum(axis=0) / ((ahead**2).sum(axis=0) + 1e-9)
    return np.asarray(np.sqrt(((along - gain * ahead) ** 2 + across**2).mean(axis=0)))


def tune_cloud(
    traces: Sequence[Trace],
    draws: Draws,
    start: CloudSettings,
    progress: Callable[[int, int], None],
) -> CloudSettings:
    """Try each setting larger and smaller in turn: resampling makes gradients meaningless."""
    all_ticks = [trace.ticks() for trace in traces]
    share = min(1.0, _MOST_TICKS / sum(map(len, all_ticks)))
    rehearsals = [
        rehearse(trace, ticks[: int(np.ceil(share * len(ticks)))])
        for trace, ticks in zip(traces, all_ticks, strict=True)
    ]

    def loss(settings: CloudSettings, seed: int = 0) -> float:
        return float(np.log(cloud_error(settings, draws, rehearsals, seed) + 1e-9).mean())

    # A change must gain more than another random seed would, which on little data is a lot.
    by_luck = [loss(start, seed) for seed in range(_LUCK_TRIALS)]
    best, least, least_gain = start, min(by_luck), float(np.std(by_luck, ddof=1))
    trials = [(factor, knob) for factor in _FACTORS for knob in _KNOBS]
    for done, (factor, (name, index)) in enumerate(trials):
        for change in (factor, 1 / factor):
            candidate = _scaled(best, name, index, change)
            if candidate is not None and (value := loss(candidate)) < least - least_gain:
                best, least = candidate, value
                break
        progress(done + 1, len(trials))
    return best


def _scaled(
    settings: CloudSettings, name: str, index: int | None, factor: float
) -> CloudSettings | None:
    """Give None where the change would leave the setting's range."""
    values = settings.model_dump()
    if index is None:
        values[name] = round(values[name] * factor, 6)
    else:
        values[name][index] = round(values[name][index] * factor, 6)
    try:
        return CloudSettings.model_validate(values)
    except ValidationError:
        return None
