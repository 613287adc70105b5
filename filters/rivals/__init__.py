"""The predictors that the SIR filter is measured against."""

from .predictor import RIVAL_NAMES, RivalSettings, make_rival
from .tuning import refit_linear, tune_rivals

__all__ = ["RIVAL_NAMES", "RivalSettings", "make_rival", "refit_linear", "tune_rivals"]
