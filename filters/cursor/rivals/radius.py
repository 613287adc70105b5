"""A rival's `r90`: the 90th percentile of its error, given how fast the cursor has been moving."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from ...stored import Stored
from ...trace import Floats
from .forecast import MAX_WEIGHT, Weight
from .history import Steps

RADIUS_HORIZONS_MS = np.array([100.0, 200.0, 300.0, 500.0, 700.0, 1000.0, 2000.0])
_COVERAGE = 0.9
_FEATURES = 5
_MAX_STEP_PX = 2000.0  # Nothing was learned about faster steps.
_MAX_LOG_RADIUS = 18.0
_KNOTS_MS = np.r_[0.0, RADIUS_HORIZONS_MS]

_Row = Annotated[tuple[Weight, ...], Field(min_length=_FEATURES, max_length=_FEATURES)]


class Radius(Stored):
    """Quantile regression of log error on the last two steps' log lengths, for each horizon."""

    weights: tuple[_Row, ...] = Field(
        min_length=len(RADIUS_HORIZONS_MS), max_length=len(RADIUS_HORIZONS_MS)
    )

    def at(self, steps: Steps, horizons_ms: Floats) -> Floats:
        log_radii = np.minimum(np.dot(self.weights, _features(steps)), _MAX_LOG_RADIUS)
        radii = np.interp(horizons_ms, _KNOTS_MS, [0.0, *np.expm1(log_radii)])
        return np.asarray(np.maximum(radii, 1.0))

    @classmethod
    def fit(cls, steps: Steps, errors_px: Floats) -> Self:
        """Fit to errors of shape (ticks, `RADIUS_HORIZONS_MS`)."""
        features = _features(steps).T
        rows = [_quantile_regression(features, np.log1p(column)) for column in errors_px.T]
        return cls(weights=np.clip(rows, -MAX_WEIGHT, MAX_WEIGHT).round(4).tolist())


def _features(steps: Steps) -> Floats:
    last, before = np.log1p(np.minimum(np.abs(steps[..., :2]), _MAX_STEP_PX)).T
    return np.array([last > 0, last == 0, last, last**2, before], dtype=np.float64)


def _quantile_regression(features: Floats, targets: Floats) -> Floats:
    """Minimise the pinball loss by iteratively reweighted least squares."""
    weights = np.ones(len(targets))
    for _ in range(40):
        weighted = features.T * weights
        solution = np.linalg.lstsq(weighted @ features, weighted @ targets, rcond=1e-10)[0]
        residuals = targets - features @ solution
        slopes = np.where(residuals > 0, _COVERAGE, 1 - _COVERAGE)
        weights = slopes / np.maximum(np.abs(residuals), 0.01)
    return np.asarray(solution, dtype=np.float64)
