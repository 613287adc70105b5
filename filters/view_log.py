"""What a viewer showed during a recorded session: its view and the user's gesture, over time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from .view.geometry import Gesture, View

GESTURES: tuple[Gesture, ...] = get_args(Gesture)


@dataclass(frozen=True, eq=False)
class ViewLog:
    """Iterating gives `(t, gesture, view)`, in order of time."""

    t: NDArray[np.float64]
    """Shape (views,), in ms on the clock of the trace's pointer events; never decreasing."""
    values: NDArray[np.float64]
    """Shape (views, 7): the fields of `View`, in order."""
    gestures: NDArray[np.uint8]
    """Shape (views,): indices into `GESTURES`."""
    has_cursor: bool = True
    """False if the file held no cursor, so that the trace's events follow the view's centre."""

    def __len__(self) -> int:
        return len(self.t)

    def __iter__(self) -> Iterator[tuple[float, Gesture, View]]:
        for t, gesture, row in zip(self.t.tolist(), self.gestures, self.values, strict=True):
            x, y, zoom, width, height, rotation, flip = row.tolist()
            yield t, GESTURES[gesture], View(x, y, zoom, width, height, rotation, bool(flip))

    def select(self, kept: NDArray[np.bool_]) -> "ViewLog":
        return replace(self, t=self.t[kept], values=self.values[kept], gestures=self.gestures[kept])

    def thinned(self, interval_ms: float) -> "ViewLog":
        """Keep the last view of each interval, and each view at which the gesture changes."""
        ends_interval = np.diff(self.t // interval_ms, append=np.inf) > 0
        return self.select(ends_interval | (np.diff(self.gestures.astype(int), prepend=-1) != 0))
