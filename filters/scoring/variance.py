"""Bartlett's and Levene's tests of whether the error's variance differs between people."""

from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel
from scipy import stats

from ..trace import Floats

_MIN_TICKS = 3


class Outcome(BaseModel):
    statistic: float
    p: float


class VarianceTests(BaseModel):
    """Bartlett's test assumes normal errors. Levene's, about the median, stands heavy tails."""

    bartlett: Outcome
    levene: Outcome


def variance_tests(errors_by_person: Iterable[Floats]) -> VarianceTests | None:
    """Give None unless at least two people have errors that vary."""
    groups = [e for e in errors_by_person if len(e) >= _MIN_TICKS and np.ptp(e) > 1e-6]
    if len(groups) < 2:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        bartlett, levene = stats.bartlett(*groups), stats.levene(*groups, center="median")
    return VarianceTests(
        bartlett=Outcome(statistic=float(bartlett.statistic), p=float(bartlett.pvalue)),
        levene=Outcome(statistic=float(levene.statistic), p=float(levene.pvalue)),
    )
