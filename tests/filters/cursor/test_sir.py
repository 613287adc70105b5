from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import sampling
from foreslide.filters import Sample, scoring
from foreslide.filters.cursor import stroke
from foreslide.filters.synthetic import synthetic_traces
from foreslide.filters.trace import Trace
from foreslide.filters.training.classic_tuning import likeliest_deviations
from tests.filters.strokes import forecasts, parameters, trace_of

both_filters = pytest.mark.parametrize("name", ["sir", "sir-classic"])

coordinates = st.floats(-1e7, 1e7) | st.integers(0, 50)
any_time = st.floats(allow_nan=False, allow_infinity=False)
time_steps = st.sampled_from([0, 1e-9, 1, 100, 100, 100, 240, 5000, -100]) | st.floats(-300, 300)


@st.composite
def sessions(draw):
    t, samples = draw(st.just(0.0) | any_time), []
    for _ in range(draw(st.integers(1, 12))):
        t = draw(any_time) if draw(st.integers(0, 9)) == 0 else t + draw(time_steps)
        event_times = st.floats(-150, 20).map(lambda offset, t=t: t + offset) | any_time
        path = draw(st.lists(st.tuples(event_times, coordinates, coordinates), max_size=4))
        samples.append(
            Sample(t, draw(coordinates), draw(coordinates), draw(st.integers(0, 3)), path)
        )
    return samples


@both_filters
@settings(max_examples=150, deadline=None, derandomize=True)
@given(samples=sessions())
def test_output_is_finite_for_any_valid_input(model, name, samples):
    predictor = model.predictor(name)
    rows = forecasts(predictor, samples, [1, 100, 777, 2000])
    assert np.isfinite(rows).all()
    assert (rows[..., 2] > 0).all()
    if name == "sir" and (estimate := predictor.stroke()):
        assert np.isfinite([*estimate[:7], *estimate.heading, *estimate.remaining_px]).all()


@both_filters
def test_a_long_wild_session_stays_finite(model, name):
    random = np.random.default_rng(0)
    t = np.cumsum(random.choice([1, 20, 100, 240], 1500))
    xy = random.uniform(-1e7, 1e7, (1500, 2)) * random.choice([1, 1, 1e-6], (1500, 1))
    assert np.isfinite(forecasts(model.predictor(name), map(Sample, t, *xy.T))).all()


@both_filters
def test_it_points_the_way_a_stroke_goes_and_then_rests(model, name):
    trace = trace_of(parameters(), heading=(-0.6, 0.8))
    rows = forecasts(model.predictor(name), trace.samples(np.arange(0, 1500.0, 100)))
    dx, dy, _ = rows[2, 0]
    assert np.hypot(dx, dy) > 60
    assert (-0.6 * dx + 0.8 * dy) / np.hypot(dx, dy) > 0.97
    assert not rows[-1, :, :2].any()


@both_filters
def test_the_seed_decides_the_predictions(model, name, trace):
    samples = list(trace.samples(trace.ticks()[:100]))
    first, again, other = (forecasts(model.predictor(name, seed=s), samples) for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("turn", [np.diag([-1, -1]), np.diag([-1, 1])], ids=["turned", "mirrored"])
def test_clock_and_origin_do_not_matter_and_neither_side_is_favoured(model, trace, turn):
    moved = replace(trace, t=trace.t + 1.8e12, xy=trace.xy @ turn - 4000)
    plain, other = (
        forecasts(model.predictor(), each.samples(each.ticks()[:80])) for each in (trace, moved)
    )
    assert np.median(np.abs(other[..., :2] - plain[..., :2] @ turn)[plain[..., 0] != 0]) < 0.01


def test_horizons_between_the_read_outs_own_are_interpolated(model):
    trace = trace_of(parameters())
    rows = forecasts(model.predictor(), trace.samples(np.array([0, 100, 200.0])), [300, 400, 500])
    assert rows[-1, 1] == pytest.approx((rows[-1, 0] + rows[-1, 2]) / 2)


def test_the_stroke_estimate_draws_the_speed_just_seen_and_brackets_the_end(model):
    known, predictor = parameters(mu1=-1.1, mu2=-0.8), model.predictor()
    trace = trace_of(known, heading=(0, -1))
    forecasts(predictor, trace.samples(np.arange(0, 401.0, 100)))
    estimate = predictor.stroke()
    found = parameters(*estimate[1:7], t0=estimate.t0 / 1000)
    assert stroke.speed(found, 0.36) == pytest.approx(stroke.speed(known, 0.36), rel=0.3)
    assert estimate.heading == (0, -1)
    low, middle, high = estimate.remaining_px
    assert low < middle < high
    assert low < 520 - stroke.distance(known, 0.4) < high
    predictor.observe(Sample(1000, *trace.position_at(np.array(400.0))))
    assert predictor.stroke() is None


def test_it_learns_a_hand_unlike_any_it_was_trained_on(model):
    angles = 0.5 * np.arange(900)
    circling = 80 * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = forecasts(model.predictor(), map(Sample, 100.0 * np.arange(900), *circling.T), [300])
    errors = np.hypot(*(circling[3:] - circling[:-3] - rows[:-3, 0, :2]).T)
    assert errors[-50:].mean() < 0.25 * errors[5:25].mean()
    assert rows[-50:, 0, 2].mean() < 0.5 * rows[5:25, 0, 2].mean()


@pytest.mark.parametrize("with_path", [True, False])
def test_the_shipped_model_beats_the_rivals_on_synthetic_traces_with_a_fair_radius(
    model, with_path
):
    names = ("sir", "sir-classic", "linear", "kalman", "still")
    scores = scoring.evaluate(
        synthetic_traces(2, 120, seed=3),
        {name: partial(model.predictor, name) for name in names},
        horizons_ms=[100, 300],
        with_path=with_path,
    )
    for ms in (100, 300):
        assert min(names, key=lambda name: scores.rmse[name][ms]) == "sir"
        assert 0.86 < scores.coverage["sir"][ms] < 0.95
    assert scores.rmse["sir-classic"][100] < scores.rmse["still"][100]


def test_the_repaired_loss_finds_the_deviations_that_made_the_data():
    deviations = np.array([300, 0.02, 1.5])
    samples = np.random.default_rng(0).normal(0, deviations, (4000, 3))
    assert likeliest_deviations(samples) == pytest.approx(deviations, rel=0.03)


@pytest.mark.parametrize("side", [1, -1])
def test_the_forecast_bends_the_way_that_the_hand_is_turning(model, side):
    t = np.arange(0, 301, 1000 / 60)
    angles = stroke.distance(parameters(), t / 1000) / 300
    xy = 300 * np.column_stack([np.sin(angles), side * (1 - np.cos(angles))])
    trace = Trace("person", "file", t, xy, np.zeros(len(t), np.uint8))
    predictor = model.predictor()
    dx, dy, _ = forecasts(predictor, trace.samples(np.arange(0, 301.0, 100)))[-1, 0]
    assert 0.05 < side * np.angle(complex(dx, dy) / complex(*predictor.stroke().heading)) < 0.8


@pytest.mark.parametrize("interval_ms", [150, 250, 400])
def test_r90_holds_for_a_client_that_samples_slowly_with_no_path(model, interval_ms):
    figures = sampling.measure(model, synthetic_traces(2, 120, seed=3), interval_ms, path=False)
    assert all(0.83 < share < 0.97 for share in figures["coverage"])


def test_a_slow_clients_stroke_is_timed_on_its_own_clock(model):
    predictor = model.predictor()
    forecasts(predictor, [Sample(200 * step, 50 * step, 0) for step in range(60)])
    assert 0 < 200 * 59 - predictor.stroke().t0 < 1000
