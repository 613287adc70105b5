"""Works out the unit of a table's time column, and refuses times that are too coarse to use."""

import re

import numpy as np

from ...filters.trace import MAX_GAP_MS, Floats
from .errors import TraceError

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}

_UNIT_WORDS = {
    "s": "s|sec|secs|seconds",
    "ms": "ms|msec|millis|milliseconds",
    "us": "us|μs|usec|micros|microseconds",
    "ns": "ns|nanos|nanoseconds",
}
_SHORTEST_INTERVAL_MS = 0.45  # a 2 kHz mouse
_IMPOSSIBLE_INTERVAL_MS = 0.11  # faster than any
_COARSEST_CLOCK_MS = 250.0
_STEPS_TO_JUDGE_A_CLOCK = 20


def split_unit(column: str) -> tuple[str, str | None]:
    """Split a normalised column name such as "time ms" into the name and its unit."""
    for unit, words in _UNIT_WORDS.items():
        if match := re.fullmatch(f"(.+) (?:{words})", column):
            return match[1], unit
    return column, None


def infer_unit(steps: Floats, *, stated: str | None, usual: str | None, given: str | None) -> str:
    """Find the unit in which the events come at a rate that a pointer could have.

    `steps` are the times between one session's rows.
    `stated` is the header's unit, `usual` that of a known layout, and `given` the user's. One
    command may read many kinds of file, so the user's settles only what a file leaves open.
    """
    expected = stated or usual
    steps = steps[steps > 0]
    if not len(steps):
        return expected or given or "ms"
    step = float(np.median(steps))
    possible = [
        unit for unit, ms in MS_PER_UNIT.items() if _SHORTEST_INTERVAL_MS <= step * ms <= MAX_GAP_MS
    ]
    if expected in possible:
        return expected
    if given:
        return given
    if expected and step * MS_PER_UNIT[expected] > _IMPOSSIBLE_INTERVAL_MS:
        return expected
    if len(possible) == 1 and not stated:
        return possible[0]
    doubt = f"the header says {stated}, but" if stated else "the time unit is ambiguous:"
    flags = " or ".join(f"--time-unit {unit}" for unit in possible or MS_PER_UNIT)
    raise TraceError(f"{doubt} rows are typically {step:g} apart. Settle it with {flags}")


def check_resolution(steps_ms: Floats) -> None:
    """Refuse times that were rounded until most rows share one, as spreadsheets do on saving."""
    advances = steps_ms[steps_ms > 0]
    if len(steps_ms) < max(2 * len(advances), _STEPS_TO_JUDGE_A_CLOCK):
        return
    if not len(advances) or np.median(advances) > _COARSEST_CLOCK_MS:
        raise TraceError(
            f"the times are too coarse: {len(steps_ms) + 1} rows share {len(advances) + 1} of "
            "them. Export them with their milliseconds, which a spreadsheet may round away"
        )


def to_ms(t: Floats, unit: str) -> Floats:
    # Logs in seconds carry float noise (0.0939999999828), which would put an event that
    # lies on a tick just after it.
    return np.round(t * MS_PER_UNIT[unit], 3)
