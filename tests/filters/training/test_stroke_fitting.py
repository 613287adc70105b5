import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from foreslide.filters.cursor import stroke
from foreslide.filters.cursor.prior import learn_prior
from foreslide.filters.training.peaks import velocity_peaks
from foreslide.filters.training.stroke_fitting import fit_strokes
from tests.filters.strokes import parameters, trace_of


def test_distance_is_the_integral_of_speed():
    t = np.linspace(-0.2, 2, 5000)
    integral = cumulative_trapezoid(stroke.speed(parameters(), t), t, initial=0)
    assert stroke.distance(parameters(), t) == pytest.approx(integral, abs=0.01)
    assert integral[-1] == pytest.approx(600 - 80, abs=0.01)


@pytest.mark.parametrize(
    "known",
    [
        parameters(),
        parameters(d1=1500, d2=300, mu1=-1.6, mu2=-1.35, sigma1=0.25, sigma2=0.2),
        parameters(d1=400, d2=20, mu1=-1.0, mu2=-0.8, sigma1=0.4, sigma2=0.15),
    ],
)
def test_a_known_strokes_curve_is_recovered(known):
    (fitted,) = fit_strokes([trace_of(known, seconds=2, heading=(0.6, 0.8))])
    t = np.linspace(0, 1.2, 200)
    true, found = (
        stroke.speed(known, t),
        stroke.speed(fitted.parameters, t - fitted.start_ms / 1000),
    )
    assert 10 * np.log10((true**2).sum() / ((true - found) ** 2).sum()) > 27
    assert fitted.snr_db > 25


def test_peaks_are_cut_at_a_dip_and_at_a_rest_and_keep_their_times():
    trace = trace_of(parameters(), parameters(t0=0.4), parameters(t0=60), seconds=62)
    peaks = velocity_peaks(trace)
    assert [peak.start_ms for peak in peaks] == pytest.approx([90, 480, 60_090], abs=50)
    assert [peak.distances.sum() for peak in peaks] == pytest.approx([520] * 3, rel=0.05)


def test_em_finds_two_kinds_of_stroke_and_draws_from_both():
    random = np.random.default_rng(0)
    small, large = parameters(d1=30, d2=3), parameters(d1=900, d2=90)
    strokes = np.vstack([[small] * 100, [large] * 300]) + random.normal(0, 0.05, (400, 7))
    prior = learn_prior(strokes, seed=0)
    assert sorted(prior.weights) == pytest.approx([0.25, 0.75])
    drawn, _ = prior.draw(4000, random)
    big = drawn[:, drawn[stroke.LOG_D1] > 5]
    assert big.shape[1] == pytest.approx(3000, rel=0.05)
    assert big.mean(axis=1) == pytest.approx(large, abs=0.02)
    assert big.std(axis=1) == pytest.approx([0.05] * 7, abs=0.01)
