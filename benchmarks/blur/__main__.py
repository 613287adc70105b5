"""`python -m benchmarks.blur`: the command line."""

import asyncio
import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from typer import Option

from foreslide.app.traces import TraceError

from ..harness.link import LinkShape
from .budgets import SETTINGS, SWEEP, TUNED_OVER_HTTP2, Settings
from .measures import summarise
from .people import read_people
from .plot import plot_sweep
from .replay import ReplayError, Trial, replay_all
from .scenarios import DEFAULT_ZOOM, Scenario, ScenarioError, write_script
from .servers import Transport, start_servers

STEADY_FPS = 55

log = Console(stderr=True, markup=False, highlight=False)


def main(
    traces: Annotated[
        Path | None, Option(exists=True, help="Folder of traces. Default: synthetic ones.")
    ] = None,
    slide: Annotated[
        Path | None, Option(exists=True, help="Slide file. Default: the synthetic slide.")
    ] = None,
    link: Annotated[str, Option(help="Round trip and rate.")] = "200ms,10Mbit",
    scenario: Scenario = "scan",
    strategies: Annotated[str, Option(help="Separated by commas.")] = ",".join(SETTINGS),
    people: Annotated[int, Option(min=1, help="How many people's traces to replay.")] = 4,
    seconds: Annotated[float, Option(min=1, help="The length of each person's session.")] = 80,
    zoom: Annotated[
        float, Option(min=0.2, max=1, help="Screen pixels per slide pixel while panning.")
    ] = DEFAULT_ZOOM,
    server: Annotated[
        Transport, Option(help="Foreslide's own tile socket, or nginx on another origin.")
    ] = "own",
    predictor: Annotated[str, Option(help="The service's cursor predictor.")] = "sir",
    sweep: Annotated[
        Path | None, Option(help="Vary each budget, and plot blur against bytes in this file.")
    ] = None,
    at_once: Annotated[int, Option(min=1, help="Pages side by side; check `fps`.")] = 4,
    seed: int = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure blur, in viewport-seconds, and bytes for each way of fetching tiles."""
    try:
        shape = LinkShape.parse(link)
        variants = _variants(strategies, server, sweeping=sweep is not None)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None

    persons = read_people(traces, people)
    title = (
        f"{scenario}{'' if scenario == 'recorded' else ' (simulated)'}, {link}: "
        f"{len(persons)} {'people' if traces else 'synthetic people'}, {seconds:g} s each, "
        f"on {slide.name if slide else 'the synthetic slide'}"
    )
    log.print(title)
    with start_servers(slide, server, predictor) as servers:
        scripts = [
            write_script(scenario, person, servers.slide_px, seconds, zoom, seed)
            for person in persons
        ]
        # Pages that run side by side replay different people, so their busiest moments differ.
        trials = [Trial(script, *variant, shape) for variant in variants for script in scripts]
        outcomes = asyncio.run(
            replay_all(trials, servers, at_once, lambda done: log.print(f"{done}/{len(trials)}"))
        )

    curves: dict[str, list[dict[str, Any]]] = {}
    for index, (strategy, settings) in enumerate(variants):
        figures = summarise(outcomes[index * len(scripts) : (index + 1) * len(scripts)])
        curves.setdefault(strategy, []).append({**figures, "settings": settings})
    if as_json:
        print(json.dumps(curves if sweep else {name: only for name, (only,) in curves.items()}))
    else:
        Console().print(_table(curves))
    if any(point["fps"] < STEADY_FPS for points in curves.values() for point in points):
        log.print("Frames were dropped, which adds blur. Lower --at-once, or quieten the machine.")
    if sweep:
        plot_sweep(curves, title, sweep)


def _variants(strategies: str, server: Transport, *, sweeping: bool) -> list[tuple[str, Settings]]:
    chosen = SETTINGS | {"tuned": TUNED_OVER_HTTP2} if server == "http2" else SETTINGS
    variants = []
    for name in dict.fromkeys(map(str.strip, strategies.split(","))):
        if name not in SETTINGS:
            raise ValueError(f"{name!r} is not one of {', '.join(SETTINGS)}")
        budgets = SWEEP[name] if sweeping and name in SWEEP else [chosen[name]]
        variants += [(name, settings) for settings in budgets]
    return variants


def _table(curves: dict[str, list[dict[str, Any]]]) -> Table:
    table = Table("strategy", "blur", "MB", "unused MB", "until sharp (ms)", "fps", "ms/frame")
    for strategy, points in curves.items():
        for point in points:
            table.add_row(
                strategy,
                f"{point['blur']:.3f}",
                f"{point['bytes'] / 1e6:.1f}",
                f"{point['unused_bytes'] / 1e6:.1f}",
                f"{point['time_until_sharp_ms']:.0f}",
                f"{point['fps']:.0f}",
                f"{point['plugin_ms_per_frame']:.2f}",
            )
    return table


if __name__ == "__main__":
    try:
        typer.run(main)
    except (ReplayError, ScenarioError, TraceError) as error:
        raise SystemExit(f"Error: {error}") from None
