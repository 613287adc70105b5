"""Sets some traces aside from training, to judge a new model on data that it has not seen."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..trace import Trace

_MIN_PEOPLE = 3
MAX_HELD_OUT_EVENTS = 100_000


class Split(NamedTuple):
    training: list[Trace]
    held_out: list[Trace]
    description: str


def hold_out(traces: Sequence[Trace], share: float, *, seed: int) -> Split:
    """Hold out about `share` of the events: whole people, else whole sessions, else their ends."""
    people: dict[Hashable, list[Trace]] = defaultdict(list)
    for trace in traces:
        if not trace.anonymous:
            people[trace.person].append(trace)
    sessions: dict[Hashable, list[Trace]] = {index: [trace] for index, trace in enumerate(traces)}
    choices = [("people", people)] * (len(people) >= _MIN_PEOPLE) + [("sessions", sessions)]
    for noun, groups in choices:
        if keys := _choose(groups, share, _events(traces), seed):
            held = {trace for key in keys for trace in groups[key]}
            return Split(
                [trace for trace in traces if trace not in held],
                _shortened([trace for trace in traces if trace in held]),
                f"{len(keys)} of {len(groups)} {noun}",
            )

    cuts = [max(round(len(trace.t) * (1 - share)), 1) for trace in traces]
    ends = [trace.excerpt(slice(cut, None)) for trace, cut in zip(traces, cuts, strict=True)]
    return Split(
        [trace.excerpt(slice(cut)) for trace, cut in zip(traces, cuts, strict=True)],
        _shortened([end for end in ends if len(end.t)]),
        f"the last {share:.0%} of {'each' if len(traces) > 1 else 'the only'} session",
    )


def _choose(
    groups: Mapping[Hashable, list[Trace]], share: float, events: int, seed: int
) -> list[Hashable]:
    """Pick groups at random. Give none if they would be too little to judge by.

    A group is skipped if holding it out would take too much from training.
    """
    keys = list(groups)
    most = min(max(1.5 * share, 0.4), 0.6) * events
    chosen: list[Hashable] = []
    held = 0
    for index in np.random.default_rng(seed).permutation(len(keys)):
        size = _events(groups[keys[index]])
        comes_nearer = held + size / 2 <= share * events
        if held + size <= most and (comes_nearer or held < share * events / 2):
            chosen.append(keys[index])
            held += size
    return chosen if held >= share * events / 2 else []


def _events(traces: Sequence[Trace]) -> int:
    return sum(len(trace.t) for trace in traces)


def _shortened(traces: list[Trace]) -> list[Trace]:
    """Keep the same share of each session's start, so that the comparison takes seconds."""
    share = min(MAX_HELD_OUT_EVENTS / max(_events(traces), 1), 1)
    return [trace.excerpt(slice(int(np.ceil(share * len(trace.t))))) for trace in traces]
