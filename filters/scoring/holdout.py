"""Setting some traces aside, to judge a new model on data that it has not seen."""

from collections.abc import Sequence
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
    """Hold out whole people if there are enough, else whole sessions, else the end of the one."""
    if len(traces) == 1:
        (trace,) = traces
        cut = min(max(round(len(trace.t) * (1 - share)), 1), len(trace.t) - 1)
        early, late = trace.excerpt(slice(cut)), trace.excerpt(slice(cut, None))
        return Split([early], _shortened([late]), f"the last {share:.0%} of the only session")

    by_person = len({trace.person for trace in traces}) >= _MIN_PEOPLE
    keys = [trace.person if by_person else index for index, trace in enumerate(traces)]
    groups = list(dict.fromkeys(keys))
    count = min(max(round(share * len(groups)), 1), len(groups) - 1)
    held = {
        groups[i] for i in np.random.default_rng(seed).choice(len(groups), count, replace=False)
    }
    return Split(
        [trace for trace, key in zip(traces, keys, strict=True) if key not in held],
        _shortened([trace for trace, key in zip(traces, keys, strict=True) if key in held]),
        f"{count} of {len(groups)} {'people' if by_person else 'sessions'}",
    )


def _shortened(traces: list[Trace]) -> list[Trace]:
    """Keep the same share of each session's start, so that the comparison takes seconds."""
    share = min(MAX_HELD_OUT_EVENTS / sum(len(trace.t) for trace in traces), 1)
    return [trace.excerpt(slice(int(np.ceil(share * len(trace.t))))) for trace in traces]
