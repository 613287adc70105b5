"""Forecasts where a viewer's view will go: the end of this stroke and the start of the next."""

import math
from dataclasses import dataclass

from .predictor import Predictor, Sample, StrokePredictor
from .view import ANY_DIRECTION, Gesture, Move, View, unit
from .view_habits import Cues, PanHabits, ZoomHabits

STROKE_HORIZON_MS = 500.0
RETURN_HORIZON_MS = 200.0
SHORTEST_PAN_PX = 30.0
"""Anything shorter is a click, or a tremor."""
JUMP_SCREENS = 3.0
"""A longer change of view in one sample, with no button held, was not made by hand."""
LONGEST_MOVE_PX = 1e6
ZOOM_BURST_GAP_MS = 200.0
HEADING_SPREAD = 0.15
LEAST_CHANCE = 0.04
RESTING_PX = 10.0
NAV_ANY = 1.0
DRAG_GOES_ON = 0.5
STROKE_GOES_ON = 0.5
_P10_TO_P90 = 2.563
_R90 = 2.146


@dataclass
class _Pan:
    """A pan under way."""

    gesture: Gesture
    cues: Cues
    view_moved: complex = 0j
    cursor_moved: complex = 0j


class ViewForecaster:
    """Follows one session's view, beside the predictor that follows its cursor."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._stroke = predictor.stroke if isinstance(predictor, StrokePredictor) else lambda: None
        self._habits = PanHabits()
        self._view: View | None = None
        self._cursor = self._cursor_step = 0j
        self._pan: _Pan | None = None
        self._last_pan = 0j
        self._hover = 0j
        self._drags_canvas = True
        self._zoom_habits = ZoomHabits()
        self._burst = 1.0
        self._zoomed_at = -math.inf

    def forecast(self, sample: Sample, gesture: Gesture, view: View) -> list[Move]:
        """Take in a sample that the predictor has just observed, and give the view's moves."""
        self._follow(sample, gesture, view)
        pan = self._pan
        if pan is not None and abs(pan.view_moved) >= SHORTEST_PAN_PX:
            moves = (
                self._navigator_moves(pan)
                if pan.gesture == "navigator"
                else self._drag_moves(pan, view)
            )
            cues = Cues(pan.view_moved, 0j, 0j)
        else:
            moves = [] if pan else self._zoom_moves()
            cues = pan.cues if pan else self._cues(view, self._cursor_ahead(RETURN_HORIZON_MS)[0])
        moves += self._habits.next_pans(cues)
        return [move for move in moves if move.chance >= LEAST_CHANCE]

    def _follow(self, sample: Sample, gesture: Gesture, view: View) -> None:
        cursor = complex(sample.x - view.width / 2, sample.y - view.height / 2)
        before = self._view or view
        cursor_step = cursor - self._cursor if self._view else 0j
        view_step = before.offset_of(view)
        self._view, self._cursor, self._cursor_step = view, cursor, cursor_step

        zoom_step = view.zoom / before.zoom
        if self._burst != 1 and not 0 <= sample.t - self._zoomed_at < ZOOM_BURST_GAP_MS:
            self._zoom_habits.learn(self._burst)
            self._burst = 1.0
        if not math.isclose(zoom_step, 1, rel_tol=1e-3):
            self._burst, self._zoomed_at = min(max(self._burst * zoom_step, 0.01), 100), sample.t
            self._hover = 0j
            view_step = 0j
        elif gesture == "hover" and abs(view_step) > JUMP_SCREENS * max(view.width, view.height):
            view_step = 0j

        pan = self._pan
        if pan is not None:
            pan.view_moved += view_step
            pan.cursor_moved += cursor_step
            if gesture != pan.gesture or (gesture == "hover" and abs(view_step) < 1):
                self._finish(pan)
        elif gesture == "hover" and abs(view_step) < 1:
            self._hover += cursor_step
        else:
            # The step to the press is partly hover and partly drag; the view's share tells which.
            dragged = -view_step if gesture == "canvas" else 0j
            self._hover += cursor_step - dragged
            self._pan = _Pan(gesture, self._cues(view, -dragged), view_step)

    def _finish(self, pan: _Pan) -> None:
        if abs(pan.view_moved) >= SHORTEST_PAN_PX:
            self._habits.learn(pan.cues, pan.view_moved)
            self._zoom_habits.learn(1)
            self._drags_canvas = pan.gesture == "canvas"
            self._last_pan = pan.view_moved
        self._pan, self._hover = None, 0j

    def _cues(self, view: View, further: complex) -> Cues:
        """Give the cues as they stand once the cursor has moved a little further."""
        cursor = self._cursor + further
        place = complex(2 * cursor.real / view.width, 2 * cursor.imag / view.height)
        return Cues(
            self._last_pan,
            self._hover + further,
            place if self._drags_canvas and abs(place) < 1.5 else 0j,
        )

    def _cursor_ahead(self, ms: float) -> tuple[complex, float]:
        """Give the cursor's expected displacement, and its standard deviation on each axis."""
        (ahead,) = self._predictor.predict((ms,))
        return complex(ahead.dx, ahead.dy), ahead.r90 / _R90

    def _rest_of_stroke(self, chance: float, gain: float) -> list[Move]:
        """Give the move that ends this stroke, for a view that goes `gain` times as far."""
        stroke = self._stroke()
        if stroke is not None:
            short, rest_px, long = (distance + 1 for distance in stroke.remaining_px)
            rest, stretch = complex(*stroke.heading) * rest_px, math.log(long / short) / _P10_TO_P90
        else:
            rest, deviation = self._cursor_ahead(STROKE_HORIZON_MS)
            stretch = math.log1p(deviation / (abs(rest) + 1))
        if abs(rest * gain) < 1:
            return []
        return [Move(chance, _capped(rest * gain), HEADING_SPREAD, min(max(stretch, 0.3), 1.5))]

    def _drag_moves(self, pan: _Pan, view: View) -> list[Move]:
        heading = unit(pan.view_moved)
        usual_px = self._habits.usual_px
        rest_px = max(usual_px - abs(pan.view_moved), usual_px / 4)
        if pan.gesture == "hover":
            return [Move(DRAG_GOES_ON, heading * rest_px, HEADING_SPREAD, 0.8)]
        rest_px = min(rest_px, view.room(self._cursor, -heading) + 1)
        usual = Move(DRAG_GOES_ON, heading * rest_px, HEADING_SPREAD, 0.8)
        return [usual, *self._rest_of_stroke(STROKE_GOES_ON, -1)]

    def _navigator_moves(self, pan: _Pan) -> list[Move]:
        moves = [Move(NAV_ANY, complex(self._habits.usual_px), ANY_DIRECTION, 0.8)]
        if abs(pan.cursor_moved) >= 1:
            moves += self._rest_of_stroke(1, abs(pan.view_moved) / abs(pan.cursor_moved))
        return moves

    def _zoom_moves(self) -> list[Move]:
        """Give the zooms that may start about the cursor, once it has come to rest."""
        if abs(self._cursor_step) >= RESTING_PX:
            return []
        return [
            Move(chance, _capped(self._cursor * (1 - 1 / factor)), 0, 0.5, factor)
            for chance, factor in self._zoom_habits.next_zooms()
        ]


def _capped(shift: complex) -> complex:
    return shift if abs(shift) <= LONGEST_MOVE_PX else unit(shift) * LONGEST_MOVE_PX
