"""Feeds scripts, and the service's forecasts for them, to the simulator in Node."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foreslide.app.prediction.view_messages import View, forecast_view
from foreslide.filters.cursor.predictor import TICK_MS, Predictor, Sample
from foreslide.filters.view.forecast import ViewForecaster
from foreslide.filters.view.geometry import Gesture

from ..harness.link import LinkShape
from .script import VIEWER_PX, Script

TRAILING_SAMPLES = 3
REST_OF_REPLY_BYTES = 200


def samples_of(script: Script) -> Iterator[tuple[Sample, Gesture, View]]:
    """Sample a script as the plug-in does: on ticks, presses and releases, and not at rest."""
    events = script.events
    edges = [event.t for event in events if event.action in ("down", "up")]
    ticks = [tick * TICK_MS for tick in range(int(script.t / TICK_MS) + TRAILING_SAMPLES + 2)]
    seen, pressed, quiet = 0, False, 0
    for t in sorted({*ticks, *edges}):
        path = []
        while seen < len(events) and events[seen].t <= t:
            event = events[seen]
            path.append((event.t, event.x, event.y))
            pressed = {"down": True, "up": False}.get(event.action, pressed)
            seen += 1
        quiet = 0 if path else quiet + 1
        if quiet <= TRAILING_SAMPLES:
            _, _, x, y, view_x, view_y, zoom = events[seen - 1]
            view = View(x=view_x, y=view_y, zoom=zoom, width=VIEWER_PX.real, height=VIEWER_PX.imag)
            yield Sample(t, x, y, int(pressed), path), script.surface if pressed else "hover", view


def session_of(script: Script, predictor: Predictor) -> dict[str, Any]:
    forecaster = ViewForecaster(predictor)
    forecasts = []
    for sample, gesture, view in samples_of(script):
        predictor.observe(sample)
        forecast = forecast_view(forecaster, sample, gesture, view)
        forecasts.append(
            {
                "message": {"t": sample.t, "view": forecast},
                "bytes": REST_OF_REPLY_BYTES + len(json.dumps(forecast, separators=(",", ":"))),
            }
        )
    return {"script": script.for_page(), "forecasts": forecasts}


class Simulator:
    def __init__(self, node: "subprocess.Popen[str]") -> None:
        assert node.stdin
        assert node.stdout
        self._requests, self._replies = node.stdin, node.stdout

    def load(self, sessions: Sequence[Mapping[str, Any]]) -> None:
        self._send({"sessions": sessions})

    def run(
        self, strategy: str, settings: Mapping[str, float], link: LinkShape
    ) -> tuple[float, float]:
        """Give the blur and the bytes of all loaded sessions together."""
        shape = {"roundTripMs": link.round_trip_ms, "bytesPerMs": link.bytes_per_second / 1000}
        self._send({"strategy": strategy, "settings": settings, "link": shape})
        results = json.loads(self._replies.readline())
        return sum(each["blur"] for each in results), sum(each["bytes"] for each in results)

    def _send(self, request: Mapping[str, Any]) -> None:
        print(json.dumps(request), file=self._requests, flush=True)


@contextmanager
def simulator() -> Iterator[Simulator]:
    command = ["node", str(Path(__file__).with_name("simulator.js"))]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:
        yield Simulator(node)
