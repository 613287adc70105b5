import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from foreslide.filters import Sample
from foreslide.filters.cursor.rivals import (
    RIVAL_NAMES,
    RivalSettings,
    make_rival,
)
from foreslide.filters.cursor.rivals.kalman import Elliptical, Kalman
from foreslide.filters.cursor.rivals.linear import Ewma, Moments
from foreslide.filters.scoring import evaluate, replay
from foreslide.filters.synthetic import synthetic_traces
from foreslide.filters.trace import Trace
from foreslide.filters.training.rival_tuning import refit_linear, tune_rivals

WITH_PATH = ("kalman", "elliptical", "linear-path")
TRAINING = synthetic_traces(4, 60, seed=1)


@pytest.fixture(scope="module")
def tuned():
    return tune_rivals(TRAINING, seed=0)


@pytest.fixture(scope="module")
def unseen(tuned):
    rivals = {name: lambda name=name: make_rival(name, tuned) for name in RIVAL_NAMES}
    return evaluate(synthetic_traces(3, 45, seed=2), rivals, horizons_ms=(100, 300, 500, 1500))


def follow(predictor, samples):
    for sample in samples:
        predictor.observe(Sample(*sample))
    return predictor


def test_tuning_pays_on_unseen_people(unseen):
    for name in ("ewma", "elliptical", "kalman", "linear"):
        for ms in (100, 300):
            assert unseen.rmse[name][ms] < min(unseen.rmse[n][ms] for n in ("still", "velocity"))
    assert max(unseen.ratio[name][100] for name in WITH_PATH) < 0.8


@pytest.mark.parametrize("name", RIVAL_NAMES)
def test_r90_holds_about_nine_errors_in_ten(unseen, name):
    assert all(0.84 < share < 0.96 for share in unseen.coverage[name].values())


def test_best_linear_is_least_squares_on_the_last_eight_steps(tuned):
    (trace,) = synthetic_traces(1, 30, seed=3)
    t = trace.t + 5000 * (trace.t > 15_000)  # with a gap
    trace = Trace("p", "p", t, trace.xy, trace.buttons)
    ticks = trace.ticks()[trace.moved(trace.ticks())]
    past = np.array([trace.position_at(ticks - 100 * lag).ravel() for lag in range(9)]).T
    steps = past[:, :-1] - past[:, 1:]
    moves = trace.position_at(ticks + 300).ravel() - past[:, 0]
    expected = steps @ np.linalg.lstsq(steps, moves)[0]

    refitted = refit_linear(tuned, [trace])
    result = replay(trace, lambda: make_rival("linear", refitted), [300])
    np.testing.assert_allclose(result.predicted.ravel(), expected, atol=0.01)


def test_best_linear_fits_a_trace_with_one_wild_jump(tuned):
    xy = np.array([[0, 0], [0.01, 0], [1e7, 0]])
    trace = Trace("p", "p", np.array([0.0, 100, 2000]), xy, np.zeros(3, dtype=np.uint8))
    predictor = follow(make_rival("linear", refit_linear(tuned, [trace])), [(0, 0, 0), (100, 1, 1)])
    assert all(map(math.isfinite, predictor.predict([2000])[0]))


def test_the_ewma_search_finds_the_weights_that_made_the_steps():
    steps = np.random.default_rng(0).normal(size=(500, 10)).astype(complex)
    made_by = Ewma(window=3, weight=0.47, decay=0.61)
    moves = made_by.displacements(steps, 100.0 * np.arange(1, 21))
    np.testing.assert_allclose(moves[:, 0], steps[:, :3] @ (0.47 * 0.61 ** np.arange(3)))
    fed_back = np.column_stack([moves[:, 0], steps[:, :2]]) @ (0.47 * 0.61 ** np.arange(3))
    np.testing.assert_allclose(moves[:, 1], moves[:, 0] + fed_back)

    moments = Moments()
    moments.add(steps, moves)
    assert Ewma.search(moments, np.array([100.0, 300.0])) == made_by


def steps_of(position, now_ms):
    return -np.diff(position(now_ms - 20.0 * np.arange(21))) * (0.6 + 0.8j)


def test_the_kalman_filter_without_fading_follows_constant_acceleration():
    def position(t):
        return 0.001 * t**2

    kalman = Kalman(step_ms=20, agility=1, velocity_fade_ms=1e6, acceleration_fade_ms=1e6, gain=1)
    (move,) = kalman.displacements(steps_of(position, 400), np.array([300.0]))
    assert move == pytest.approx((position(700) - position(400)) * (0.6 + 0.8j), rel=0.01)


@pytest.mark.parametrize(("threshold", "follows_pulse"), [(0.1, True), (100, False)])
def test_the_elliptical_predictor_finishes_a_fast_pulse(threshold, follows_pulse):
    def position(t):
        t = np.clip(t, 0, 1000)
        return t - np.sin(2 * np.pi * t / 1000) * 1000 / (2 * np.pi)

    elliptical = Elliptical(
        step_ms=20,
        agility=100,
        threshold_px_per_ms=threshold,
        slow_fade_ms=1e6,
        pulse_ms=1000,
        earliest_phase=0.1,
        gain=1,
    )
    (move,) = elliptical.displacements(steps_of(position, 500), np.array([2000.0]))
    assert abs(move) == pytest.approx(500 if follows_pulse else 2 * 2000, rel=0.1)


@pytest.mark.parametrize(
    "times",
    [
        [0, 100, 200, 300],
        [0, 103, 198, 301],
        [0, 100, 300],
        [0, 100, 200, 200, 150, 300],
        [90_000, 0, 100, 200],
        list(range(301)),
    ],
)
def test_uneven_times_do_not_change_a_steady_speed(tuned, times):
    predictor = make_rival("velocity", tuned)
    latest = 0
    for t in times:
        latest = t if t < latest - 1000 else max(latest, t)
        predictor.observe(Sample(t, 2 * latest, -latest))
    (move,) = predictor.predict([250])
    assert (move.ms, move.dx, move.dy) == pytest.approx((250, 500, -250))


PLACE = st.floats(-1e7, 1e7)
TIME = st.floats(0, 1000) | st.floats(allow_nan=False, allow_infinity=False)
SAMPLE = st.tuples(
    TIME, PLACE, PLACE, st.just(0), st.lists(st.tuples(TIME, PLACE, PLACE), max_size=3)
)


@settings(max_examples=60)
@given(samples=st.lists(SAMPLE, max_size=8), horizon=st.floats(0, 2000, exclude_min=True))
def test_output_is_finite_for_any_valid_input(tuned, samples, horizon):
    for name in RIVAL_NAMES:
        for move in follow(make_rival(name, tuned), samples).predict([horizon, 2000]):
            assert all(map(math.isfinite, move))
            assert move.r90 > 0


def test_a_flood_of_events_takes_little_memory(tuned):
    predictor = make_rival("kalman", tuned)
    tracemalloc.start()
    follow(predictor, ((i / 10, i, 0, 0, [(i / 10, i, 0)]) for i in range(12_000)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 80_000


def test_settings_repeat_and_survive_the_model_file(tuned):
    text = tuned.model_dump_json()
    assert tune_rivals(TRAINING, seed=0).model_dump_json() == text
    assert RivalSettings.model_validate_json(text).model_dump_json() == text
    with pytest.raises(ValidationError, match="step_ms"):
        RivalSettings.model_validate_json(text.replace('"step_ms":20.0', '"step_ms":0'))


def test_serving_a_rival_does_not_import_the_optimiser():
    code = "import sys, foreslide.filters.cursor.rivals; sys.exit('scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_linear_path_beats_best_linear_where_it_was_fitted_and_equals_it_with_no_path(tuned):
    rivals = {name: lambda name=name: make_rival(name, tuned) for name in ("linear-path", "linear")}
    with_path, without = (
        evaluate(TRAINING, rivals, horizons_ms=(100, 500), with_path=path) for path in (True, False)
    )
    assert max(with_path.ratio["linear-path"].values()) < 1
    assert set(without.ratio["linear-path"].values()) == {1}
