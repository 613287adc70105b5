"""From errors to scores, with intervals from a bootstrap over people."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from ..trace import Floats

_RESAMPLES = 2000
_INTERVAL_PERCENTILES = (2.5, 97.5)

T = TypeVar("T")
Table = dict[str, dict[int, T]]
"""A value for each predictor and horizon in ms."""


class Scores(BaseModel):
    """A ratio is NaN (null in JSON) where the baseline makes no error."""

    ticks: int
    rmse: Table[float]
    ratio: Table[float]
    coverage: Table[float]
    """The share of errors within `r90`."""
    mean_r90: Table[float]
    rmse_interval: Table[tuple[float, float]] | None = None
    """95%; it takes two people or more."""
    ratio_interval: Table[tuple[float, float]] | None = None


def tally(errors: Floats, radii: Floats) -> Floats:
    """Reduce (ticks, horizons) to sums that add up across files, with shape (4, horizons)."""
    counts = np.full(errors.shape[1], len(errors))
    return np.array([counts, (errors**2).sum(0), (errors <= radii).sum(0), radii.sum(0)])


def score(
    tallies: Floats, names: Sequence[str], horizons_ms: Sequence[int], *, baseline: str, seed: int
) -> Scores | None:
    """Score tallies of shape (people, predictors, 4, horizons), or give None if all are empty."""
    tallies = tallies[tallies[:, 0, 0, 0] > 0]
    if not len(tallies):
        return None

    def table(values: Floats) -> Table[T]:
        rows = zip(names, np.round(values, 4).tolist(), strict=True)
        return {name: dict(zip(horizons_ms, row, strict=True)) for name, row in rows}

    def to_baseline(rmse: Floats) -> Floats:
        reference = rmse[..., [names.index(baseline)], :]
        return np.asarray(rmse / np.where(reference > 1e-9, reference, np.nan))

    def interval(resampled: Floats) -> Floats:
        return np.moveaxis(np.percentile(resampled, _INTERVAL_PERCENTILES, axis=0), 0, -1)

    counts, squares, covered, radii = tallies.sum(axis=0).swapaxes(0, 1)
    rmse = np.sqrt(squares / counts)
    resampled = _bootstrap_rmse(tallies, seed) if len(tallies) > 1 else None
    return Scores(
        ticks=int(counts[0, 0]),
        rmse=table(rmse),
        ratio=table(to_baseline(rmse)),
        coverage=table(covered / counts),
        mean_r90=table(radii / counts),
        rmse_interval=None if resampled is None else table(interval(resampled)),
        ratio_interval=None if resampled is None else table(interval(to_baseline(resampled))),
    )


def _bootstrap_rmse(tallies: Floats, seed: int) -> Floats:
    """Redraw people, since one person's ticks are far from independent.

    Every predictor gets the same draws, so that a ratio's interval is that of a paired comparison.
    """
    random = np.random.default_rng(seed)
    people = len(tallies)
    counts, squares = tallies[:, 0, 0, 0], tallies[:, :, 1].reshape(people, -1)
    draws = (random.multinomial(people, np.full(people, 1 / people)) for _ in range(_RESAMPLES))
    mean_squares = np.array([times @ squares / (times @ counts) for times in draws])
    return np.asarray(np.sqrt(mean_squares).reshape(_RESAMPLES, tallies.shape[1], -1))
