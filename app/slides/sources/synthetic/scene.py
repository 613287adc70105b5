"""Putting a region of the synthetic slide together from textures, masks and sprites.

Every level is drawn from reduced copies of the same pieces at the same places, so zooming in
sharpens the picture and never changes it.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...reader import Box, Pixels
from . import sprites, textures
from .anatomy import CELL_PX, COLUMNS, ROWS, Anatomy, draw_anatomy
from .paint import GLASS, Field, noise
from .sprites import LATTICE_PX

SEED = 7
SCALES = (1, 2, 4, 8, 16, 32)
GLAND_SPACING_PX = 392
_DEPTH_STEP_PX = 1.5
_INK = (96, 84, 120)
_UNEVEN_STAIN = (150, 70, 160)

Cells = tuple[float, float, float, float]
"""A region's edges, in cells of the anatomy."""
Reductions = list[Image.Image]
"""One image at each of `SCALES`."""


class _Layer:
    """A texture that shows where a field of distances is positive."""

    def __init__(self, depth: Field, texture: Reductions, edge_px: float) -> None:
        self.texture = texture
        self._edge_px = edge_px
        self._depth = np.clip(depth * CELL_PX / _DEPTH_STEP_PX + 128, 0, 255).astype(np.uint8)
        self._image = Image.fromarray(self._depth)

    def cover(self, cells: Cells, size: tuple[int, int], scale: int) -> Image.Image | bool:
        """Give a mask for a region, or simply whether it shows if that is so all over it."""
        left, top, right, bottom = map(int, cells)
        near = self._depth[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3]
        fade = max(self._edge_px, scale) / _DEPTH_STEP_PX
        if near.max() <= 128 - fade / 2 or near.min() >= 128 + fade / 2:
            return bool(near.min() > 128)
        opacity = np.clip((np.arange(256) - 128) / fade + 0.5, 0, 1) * 255
        return self._image.resize(size, Image.Resampling.BILINEAR, cells).point(opacity.tolist())


class Scene:
    width, height = COLUMNS * CELL_PX, ROWS * CELL_PX
    scales = SCALES
    glass = GLASS

    def __init__(self) -> None:
        rng = np.random.default_rng(SEED)
        anatomy = draw_anatomy(rng)
        self._layers = _layers(rng, anatomy)
        blotches = noise(rng, (COLUMNS, ROWS), (14, 9)) + 0.6 * noise(
            rng, (COLUMNS, ROWS), (90, 56)
        )
        in_tissue = np.clip(anatomy.submucosa / 4, 0, 1) * np.clip(0.4 - anatomy.fat / 3, 0, 1)
        self._blotches = Image.fromarray(
            (np.clip(12 + 8 * blotches, 0, 40) * in_tissue).astype(np.uint8)
        )
        glands = _poses([sprites.gland(rng) for _ in range(8)])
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
        image = self._draw_layers(level, box, cells)
        for kind, (x, y) in self._sprites_in(box, scale):
            sprite = self._sprites[kind][level]
            image.paste(sprite, (x // scale - box.left, y // scale - box.top), sprite)
        image.paste(
            _UNEVEN_STAIN, mask=self._blotches.resize(box.size, Image.Resampling.BILINEAR, cells)
        )
        return np.asarray(image)

    def _draw_layers(self, level: int, box: Box, cells: Cells) -> Image.Image:
        partial = []
        for layer in reversed(self._layers):
            cover = layer.cover(cells, box.size, SCALES[level])
            if cover is True:
                image = _repeat(layer.texture[level], box)
                break
            if cover is not False:
                partial.append((layer, cover))
        else:
            image = Image.new("RGB", box.size, GLASS)
        for layer, mask in reversed(partial):
            image.paste(_repeat(layer.texture[level], box), mask=mask)
        return image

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


def _layers(rng: np.random.Generator, anatomy: Anatomy) -> list[_Layer]:
    """List the tissues from the bottom up."""
    layers = []
    for depth, texture, edge_px in [
        (anatomy.submucosa, textures.collagen(rng), 8),
        (np.maximum(anatomy.muscle, anatomy.thin_muscle), textures.muscle(rng), 24),
    ]:
        upright = _reductions(texture.transpose(Image.Transpose.TRANSPOSE))
        layers.append(_Layer(depth, _reductions(texture), edge_px))
        layers.append(_Layer(np.minimum(depth, anatomy.upright), upright, 60))
    lymphoid = _reductions(textures.lymphoid(rng))
    return [
        *layers,
        _Layer(anatomy.fat, _reductions(textures.fat(rng)), 16),
        _Layer(anatomy.mucosa, _reductions(textures.loose_stroma(rng)), 10),
        _Layer(anatomy.follicles, lymphoid, 90),
        # The lining is too thin for the map, so it is what shows of layers set one inside another.
        _Layer(anatomy.lumen + 1.75, lymphoid, 12),
        _Layer(anatomy.lumen + 1.1, _reductions(textures.epithelium(rng)), 12),
        _Layer(anatomy.lumen, _reductions(Image.new("RGB", (1024, 1024), GLASS)), 4),
        _Layer(anatomy.caption, _reductions(Image.new("RGB", (1024, 1024), _INK)), 4),
    ]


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
    room = np.min([anatomy.mucosa, -anatomy.follicles, -anatomy.lumen - 1.8], axis=0)
    bend_x, bend_y = (110 * noise(rng, (COLUMNS, ROWS), (13, 8)) for _ in range(2))
    rows, columns = np.mgrid[
        6 : Scene.height // GLAND_SPACING_PX, 6 : Scene.width // GLAND_SPACING_PX - 6
    ]
    x = (columns + rows % 2 / 2).ravel() * GLAND_SPACING_PX
    y = rows.ravel() * GLAND_SPACING_PX * 0.87
    x, y = (
        at + bend[_cells(x, y)] + rng.normal(0, 12, at.shape)
        for at, bend in ((x, bend_x), (y, bend_y))
    )
    fits = (room[_cells(x, y)] > 2.4) & (rng.random(x.shape) < 0.97)
    return zip(rng.integers(kinds, size=fits.sum()).tolist(), x[fits], y[fits], strict=True)


def _cells(x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return (y // CELL_PX).astype(np.intp), (x // CELL_PX).astype(np.intp)


def _place_vessels(
    rng: np.random.Generator, anatomy: Anatomy, kinds: range, images: list[Reductions]
) -> Iterator[tuple[int, float, float]]:
    others = [anatomy.muscle, anatomy.thin_muscle, anatomy.mucosa, anatomy.follicles]
    room: Field = np.minimum(anatomy.submucosa, -np.max(others, axis=0))
    for row, column in rng.permutation(np.argwhere(room > 1.5))[:520].tolist():
        kind = int(rng.choice(kinds))
        reach = images[kind][0].width // CELL_PX // 2
        if room[row, column] > reach:
            room[
                max(row - 2 * reach - 3, 0) : row + 2 * reach + 3,
                max(column - 2 * reach - 3, 0) : column + 2 * reach + 3,
            ] = 0
            yield kind, column * CELL_PX, row * CELL_PX
