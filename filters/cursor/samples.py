"""Checks on a cursor sample, made before any predictor takes it in.

A number out of range is an error. A `path` that cannot be the pointer's real events is only
dropped, since a prediction can be made without it.
"""

import logging
import math
from collections.abc import Sequence
from functools import cache

from .predictor import MAX_COORDINATE_PX, Sample

_CLOCK_SLACK_MS = 5.0
"""Clocks are rounded, and devices deliver the odd event a little out of order."""
_OLDEST_LAST_POINT_MS = 2000.0
_FASTEST_PX_PER_MS = 20.0
_NEAR_PX = 100.0

logger = logging.getLogger(__name__)


class CheckedSample(Sample):
    """A sample that is known to be sound, so that predictors need not check it again."""

    __slots__ = ()


def checked(sample: Sample) -> Sample:
    """Give the sample, less a `path` that cannot be right. Raises `ValueError` for bad numbers."""
    if type(sample) is CheckedSample:
        return sample
    for point in (sample[:3], *sample.path):
        try:
            t, x, y = point
        except (TypeError, ValueError):
            raise ValueError("each point of a path must be (t, x, y)") from None
        if not (math.isfinite(t) and abs(x) <= MAX_COORDINATE_PX and abs(y) <= MAX_COORDINATE_PX):
            raise ValueError(
                f"t must be finite, and x and y within ±{MAX_COORDINATE_PX:.0f}, not {t}, {x}, {y}"
            )
    if fault := path_fault(sample.t, sample.x, sample.y, sample.path):
        _log_once(fault)
        return sample._replace(path=())
    return sample


def path_fault(t: float, x: float, y: float, path: Sequence[Sequence[float]]) -> str:
    """Say why `path` cannot be the events that led to (x, y) at time t, or give ""."""
    if not len(path):
        return ""
    last_t, last_x, last_y = path[-1]
    age_ms, distance = t - last_t, abs(x - last_x) + abs(y - last_y)
    if distance > _NEAR_PX and (
        2 * (abs(x - last_t) + abs(y - last_x) + abs(t - last_y)) < abs(age_ms) + distance
        or 8 * (abs(x - last_y) + abs(y - last_x)) < distance
    ):
        return "its points must be [t, x, y], and seem to be in another order"
    newest = -math.inf
    for point in path:
        if point[0] > newest:
            newest = point[0]
        elif point[0] < newest - _CLOCK_SLACK_MS:
            return "its points must be oldest first"
    if newest > t + _CLOCK_SLACK_MS:
        return "it has points later than the sample's t"
    if age_ms > _OLDEST_LAST_POINT_MS:
        return "it ends over 2 s before the sample's t, and must be on the same clock"
    if distance > _NEAR_PX + _FASTEST_PX_PER_MS * abs(age_ms):
        return "it ends far from the sample's x and y, and must be in the same coordinates"
    return ""


@cache
def _log_once(fault: str) -> None:
    logger.warning("A sample's path was ignored: %s", fault)
