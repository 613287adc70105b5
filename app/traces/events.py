"""Pointer events as a reader found them, and the rules that put them in order of time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...filters.cursor.predictor import TICK_MS
from ...filters.trace import MAX_GAP_MS, Floats, Trace
from .errors import TraceError

_MAX_BACKWARD_SHARE = 0.2
_FEW_BACKWARD_STEPS = 5
# A break is long enough for no horizon to reach across it.
_BREAK_MS = MAX_GAP_MS + 2 * TICK_MS


@dataclass(frozen=True, eq=False)
class Events:
    """One session in the file's own order. `person` is empty where the file does not say."""

    t: Floats
    xy: Floats
    buttons: NDArray[np.uint8]
    person: str
    session: str

    def to_trace(self, person: str, name: str) -> Trace:
        return Trace(person, name, _never_decreasing(self.t), self.xy, self.buttons)


def oldest_first(t: Floats) -> slice:
    """Give the order in which to take a table's rows, which may be sorted either way."""
    steps = np.diff(t)
    forward, backward = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if min(forward, backward) > max(
        _MAX_BACKWARD_SHARE * (forward + backward), _FEW_BACKWARD_STEPS
    ):
        raise TraceError(
            f"the rows are not in order of time ({backward} of {len(steps)} steps go back). "
            "Sort them, or if they mix people, name that column: --columns person=NAME"
        )
    return slice(None, None, -1 if backward > forward else 1)


def _never_decreasing(t: Floats) -> Floats:
    """Hold the clock through a small step back; take a large one as a reset, after a break."""
    steps = np.diff(t, prepend=t[0])
    shifts = np.cumsum(np.where(steps < -MAX_GAP_MS, _BREAK_MS - steps, 0.0))
    return np.maximum.accumulate(t + shifts)
