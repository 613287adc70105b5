import math

import numpy as np
import pytest

from foreslide.filters.trace import Trace
from foreslide.filters.view.fitting import learn_habits
from foreslide.filters.view.habits import Habits
from foreslide.filters.view_log import GESTURES, ViewLog
from tests.filters.view.viewer import Viewer


def trace_of(viewer, *, with_views=True):
    samples, gestures, views = zip(*viewer.samples, strict=True)
    events = np.array([sample[:3] for sample in samples], dtype=float)
    t, held = events[:, 0], np.array([GESTURES.index(each) for each in gestures], dtype=np.uint8)
    log = ViewLog(t, np.array(views, dtype=float), held) if with_views else None
    return Trace("someone", "reading", t, events[:, 1:], (held > 0).astype(np.uint8), log)


def reader_with_keys():
    """Pans three times by 150 px, with no return stroke, for each zoom by a key."""
    viewer = Viewer(zoom=0.1)
    viewer.hover(300)
    for way in [1, -1] * 20:
        viewer.zoom(4**way, steps=1, about_centre=True)
        for _ in range(3):
            viewer.pan(150 * way)
    return viewer


def test_the_habits_of_recorded_readers_are_learned():
    habits = learn_habits([trace_of(reader_with_keys())] * 3, Habits())
    assert habits.zooms_after_pan == pytest.approx(1 / 3, abs=0.03)
    assert habits.zooms_after_zoom < 0.1
    assert habits.keeps_zooming < 0.1
    assert habits.zooms_about_centre > 0.9
    assert habits.sudden_pans > 0.9
    assert math.exp(habits.log_pan_px) == pytest.approx(150, rel=0.05)
    assert math.exp(habits.log_zoom_octaves) == pytest.approx(2, rel=0.05)
    assert 2**habits.usual_octave == pytest.approx(0.2, rel=0.05)


def test_traces_without_views_leave_the_habits_as_they_were():
    start = Habits(keeps_on=0.9)
    assert learn_habits([trace_of(reader_with_keys(), with_views=False)], start) == start
