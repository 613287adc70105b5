import cmath
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from foreslide.app.prediction import view_messages
from foreslide.filters.cursor.predictor import Displacement, Sample, StrokeEstimate
from foreslide.filters.view.forecast import ViewForecaster
from foreslide.filters.view.geometry import View


class Steady:
    """A plain predictor that always expects the same displacement."""

    def __init__(self, shift=0j):
        self.shift = shift

    def observe(self, sample):
        pass

    def predict(self, horizons_ms):
        return [Displacement(ms, self.shift.real, self.shift.imag, 40) for ms in horizons_ms]


class Stroking(Steady):
    def stroke(self):
        return StrokeEstimate(0, 1, 0, 0, 0, 1, 1, heading=(0, 1), remaining_px=(40, 80, 160))


class Viewer:
    """Moves a view as OpenSeadragon does, and keeps the newest forecast."""

    def __init__(self, predictor=None, **view):
        self.forecaster = ViewForecaster(predictor or Steady())
        self.view = View(50_000, 50_000, 0.5, 1600, 1000)._replace(**view)
        self.cursor, self.t = 800 + 500j, 0
        self.step("hover")

    def step(self, gesture, cursor=0j, view=0j):
        old = self.view
        shift = (-view.conjugate() if old.flip else view) / cmath.rect(
            old.zoom, math.radians(old.rotation)
        )
        self.view = old._replace(x=old.x + shift.real, y=old.y + shift.imag)
        self.cursor += cursor
        self.t += 100
        sample = Sample(self.t, self.cursor.real, self.cursor.imag)
        self.moves = self.forecaster.forecast(sample, gesture, self.view)

    def pan(self, shift, gesture="canvas", gain=-1, release=True):
        self.step(gesture)
        for _ in range(4):
            self.step(gesture, shift / 4 / gain, shift / 4)
        if release:
            self.step("hover")

    def hover(self, shift):
        for _ in range(2):
            self.step("hover", shift / 2)

    def wheel(self, factor):
        for _ in range(2):
            self.view = self.view._replace(zoom=self.view.zoom * math.sqrt(factor))
            self.step("hover")
        for _ in range(3):
            self.step("hover")

    def chance_towards(self, direction):
        return sum(
            move.chance
            for move in self.moves
            if move.zoom == 1
            and move.spread < 0.5
            and abs(cmath.phase(move.shift / direction)) < 0.4
        )


@pytest.mark.parametrize(
    "turned", [{}, {"rotation": 37}, {"flip": True}, {"rotation": 90, "flip": True}]
)
@pytest.mark.parametrize("gesture", ["canvas", "touch"])
def test_a_drag_goes_on_along_the_screen(turned, gesture):
    viewer = Viewer(Steady(-200 - 100j), **turned)
    viewer.pan(100 + 50j, gesture, release=False)
    assert viewer.chance_towards(100 + 50j) > 1.1, "this stroke, and the next"
    assert viewer.chance_towards(-100 - 50j) < 0.2


def test_the_edge_of_the_viewer_bounds_a_drag():
    viewer = Viewer(Steady(-300))
    viewer.hover(-680)
    viewer.pan(100, release=False)
    assert abs(viewer.moves[0].shift) == pytest.approx(20, abs=2)


@pytest.mark.parametrize(
    ("predictor", "gesture", "gain", "expected"),
    [
        (Steady(-60), "canvas", -1, 60),
        (Steady(-60), "touch", -1, 60),
        (Steady(60), "navigator", 40, 2400),
        (Stroking(60), "navigator", 40, 3200j),
    ],
)
def test_the_rest_of_the_stroke_moves_the_view_as_its_gesture_does(
    predictor, gesture, gain, expected
):
    viewer = Viewer(predictor)
    viewer.pan(400, gesture, gain, release=False)
    assert viewer.moves[0].shift == pytest.approx(expected)


def test_the_coming_return_stroke_is_no_move_of_the_view():
    viewer = Viewer(Steady(300))
    viewer.pan(400, release=False)
    assert viewer.chance_towards(-1) < 0.1


def test_a_long_habit_can_be_unlearned():
    viewer = Viewer()
    for _ in range(500):
        viewer.pan(100, "touch")
    for count in range(1, 41):
        viewer.pan(100 * (-1) ** count, "touch")
    assert viewer.chance_towards(-1) > 0.6


def test_a_return_stroke_announces_the_next_pan_even_a_turn():
    viewer = Viewer()
    for _ in range(3):
        viewer.hover(300)
        viewer.pan(300)
    assert sum(move.chance for move in viewer.moves) < 0.3
    viewer.hover(300j)
    assert viewer.chance_towards(1j) > 0.6


def test_return_strokes_that_mislead_come_to_be_ignored():
    viewer = Viewer()
    for _ in range(15):
        viewer.hover(300j)
        viewer.pan(300)
        viewer.cursor = 800 + 500j
    viewer.step("hover")
    viewer.hover(300j)
    assert viewer.chance_towards(1j) < 0.1


@pytest.mark.parametrize("way", [1, -1])
def test_a_finger_gives_no_warning_so_its_habit_is_expected_at_once(way):
    viewer = Viewer()
    for count in range(13):
        viewer.pan(300 * way**count, "touch")
    assert viewer.chance_towards(way) > 0.6
    assert viewer.chance_towards(-way) < 0.15
    assert abs(viewer.moves[0].shift) == pytest.approx(330, abs=30)


def test_the_cursor_at_an_edge_has_room_to_drag_only_one_way():
    viewer = Viewer()
    viewer.hover(-700j / 2)
    viewer.pan(0)
    (move,) = viewer.moves
    assert cmath.phase(move.shift) == pytest.approx(-math.pi / 2)


def test_keys_pan_too():
    viewer = Viewer()
    for _ in range(3):
        viewer.step("hover", view=-40j)
    assert viewer.chance_towards(-1j) > 0.4


@pytest.mark.parametrize("act", [lambda v: v.step("hover", view=1e5), lambda v: v.pan(8)])
def test_a_jump_or_a_click_is_no_pan(act):
    viewer = Viewer()
    act(viewer)
    viewer.step("hover")
    assert all(move.spread > 1 for move in viewer.moves)


def test_someone_who_zooms_in_is_expected_to_again_where_the_cursor_rests():
    viewer = Viewer(zoom=0.01)
    assert all(move.zoom == 1 for move in viewer.moves)
    for _ in range(3):
        viewer.wheel(2)
    viewer.hover(400)
    assert all(move.zoom == 1 for move in viewer.moves)
    viewer.step("hover")
    (zoom,) = (move for move in viewer.moves if move.zoom != 1)
    assert (zoom.zoom, zoom.shift, zoom.chance) == pytest.approx((2, 200, 0.5))
    for _ in range(8):
        viewer.pan(100)
    assert all(move.chance < 0.25 for move in viewer.moves if move.zoom != 1)


def numbers(low, high):
    return st.floats(low, high) | st.floats(max(low, -2000), min(high, 2000))


VIEWS = st.builds(
    view_messages.View,
    x=numbers(-1e10, 1e10),
    y=numbers(-1e10, 1e10),
    zoom=st.just(1.0) | numbers(1e-9, 1e6),
    width=numbers(1, 1e6),
    height=numbers(1, 1e6),
    rotation=numbers(-1e6, 1e6),
    flip=st.booleans(),
)
SAMPLES = st.builds(Sample, numbers(-1e15, 1e15), numbers(-1e7, 1e7), numbers(-1e7, 1e7))
GESTURES = st.sampled_from([None, "hover", "canvas", "navigator", "touch"])


@settings(max_examples=60)
@given(st.lists(st.tuples(SAMPLES, GESTURES, VIEWS), max_size=12))
def test_any_valid_input_gives_a_short_finite_forecast(steps):
    forecaster = ViewForecaster(Steady(1e7))
    for step in steps:
        forecast = view_messages.forecast_view(forecaster, *step)
        forecast = view_messages.ViewForecast.model_validate_json(
            json.dumps(forecast, allow_nan=False)
        )
        assert len(forecast.moves) <= 10
        assert all(0 < m.chance <= 1 and m.stretch > 0 and m.zoom > 0 for m in forecast.moves)


@pytest.mark.parametrize("bad", [{"zoom": 0}, {"width": -1}, {"x": math.nan}, {"y": "3"}])
def test_an_impossible_view_is_refused(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        view_messages.View(**{"x": 0, "y": 0, "zoom": 1, "width": 9, "height": 9} | bad)


def test_a_held_button_with_no_gesture_is_a_canvas_drag():
    forecaster = ViewForecaster(Steady(70j))
    for step in range(3):
        view = view_messages.View(x=-50 * step, y=0, zoom=1, width=900, height=900)
        sample = Sample(100 * step, 50 * step, 400, buttons=1)
        forecast = view_messages.forecast_view(forecaster, sample, None, view)
    assert (0, -70) in [(move["dx"], move["dy"]) for move in forecast["moves"]]
