"""Putting a region of the synthetic slide together from textures, masks and sprites.

Every level is drawn from reduced copies of the same pieces at the same places, so zooming in
sharpens the picture and never changes it.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..reader import Box, Pixels
from . import sprites, textures
from .anatomy import CELL_PX, COLUMNS, ROWS, Anatomy, draw_anatomy
from .paint import GLASS, Field, noise
from .sprites import LATTICE_PX

SEED = 7
SCALES = (1, 2, 4, 8, 16, 32)
GLAND_SPACING_PX = 392
_INK = (96, 84, 120)
_UNEVEN_STAIN = (150, 70, 160)

Reductions = list[Image.Image]
"""One image at each of `SCALES`."""


class Scene:
    width, height = COLUMNS * CELL_PX, ROWS * CELL_PX
    scales = SCALES
    glass = GLASS

    def __init__(self) -> None:
        rng = np.random.default_rng(SEED)
        anatomy = draw_anatomy(rng)
        muscle = _reductions(textures.muscle(rng))
        self._layers = [
            (_mask(anatomy.submucosa), _reductions(textures.collagen(rng))),
            (_mask(anatomy.fat), _reductions(textures.fat(rng))),
            (_mask(np.maximum(anatomy.muscle, anatomy.thin_muscle)), muscle),
            (_mask(anatomy.mucosa), _reductions(textures.loose_stroma(rng))),
            (_mask(anatomy.follicles), _reductions(textures.lymphoid(rng))),
            (_mask(anatomy.caption), _reductions(Image.new("RGB", (1024, 1024), _INK))),
        ]
        blotches = noise(rng, (COLUMNS, ROWS), (14, 9)) + 0.6 * noise(
            rng, (COLUMNS, ROWS), (90, 56)
        )
        in_tissue = np.clip(anatomy.submucosa / 4, 0, 1) * np.clip(0.4 - anatomy.fat / 3, 0, 1)
        self._blotches = Image.fromarray(
            (np.clip(12 + 8 * blotches, 0, 40) * in_tissue).astype(np.uint8)
        )
        glands = _poses([sprites.gland(rng) for _ in range(10)])
        vessels = _poses([sprites.vessel(rng, radius) for radius in (55, 70, 95, 130, 190, 260)])
        self._sprites = glands + vessels
        placed = [
            *_place_vessels(rng, anatomy, range(len(glands), len(self._sprites)), self._sprites),
            *_place_glands(rng, anatomy, len(glands)),
        ]
        self._kinds = np.array([kind for kind, _, _ in placed])
        sides = np.array([self._sprites[kind][0].width for kind in self._kinds])[:, None]
        corners = np.array([place for _, *place in placed]) - sides / 2
        self._corners = np.rint(corners / LATTICE_PX).astype(int) * LATTICE_PX
        self._far_corners = self._corners + sides

    def draw(self, level: int, box: Box) -> Pixels:
        scale = SCALES[level]
        left, top, right, bottom = (edge * scale / CELL_PX for edge in box)
        cells = left, top, right, bottom
        image = Image.new("RGB", box.size, GLASS)
        for mask, texture in self._layers:
            near = mask.crop(
                (
                    max(int(left) - 1, 0),
                    max(int(top) - 1, 0),
                    min(int(right) + 2, COLUMNS),
                    min(int(bottom) + 2, ROWS),
                )
            )
            lowest, highest = near.getextrema()
            if lowest == 255:
                image = _repeat(texture[level], box)
            elif highest != 0:
                cover = mask.resize(box.size, Image.Resampling.BILINEAR, cells)
                image.paste(_repeat(texture[level], box), mask=cover)
        for kind, (x, y) in self._sprites_in(box, scale):
            sprite = self._sprites[kind][level]
            image.paste(sprite, (x // scale - box.left, y // scale - box.top), sprite)
        image.paste(
            _UNEVEN_STAIN, mask=self._blotches.resize(box.size, Image.Resampling.BILINEAR, cells)
        )
        return np.asarray(image)

    def _sprites_in(self, box: Box, scale: int) -> Iterator[tuple[int, list[int]]]:
        near, far = np.multiply(box[:2], scale), np.multiply(box[2:], scale)
        overlaps = (self._corners < far) & (self._far_corners > near)
        inside = overlaps[:, 0] & overlaps[:, 1]
        return zip(self._kinds[inside].tolist(), self._corners[inside].tolist(), strict=True)


def _reductions(image: Image.Image) -> Reductions:
    images = [image]
    for _ in SCALES[1:]:
        images.append(images[-1].reduce(2))
    return images


def _poses(images: list[Image.Image]) -> list[Reductions]:
    turns = (Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT)
    turned = [image.transpose(turn) for image in images for turn in turns]
    return [_reductions(image) for image in images + turned]


def _mask(depth: Field) -> Image.Image:
    """Fade a layer in over the one cell at its edge."""
    return Image.fromarray((np.clip(depth + 0.5, 0, 1) * 255).astype(np.uint8))


def _repeat(texture: Image.Image, box: Box) -> Image.Image:
    side = texture.width
    image = Image.new("RGB", box.size)
    width, height = box.size
    for x, y in product(
        range(-(box.left % side), width, side), range(-(box.top % side), height, side)
    ):
        image.paste(texture, (x, y))
    return image


def _place_glands(
    rng: np.random.Generator, anatomy: Anatomy, kinds: int
) -> Iterator[tuple[int, float, float]]:
    """Pack the mucosa in a honeycomb, bent and jostled."""
    room = np.minimum(anatomy.mucosa, -anatomy.follicles)
    bend_x, bend_y = (110 * noise(rng, (COLUMNS, ROWS), (13, 8)) for _ in range(2))
    for row, y in enumerate(np.arange(2000, Scene.height - 2000, GLAND_SPACING_PX * 0.87)):
        for x in np.arange(
            2000 + row % 2 * GLAND_SPACING_PX / 2, Scene.width - 2000, GLAND_SPACING_PX
        ):
            cell = int(y / CELL_PX), int(x / CELL_PX)
            place = np.array([x + bend_x[cell], y + bend_y[cell]]) + rng.normal(0, 12, 2)
            if room[int(place[1] / CELL_PX), int(place[0] / CELL_PX)] > 2.8 and rng.random() < 0.97:
                yield int(rng.integers(kinds)), *place.tolist()


def _place_vessels(
    rng: np.random.Generator, anatomy: Anatomy, kinds: range, images: list[Reductions]
) -> Iterator[tuple[int, float, float]]:
    others = [anatomy.muscle, anatomy.thin_muscle, anatomy.mucosa, anatomy.follicles]
    room: NDArray[np.float32] = np.minimum(anatomy.submucosa, -np.max(others, axis=0))
    for row, column in rng.permutation(np.argwhere(room > 1.5))[:520].tolist():
        kind = int(rng.choice(kinds))
        reach = images[kind][0].width // CELL_PX // 2
        if room[row, column] > reach:
            room[
                max(row - 2 * reach - 3, 0) : row + 2 * reach + 3,
                max(column - 2 * reach - 3, 0) : column + 2 * reach + 3,
            ] = 0
            yield kind, column * CELL_PX, row * CELL_PX
