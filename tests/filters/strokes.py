"""Strokes with known parameters, as traces and as samples."""

import numpy as np

from foreslide.filters.cursor import stroke
from foreslide.filters.trace import Trace

FRAME_MS = 1000 / 60


def parameters(d1=600, d2=80, mu1=-1.3, mu2=-1.0, sigma1=0.3, sigma2=0.2, t0=0.0):
    return np.array([t0, np.log(d1), np.log(d2), mu1, mu2, np.log(sigma1), np.log(sigma2)])


def trace_of(*strokes, seconds=1.5, heading=(1.0, 0.0), interval_ms=FRAME_MS):
    """Like a mouse, it reports whole pixels, and nothing while it is still."""
    t = np.arange(0, 1000 * seconds, interval_ms)
    covered = sum(stroke.distance(each, t / 1000) for each in strokes)
    xy = np.round(500 + np.outer(covered, heading))
    moved = np.r_[True, np.diff(xy, axis=0).any(axis=1)]
    return Trace("person", "file", t[moved], xy[moved], np.zeros(moved.sum(), np.uint8))


def forecasts(predictor, samples, horizons_ms=(100, 300, 500)):
    """Shape (samples, horizons, 3): dx, dy and r90."""
    rows = []
    for sample in samples:
        predictor.observe(sample)
        rows.append([displacement[1:] for displacement in predictor.predict(horizons_ms)])
    return np.array(rows)
