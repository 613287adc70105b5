"""How often `r90` holds the true move when a client samples at other intervals than 0.1 s.

    python -m benchmarks.sampling [PATH...] [--fit] [--json]

A sample is scored if the cursor has moved since the one before. With no PATH the traces are
synthetic. --fit prints the two tables of filters/cursor/sir/sparse_samples.py instead.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foreslide.app.traces import Trace, read_traces
from foreslide.filters import Model, load_model
from foreslide.filters.cursor.predictor import DEFAULT_HORIZONS_MS
from foreslide.filters.cursor.sir import sparse_samples
from foreslide.filters.cursor.sir.layout import HORIZONS_MS
from foreslide.filters.synthetic import synthetic_traces

INTERVALS_MS = (50, 100, 150, 200, 250, 500, 1000)


def replay(
    model: Model, traces: Sequence[Trace], interval_ms: int, horizons: Sequence[float], path: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the predicted moves, the radii and the true moves, by sample and horizon."""
    forecasts, moves = [], []
    for trace in traces:
        times, predictor = np.arange(trace.t[0], trace.t[-1], interval_ms), model.predictor()
        moved = np.any(trace.position_at(times) != trace.position_at(times - interval_ms), axis=1)
        for sample, is_scored in zip(trace.samples(times, with_path=path), moved, strict=True):
            predictor.observe(sample)
            if is_scored:
                forecasts.append(predictor.predict(horizons))
        moves.append(trace.displacements(times[moved], np.array(horizons, float)))
    table = np.array(forecasts)
    return table[..., 1:3], table[..., 3], np.concatenate(moves)


def measure(model: Model, traces: Sequence[Trace], interval_ms: int, path: bool) -> dict:
    predicted, radii, moves = replay(model, traces, interval_ms, DEFAULT_HORIZONS_MS, path)
    errors, distances = np.linalg.norm(predicted - moves, axis=2), np.linalg.norm(moves, axis=2)
    return {
        "interval_ms": interval_ms,
        "path": path,
        "coverage": (errors <= radii).mean(0).round(3).tolist(),
        "rmse_over_still": np.sqrt((errors**2).sum(0) / (distances**2).sum(0)).round(3).tolist(),
    }


def fit(model: Model, traces: Sequence[Trace]) -> dict[str, list]:
    """Least squares for the move, and the 90th percentile for the radius."""
    sparse_samples.MOVE_FACTORS[:] = sparse_samples.RADIUS_FACTORS[:] = 1
    tables: dict[str, list] = {"MOVE_FACTORS": [], "RADIUS_FACTORS": []}
    for interval_ms in sparse_samples.INTERVALS_MS:
        predicted, radii, moves = replay(model, traces, interval_ms, HORIZONS_MS.tolist(), False)
        gains = np.clip((predicted * moves).sum((0, 2)) / (predicted**2).sum((0, 2)), 0.1, 1)
        errors = np.linalg.norm(gains[:, None] * predicted - moves, axis=2)
        tables["MOVE_FACTORS"].append(gains.round(2).tolist())
        tables["RADIUS_FACTORS"].append(np.quantile(errors / radii, 0.9, 0).round(2).tolist())
    return tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    model = load_model()
    traces = read_traces(options.paths) if options.paths else synthetic_traces()
    if options.fit:
        print(json.dumps(fit(model, traces)))
        return
    rows = [measure(model, traces, ms, path) for path in (True, False) for ms in INTERVALS_MS]
    if options.json:
        print(json.dumps(rows))
        return
    print(f"At {' / '.join(map(str, DEFAULT_HORIZONS_MS))} ms ahead:")
    for row in rows:
        covers = " / ".join(f"{share:.1%}" for share in row["coverage"])
        ratios = " / ".join(f"{ratio:.2f}" for ratio in row["rmse_over_still"])
        sent = f"every {row['interval_ms']} ms, {'with' if row['path'] else 'no'} path"
        print(f"{sent:26} r90 covers {covers}; RMSE over staying still's {ratios}")


if __name__ == "__main__":
    main()
