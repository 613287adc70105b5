"""A session to replay: pointer events, and where OpenSeadragon's target is after each."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from .strokes import Stroke

VIEWER_PX = 1920 + 1080j
NAVIGATOR_PX = 400
"""The side of the square navigator, which sits in the viewer's top left corner."""
ZOOM_PER_NOTCH = 1.2
TAIL_MS = 2000.0
"""Blur is measured for this long after the last event."""

Action = Literal["move", "down", "up", "in", "out"]
Surface = Literal["canvas", "navigator"]


class Event(NamedTuple):
    t: float
    action: Action
    x: float
    y: float
    view_x: float
    view_y: float
    zoom: float


@dataclass
class Script:
    """Points are `x + y·1j`: the cursor's in CSS pixels, the view's centre in image pixels."""

    slide_px: complex
    surface: Surface
    zoom: float
    centre: complex
    cursor: complex
    t: float = 0.0
    pressed: bool = False
    events: list[Event] = field(default_factory=list)

    def copy(self) -> "Script":
        return replace(self, events=list(self.events))

    def for_page(self) -> dict[str, Any]:
        return {
            "events": self.events,
            "viewer": (VIEWER_PX.real, VIEWER_PX.imag),
            "slide": (self.slide_px.real, self.slide_px.imag),
            "surface": self.surface,
            "navigatorPx": NAVIGATOR_PX,
            "endMs": self.t + TAIL_MS,
        }

    def add(self, t: float, action: Action, cursor: complex) -> None:
        if action == "move" and self.pressed:
            self.centre += (cursor - self.cursor) * self._image_px_per_cursor_px()
        elif action in ("down", "up"):
            self.pressed = action == "down"
        elif action in ("in", "out"):
            zoom = self.zoom * (ZOOM_PER_NOTCH if action == "in" else 1 / ZOOM_PER_NOTCH)
            self.centre += (cursor - VIEWER_PX / 2) * (1 / self.zoom - 1 / zoom)
            self.zoom = zoom
        self.t, self.cursor = t, cursor
        centre = self.centre
        self.events.append(
            Event(t, action, cursor.real, cursor.imag, centre.real, centre.imag, self.zoom)
        )

    def hover(self, stroke: Stroke) -> None:
        began, start = self.t, self.cursor
        for t, point in zip(stroke.t[1:].tolist(), stroke.points[1:].tolist(), strict=True):
            self.add(began + t, "move", clamp(start + point, 1 + 1j, VIEWER_PX - (1 + 1j)))

    def drag(self, stroke: Stroke) -> None:
        self.add(self.t, "down", self.cursor)
        self.hover(stroke)
        self.add(self.t, "up", self.cursor)

    def _image_px_per_cursor_px(self) -> float:
        if self.surface == "navigator":
            return max(self.slide_px.real, self.slide_px.imag) / NAVIGATOR_PX
        return -1 / self.zoom


def clamp(point: complex, low: complex, high: complex) -> complex:
    return complex(
        min(max(point.real, low.real), high.real), min(max(point.imag, low.imag), high.imag)
    )
