"""Turns a person's traces into a session on a slide. All but `recorded` are simulated."""

import cmath
import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Literal

import numpy as np

from foreslide.filters.trace import MAX_GAP_MS, Trace

from .script import NAVIGATOR_PX, VIEWER_PX, ZOOM_PER_NOTCH, Action, Script, clamp
from .strokes import Repertoire, Stroke, points_of, repertoire_of

Scenario = Literal["recorded", "scan", "navigator", "zoom"]

DEFAULT_ZOOM = 0.7
"""OpenSeadragon draws a level at between half and full size, and this is midway."""

DRAGS_IN_A_RUN = (1, 6)
SCATTER = math.radians(20)
PAUSE_MS = (200.0, 2000.0)
GOING_BACK = 0.2
EDGE_PX = 20 + 20j
NAVIGATOR_SHRINK = 0.15
NOTCHES_IN_A_BURST = (2, 6)
NOTCH_GAP_MS = (90.0, 160.0)
ZOOM_RANGE = (0.13, 1.01)
ATTEMPTS = 200


class ScenarioError(ValueError):
    """The traces or the slide cannot make the scenario."""


def write_script(
    scenario: Scenario,
    traces: Sequence[Trace],
    slide_px: complex,
    seconds: float,
    zoom: float,
    seed: int,
) -> Script:
    """Make about `seconds` of one person's session; it ends when a whole stroke does."""
    script = Script(slide_px, "canvas", zoom, slide_px / 2, VIEWER_PX / 2)
    if scenario == "navigator":
        script.surface, script.cursor = "navigator", NAVIGATOR_PX * (0.5 + 0.5j)
    if scenario == "zoom":
        script.zoom = ZOOM_PER_NOTCH**-6
    script.add(0, "move", script.cursor)
    if scenario == "recorded":
        _replay(script, max(traces, key=lambda trace: len(trace.t)), seconds * 1000)
        return script

    hand = _Hand(repertoire_of(traces), Random(f"{traces[0].person} {seed}"), seconds * 1000)
    if not (hand.strokes.drags and hand.strokes.hovers):
        raise ScenarioError(f"the traces of {traces[0].person} hold no drag with a hover before it")
    act = {"scan": hand.scan, "navigator": hand.steer, "zoom": hand.zoom}[scenario]
    while script.t < hand.end_ms:
        script = _within_slide(script, act)
        hand.last_heading = hand.heading
    return script


def _replay(script: Script, trace: Trace, end_ms: float) -> None:
    """Play a trace as it was, centred in the viewer, with its gaps cut to two seconds."""
    low, high = np.percentile(trace.xy, [1, 99], axis=0)
    points = points_of(trace) + VIEWER_PX / 2 - complex(*(low + high) / 2)
    times = np.cumsum(np.minimum(np.diff(trace.t, prepend=trace.t[0]), MAX_GAP_MS))
    for t, point, buttons in zip(times.tolist(), points.tolist(), trace.buttons, strict=True):
        if t > end_ms and not script.pressed:
            break
        cursor = clamp(point, EDGE_PX, VIEWER_PX - EDGE_PX)
        script.add(t, "move", cursor)
        if bool(buttons & 1) != script.pressed:
            script.add(t, "up" if script.pressed else "down", cursor)


def _within_slide(script: Script, act: Callable[[Script], None]) -> Script:
    """Draw the next act until it keeps the view off the slide's edges, where nothing loads."""
    for _ in range(ATTEMPTS):
        trial = script.copy()
        act(trial)
        centres = [complex(e.view_x, e.view_y) for e in trial.events[len(script.events) :]]
        if all(clamp(at, VIEWER_PX, script.slide_px - VIEWER_PX) == at for at in centres):
            return trial
    raise ScenarioError("the slide is too small to pan across; use one of 8,000 px a side or more")


class _Hand:
    """Plays a person's real strokes, turned to where the scenario goes."""

    def __init__(self, strokes: Repertoire, random: Random, end_ms: float) -> None:
        self.strokes, self.random, self.end_ms = strokes, random, end_ms
        self.heading = self.last_heading = 1 + 0j

    def scan(self, script: Script) -> None:
        for _ in range(self._begin_run()):
            if script.t < self.end_ms:
                self._return_and_drag(script)

    def steer(self, script: Script) -> None:
        for _ in range(self._begin_run()):
            if script.t < self.end_ms:
                drag = self._turned(self.random.choice(self.strokes.drags))
                script.t += self.random.uniform(*PAUSE_MS)
                script.drag(drag.ending_at(drag.shift * NAVIGATOR_SHRINK))

    def zoom(self, script: Script) -> None:
        """Point somewhere, turn the wheel a few notches, then make one drag."""
        random = self.random
        spot = complex(VIEWER_PX.real * random.random(), VIEWER_PX.imag * random.random())
        self._pause_around_hover(script, VIEWER_PX * 0.15 + spot * 0.7)
        notches = random.randint(*NOTCHES_IN_A_BURST)
        ends: dict[Action, float] = {
            "in": script.zoom * ZOOM_PER_NOTCH**notches,
            "out": script.zoom / ZOOM_PER_NOTCH**notches,
        }
        way = random.choice(
            [way for way, end in ends.items() if min(ZOOM_RANGE) < end < max(ZOOM_RANGE)]
        )
        for _ in range(notches):
            script.add(script.t + random.uniform(*NOTCH_GAP_MS), way, script.cursor)
        self._begin_run()
        self._return_and_drag(script)

    def _begin_run(self) -> int:
        goes_back = self.random.random() < GOING_BACK
        turn = math.pi if goes_back else self.random.uniform(-math.pi, math.pi)
        self.heading = self.last_heading * cmath.rect(1, turn)
        return self.random.randint(*DRAGS_IN_A_RUN)

    def _turned(self, stroke: Stroke) -> Stroke:
        scatter = self.random.uniform(-SCATTER, SCATTER)
        return stroke.ending_at(self.heading * cmath.rect(abs(stroke.shift), scatter))

    def _return_and_drag(self, script: Script) -> None:
        """Draw the two strokes apart, so that one tells of the other only the run's heading.

        The return stroke ends elsewhere only where the drag would otherwise leave the viewer.
        """
        drag = self._turned(self.random.choice(self.strokes.drags))
        press = script.cursor - self._turned(self.random.choice(self.strokes.hovers)).shift
        low, high = _corners(drag)
        room, size = VIEWER_PX - 2 * EDGE_PX, high - low
        shrink = room.imag / max(size.imag, room.imag), room.real / max(size.real, room.real)
        drag = drag.ending_at(drag.shift * min(shrink))
        low, high = _corners(drag)
        self._pause_around_hover(script, clamp(press, EDGE_PX - low, VIEWER_PX - EDGE_PX - high))
        script.drag(drag)

    def _pause_around_hover(self, script: Script, end: complex) -> None:
        """Go to a point by the person's hover of the nearest length, at some time in a pause."""
        pause_ms, share_before = self.random.uniform(*PAUSE_MS), self.random.random()
        shift = end - script.cursor
        hover = min(self.strokes.hovers, key=lambda hover: abs(abs(hover.shift) - abs(shift)))
        script.t += pause_ms * share_before
        script.hover(hover.ending_at(shift))
        script.t += pause_ms * (1 - share_before)


def _corners(stroke: Stroke) -> tuple[complex, complex]:
    x, y = stroke.points.real, stroke.points.imag
    return complex(x.min(), y.min()), complex(x.max(), y.max())
