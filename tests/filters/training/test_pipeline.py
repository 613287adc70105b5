from functools import partial
from itertools import product

import numpy as np
import pytest

from foreslide.filters import scoring
from foreslide.filters.cursor.sir.perception import Perception
from foreslide.filters.cursor.sir.settings import CloudSettings
from foreslide.filters.synthetic import synthetic_traces
from foreslide.filters.trace import Trace
from foreslide.filters.training import readout_examples as examples
from foreslide.filters.training.pipeline import TrainingError, train
from foreslide.filters.training.sir_tuning import cloud_error, rehearse, tune_cloud
from tests.filters.strokes import parameters, trace_of
from tests.filters.view.test_fitting import reader_with_keys
from tests.filters.view.test_fitting import trace_of as with_views


def test_refining_on_a_few_minutes_beats_the_shipped_model_on_new_people_of_that_kind(model):
    refined = train([*synthetic_traces(4, 60), with_views(reader_with_keys())], refine=model)
    assert refined.habits.zooms_about_centre > 0.7
    predictors = {"refined": refined.predictor, "shipped": model.predictor}
    scores = scoring.evaluate(
        synthetic_traces(3, 60, seed=9), predictors, horizons_ms=[100, 300], baseline="shipped"
    )
    assert max(scores.ratio["refined"].values()) < 0.97
    assert 0.84 < scores.coverage["refined"][100] < 0.95
    assert refined.trained_on.people == 5
    assert refined.trained_on.refines == model.trained_on


def test_too_little_movement_says_how_much_is_needed():
    with pytest.raises(TrainingError, match=r"found 1 strokes.*at least 20"):
        train([trace_of(parameters())])


def test_tuning_repairs_poor_settings(draws, trace):
    poor = CloudSettings(part_floor_px=100, part_noise=3, total_noise=3)
    tuned = tune_cloud([trace], draws, poor, lambda *_: None)
    (unseen,) = synthetic_traces(1, 120, seed=11)
    rehearsals = [rehearse(unseen, unseen.ticks())]
    assert cloud_error(tuned, draws, rehearsals)[0] < 0.95 * cloud_error(poor, draws, rehearsals)[0]


def test_examples_stop_growing_at_their_limit(model, draws, trace, monkeypatch):
    def count():
        new_perception = partial(Perception, model.sir.cloud, draws)
        random = np.random.default_rng(0)
        return len(examples.collect_examples([trace], new_perception, random, print).inputs)

    unlimited = count()
    monkeypatch.setattr(examples, "_MOST_TICKS", 800)
    assert 200 < count() <= 800 < unlimited / 2


def test_sessions_of_any_length_pace_and_range_do_not_stop_training(model):
    random = np.random.default_rng(0)
    odd = [
        Trace("odd", "odd", step * np.arange(n), random.uniform(-px, px, (n, 2)), np.zeros(n, "u1"))
        for n, step, px in product([1, 2, 6, 40], [0.0, 0.1, 17.0, 1e9], [0, 5, 1e7])
    ]
    assert train([*odd, *synthetic_traces(1, 20)], refine=model).trained_on.people == 2
