"""`python -m benchmarks.blur.tune`: searches a strategy's settings in the simulator.

Every strategy gets the same search, for the least blur within each of a few budgets of bytes.
"""

import math
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Annotated, Literal, NamedTuple

import typer
from typer import Option

from foreslide.filters import load_model

from ..harness.link import LinkShape
from .budgets import SETTINGS, Settings
from .people import read_people
from .scenarios import DEFAULT_ZOOM, write_script
from .simulation import session_of, simulator

SLIDE_PX = 16384 + 16384j
LINK = LinkShape.parse("200ms,10Mbit")
BUDGETS = (0.93, 1.0, 1.1)
"""Bytes, as multiples of those that a ring of one tile takes."""

RANGES = {
    "heading": {"margin": (0, 2), "ahead": (0, 6), "marginAhead": (-0.5, 1.5)},
    "velocity": {"margin": (0, 2), "aheadMs": (0, 1000), "marginAhead": (-0.5, 1.5)},
    "foreslide": {
        "price": (0.05, 1),
        "leadPxPerMs": (0, 4),
        "latePx": (50, 400),
        "sureness": (0.3, 0.95),
        "momentumChance": (0, 1.5),
        "momentumReach": (0.5, 3),
    },
}


class Point(NamedTuple):
    blur: float
    bytes: float
    settings: Settings


def best_within(points: list[Point], budget: float) -> Point:
    """Give the least blur within a budget, or failing that the thriftiest point."""
    return min(points, key=lambda point: (max(point.bytes, budget), point.blur))


def search(
    ranges: dict[str, tuple[float, float]], measure: Callable[[Settings], Point], steps: int
) -> list[Point]:
    """Start from random settings, then vary the best of each budget in ever smaller steps."""
    random = Random(0)
    points: list[Point] = []
    for step in range(steps):
        settings = {name: random.uniform(*limits) for name, limits in ranges.items()}
        if step >= steps / 8:
            parent = best_within(points, random.choice((1.0, *BUDGETS))).settings
            size = 0.2 * math.exp(-1.5 * step / steps)
            settings = {
                name: min(max(random.gauss(parent[name], size * (high - low)), low), high)
                for name, (low, high) in ranges.items()
            }
        points.append(measure({name: round(value, 2) for name, value in settings.items()}))
    return points


def main(
    strategy: Literal["heading", "velocity", "foreslide"],
    traces: Annotated[
        Path | None, Option(exists=True, help="Not those you report on. Default: synthetic.")
    ] = None,
    people: int = 15,
    seconds: float = 45,
    steps: Annotated[int, Option(min=1)] = 80,
) -> None:
    """Print the settings with the least blur on `scan` at 200 ms, relative to ring's."""
    model = load_model()
    scripts = [
        write_script("scan", person, SLIDE_PX, seconds, DEFAULT_ZOOM, seed=0)
        for person in read_people(traces, people)
    ]
    with simulator() as simulation:
        simulation.load([session_of(script, model.predictor()) for script in scripts])
        ring_blur, ring_bytes = simulation.run("ring", SETTINGS["ring"], LINK)

        def measure(settings: Settings) -> Point:
            blur, size = simulation.run(strategy, settings, LINK)
            return Point(blur / ring_blur, size / ring_bytes, settings)

        points = search(RANGES[strategy], measure, steps)
    for budget in BUDGETS:
        best = best_within(points, budget)
        print(f"{best.bytes:.3f} of the bytes, {best.blur:.3f} of the blur: {best.settings}")


if __name__ == "__main__":
    typer.run(main)
