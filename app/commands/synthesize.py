"""`foreslide synthesize`: trace files for trying the other commands without data."""

from pathlib import Path
from typing import Annotated

import typer

from ._messages import fail, tell
from ._packages import require
from ._traces import Seed, describe, replacing


def synthesize(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    people: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="How many to make up, a file each.")
    ] = 8,
    seconds: Annotated[
        int, typer.Option(min=1, max=3600, metavar="N", help="The length of each file.")
    ] = 60,
    seed: Seed = 0,
) -> None:
    """Write synthetic cursor traces, to try train and evaluate without real ones."""
    require("synthesize", "scipy")

    from ...filters.synthetic import synthetic_traces
    from ..traces.plain import write_table

    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            fail(f"{folder} is not empty, and synthetic traces must not mix with real ones")
        traces = synthetic_traces(people, seconds, seed)
        for trace in traces:
            (folder / trace.person).mkdir()
            with replacing(folder / trace.person / "session.csv") as partial:
                write_table(trace, partial)
    except OSError as error:
        fail(f"cannot write in {folder} ({error.strerror})")
    tell(f"Wrote synthetic traces to {folder}: {describe(traces)}.")
