"""Scoring predictors on traces, by replaying them as a viewer would have sent them."""

from .evaluation import BASELINE, HORIZONS_MS, Evaluation, evaluate, excerpt
from .replay import PredictorError, Replay, replay
from .scores import Scores

__all__ = [
    "BASELINE",
    "HORIZONS_MS",
    "Evaluation",
    "PredictorError",
    "Replay",
    "Scores",
    "evaluate",
    "excerpt",
    "replay",
]
