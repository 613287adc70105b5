"""`foreslide train`: the offline phase."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ._messages import fail, tell
from ._traces import (
    Columns,
    Paths,
    Seed,
    TimeUnit,
    check_output,
    load_traces,
    progress_bars,
    replacing,
)

if TYPE_CHECKING:
    from rich.progress import TaskID

    from ...filters import Model
    from ...filters.trace import Trace


def train(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="FILE.json", help="Where to write the model.")
    ] = Path("model.json"),
    holdout: Annotated[
        float,
        typer.Option(
            metavar="SHARE",
            help="The share of people (with under three, of sessions) to keep out of training, "
            "up to 0.5. The new and the shipped model are compared on it. 0 trains on everything.",
        ),
    ] = 0.2,
    refine: Annotated[
        bool,
        typer.Option(
            "--refine",
            help="Adapt the shipped model to these traces, instead of learning one from nothing. "
            "Use it unless you have hours of them.",
        ),
    ] = False,
    seed: Seed = 0,
    columns: Columns = None,
    time_unit: TimeUnit = None,
) -> None:
    """Learn a model from cursor traces, for serve --model."""
    from ...filters import load_model
    from ...filters.scoring.holdout import hold_out
    from ...filters.training.pipeline import TrainingError

    if not 0 <= holdout <= 0.5:
        fail(f"--holdout must be from 0 to 0.5, not {holdout:g}")
    check_output(out, "--out", paths, columns)
    traces = load_traces(paths, columns, time_unit)
    split = hold_out(traces, holdout, seed=seed) if holdout else None
    if split:
        tell(f"Holding out {split.description}.")
    try:
        start = load_model() if refine else None
        model = _train(split.training if split else traces, start, seed)
    except TrainingError as error:
        hint = " Some data was held out; --holdout 0 trains on all of it." if split else ""
        fail(f"{str(error).rstrip('.')}.{hint}")
    with replacing(out) as file:
        model.save(file)
    typer.echo(f"Wrote {out}. Use it with: foreslide serve --model {out}")
    if split:
        _compare_with_shipped(model, split.held_out, seed)


def _train(traces: "Sequence[Trace]", start: "Model | None", seed: int) -> "Model":
    from ...filters.training import pipeline as training

    with progress_bars() as bars:
        tasks: dict[str, TaskID] = {}

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                for earlier in tasks.values():
                    bars.update(earlier, completed=1, total=1)
                tasks[stage] = bars.add_task(stage)
                if bars.disable:  # A log gets a line for each stage instead of bars.
                    tell(f"{stage}...")
            bars.update(tasks[stage], completed=done, total=total)

        return training.train(traces, seed=seed, progress=progress, refine=start)


def _compare_with_shipped(model: "Model", held_out: "Sequence[Trace]", seed: int) -> None:
    from ...filters import load_model, scoring
    from ...filters.cursor.predictor import DEFAULT_HORIZONS_MS
    from ..report.terminal import print_comparison

    if not any(len(trace.scored_ticks()) for trace in held_out):
        tell("The cursor never moves in the held-out data, so the models cannot be compared.")
        return
    tell("Comparing it with the shipped model on the held-out data...")
    models = {"new": model, "shipped": load_model()}
    if any(models["shipped"].trained_on.includes(trace.name) for trace in held_out):
        tell("Going by their names, the shipped model was trained on some of it, which favours it.")
    predictors = {name: partial(each.predictor, seed=seed) for name, each in models.items()}
    comparison = scoring.evaluate(
        held_out, predictors, horizons_ms=DEFAULT_HORIZONS_MS, baseline="shipped", seed=seed
    )
    print_comparison(comparison, is_refined=model.trained_on.refines is not None)
