"""Per-tick errors and fitted strokes as CSV."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...filters.cursor.stroke import PARAMETER_NAMES
from ...filters.scoring import HORIZONS_MS, Replay
from ...filters.trace import Trace
from ...filters.training.stroke_fitting import FittedStroke
from .tables import printable

_ENCODING = "utf-8-sig"  # Without the mark, Excel misreads accents.
_IS_LOG = np.array([name.startswith("log_") for name in PARAMETER_NAMES])


@contextmanager
def error_sheet(path: Path) -> Iterator[Callable[[Trace, str, Replay], None]]:
    """Give a function that appends a row for each scored tick of a replay."""
    with path.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        measures = [f"{kind}_{ms}" for kind in ("error", "r90") for ms in HORIZONS_MS]
        writer.writerow(["person", "trace", "predictor", "t_ms", "dragging", *measures])

        def write(trace: Trace, predictor: str, replay: Replay) -> None:
            labels = [_as_text(text) for text in (trace.person, trace.name, predictor)]
            values = np.hstack([replay.errors, replay.radii]).round(2)
            for t, dragging, row in zip(
                replay.ticks.round(3), replay.dragging, values, strict=True
            ):
                writer.writerow([*labels, t, int(dragging), *row.tolist()])

        yield write


def write_strokes(strokes: Iterable[FittedStroke], path: Path) -> None:
    with path.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        names = [name.removeprefix("log_") for name in PARAMETER_NAMES]
        writer.writerow(["person", "trace", "start_ms", "dragging", *names, "snr_db"])
        for stroke in strokes:
            parameters = np.where(_IS_LOG, np.exp(stroke.parameters), stroke.parameters)
            writer.writerow(
                [
                    _as_text(stroke.person),
                    _as_text(stroke.trace),
                    round(stroke.start_ms, 1),
                    int(stroke.dragging),
                    *parameters.round(4).tolist(),
                    round(stroke.snr_db, 1),
                ]
            )


def _as_text(text: str) -> str:
    """Keep a spreadsheet from running a name as a formula, even one that splits at semicolons."""
    parts = printable(text).split(";")
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part for part in parts
    )
