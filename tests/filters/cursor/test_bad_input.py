from math import inf, nan

import pytest

from foreslide.filters import Sample
from foreslide.filters.model import PREDICTOR_NAMES
from tests.filters.strokes import forecasts

every_predictor = pytest.mark.parametrize("name", PREDICTOR_NAMES)

STROKE = [Sample(100 * tick, 10 * tick**2, 50) for tick in range(6)]
BAD_SAMPLES = [
    (Sample(nan, 1, 1), "t must be finite"),
    (Sample(250, inf, 1), "not 250, inf, 1"),
    (Sample(250, 1, -1e200), "within ±10000000"),
    (Sample(250, 1, 1, path=[(240, 1, nan)]), "not 240, 1, nan"),
    (Sample(250, 1, 1, path=[(240, 1)]), r"must be \(t, x, y\)"),
    (Sample(250, 1, 1, path=[(240, 1, 1, 1)]), r"must be \(t, x, y\)"),
    (Sample(250, 1, 1, path=[240, 1, 1]), r"must be \(t, x, y\)"),
]


@every_predictor
def test_a_bad_sample_is_refused_and_changes_nothing(model, name):
    expected = forecasts(model.predictor(name), STROKE)[3:]
    predictor = model.predictor(name)
    forecasts(predictor, STROKE[:3])
    for sample, cause in BAD_SAMPLES:
        with pytest.raises(ValueError, match=cause):
            predictor.observe(sample)
    assert (forecasts(predictor, STROKE[3:]) == expected).all()


@every_predictor
def test_horizons_run_from_0_to_2000_ms(model, name):
    predictor = model.predictor(name)
    now, furthest = forecasts(predictor, STROKE, [0, 2000])[-1]
    assert (now[:2] == 0).all()
    assert 0 <= now[2] < furthest[2]
    for ms in (-1, 2001, nan):
        with pytest.raises(ValueError, match=f"from 0 to 2000 ms, not {ms}"):
            predictor.predict([100, ms])


@every_predictor
def test_a_path_that_cannot_be_right_is_ignored(model, name):
    still = [Sample(5000 + 100 * tick, 640, 360) for tick in range(4)]
    transposed = [sample._replace(path=[(640, 360, sample.t - 9)]) for sample in still]
    assert (forecasts(model.predictor(name), transposed)[..., :2] == 0).all()
