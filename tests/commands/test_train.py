import re

import numpy as np
import pytest

from foreslide.app.report.terminal import verdict
from foreslide.app.traces import read_traces
from foreslide.filters import Displacement, load_model
from foreslide.filters.scoring import evaluate
from foreslide.filters.synthetic import synthetic_traces


def test_the_manuals_commands_train_on_four_one_minute_files(run, tmp_path, example):
    _, training, evaluation = (run(line, tmp_path) for line in example("synthetic").splitlines())
    assert "Holding out 1 of 4 people" in training.stderr
    assert "the shipped one on the held-out data" in training.stdout
    assert "trained on 1 of the 1 sessions" in evaluation.stdout
    trained_on = load_model(tmp_path / "model.json").trained_on
    assert (trained_on.people, trained_on.refines) == (3, load_model().trained_on)
    assert "include synthetic ones" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {file.name for file in tmp_path.iterdir()} == {"synthetic", "model.json", "report.html"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("missing --out nowhere/model.json", "--out nowhere/model.json: cannot write"),
        ("synthetic --holdout 0.9", "from 0 to 0.5"),
        ("short.csv", "--holdout 0 trains on all"),
    ],
)
def test_a_failure_leaves_the_old_model(run, folder, options, message):
    (folder / "model.json").write_text("old")
    (folder / "short.csv").write_text("t,x,y\n0,0,0\n100,9,9\n200,20,9\n")
    assert message in run(f"train {options}", folder, status=1).stderr
    assert (folder / "model.json").read_text() == "old"


class Drifting:
    def __init__(self, dx):
        self.dx = dx

    def observe(self, sample):
        pass

    def predict(self, horizons_ms):
        return [Displacement(ms, self.dx, 0, 1) for ms in horizons_ms]


@pytest.mark.parametrize(
    ("new", "shipped", "words"),
    [
        (0, 900, "model beats .* lower.* 2 people"),
        (900, 0, "does not beat .* higher"),
        (0, 0, "level"),
    ],
)
def test_the_verdict_follows_the_errors(new, shipped, words):
    predictors = {"new": lambda: Drifting(new), "shipped": lambda: Drifting(shipped)}
    result = evaluate(synthetic_traces(2, 3), predictors, horizons_ms=[100], baseline="shipped")
    assert re.search(words, verdict(result))


def test_synthetic_files_read_back_and_never_join_other_files(run, folder):
    for read, made in zip(read_traces([folder]), synthetic_traces(2, 6), strict=True):
        assert read.person == made.person
        for field in ("t", "xy", "buttons"):
            assert np.array_equal(getattr(read, field), getattr(made, field))
    assert "not empty" in run("synthesize synthetic", folder, status=1).stderr
