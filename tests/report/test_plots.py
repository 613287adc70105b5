from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreslide.app.report import plots
from foreslide.app.report.style import colours
from foreslide.app.report.tables import short_labels
from foreslide.filters import load_model
from foreslide.filters.model import PREDICTOR_NAMES
from foreslide.filters.scoring import evaluate
from foreslide.filters.synthetic import synthetic_traces


def test_long_names_keep_the_part_that_differs():
    names = [f"st-marys-histopathology-consultant-{n}-workstation-in-room-4" for n in ("ann", "bo")]
    assert short_labels([*names, "cy"], 30) == [
        "st-marys-h…nsultant-ann-works…",
        "st-marys-h…nsultant-bo-workst…",
        "cy",
    ]


@given(st.lists(st.text("ab", max_size=40), unique=True, max_size=8))
def test_different_names_get_different_labels(names):
    assert len(set(short_labels(names, 12))) == len(names)


def test_every_predictor_has_a_colour_of_its_own():
    names = [*(f"mine:Class{n}" for n in range(20)), *PREDICTOR_NAMES]
    assert len(set(colours(names).values())) == len(names)


@pytest.mark.parametrize("lowest", [0.9, 0.81, 0.77, 0.2])
def test_the_coverage_axis_is_labelled_exactly(lowest):
    predictors = {name: partial(load_model().predictor, name) for name in ("linear", "still")}
    evaluation = evaluate(synthetic_traces(1, 2), predictors, horizons_ms=[100])
    evaluation.coverage = {"linear": {100: 0.9}, "still": {100: lowest}}
    axis = plots.calibration(evaluation).axes[0].yaxis
    for tick, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True):
        assert float(label.get_text().rstrip("%")) == pytest.approx(100 * tick)
