"""Forecasts where a viewer's view will go: the end of this stroke and the start of the next."""

import math
from dataclasses import dataclass

from ..cursor.predictor import Predictor, Sample, StrokePredictor
from .geometry import ANY_DIRECTION, Gesture, Move, View, unit
from .habits import LENGTH_STRETCH, Cues, PanHabits, ZoomHabits

STROKE_HORIZON_MS = 500
STROKE_SPREAD = 0.15
SHORTEST_PAN_PX = 30.0
"""Anything shorter is a click, or a tremor."""
JUMP_SCREENS = 3.0
"""A longer change of view in one sample, with no button held, was not made by hand."""
LONGEST_MOVE_PX = 1e6
ZOOM_BURST_GAP_MS = 200.0
RESTING_STEP_PX = 10.0
LEAST_CHANCE = 0.04
# In standard deviations: from a normal's 10th to its 90th percentile, and `r90` of a round one.
_P10_TO_P90 = 2.563
_R90 = 2.146


@dataclass
class _Pan:
    """A pan under way. One whose gesture is `hover` is made by keys, or by a flick."""

    gesture: Gesture
    cues: Cues
    view_moved: complex
    cursor_moved: complex = 0j


class ViewForecaster:
    """Follows one session's view, beside the predictor that follows its cursor."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._stroke = predictor.stroke if isinstance(predictor, StrokePredictor) else lambda: None
        self._pan_habits, self._zoom_habits = PanHabits(), ZoomHabits()
        self._view: View | None = None
        self._cursor = 0j
        self._pan: _Pan | None = None
        self._last_pan = self._hover = 0j
        self._drags_canvas = True
        self._zoom_burst, self._zoomed_at = 1.0, 0.0

    def forecast(self, sample: Sample, gesture: Gesture, view: View) -> list[Move]:
        """Take in a sample that the predictor has just observed, and give the view's moves."""
        cursor = complex(sample.x - view.width / 2, sample.y - view.height / 2)
        cursor_step = cursor - self._cursor if self._view else 0j
        before = self._view or view
        self._view, self._cursor = view, cursor
        zoomed = self._follow_zoom(sample.t, view.zoom / before.zoom)
        self._follow_pan(gesture, view, 0j if zoomed else before.offset_of(view), cursor_step)

        pan = self._pan
        if pan is None:
            moves = self._pan_habits.next_pans(self._cues(view, cursor))
            if abs(cursor_step) < RESTING_STEP_PX:
                moves += self._zooms_about(cursor)
        elif abs(pan.view_moved) < SHORTEST_PAN_PX:
            moves = self._pan_habits.next_pans(pan.cues)
        else:
            cues = Cues(pan.view_moved, 0j if self._drags_canvas else None)
            moves = self._rest_of_pan(pan, view) + self._pan_habits.next_pans(cues)
        return [move for move in moves if move.chance >= LEAST_CHANCE]

    def _follow_zoom(self, t: float, step: float) -> bool:
        if self._zoom_burst != 1 and not 0 <= t - self._zoomed_at < ZOOM_BURST_GAP_MS:
            self._zoom_habits.learn(self._zoom_burst)
            self._zoom_burst = 1.0
        if math.isclose(step, 1, rel_tol=1e-3):
            return False
        self._zoom_burst *= step
        self._zoomed_at, self._hover = t, 0j
        return True

    def _follow_pan(
        self, gesture: Gesture, view: View, step: complex, cursor_step: complex
    ) -> None:
        if gesture == "hover" and not 1 <= abs(step) <= JUMP_SCREENS * max(view.width, view.height):
            step = 0j
        at_rest = gesture == "hover" and not step
        if pan := self._pan:
            pan.view_moved += step
            pan.cursor_moved += cursor_step
            if at_rest or gesture != pan.gesture:
                self._finish(pan)
        elif at_rest:
            self._hover += cursor_step
        else:
            # The cursor's step to this sample is hover, but for the part that has dragged the view.
            self._hover += cursor_step + step
            self._drags_canvas = gesture == "canvas"
            self._pan = _Pan(gesture, self._cues(view, self._cursor + step), step)

    def _finish(self, pan: _Pan) -> None:
        if abs(pan.view_moved) >= SHORTEST_PAN_PX:
            self._pan_habits.learn(pan.cues, pan.view_moved)
            self._zoom_habits.learn(1)
            self._last_pan = pan.view_moved
        self._pan, self._hover = None, 0j

    def _cues(self, view: View, cursor: complex) -> Cues:
        if not self._drags_canvas:
            return Cues(self._last_pan)
        x, y = 2 * cursor.real / view.width, 2 * cursor.imag / view.height
        inside = max(abs(x), abs(y)) <= 1
        return Cues(self._last_pan, self._hover, complex(x, y) if inside else 0j)

    def _rest_of_pan(self, pan: _Pan, view: View) -> list[Move]:
        if pan.gesture == "hover":
            return []
        if pan.gesture != "navigator":
            rest, stretch = self._cursor_ahead()
            if (rest * pan.view_moved.conjugate()).real > 0:
                return []  # The cursor is expected to come back, which it does with the button up.
            room = view.room(self._cursor, unit(rest))
            return _stroke_move(-unit(rest) * min(abs(rest), room), stretch)
        # The least slip of the hand on the navigator moves the view by tiles, and any way.
        slip = Move(1.0, complex(self._pan_habits.usual_px), ANY_DIRECTION, LENGTH_STRETCH)
        rest, stretch = self._stroke_end()
        gain = abs(pan.view_moved) / max(abs(pan.cursor_moved), 1)
        return [*_stroke_move(rest * gain, stretch), slip]

    def _cursor_ahead(self) -> tuple[complex, float]:
        """Give the cursor's coming displacement, and the deviation of its length's logarithm."""
        (ahead,) = self._predictor.predict((STROKE_HORIZON_MS,))
        rest = complex(ahead.dx, ahead.dy)
        return rest, math.log1p(ahead.r90 / _R90 / (abs(rest) + 1))

    def _stroke_end(self) -> tuple[complex, float]:
        """Give the same to the very end of the stroke, where the predictor can say."""
        stroke = self._stroke()
        if stroke is None:
            return self._cursor_ahead()
        short, median, long = stroke.remaining_px
        return complex(*stroke.heading) * median, math.log((long + 1) / (short + 1)) / _P10_TO_P90

    def _zooms_about(self, cursor: complex) -> list[Move]:
        return [
            Move(chance, cursor * (1 - 1 / factor), 0.0, LENGTH_STRETCH, factor)
            for chance, factor in self._zoom_habits.next_zooms()
            if chance
        ]


def _stroke_move(shift: complex, stretch: float) -> list[Move]:
    if abs(shift) < 1:
        return []
    shift = unit(shift) * min(abs(shift), LONGEST_MOVE_PX)
    return [Move(1.0, shift, STROKE_SPREAD, min(max(stretch, 0.3), 1.5))]
