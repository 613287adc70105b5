"""The first half of `sir`: updates the track and particles, and builds the read-out's inputs.

Training collects its examples with the same code.
"""

import math
from typing import Any

import numpy as np

from ...trace import Floats
from ..predictor import Sample
from . import layout
from .compiled import compiled, inlined
from .context import describe, new_context, note_button
from .draws import Draws
from .kernel import CompiledCloud, Singles, step_cloud
from .layout import HORIZONS_MS, SUMMARY_SIZE
from .settings import CloudSettings
from .track import Track, flattened, follow

EXPECTED, UNIT = range(2)

_SHORTEST_OBSERVATION_S = 1e-3
_CLOUD_HORIZON = np.minimum(np.arange(len(HORIZONS_MS)), len(layout.AHEAD_S) - 1)
# Hands turn and stop short, so only this share of the distance left becomes displacement.
_STRAIGHTNESS = np.interp(HORIZONS_MS, [50, 500, 800], [0.85, 0.6, 0.4])
_PACES_PER_UNIT = np.interp(HORIZONS_MS, [50, 100, 500, 1000], [0.3, 0.5, 0.9, 1.0])
_LEAST_UNIT_PX = np.interp(HORIZONS_MS, [50, 100, 300, 500, 1000], [4, 10, 60, 100, 160])
_MOST_PACES_AHEAD = 20.0
_TYPICAL_SHAPE = np.array([0.4, -2, -2, 5, -1.8, -1.2, 0.5, 0])
_SHAPE_SCALE = np.array([2, 0.3, 1, 0.5, 2, 2, 2, 4.0])


class Perception:
    def __init__(self, settings: CloudSettings, draws: Draws, seed: int) -> None:
        self.track = Track()
        self.cloud = CompiledCloud(settings, draws, seed)
        self.inputs = np.zeros(layout.READOUT_INPUTS, np.float32)
        self.scales = np.zeros((2, len(HORIZONS_MS)))
        """Pixels, with a column per horizon. Row EXPECTED is the move along the heading that the
        particles predict. Row UNIT is what the read-out's outputs are multiplied by."""
        self._arrays = self.track.arrays, self.cloud.arrays, new_context(), self.inputs, self.scales

    def observe(self, sample: Sample) -> bool:
        """Take in a sample. If the cursor is in motion, say so and fill `inputs` and `scales`."""
        t, x, y, buttons, path = sample
        in_motion, stepped = perceive(
            float(t),
            float(x),
            float(y),
            bool(buttons),
            flattened(path),
            self.cloud.turn,
            self._arrays,
        )
        if stepped:
            self.cloud.next_turn()
        return in_motion


@compiled
def perceive(
    t: float,
    x: float,
    y: float,
    pressed: bool,
    flat_path: Floats,
    turn: tuple[Any, ...],
    arrays: tuple[Any, ...],
) -> tuple[bool, bool]:
    """Take in one sample. Say whether the cursor moves, and whether the particles took a step."""
    track, cloud, context, inputs, scales = arrays
    track_states, _, recent, observation = track
    in_motion = follow(t, x, y, flat_path, track)
    note_button(context, pressed, track_states[0].now_ms, x, y)
    if not in_motion:
        return False, False
    steps = observation[layout.ELAPSED_S] >= _SHORTEST_OBSERVATION_S
    if steps:
        step_cloud(observation, turn, cloud)
    pace = describe(context, track_states[0], recent, observation, inputs[SUMMARY_SIZE:])
    _, _, _, _, summary, _, _, _ = cloud
    _scale_summary(summary, pace, inputs, scales)
    return True, steps


@inlined
def _scale_summary(summary: Floats, pace: float, inputs: Singles, scales: Floats) -> None:
    """Write the summary to `inputs` as values of order 1 at any speed, and fill `scales`."""
    most_px = _MOST_PACES_AHEAD * pace
    for slot in range(layout.MEAN_PX, layout.SPREAD):
        inputs[slot] = 1.5 * math.log1p(min(summary[slot], most_px) / pace) - 1
    for slot in range(layout.SPREAD, layout.NEWBORN):
        inputs[slot] = 3 * summary[slot] - 1
    for shape in range(len(_TYPICAL_SHAPE)):
        value = (summary[layout.NEWBORN + shape] - _TYPICAL_SHAPE[shape]) * _SHAPE_SCALE[shape]
        inputs[layout.NEWBORN + shape] = min(max(value, -4.0), 4.0)
    for horizon in range(len(HORIZONS_MS)):
        ahead = min(summary[layout.MEAN_PX + _CLOUD_HORIZON[horizon]], most_px)
        scales[EXPECTED, horizon] = _STRAIGHTNESS[horizon] * ahead
        scales[UNIT, horizon] = (
            _LEAST_UNIT_PX[horizon] + _PACES_PER_UNIT[horizon] * pace + ahead / 2
        )
