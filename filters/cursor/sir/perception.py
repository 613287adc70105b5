"""From a sample to all that the read-out is given. Training and serving share this path."""

import math

import numpy as np

from ...trace import Floats
from ..predictor import Sample
from . import layout
from .compiled import compiled
from .context import Context
from .draws import Draws
from .kernel import CompiledCloud, Singles
from .layout import HORIZONS_MS, SUMMARY_SIZE
from .settings import CloudSettings
from .track import Track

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
        """In pixels, per horizon: the move that the particles have EXPECTED along the heading, and
        the UNIT in which the read-out corrects it."""
        self._context = Context()
        self._context_inputs = self.inputs[SUMMARY_SIZE:]
        self._pressed = False

    def observe(self, sample: Sample) -> bool:
        """Take in a sample. If the cursor is in motion, say so and fill `inputs` and `scales`."""
        track = self.track
        in_motion = track.follow(sample)
        if bool(sample.buttons) != self._pressed:
            self._pressed = not self._pressed
            self._context.note_button(track, self._pressed, sample.x, sample.y)
        if in_motion:
            if track.observation[layout.ELAPSED_S] >= _SHORTEST_OBSERVATION_S:
                self.cloud.step(track.observation)
            pace = self._context.describe(track, self._context_inputs)
            scale_summary(self.cloud.summary, pace, self.inputs, self.scales)
        return in_motion


@compiled
def scale_summary(summary: Floats, pace: float, inputs: Singles, scales: Floats) -> None:
    """Bring the cloud's summary to values near 1, whatever the speed of the hand."""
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
