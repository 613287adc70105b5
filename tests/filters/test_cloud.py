import numpy as np
import pytest

from foreslide.filters import stroke
from foreslide.filters.sir import layout
from foreslide.filters.sir.cloud import Cloud, systematic_resample
from foreslide.filters.sir.kernel import CompiledCloud
from foreslide.filters.sir.settings import CloudSettings
from foreslide.filters.sir.tuning import rehearse
from tests.filters.strokes import parameters

both_filters = pytest.mark.parametrize("cloud_type", [Cloud, CompiledCloud])


def observation_of(known, tick):
    observation = np.zeros(layout.OBSERVATION_SIZE)
    observation[[layout.ELAPSED_S, layout.DETAIL, layout.AFRESH]] = 0.1, 1, tick == 0
    covered = stroke.distance(known, 0.1 * (tick + layout.PART_EDGES))
    observation[layout.DISTANCES :] = np.abs(np.diff(covered))
    return observation


def test_systematic_resampling_gives_each_particle_its_share():
    parents = systematic_resample(np.array([0.5, 0, 0.125, 0.375]), 8, 0.3)
    assert np.bincount(parents).tolist() == [4, 0, 1, 3]


@pytest.mark.parametrize("count", [37, 256])
def test_the_kernel_takes_the_same_step_as_the_numpy_filter(model, draws, trace, count):
    settings = model.sir.cloud.model_copy(update={"particles": count})
    plain, kernel = Cloud(settings, draws, 3), CompiledCloud(settings, draws, 3)
    observations = rehearse(trace, trace.ticks()).observations
    for observation in observations[::9]:
        observation[layout.DETAIL] = 0
    agreed = []
    for observation in observations:
        # Rounding now and then moves a tooth of the comb to the next particle, which spoils that
        # step's comparison, so each step starts level.
        plain.particles, plain.weights = (
            kernel.particles.astype(float),
            kernel.weights.astype(float),
        )
        plain.step(observation)
        kernel.step(observation)
        agreed.append(
            [
                np.allclose(kernel.particles, plain.particles, atol=2e-3),
                np.abs(kernel.weights - plain.weights).sum() < 5e-3,
                np.allclose(kernel.summary, plain.summary, rtol=5e-3, atol=2e-2),
                np.allclose(kernel.remaining_px, plain.remaining_px, rtol=2e-3, atol=0.5),
            ]
        )
    assert len(agreed) > 200
    assert np.mean(agreed, axis=0).min() > 0.97


@both_filters
def test_the_error_falls_as_a_stroke_unfolds(cloud_type, model, draws):
    random, errors = np.random.default_rng(0), []
    for seed in range(20):
        d1 = random.uniform(300, 1500)
        known = parameters(d1, d1 / 10, random.uniform(-1.1, -0.9), -0.7, random.uniform(0.3, 0.4))
        cloud = cloud_type(model.sir.cloud, draws, seed)
        for tick in range(6):
            cloud.step(observation_of(known, tick))
            left = 0.9 * d1 - stroke.distance(known, 0.1 * (tick + 1))
            errors.append(abs(cloud.remaining_px @ cloud.weights - left) / d1)
    by_tick = np.reshape(errors, (20, 6)).mean(axis=0)
    assert by_tick[0] > 2 * by_tick[3] > 4 * by_tick[5]


@both_filters
def test_newborn_particles_find_a_stroke_that_the_cloud_had_lost(cloud_type, draws):
    def forecast(newborn_share):
        cloud = cloud_type(CloudSettings(newborn_share=newborn_share), draws, 0)
        for tick in range(9):
            cloud.step(observation_of(parameters(d1=60, d2=5), tick))
        for tick in (1, 2):
            cloud.step(observation_of(second, tick))
        return cloud.summary[layout.MEAN_PX + 1]

    second = parameters(d1=1200, mu1=-1.1, mu2=-0.8)
    true = np.diff(stroke.distance(second, np.array([0.3, 0.4])))[0]
    assert forecast(0.0) < 0.2 * true < 0.4 * true < forecast(0.6) < 1.6 * true


@both_filters
def test_the_prior_follows_a_persons_tempo(cloud_type, model, draws):
    def tempo(mu):
        cloud = cloud_type(model.sir.cloud, draws, 0)
        for tick in [*range(8)] * 15:
            cloud.step(observation_of(parameters(mu1=mu, mu2=mu + 0.3), tick))
        return cloud.summary[layout.TEMPO]

    assert tempo(-0.8) > tempo(-1.9) + 0.3


@both_filters
def test_steady_motion_does_not_lead_the_habit_away(cloud_type, model, draws):
    cloud, observation = cloud_type(model.sir.cloud, draws, 0), observation_of(parameters(), 1)
    observation[layout.DISTANCES :] = 40 * np.diff(layout.PART_EDGES)
    for _ in range(500):
        cloud.step(observation)
    assert cloud.summary[layout.TEMPO] <= 1
    assert cloud.summary[layout.MEAN_PX + 1] == pytest.approx(40, rel=0.4)
