"""QuPath's view tracker, which logs the visible region and the cursor in image pixels."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...filters.cursor.predictor import MAX_COORDINATE_PX
from ...filters.trace import Floats
from .errors import TraceError

REQUIRED = {"width", "height", "canvas width", "canvas height"}
OPTIONAL = {"downsample factor", "rotation", "cursor x", "cursor y"}

_MIN_CURSOR_SHARE = 0.1
_MIN_DOWNSAMPLE = 1e-3


def screen_track(
    columns: Mapping[str, Floats],
) -> tuple[Floats, NDArray[np.uint8], NDArray[np.bool_]]:
    """Give each row's screen position and buttons, and which rows have a position.

    A recording with next to no cursor follows the view's centre instead. QuPath logs no
    buttons, so a pan at constant zoom counts as a drag.
    """
    missing = np.full(len(columns["x"]), np.nan)
    downsample = _downsample(columns, columns.get("downsample factor", missing))
    # Points are complex numbers here, so that turning one is a product.
    turn = np.exp(1j * np.nan_to_num(columns.get("rotation", missing)))
    half_size = (columns["width"] + 1j * columns["height"]) / 2
    image_centre = columns["x"] + 1j * columns["y"] + half_size
    image_cursor = columns.get("cursor x", missing) + 1j * columns.get("cursor y", missing)

    screen_pans = np.diff(image_centre, prepend=image_centre[0]) * turn / downsample
    same_zoom = np.isclose(downsample, np.r_[downsample[0], downsample[:-1]], rtol=0.01)
    buttons = ((screen_pans != 0) & same_zoom).astype(np.uint8)

    known = np.isfinite(image_cursor) & (image_cursor != -1 - 1j)
    if known.mean() >= _MIN_CURSOR_SHARE:
        # A turned view's region is a bounding box, whose corner is no longer the canvas's.
        half_canvas = (columns["canvas width"] + 1j * columns["canvas height"]) / 2
        screen_centre = np.where(turn == 1, half_size / downsample, half_canvas)
        screen = screen_centre + (image_cursor - image_centre) * turn / downsample
    else:
        # Adding up steps, each at its own zoom, keeps a change of zoom from looking like a jump.
        screen = image_centre[0] / downsample[0] + np.cumsum(screen_pans)
        known = np.ones_like(known)
    known &= np.abs(screen) <= MAX_COORDINATE_PX
    return np.column_stack([screen.real, screen.imag]), buttons, known


def _downsample(columns: Mapping[str, Floats], stated: Floats) -> Floats:
    """Image pixels per screen pixel, which QuPath states only from version 0.4."""
    implied = columns["width"] / np.maximum(columns["canvas width"], 1)
    downsample = np.where(np.isnan(stated), implied, stated)
    if (too_small := downsample < _MIN_DOWNSAMPLE).any():
        t = columns["t"][np.argmax(too_small)]
        raise TraceError(f"the row at time {t:.15g} has no width or downsample factor above zero")
    return downsample
