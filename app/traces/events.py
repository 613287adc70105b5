"""`Events`, the raw session that every trace reader gives, and its conversion to a `Trace`.

The conversion makes time run forwards, even where the file's clock stepped back or was reset.
"""

import unicodedata
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...filters.cursor.predictor import TICK_MS
from ...filters.trace import MAX_GAP_MS, Floats, Trace
from ...filters.view_log import ViewLog
from .errors import TraceError

_MAX_BACKWARD_SHARE = 0.2
_FEW_BACKWARD_STEPS = 5
_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling in Persian and in emoji.
# The pause put in at a clock reset: long enough that no prediction is scored across it.
_BREAK_MS = MAX_GAP_MS + 2 * TICK_MS


class LoggedViews(NamedTuple):
    log: ViewLog
    """With the file's own times, which may run backwards."""
    latest_event: NDArray[np.intp]
    """For each view, the index of the last pointer event that the file has before it."""


@dataclass(frozen=True, eq=False)
class Events:
    """One session in the file's own order. `person` is empty where the file does not say."""

    t: Floats
    xy: Floats
    buttons: NDArray[np.uint8]
    person: str
    session: str
    views: LoggedViews | None = None
    anonymous: bool = False
    """`person` is only the session's id."""
    fault: str = ""
    """Why the session cannot be used, if its reader found a reason."""

    def why_unusable(self) -> str:
        only_the_view_moves = len(self.t) == 1 and self.views and len(self.views.log) > 1
        if self.fault or len(self.t) > 1 or only_the_view_moves:
            return self.fault
        return "it holds too little data: a session takes two positions or more"

    def to_trace(self, person: str, name: str) -> Trace:
        resets = _reset_shifts(self.t)
        views = None
        if self.views:
            t = self.views.log.t + resets[self.views.latest_event]
            views = replace(self.views.log, t=np.maximum.accumulate(t + _reset_shifts(t)))
        t = np.maximum.accumulate(self.t + resets)
        return Trace(person, name, t, self.xy, self.buttons, views, self.anonymous)


def tidy_label(text: str) -> str:
    """Make labels that look alike equal, whatever their spaces, accents or invisible marks."""
    visible = "".join(c for c in text if c in _JOINERS or unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).split())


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


def _reset_shifts(t: Floats) -> Floats:
    """Give what to add to each time so that a clock that was reset goes on after a pause."""
    steps = np.diff(t, prepend=t[0])
    return np.cumsum(np.where(steps < -MAX_GAP_MS, _BREAK_MS - steps, 0.0))
