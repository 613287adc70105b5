"""Writes a trace as a CSV file of `t_ms,x,y,buttons`, for `foreslide synthesize`."""

from pathlib import Path

import numpy as np

from ...filters.trace import Trace


def write_table(trace: Trace, path: Path) -> None:
    rows = np.column_stack([trace.t, trace.xy, trace.buttons])
    np.savetxt(path, rows, fmt="%.15g", delimiter=",", header="t_ms,x,y,buttons", comments="")
