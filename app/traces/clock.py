"""The unit of a table's time column."""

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


def split_unit(column: str) -> tuple[str, str | None]:
    """Split a normalised column name such as "time ms" into the name and its unit."""
    for unit, words in _UNIT_WORDS.items():
        if match := re.fullmatch(f"(.+) (?:{words})", column):
            return match[1], unit
    return column, None


def infer_unit(t: Floats, *, usual: str | None = None, given: str | None = None) -> str:
    """Find the one unit in which the events come at a rate that a pointer could have.

    `usual` is the unit of a known layout, which holds unless the rate rules it out.
    """
    steps = np.abs(np.diff(t))
    if not steps.any():
        return usual or given or "ms"
    step = float(np.median(steps[steps > 0]))
    possible = [
        unit for unit, ms in MS_PER_UNIT.items() if _SHORTEST_INTERVAL_MS <= step * ms <= MAX_GAP_MS
    ]
    if usual in possible:
        return usual
    if given:
        return given
    if usual and not {"s", "ms"} & set(possible):
        return usual
    if len(possible) == 1:
        return possible[0]
    flags = " or ".join(f"--time-unit {unit}" for unit in possible or MS_PER_UNIT)
    raise TraceError(
        f"the time unit is ambiguous: rows are typically {step:g} apart. Settle it with {flags}"
    )


def to_ms(t: Floats, unit: str) -> Floats:
    # Logs in seconds carry float noise (0.0939999999828), which would put an event that
    # lies on a tick just after it.
    return np.round(t * MS_PER_UNIT[unit], 3)
