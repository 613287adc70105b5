"""`Forecast`, the base class of the rivals: maps the cursor's recent steps to its next move."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from ...stored import Stored
from ...trace import Floats
from ..predictor import TICK_MS
from .history import Steps

# Every setting is bounded, so that no model file can make a prediction overflow.
MAX_WEIGHT = 1e6
Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]
Milliseconds = Annotated[float, Field(ge=1, le=1e6)]


class Forecast(Stored):
    @abstractmethod
    def displacements(self, steps: Steps, horizons_ms: Floats) -> Steps:
        """Map steps of shape (..., steps) to displacements of shape (..., horizons)."""


def between_ticks(by_tick: Floats, horizons_ms: Floats) -> Floats:
    """Interpolate rows given for 0.1 s, 0.2 s, ... to any horizon. At 0 s they are zero."""
    rows = np.vstack([np.zeros(by_tick.shape[1]), by_tick])
    ticks = np.clip(horizons_ms / TICK_MS, 0, len(by_tick))
    below = np.minimum(ticks.astype(np.intp), len(by_tick) - 1)
    share = (ticks - below)[:, None]
    return np.asarray(rows[below] * (1 - share) + rows[below + 1] * share)
