"""Calibrates `sir` for clients that send no `path`, and sample less often than every 0.1 s.

The read-out was not trained on such samples, and its forecasts cannot be checked against positions
that are never sent. So `sir` stops adapting, and its move and r90 are scaled by fitted factors.
"""

from collections import deque

import numpy as np

from ...trace import Floats
from ..predictor import Sample

_SEPARATE_STROKES_MS = 180.0
"""Samples this far apart are predicted better as separate strokes than as parts of one."""
_PAST_A_REST_MS = 300.0
"""Longer than `track.REST_MS`. Gaps are stretched to this, so each sample starts a new stroke."""

# From `python -m benchmarks.sampling --fit` on SapiMouse's validation people. Each table has a row
# for each of INTERVALS_MS, and a column for each of `layout.HORIZONS_MS`.
INTERVALS_MS = (130, 170, 180, 300, 500, 1000)
MOVE_FACTORS = np.array(
    [
        [1.0, 1.0, 0.97, 0.97, 1.0, 1.0, 1.0, 1.0],
        [0.94, 0.89, 0.86, 0.86, 0.97, 1.0, 1.0, 1.0],
        [0.56, 0.7, 0.78, 0.87, 0.96, 1.0, 1.0, 1.0],
        [0.33, 0.42, 0.54, 0.6, 0.56, 0.65, 0.86, 0.91],
        [0.17, 0.23, 0.35, 0.47, 0.51, 0.62, 0.83, 0.87],
        [0.1, 0.1, 0.1, 0.27, 0.51, 0.61, 0.81, 0.84],
    ]
)
RADIUS_FACTORS = np.array(
    [
        [1.31, 1.16, 1.11, 1.09, 1.04, 1.0, 0.97, 0.96],
        [1.51, 1.29, 1.33, 1.29, 1.14, 1.01, 0.94, 0.91],
        [0.65, 0.92, 1.19, 1.35, 1.42, 1.41, 1.31, 1.22],
        [0.47, 0.56, 0.68, 0.78, 0.91, 0.96, 0.97, 0.98],
        [0.38, 0.47, 0.62, 0.76, 0.91, 0.89, 0.87, 0.89],
        [0.44, 0.62, 0.9, 1.11, 1.02, 0.88, 0.82, 0.83],
    ]
)


class SparseSamples:
    def __init__(self) -> None:
        self.interval_ms = 0.0
        """The client's usual interval if its samples are sparse, and otherwise 0."""
        self.added_ms = 0.0
        """How far the times given to the filter have run ahead of the client's."""
        self._gaps: deque[float] = deque(maxlen=4)
        self._previous_t: float | None = None

    def follow(self, sample: Sample) -> Sample:
        """Take in a sample that has no path, and give it with the time for the filter to use."""
        if self._previous_t is not None and (gap := sample.t - self._previous_t) > 0:
            self._gaps.append(gap)
            # Take the shortest recent gap, since a longer one may only be the cursor resting.
            usual = min(self._gaps)
            self.interval_ms = usual if len(self._gaps) > 1 and usual >= INTERVALS_MS[0] else 0.0
            if self.interval_ms >= _SEPARATE_STROKES_MS:
                self.added_ms += max(_PAST_A_REST_MS - gap, 0)
        self._previous_t = sample.t
        return sample._replace(t=sample.t + self.added_ms) if self.added_ms else sample

    def rescale(self, forecast: Floats) -> None:
        """Adjust rows of dx, dy and r90, one for each horizon, to the client's interval."""
        rows = np.arange(len(INTERVALS_MS))
        shares = np.maximum(1 - np.abs(rows - np.interp(self.interval_ms, INTERVALS_MS, rows)), 0)
        forecast[:, :2] *= (shares @ MOVE_FACTORS)[:, None]
        forecast[:, 2] *= shares @ RADIUS_FACTORS
