"""Writing a trace as the plainest table that `read_traces` takes."""

from pathlib import Path

import numpy as np

from ...filters.trace import Trace


def write_table(trace: Trace, path: Path) -> None:
    rows = np.column_stack([trace.t, trace.xy, trace.buttons])
    np.savetxt(path, rows, fmt="%.15g", delimiter=",", header="t_ms,x,y,buttons", comments="")
