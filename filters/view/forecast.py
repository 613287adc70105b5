"""Forecasts where the view will go: the end of a navigator drag, and the next pan or zoom."""

import math

from ..cursor.predictor import Predictor, Sample, StrokePredictor
from .acts import SHORTEST_PAN_PX, ActTracker, Pan
from .geometry import ANY_DIRECTION, Gesture, Move, View, pan_move, unit
from .habits import Habits, RunningHabits
from .next_act import LONGEST_MOVE_PX, PAN_STRETCH, NextAct

STROKE_HORIZON_MS = 500
STROKE_CHANCE = 0.15
"""Low: a pixel on the navigator is many on screen, so a drag's end is seldom known to a tile."""
STROKE_SPREAD = 0.15
STROKE_MS = 200
"""About how long a stroke that is under way has left."""
SLIP_CHANCE = 1.0
SLIP_SHARE = 0.3
"""The least slip of the hand on the navigator moves the view, by this share of a usual drag."""
RENEWAL_PX = 20.0
RENEWAL_SHARE = 0.3
"""The forecast is kept until the cursor has moved this far, and by this share of its stroke."""
# In standard deviations: from a normal's 10th to its 90th percentile, and `r90` of a round one.
_P10_TO_P90 = 2.563
_R90 = 2.146
_USUAL_HABITS = Habits()


class ViewForecaster:
    """Follows one session's view, beside the predictor that follows its cursor."""

    def __init__(self, predictor: Predictor, habits: Habits = _USUAL_HABITS) -> None:
        self._predictor = predictor
        self._stroke = predictor.stroke if isinstance(predictor, StrokePredictor) else lambda: None
        self._tracker = ActTracker()
        self._next_act = NextAct(RunningHabits(habits))
        self._moves: list[Move] = []
        self._made_for: tuple[complex, bool, float] = (0j, False, math.nan)

    def forecast(self, sample: Sample, gesture: Gesture, view: View) -> list[Move]:
        """Take in a sample that the predictor has just observed, and give the view's moves.

        The list may be given again, so it must not be changed.
        """
        tracker = self._tracker
        ended = tracker.observe(sample.t, sample.x, sample.y, gesture, view)
        if ended:
            self._next_act.learn(ended)
        pan = tracker.pan
        is_panning = pan is not None and abs(pan.view_moved) >= SHORTEST_PAN_PX
        stroke = pan.view_moved if pan and is_panning else tracker.hover

        old_stroke, was_panning, old_zoom = self._made_for
        if (
            ended
            or is_panning != was_panning
            or not abs(view.zoom - old_zoom) < 1e-3 * view.zoom
            or abs(stroke - old_stroke) > max(RENEWAL_PX, RENEWAL_SHARE * abs(stroke))
        ):
            under_way = pan if is_panning else tracker.zoom
            self._moves = self._next_act.moves(view.zoom, tracker.cursor, tracker.hover, under_way)
            self._made_for = stroke, is_panning, view.zoom
        if pan and gesture == "navigator":
            return self._rest_of_navigator_drag(pan) + self._moves
        return self._moves

    def _rest_of_navigator_drag(self, pan: Pan) -> list[Move]:
        slip_px = SLIP_SHARE * self._next_act.navigator_px(pan.zoom)
        slip = pan_move(SLIP_CHANCE, slip_px, ANY_DIRECTION, PAN_STRETCH, STROKE_MS)
        rest, stretch = self._stroke_end()
        rest *= abs(pan.view_moved) / max(abs(pan.cursor_moved), 1)
        if abs(rest) < 1:
            return [slip]
        rest = unit(rest) * min(abs(rest), LONGEST_MOVE_PX)
        stretch = min(max(stretch, 0.3), 1.5)
        return [pan_move(STROKE_CHANCE, rest, STROKE_SPREAD, stretch, STROKE_MS), slip]

    def _stroke_end(self) -> tuple[complex, float]:
        """Give the cursor's way to the stroke's end, and the deviation of its length's logarithm.

        A predictor that knows nothing of strokes is asked for the next half second.
        """
        if stroke := self._stroke():
            short, median, long = stroke.remaining_px
            stretch = math.log((long + 1) / (short + 1)) / _P10_TO_P90
            return complex(*stroke.heading) * median, stretch
        (ahead,) = self._predictor.predict((STROKE_HORIZON_MS,))
        rest = complex(ahead.dx, ahead.dy)
        return rest, math.log1p(ahead.r90 / _R90 / (abs(rest) + 1))
