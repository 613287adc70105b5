"""The map of the synthetic slide: where each layer of the wall lies."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from .paint import Field, noise

CELL_PX = 64
COLUMNS, ROWS = 672, 416
CAPTION = "SYNTHETIC · computer-drawn, not real tissue"


class Anatomy(NamedTuple):
    """Each field is the distance into a layer, in cells, and negative outside it."""

    fat: Field
    muscle: Field
    submucosa: Field
    thin_muscle: Field
    mucosa: Field
    follicles: Field
    lumen: Field
    upright: Field
    """Where fibres run up the slide rather than across it."""
    caption: Field


def draw_anatomy(rng: np.random.Generator) -> Anatomy:
    """A folded tube, cut across."""

    def wobble(cells: int) -> Field:
        return noise(rng, (COLUMNS, ROWS), (cells, cells * ROWS // COLUMNS))

    y, x = np.mgrid[:ROWS, :COLUMNS].astype(np.float32)
    across = (x - COLUMNS / 2 + 6 * wobble(6)) / (COLUMNS / 2 - 14)
    down = (y - ROWS / 2 + 8 + 4 * wobble(6)) / (ROWS / 2 - 20)
    section = _depth(np.abs(across) ** 2.7 + np.abs(down) ** 2.7 + 0.02 * wobble(24) < 1)
    # The lumen is pushed aside, so that a first zoom into the middle lands on glands.
    aside, above = across - 0.3 * np.maximum(1 - (across / 0.8) ** 2, 0), down + 0.05
    turn = np.arctan2(above + 0.05 * wobble(9), aside + 0.05 * wobble(9))
    folds = np.maximum(np.cos(7 * turn + 0.1), -0.7) + 0.25 * np.cos(12 * turn)
    from_lumen = -_depth(np.hypot(aside, above * 1.15) < 0.3 + 0.215 * folds + 0.016 * wobble(40))

    outer = section - 13 - 7 * wobble(9) - 1.2 * wobble(40)
    septa = 9 * np.abs(wobble(26) + 0.25 * wobble(70)) - 0.35
    inner = outer - 27 - 3 * wobble(12) - 0.8 * wobble(50)
    mucosa = np.minimum(from_lumen, 41 + 2.5 * wobble(16) - from_lumen)
    beneath = np.where(from_lumen > 20, -mucosa, -20)
    lobules = np.minimum(7 * (wobble(22) + 0.3 * wobble(60) - 0.75), np.minimum(inner, beneath - 7))
    return Anatomy(
        submucosa=np.minimum(section, from_lumen - 9),
        fat=np.maximum(np.minimum(np.minimum(section - 1.2, -outer - 1.5), septa), lobules),
        muscle=np.minimum(np.minimum(outer, -inner), np.minimum(septa, np.abs(outer - 11) - 0.5)),
        thin_muscle=np.minimum(beneath + 2, 2.8 + 0.5 * wobble(60) - beneath),
        mucosa=mucosa,
        follicles=_follicles(rng, np.abs(beneath + 2) < 1, x, y) + 0.6 * wobble(80),
        lumen=-from_lumen,
        upright=12 * (np.abs(across) - np.abs(down)) + 2 * wobble(34) + wobble(90),
        caption=_caption(),
    )


def _depth(inside: np.typing.NDArray[np.bool_]) -> Field:
    signed = np.subtract(
        ndimage.distance_transform_edt(inside), ndimage.distance_transform_edt(~inside)
    )
    return np.asarray(ndimage.gaussian_filter(signed, 1.5), np.float32)


def _follicles(
    rng: np.random.Generator, allowed: np.typing.NDArray[np.bool_], x: Field, y: Field
) -> Field:
    depth = np.full(x.shape, -99, np.float32)
    for row, column in rng.permutation(np.argwhere(allowed))[:14].tolist():
        if depth[row, column] < -30:
            np.maximum(depth, rng.uniform(8, 14) - np.hypot(x - column, y - row), out=depth)
    return depth


def _caption() -> Field:
    """Write on the glass, so that no screenshot of the overview passes for a specimen."""
    image = Image.new("L", (COLUMNS, ROWS))
    font = ImageFont.load_default(15)
    ImageDraw.Draw(image).text((COLUMNS / 2, ROWS - 11), CAPTION, 255, font, anchor="mm")
    return (np.asarray(image, np.float32) - 100) / 200
