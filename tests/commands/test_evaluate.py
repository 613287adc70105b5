import base64
import csv
import json
import re
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from foreslide.app.traces import read_traces
from foreslide.filters import load_model
from foreslide.filters.model import PREDICTOR_NAMES
from foreslide.filters.scoring import HORIZONS_MS, replay

ONE_FILE = "synthetic/synthetic-01/session.csv"
FROZEN_MODEL = Path(__file__).parents[1] / "filters" / "data" / "model-v1.json"


def scores(run, folder, options):
    return json.loads(run(f"evaluate {options} --json", folder).stdout)


def test_json_for_one_short_file_is_what_the_served_predictor_scores(run, folder):
    printed = scores(run, folder, f"{ONE_FILE} --seed 3")
    assert list(printed["rmse"]) == list(PREDICTOR_NAMES)
    assert list(printed["rmse"]["still"]) == [str(ms) for ms in range(100, 2001, 100)]
    assert "two people" in printed["notes"][0]
    (trace,) = read_traces([folder / ONE_FILE])
    errors = replay(trace, lambda: load_model().predictor("sir", seed=3), HORIZONS_MS).errors
    assert printed["rmse"]["sir"]["300"] == pytest.approx(
        np.mean(errors[:, 2] ** 2) ** 0.5, abs=1e-3
    )


def test_options_change_only_what_they_name(run, folder):
    options = "synthetic --predictor kalman"
    usual = scores(run, folder, options)["rmse"]
    no_path = scores(run, folder, f"{options} --no-path")["rmse"]
    refitted = scores(run, folder, f"{options} --baseline-from synthetic")["rmse"]
    assert list(usual) == ["kalman", "linear", "still"]
    assert no_path["kalman"]["100"] > usual["kalman"]["100"]
    assert refitted["linear"]["100"] < usual["linear"]["100"] == no_path["linear"]["100"]
    assert refitted["kalman"] == usual["kalman"]


def test_the_manuals_own_predictor_is_scored(run, folder, example, monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    (folder / "mine.py").write_text(example("predictor"))
    printed = json.loads(run(example("own"), folder).stdout)
    assert printed["rmse"]["mine:HalfStep"]["100"] < printed["rmse"]["still"]["100"]
    assert printed["mean_r90"]["mine:HalfStep"]["300"] == 300


def test_what_a_predictor_prints_stays_out_of_the_json(run, folder, example, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    chatty = example("predictor").replace("before, now =", "print('thinking'); before, now =")
    (folder / "chatty.py").write_text(chatty + "print('loaded')")
    printed = scores(run, folder, f"{ONE_FILE} --predictor chatty:HalfStep,still, --report r.html")
    assert list(printed["rmse"]) == ["chatty:HalfStep", "linear", "still"]


def test_shares_of_the_screen_are_not_taken_for_pixels_in_silence(run, folder):
    (folder / "shares.csv").write_text("t,x,y\n0,0.1,0.5\n100,0.2,0.5\n200,0.9,0.4\n")
    assert "must be screen pixels" in run("evaluate shares.csv --predictor still", folder).stderr
    (folder / "grouped.csv").write_text("t;x;y\n0;1,020;5\n100;1,250;5\n200;1,900;4\n")
    assert "digit grouping" in run("evaluate grouped.csv --predictor still", folder).stderr
    assert "Warning" not in run("evaluate synthetic --predictor still", folder).stderr


def test_the_manuals_recording_is_enough_for_a_report(run, tmp_path, example):
    (tmp_path / "one.jsonl").write_text(example("recording"))
    printed = scores(run, tmp_path, "one.jsonl --report report.html")
    assert (list(printed["people"]), printed["drags"]["ticks"]) == (["p17"], 1)
    assert "no velocity peak" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_names_stay_text_in_every_output(run, folder):
    names = ["=1+1;@x", "<script>$\\bad$[/b]李\x1b[2J"]
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["who", "t", "x", "y"])
        for name, trace in zip(names, read_traces([folder / "synthetic"]), strict=True):
            writer.writerows([name, t, *xy] for t, xy in zip(trace.t, trace.xy, strict=True))
    outputs = "--report r.html --errors e.csv --strokes s.csv"
    shown = run(
        f"evaluate table.csv --columns person=who --predictor ewma {outputs}", folder
    ).stdout
    assert "[/b]" in shown
    assert "\x1b" not in shown
    assert "Levene" in shown

    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 6
    for source in sources:
        ElementTree.fromstring(base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")))

    for sheet in ("e.csv", "s.csv"):
        with (folder / sheet).open(encoding="utf-8-sig") as file:
            assert next(csv.DictReader(file))["person"] == "'=1+1;'@x"


def test_the_sheets_hold_the_errors_that_were_scored_and_plain_parameters(run, folder):
    printed = scores(run, folder, "synthetic --predictor still --errors e.csv --strokes s.csv")
    errors, strokes = (
        np.genfromtxt(folder / name, delimiter=",", names=True, dtype=None, encoding="utf-8-sig")
        for name in ("e.csv", "s.csv")
    )
    still = errors[errors["predictor"] == "still"]
    assert len(still) == printed["ticks"]
    rmse = np.mean(still["error_500"] ** 2) ** 0.5
    assert rmse == pytest.approx(printed["rmse"]["still"]["500"], abs=0.01)
    assert strokes["d1"].max() > 100
    assert strokes["sigma1"].min() > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("nowhere", "nowhere: no such file"),
        ("still.csv", "too little data"),
        ("synthetic --model still.csv", "still.csv"),
        ("synthetic --predictor best", "choose from sir,"),
        ("synthetic --predictor absent:Class", "No module named 'absent'"),
        ("synthetic --predictor builtins:object --errors e.csv", "no attribute 'observe'"),
        ("synthetic --report nowhere/r.html", "cannot write in nowhere"),
        ("synthetic --report synthetic", "is a folder"),
        (f"synthetic --errors {ONE_FILE}", "overwrite one of the inputs"),
        (". --columns a,b,c --errors odd.csv", "overwrite one of the inputs"),
        ("synthetic --errors a.csv --strokes a.csv", "the same file"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(run, folder, options, message):
    (folder / "still.csv").write_text("t,x,y\n0,5,5\n100,5,5\n")
    (folder / "odd.csv").write_text("a,b,c\n0,5,5\n100,6,5\n")
    before = set(folder.rglob("*"))
    result = run(f"evaluate {options}", folder, status=1)
    assert message in result.stderr
    assert not result.stdout
    assert set(folder.rglob("*")) == before


def test_several_models_are_named_and_compared_with_the_first(run, folder):
    (folder / "old").mkdir()
    load_model().save(folder / "m.json")
    load_model(FROZEN_MODEL).save(folder / "old" / "m.json")
    options = "synthetic --predictor still --model m.json --model old/m.json --model shipped"
    printed = scores(run, folder, options)
    assert [list(model.values()) for model in printed["models"]] == [
        ["m.json", load_model().fingerprint, "sir"],
        ["old/m.json", load_model(FROZEN_MODEL).fingerprint, "sir@old/m.json"],
        ["shipped", load_model().fingerprint, "sir@shipped"],
    ]
    alone = scores(run, folder, "synthetic --predictor sir --model old/m.json")
    assert printed["rmse"]["sir@old/m.json"] == alone["rmse"]["sir"] != printed["rmse"]["sir"]
    assert set(printed["first_model"]["ratio"]["sir@shipped"].values()) == {1}
    shown = run(f"evaluate {options}", folder).stdout
    assert f"Model shipped, version {load_model().fingerprint}, as sir@shipped" in shown
    assert "ratio to the first model's" in shown


def test_an_older_model_is_scored_without_linear_path_unless_one_is_fitted(run, folder):
    options = f"{ONE_FILE} --model {shlex.quote(str(FROZEN_MODEL))}"
    assert "no linear-path" in scores(run, folder, options)["notes"][-1]
    options += " --predictor linear-path"
    assert "--baseline-from" in run(f"evaluate {options}", folder, status=1).stderr
    fitted = scores(run, folder, f"{options} --baseline-from synthetic")
    assert fitted["best_rival"]["reference"]["100"] == "linear-path"


def test_the_manuals_reader_example_predicts_for_each_person(folder, example, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(example("reader"))
    assert re.findall(r"^(\S+) \d+ \[Displacement", capsys.readouterr().out, re.M) == [
        "synthetic-01",
        "synthetic-02",
    ]
