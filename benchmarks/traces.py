"""Time and memory of reading traces, at 1 to 10 times a set, beside a bare `csv.reader` pass.

    python -m benchmarks.traces [PATH...] [--scales 1,10] [--json]

With no PATH it writes synthetic traces with about as many rows as the shipped training set.
"""

import argparse
import csv
import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from foreslide.app.traces import read_traces
from foreslide.app.traces.plain import write_table
from foreslide.filters.synthetic import synthetic_traces

SYNTHETIC_PEOPLE, SYNTHETIC_SECONDS = 110, 240


def files_in(paths: list[Path]) -> list[Path]:
    found = (file for path in paths for file in ([path] if path.is_file() else path.rglob("*")))
    return sorted(file for file in found if file.is_file())


def peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(folder: Path) -> dict[str, float]:
    """Run in a new process, so that the peak is this read's own."""
    start = time.process_time()
    for file in files_in([folder]):
        with file.open(newline="", encoding="utf-8") as lines:
            for _ in csv.reader(lines):
                pass
    bare_s = time.process_time() - start

    before_mb, start = peak_mb(), time.process_time()
    events = sum(len(trace.t) for trace in read_traces([folder]))
    read_s, used_mb = time.process_time() - start, peak_mb() - before_mb
    return {
        "events": events,
        "cpu_s": round(read_s, 2),
        "peak_mb": round(used_mb, 1),
        "us_per_event": round(1e6 * read_s / events, 2),
        "bytes_per_event": round(1e6 * used_mb / events, 1),
        "time_over_bare_csv": round(read_s / bare_s, 1),
    }


def many_files(sources: list[Path], folder: Path, scale: int) -> None:
    for copy in range(scale):
        for index, source in enumerate(sources):
            shutil.copyfile(source, folder / f"{copy}-{index}.csv")


def one_table(sources: list[Path], folder: Path, scale: int) -> None:
    traces = read_traces(sources)
    with (folder / "all.csv").open("w", encoding="utf-8") as table:
        table.write("person,t_ms,x,y\n")
        for person, trace in enumerate(traces * scale):
            rows = zip(trace.t.tolist(), trace.xy.tolist(), strict=True)
            table.writelines(f"{person},{t:.15g},{x:g},{y:g}\n" for t, (x, y) in rows)


def run(paths: list[Path], scales: list[int], scratch: Path) -> Iterator[dict[str, object]]:
    if not paths:
        for trace in synthetic_traces(SYNTHETIC_PEOPLE, SYNTHETIC_SECONDS):
            write_table(trace, scratch / f"{trace.person}.csv")
    sources = files_in(paths or [scratch])
    # Workers come from a fork server, since a child would inherit this process's peak.
    context = multiprocessing.get_context("forkserver")
    for write in (many_files, one_table):
        for scale in scales:
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
                write(sources, Path(folder), scale)
                figures = pool.submit(measure, Path(folder)).result()
            data = "given" if paths else "synthetic"
            yield {"data": data, "layout": write.__name__, "scale": scale, **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--scales", default="1,10", help="multiples of the set (default: 1,10)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    scales = [int(scale) for scale in options.scales.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(run(options.paths, scales, Path(scratch)))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        for cells in (rows[0], *(row.values() for row in rows)):
            columns = zip(cells, rows[0], strict=True)
            print("  ".join(f"{cell:>{max(len(name), 10)}}" for cell, name in columns))


if __name__ == "__main__":
    main()
