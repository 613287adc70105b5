"""What each part of `sir` is worth, and error against particle count.

    python -m benchmarks.ablation [--train PATH...] [--score PATH...] [--epochs N] [--json]

Where an input is taken away, the read-out is fitted again without it, from the same examples and
seed, so that it can make up what it can. Each --score path is scored apart. With no paths the
traces are synthetic.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from foreslide.app.traces import read_traces
from foreslide.filters import Model, Predictor, Sample, load_model, scoring
from foreslide.filters.cursor.sir import layout
from foreslide.filters.cursor.sir.draws import Draws
from foreslide.filters.cursor.sir.perception import EXPECTED, UNIT, Perception
from foreslide.filters.cursor.sir.predictor import SirPredictor
from foreslide.filters.cursor.sir.readout import Network
from foreslide.filters.synthetic import synthetic_traces
from foreslide.filters.trace import Trace
from foreslide.filters.training.readout_examples import collect_examples
from foreslide.filters.training.readout_fitting import fit_readout
from foreslide.filters.training.sir_tuning import cloud_error, rehearse

HORIZONS_MS = [100, 300, 500]
COUNTS = [32, 64, 128, 256, 512, 1024]
TOPICS = np.array(("particles",) * layout.SUMMARY_SIZE + layout.CONTEXT_TOPICS)
CLOUD_CHANGES = {
    "whole": {},
    "no newborns but after a rest": {"newborn_share": 0.0},
    "no parts within a tick": {"part_floor_px": 1e4},
    "no habit": {"habit_rate": 0.0},
    "births blind to turns": {"turn_odds": 0.0},
    "no walk": {"walk": [0.0] * 7, "size_drift": 1e-4},
}

Predictors = dict[str, Callable[[], Predictor]]


def take_out(topic: str, inputs: np.ndarray, scales: np.ndarray) -> None:
    """Works in place, on one example or on many."""
    if topic == "particles":
        # The read-out still needs a unit, and pace alone must now give it.
        pace = np.exp(inputs[..., layout.SUMMARY_SIZE, None] + 3.5)
        knots_ms, paces, least_px = [50, 100, 500, 1000], [0.55, 1, 1.8, 2], [4, 10, 100, 160]
        per_pace, least = (np.interp(layout.HORIZONS_MS, knots_ms, v) for v in (paces, least_px))
        scales[..., UNIT, :], scales[..., EXPECTED, :] = least + per_pace * pace, 0
    inputs[..., topic == TOPICS] = 0


class Lacking(Perception):
    topic = ""

    def observe(self, sample: Sample) -> bool:
        in_motion = super().observe(sample)
        if in_motion:
            take_out(self.topic, self.inputs, self.scales)
        return in_motion


def refitted(model: Model, traces: Sequence[Trace], epochs: int) -> Predictors:
    draws = Draws(model.prior)
    new_perception = partial(Perception, model.sir.cloud, draws)
    examples = collect_examples(traces, new_perception, np.random.default_rng(0), lambda *_: None)

    def fitted_without(topic: str) -> Network:
        lacking = examples._replace(inputs=examples.inputs.copy(), scales=examples.scales.copy())
        take_out(topic, lacking.inputs, lacking.scales)
        return Network(
            fit_readout(lacking, np.random.default_rng(0), lambda *_: None, epochs=epochs)
        )

    def predictor(topic: str, network: Network, *, adapts: bool = True) -> Predictor:
        perception = Lacking(model.sir.cloud, draws, 0)
        perception.topic = topic
        return SirPredictor(perception, network, adapts=adapts)

    whole, silent = fitted_without(""), Network(model.sir.readout)
    silent.layers[-1][:] = 0
    predictors: Predictors = {"whole": partial(predictor, "", whole)}
    for topic in ("particles", "path", "place", "button", "person"):
        predictors[f"no {topic}"] = partial(predictor, topic, fitted_without(topic))
    predictors["no adaptation"] = partial(predictor, "", whole, adapts=False)
    predictors["particles alone"] = partial(predictor, "", silent, adapts=False)
    return predictors


def with_count(model: Model, count: int) -> Callable[[], Predictor]:
    cloud = model.sir.cloud.model_copy(update={"particles": count})
    return model.model_copy(update={"sir": model.sir.model_copy(update={"cloud": cloud})}).predictor


def compare(traces: Sequence[Trace], predictors: Predictors, baseline: str, path: bool) -> dict:
    scores = scoring.evaluate(
        traces, predictors, horizons_ms=HORIZONS_MS, baseline=baseline, with_path=path
    )
    return scores.model_dump(include={"ratio", "ratio_interval", "run_time_us"})


def cloud_parts(model: Model, traces: Sequence[Trace]) -> dict:
    rehearsals, draws = [rehearse(trace, trace.ticks()) for trace in traces], Draws(model.prior)
    errors = {
        name: cloud_error(model.sir.cloud.model_copy(update=change), draws, rehearsals)
        for name, change in CLOUD_CHANGES.items()
    }
    ratios = {name: (error / errors["whole"]).tolist() for name, error in errors.items()}
    return {"ratio": {name: dict(zip(HORIZONS_MS, r, strict=True)) for name, r in ratios.items()}}


def print_table(title: str, table: dict) -> None:
    print(f"\n{title}: RMSE ratio at {' / '.join(map(str, HORIZONS_MS))} ms")
    for name, ratios in table["ratio"].items():
        intervals = (table.get("ratio_interval") or {}).get(name, {})
        cells = (
            f"{ratio:.3f}" + (" ({:.3f} to {:.3f})".format(*intervals[ms]) if intervals else "")
            for ms, ratio in ratios.items()
        )
        print(f"  {name:30}", " / ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--train", nargs="+", type=Path)
    parser.add_argument("--score", nargs="+", type=Path)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    model = load_model()
    training = read_traces(options.train) if options.train else synthetic_traces(20, 120)
    sets = {path.name: read_traces([path]) for path in options.score or []}
    predictors = refitted(model, training, options.epochs)
    tables = {}
    for name, traces in (sets or {"synthetic": synthetic_traces(6, 120, seed=1)}).items():
        counts = {f"{count} particles": with_count(model, count) for count in COUNTS}
        tables[f"{name}, parts"] = compare(traces, predictors, "whole", True)
        tables[f"{name}, parts, no path"] = compare(traces, predictors, "whole", False)
        tables[f"{name}, particles alone"] = cloud_parts(model, traces)
        tables[f"{name}, count"] = compare(traces, counts, f"{COUNTS[-1]} particles", True)
    if options.json:
        print(json.dumps(tables))
        return
    for title, table in tables.items():
        print_table(title, table)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
