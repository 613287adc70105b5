"""Cuts a viewer's stream of samples into acts: whole pans, and whole bursts of zooming."""

import math
from dataclasses import dataclass

from .geometry import Gesture, View

SHORTEST_PAN_PX = 30.0
"""Anything shorter is a click, or a tremor."""
JUMP_SCREENS = 3.0
"""A longer change of view in one sample, with no button held, was not made by hand."""
ZOOM_BURST_GAP_MS = 200.0
LEAST_OCTAVES = 0.1
"""A smaller burst of zooming is a resize of the window, or a notch that was taken back."""


@dataclass(slots=True)
class Pan:
    """A pan, finished or under way. One whose gesture is `hover` is made by keys, or by a flick."""

    gesture: Gesture
    hover: complex
    """The cursor's displacement between the act before and this one."""
    zoom: float
    began_at: float
    moved_at: float
    view_moved: complex
    cursor_moved: complex = 0j


@dataclass(slots=True)
class Zoom:
    """A burst of zooming, finished or under way."""

    hover: complex
    from_zoom: float
    is_about_centre: bool
    moved_at: float
    octaves: float
    """Positive for a zoom in."""


class ActTracker:
    """Follows one viewer. Vectors are on the screen, and the cursor is measured from its centre."""

    def __init__(self) -> None:
        self.cursor = self.hover = 0j
        self.pan: Pan | None = None
        self.zoom: Zoom | None = None
        self._view: View | None = None

    def observe(
        self, t: float, x: float, y: float, gesture: Gesture, view: View
    ) -> Pan | Zoom | None:
        """Take in a sample, and give the act that it shows to have ended, if any."""
        cursor = complex(x - view.width / 2, y - view.height / 2)
        before = self._view or view
        cursor_step = cursor - self.cursor if self._view else 0j
        self._view, self.cursor = view, cursor
        step = 0j if view == before else before.offset_of(view)

        if abs(view.zoom / before.zoom - 1) > 1e-3:
            return self._follow_zoom(t, before.zoom, view.zoom, step)
        if gesture == "hover" and step:
            step *= 1 <= abs(step) <= JUMP_SCREENS * max(view.width, view.height)
        at_rest = gesture == "hover" and not step
        if pan := self.pan:
            pan.cursor_moved += cursor_step
            if step:
                pan.view_moved += step
                pan.moved_at = t
            else:
                pan.began_at = pan.began_at if pan.view_moved else t
            return self._end_pan() if at_rest or gesture != pan.gesture else None
        if at_rest:
            self.hover += cursor_step
            is_over = self.zoom and not 0 <= t - self.zoom.moved_at < ZOOM_BURST_GAP_MS
            return self._end_zoom() if is_over else None
        # The cursor's step to this sample is hover, but for the part that has dragged the view.
        self.hover += cursor_step + (step if gesture == "canvas" else 0)
        self.pan = Pan(gesture, self.hover, view.zoom, t, t, step)
        return self._end_zoom()

    def _follow_zoom(
        self, t: float, from_zoom: float, to_zoom: float, step: complex
    ) -> Pan | Zoom | None:
        octaves = math.log2(to_zoom / from_zoom)
        burst = self.zoom
        if (
            burst
            and burst.octaves * octaves > 0
            and 0 <= t - burst.moved_at < 2 * ZOOM_BURST_GAP_MS
        ):
            burst.octaves += octaves
            burst.moved_at = t
            return None
        hover = self.hover
        ended = self._end_pan() or self._end_zoom()
        focus = step / (1 - from_zoom / to_zoom)
        self.zoom = Zoom(hover, from_zoom, abs(focus) < abs(focus - self.cursor) / 2, t, octaves)
        self.hover = 0j
        return ended

    def _end_pan(self) -> Pan | None:
        pan, self.pan = self.pan, None
        if not pan or abs(pan.view_moved) < SHORTEST_PAN_PX:
            return None
        self.hover = 0j
        return pan

    def _end_zoom(self) -> Zoom | None:
        zoom, self.zoom = self.zoom, None
        return zoom if zoom and abs(zoom.octaves) >= LEAST_OCTAVES else None
