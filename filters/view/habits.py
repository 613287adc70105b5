"""A person's habits of panning and zooming, as a few running averages.

A session starts from the model's values and moves each towards what the person does.
"""

import math
from typing import Annotated

from pydantic import Field

from ..stored import Stored

Share = Annotated[float, Field(ge=0, le=1)]
Stretch = Annotated[float, Field(ge=0, le=10)]

PRIOR_ACTS = 2.0
"""The starting value of a habit weighs as much as this many acts."""
REMEMBERED_ACTS = 20.0


class Habits(Stored):
    """The values that a session starts from. Sizes are logarithms, so that they can be averaged."""

    zooms_after_pan: Share = 0.45
    """The share of acts after a pan that are zooms."""
    zooms_after_zoom: Share = 0.5
    navigator_pans: Share = 0.05
    """The share of pans that are made on the navigator."""

    keeps_on: Share = 0.5
    """The share of pans that go the way of the pan before."""
    turns_back: Share = 0.3
    """The share of the other pans that go the opposite way."""
    return_tells: Share = 0.7
    """How often a hover before a drag runs the way that the view then moves."""
    log_pan_px: float = Field(default=6.0, ge=0, le=25)
    """The natural logarithm of a pan's length on the screen."""
    log_navigator_px: float = Field(default=7.6, ge=0, le=25)
    """The same for a navigator drag, in image pixels."""
    log_pan_ms: float = Field(default=6.0, ge=0, le=25)

    keeps_zooming: Share = 0.6
    """The share of zooms that go the same way, in or out, as the zoom before."""
    zooms_about_centre: Share = 0.1
    """The share of zooms that keep the centre still, as keys do, and not the cursor."""
    log_zoom_octaves: float = Field(default=0.2, ge=-5, le=5)
    """The natural logarithm of a zoom's size in octaves."""
    zoom_stretch: Stretch = 0.4
    """The mean distance of that logarithm from its mean."""
    usual_octave: float = Field(default=-2.5, ge=-40, le=40)
    """The binary logarithm of the zoom round which the person zooms in and out."""

    sudden_pans: Share = 0.25
    """The share of pans that come with no movement of the cursor before them."""
    sudden_zooms_in: Share = 0.4
    sudden_zooms_out: Share = 0.6


class RunningHabits:
    """Habits that are being learned. `values` has the fields of `Habits`."""

    def __init__(
        self,
        start: Habits,
        prior_acts: float = PRIOR_ACTS,
        remembered_acts: float = REMEMBERED_ACTS,
    ) -> None:
        self.values: dict[str, float] = dict(vars(start))
        self._acts = dict.fromkeys(self.values, prior_acts)
        self._remembered_acts = remembered_acts

    def note(self, name: str, seen: float) -> None:
        acts = self._acts[name] = min(self._acts[name] + 1, self._remembered_acts)
        self.values[name] += (seen - self.values[name]) / acts

    def note_size(self, name: str, size: float, least: float, most: float) -> None:
        self.note(name, math.log(min(max(size, least), most)))
