"""Turns the columns of a QuPath view-tracker log into pointer events and views.

QuPath logs the visible region and the cursor in image pixels, and no buttons. Points are complex
numbers here, x + iy, so that turning one is a product.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...filters.cursor.predictor import MAX_COORDINATE_PX, TICK_MS
from ...filters.trace import Floats
from ...filters.view_log import GESTURES, ViewLog
from .errors import TraceError
from .events import Events, LoggedViews

REQUIRED = {"width", "height", "canvas width", "canvas height"}
OPTIONAL = {"downsample factor", "rotation", "cursor x", "cursor y"}
ONE_LINE_EXPORT = (
    "QuPath's Export button wrote this log on one line, so its rows cannot be told apart. Use the "
    "file that QuPath saved while recording: PROJECT/data/NUMBER/recordings/NAME.tsv"
)

_MIN_CURSOR_SHARE = 0.1
_MIN_DOWNSAMPLE = 1e-3
_LONGEST_PAUSE_IN_A_DRAG_MS = 150.0
_HOVER, _CANVAS = GESTURES.index("hover"), GESTURES.index("canvas")


def read_session(columns: Mapping[str, Floats], person: str, session: str) -> Events:
    """A pan at constant zoom counts as a drag. With next to no cursor, follow the view's centre."""
    t, missing = columns["t"], np.full(len(columns["t"]), np.nan)
    downsample = _downsample(columns, columns.get("downsample factor", missing))
    radians = np.nan_to_num(columns.get("rotation", missing))
    turn = np.exp(1j * radians)
    half_size = (columns["width"] + 1j * columns["height"]) / 2
    canvas = np.maximum(columns["canvas width"], 1) + 1j * np.maximum(columns["canvas height"], 1)
    image_centre = columns["x"] + 1j * columns["y"] + half_size
    image_cursor = columns.get("cursor x", missing) + 1j * columns.get("cursor y", missing)

    screen_pans = np.diff(image_centre, prepend=image_centre[0]) * turn / downsample
    same_zoom = np.isclose(downsample, np.r_[downsample[0], downsample[:-1]], rtol=0.01)
    panned = (screen_pans != 0) & same_zoom

    known = np.isfinite(image_cursor) & (image_cursor != -1 - 1j)
    has_cursor = bool(known.mean() >= _MIN_CURSOR_SHARE)
    if has_cursor:
        # A turned view's region is a bounding box, whose corner is no longer the canvas's.
        screen_centre = np.where(turn == 1, half_size / downsample, canvas / 2)
        screen = screen_centre + (image_cursor - image_centre) * turn / downsample
    else:
        # Adding up steps, each at its own zoom, keeps a change of zoom from looking like a jump.
        screen = image_centre[0] / downsample[0] + np.cumsum(screen_pans)
        known = np.ones_like(known)
    known &= np.abs(screen) <= MAX_COORDINATE_PX

    centre, size = (image_centre.real, image_centre.imag), (canvas.real, canvas.imag)
    values = np.column_stack([*centre, 1 / downsample, *size, np.degrees(radians), 0 * radians])
    rows, view_times, gestures = _drags(t, panned)
    views = LoggedViews(
        ViewLog(view_times, values[rows], gestures, has_cursor),
        np.maximum(np.cumsum(known) - 1, 0)[rows],
    )
    xy = np.column_stack([screen.real, screen.imag])
    return Events(t[known], xy[known], panned[known].astype(np.uint8), person, session, views)


def _drags(
    t: Floats, panned: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], Floats, NDArray[np.uint8]]:
    """Join pans that follow closely into drags. Give each view's row, time and gesture.

    QuPath writes no row when the button is let go, so a drag that ends in silence gets one more
    view, which repeats its last.
    """
    last_pan = np.maximum.accumulate(np.where(panned, t, -np.inf))
    next_pan = np.minimum.accumulate(np.where(panned, t, np.inf)[::-1])[::-1]
    dragging = panned | (next_pan - last_pan <= _LONGEST_PAUSE_IN_A_DRAG_MS)
    released = dragging & (np.diff(t, append=np.inf) > _LONGEST_PAUSE_IN_A_DRAG_MS)
    rows = np.repeat(np.arange(len(t)), 1 + released)
    added = np.diff(rows, prepend=-1) == 0
    gestures = np.where(dragging[rows] & ~added, _CANVAS, _HOVER).astype(np.uint8)
    return rows, t[rows] + TICK_MS * added, gestures


def _downsample(columns: Mapping[str, Floats], stated: Floats) -> Floats:
    """Image pixels per screen pixel, which QuPath states only from version 0.4."""
    implied = columns["width"] / np.maximum(columns["canvas width"], 1)
    downsample = np.where(np.isnan(stated), implied, stated)
    if (too_small := downsample < _MIN_DOWNSAMPLE).any():
        t = columns["t"][np.argmax(too_small)]
        raise TraceError(f"the row at time {t:.15g} has no width or downsample factor above zero")
    return downsample
