"""The SIR particle filter in plain NumPy. It is the definition that `kernel.py` is held to.

Each particle is one delta-lognormal stroke that the hand may be making. A step resamples them,
moves them by a Gaussian walk, replaces some with new strokes from the prior, and weighs them all
by the distances just observed.
"""

import numpy as np
from numpy.typing import NDArray

from .. import stroke
from ..predictor import TICK_MS
from ..stroke import LOG_D1, LOG_D2, LOG_SIGMA1, MU1, MU2, T0
from ..trace import Floats
from . import layout
from .draws import ONSET, Draws, Turn
from .layout import SIZE_VARIANCE
from .settings import CloudSettings

TICK_S = TICK_MS / 1000
HABIT_MIN_PX = 3.0
"""Smaller moves are jitter, and say nothing of the person's strokes."""
LEAST_LIKELIHOOD = 1e-20
"""Keeps the weights defined when no particle explains an observation."""


def systematic_resample(weights: Floats, count: int, offset: float) -> NDArray[np.intp]:
    """Lay a comb of evenly spaced teeth over the weights, and give the particle under each."""
    teeth = (np.arange(count) + offset) / max(count, 1)
    return np.minimum(np.searchsorted(np.cumsum(weights), teeth), len(weights) - 1)


def student_t(squared_score: Floats) -> Floats:
    """The density, up to a constant, with three degrees of freedom: mice make wild readings."""
    return np.asarray(1 / (1 + squared_score / 3) ** 2)


class StrokeModel:
    """The laws of birth, walk and observation, apart from the algorithm that uses them."""

    def __init__(self, settings: CloudSettings) -> None:
        self.settings = settings

    def walk(self, particles: Floats, elapsed_s: float, normals: Floats) -> None:
        """Equation 6.4, with variances that grow with the time that has passed."""
        ticks = elapsed_s / TICK_S
        particles[:7] += np.sqrt(ticks) * np.array(self.settings.walk)[:, None] * normals
        particles[T0] -= elapsed_s
        particles[SIZE_VARIANCE] += ticks * self.settings.size_drift**2

    def newborn(self, drawn: Floats, habit: Floats) -> Floats:
        """Start strokes from the prior a moment ago, at this person's usual size and tempo."""
        particles = drawn[:ONSET].copy()
        particles[T0] -= self.settings.onset_s * drawn[ONSET]
        particles[LOG_D1 : LOG_D2 + 1] += habit[0]
        particles[MU1 : MU2 + 1] += habit[1]
        return particles

    def birth_odds(self, observation: Floats) -> float:
        ticks = observation[layout.ELAPSED_S] / TICK_S
        turning = 1 + self.settings.turn_odds * observation[layout.TURN]
        return float(self.settings.birth_odds * ticks * turning)

    def observe(self, particles: Floats, observation: Floats) -> Floats:
        """Correct each particle's size by the total distance, and give its likelihood."""
        edges_s = (layout.PART_EDGES[:, None] - 1) * observation[layout.ELAPSED_S]
        expected = np.maximum(np.diff(stroke.distance(particles, edges_s), axis=0), 0)
        observed = observation[layout.DISTANCES :]
        likelihood = self._observe_total(particles, expected.sum(axis=0), observed.sum())
        if observation[layout.DETAIL]:
            likelihood *= self._shape_likelihood(expected, observed)
        return likelihood + LEAST_LIKELIHOOD

    def _observe_total(self, particles: Floats, expected: Floats, observed: float) -> Floats:
        """An extended Kalman update of log size, damped where the surprise is large."""
        floor = self.settings.total_floor_px
        noise_variance = self.settings.total_noise**2 + (0.5 * floor / (observed + floor)) ** 2
        surprise = np.log(observed + floor) - np.log(expected + floor)
        slope = expected / (expected + floor)
        variance = particles[SIZE_VARIANCE] * slope**2 + noise_variance
        gain = particles[SIZE_VARIANCE] * slope / variance
        squared_score = surprise**2 / variance
        particles[LOG_D1 : LOG_D2 + 1] += gain * surprise / (1 + squared_score / 12)
        particles[SIZE_VARIANCE] *= 1 - gain * slope
        return np.asarray(student_t(squared_score) / np.sqrt(variance))

    def _shape_likelihood(self, expected: Floats, observed: Floats) -> Floats:
        """Judge how the total is shared among the parts, with noise that grows with speed."""
        steady = observed.sum() * np.diff(layout.PART_EDGES)
        noise = self.settings.part_floor_px + self.settings.part_noise * (observed + steady) / 2
        rescaled = expected * (observed.sum() + 1e-3) / (expected.sum(axis=0) + 1e-3)
        squared_scores = ((observed[:, None] - rescaled) / noise[:, None]) ** 2
        squared_scores[-1] *= self.settings.recency
        return np.asarray(student_t(squared_scores).prod(axis=0))


def summarise(particles: Floats, weights: Floats, late_s: float, summary: Floats) -> Floats:
    """Fill in what the cloud expects, and give the distance that each particle has left."""
    covered = stroke.distance(particles, late_s + np.r_[0, layout.AHEAD_S][:, None])
    ahead = np.maximum(covered[1:] - covered[0], 0)
    mean, mean_root = ahead @ weights, np.sqrt(ahead) @ weights
    summary[layout.MEAN_PX : layout.SPREAD] = mean
    summary[layout.SPREAD : layout.NEWBORN] = np.sqrt(
        np.maximum(mean - mean_root**2, 0) / (mean + 1)
    )
    typical = particles @ weights
    summary[layout.LOG_AGE] = np.log(max(-typical[T0], 0.01))
    summary[[layout.LOG_SIZE, layout.LOG_DELAY, layout.LOG_WIDTH]] = typical[
        [LOG_D1, MU1, LOG_SIGMA1]
    ]
    summary[layout.PHASE] = covered[0] * np.exp(-particles[LOG_D1]) @ weights
    return np.asarray(ahead[-1])


class Cloud:
    """One session's particles."""

    def __init__(self, settings: CloudSettings, draws: Draws, seed: int) -> None:
        count = settings.particles
        self.particles = np.zeros((layout.PARTICLE_SIZE, count))
        self.weights = np.full(count, 1 / count)
        self.remaining_px = np.zeros(count)
        self.habit = np.zeros(2)
        """How far this person's log size and tempo (µ) lie from the prior's."""
        self.summary = np.zeros(layout.SUMMARY_SIZE)
        self._model, self._draws, self._turns = StrokeModel(settings), draws, draws.turns(seed)

    def step(self, observation: Floats) -> None:
        count, turn = len(self.weights), next(self._turns)
        survivors = int(count * (1 - self._model.settings.newborn_share))
        if observation[layout.AFRESH]:
            survivors = 0
        self.particles = self._propose(survivors, observation[layout.ELAPSED_S], turn)

        # Newborns are many, so that a new or lost stroke is found at once, but share a fair weight.
        odds = self._model.birth_odds(observation)
        weights = self._model.observe(self.particles, observation)
        weights[:survivors] /= max(survivors, 1)
        weights[survivors:] *= odds / max(count - survivors, 1)
        self.weights = weights / weights.sum()

        late_s = observation[layout.LATE_S]
        self.remaining_px = summarise(self.particles, self.weights, late_s, self.summary)
        self.summary[layout.NEWBORN] = self.weights[survivors:].sum()
        self.summary[layout.EVIDENCE] = np.log(weights.sum() / (1 + odds))
        self._learn_habit(observation)

    def _propose(self, survivors: int, elapsed_s: float, turn: Turn) -> Floats:
        kept = self.particles[:, systematic_resample(self.weights, survivors, turn.comb_offset)]
        normals = self._draws.normals[turn.first_normal :][: 7 * survivors].astype(float)
        self._model.walk(kept, elapsed_s, normals.reshape(7, survivors))
        drawn = self._draws.strokes[:, turn.first_stroke :][:, : len(self.weights) - survivors]
        return np.hstack([kept, self._model.newborn(drawn.astype(float), self.habit)])

    def _learn_habit(self, observation: Floats) -> None:
        if observation[layout.DISTANCES :].sum() > HABIT_MIN_PX:
            believed = self.summary[[layout.LOG_SIZE, layout.LOG_DELAY]]
            offset = believed - self._draws.prior_mean[[LOG_D1, MU1]]
            rate = self._model.settings.habit_rate * observation[layout.ELAPSED_S] / TICK_S
            self.habit += rate * (offset - self.habit)
        self.summary[layout.TEMPO] = self.habit[1]
