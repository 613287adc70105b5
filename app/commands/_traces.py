"""What the commands that work on trace files share: options, reading and safe output."""

import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ._messages import fail, tell

if TYPE_CHECKING:
    from rich.progress import Progress

    from ...filters.trace import Floats, Trace

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH",
        help="Trace files, or folders of them: recordings, t,x,y tables, QuPath view-tracker "
        "files, SapiMouse or Balabit. A file's folder names its person.",
        show_default=False,
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE=NAME,...",
        help="The columns of any other table, as in t=Time,x=PosX,y=PosY. "
        "Further roles: person, session, buttons.",
        rich_help_panel="Reading tables",
    ),
]
TimeUnit = Annotated[
    Literal["s", "ms", "us", "ns"] | None,
    typer.Option(
        help="The unit of time in tables that do not tell it.", rich_help_panel="Reading tables"
    ),
]
Seed = Annotated[
    int,
    typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result."),
]


def progress_bars() -> "Progress":
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


def load_traces(paths: Sequence[Path], columns: str | None, time_unit: str | None) -> "list[Trace]":
    from ..traces import TraceError, read_traces

    try:
        traces = read_traces(paths, columns=columns, time_unit=time_unit, notice=tell)
    except TraceError as error:
        fail(str(error))
    if not any(len(trace.scored_ticks()) for trace in traces):
        fail(
            "too little data: the cursor never moves from one 0.1 s tick to the next. It takes at "
            "least two positions at different times; if time is not in ms, give --time-unit"
        )
    tell(f"Read {describe(traces)}.")
    if tiny := [trace for trace in traces if trace.xy.any() and abs(trace.xy).max() <= 1]:
        tell(f"Warning: x and y must be screen pixels, but in {tiny[0].name} they stay within ±1.")
    elif grouped := [trace for trace in traces if any(map(_could_be_thousands, trace.xy.T))]:
        tell(
            f"Warning: in {grouped[0].name}, x or y stays between 1 and 10 pixels. If a number "
            "such as 1,020 means thousands, save the file without digit grouping."
        )
    return traces


def _could_be_thousands(pixels: "Floats") -> bool:
    return bool(pixels.min() >= 1 and pixels.max() < 10 and (pixels % 1).any())


def describe(traces: "Sequence[Trace]") -> str:
    people = len({trace.person for trace in traces if not trace.anonymous})
    anonymous = sum(trace.anonymous for trace in traces)
    whose = f" of {people} {'person' if people == 1 else 'people'}" * bool(people)
    if anonymous:
        whose += (
            f", {anonymous} of them with no person label" if people else " with no person label"
        )
    seconds = sum(len(trace.ticks()) for trace in traces) / 10
    length = f"{seconds:.1f} s" if seconds < 60 else f"{seconds / 60:.1f} minutes"
    return f"{len(traces)} session{'s' * (len(traces) != 1)}{whose}, {length} in use"


def check_output(path: Path, flag: str, inputs: Sequence[Path], columns: str | None) -> None:
    """Fail now if the output could not be written, or would replace an input."""
    if path.exists() and not path.is_file():
        fail(f"{flag} {path}: it is a folder or a device. Give a file's name")
    if path.exists() and any(
        _is_input(path.resolve(), given.resolve(), columns) for given in inputs
    ):
        fail(f"{flag} {path}: that would overwrite one of the inputs")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        fail(f"{flag} {path}: cannot write in {path.parent} ({error.strerror})")


def _is_input(file: Path, given: Path, columns: str | None) -> bool:
    from ..traces.files import holds_trace

    return file == given or (file.is_relative_to(given) and holds_trace(file, columns))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write, which takes the place of `path` only once it is complete."""
    target = path.resolve()
    partial = target.with_name(f".foreslide-{secrets.token_hex(4)}.partial")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        fail(f"cannot write {path} ({error.strerror})")
    finally:
        partial.unlink(missing_ok=True)
