"""The rivals: simpler cursor predictors that the particle filter is measured against."""

from .predictor import RIVAL_NAMES, RivalSettings, make_rival

__all__ = ["RIVAL_NAMES", "RivalSettings", "make_rival"]
