"""Seamless squares of each kind of tissue."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFilter
from scipy.spatial import KDTree

from ...reader import Rgb
from .paint import GLASS, LYMPHOCYTE, NUCLEUS, Brush, Field, Point, noise


def loose_stroma(rng: np.random.Generator) -> Image.Image:
    """What lies between the glands: pale, and busy with small cells."""
    side = 928
    tone = 0.5 * _noise(rng, side, 70) + 0.4 * _noise(rng, side, 190) + 0.2 * _noise(rng, side, 9)
    image = _stain(tone, [(-1.3, GLASS), (-0.4, (234, 196, 222)), (1.2, (212, 136, 188))])
    brush = Brush(image, rng, seamless=True)
    for place in _scatter(rng, side, spacing=46, share=0.68):
        kind, angle = rng.random(), rng.uniform(0, math.pi)
        if kind < 0.5:
            brush.nucleus(place, rng.uniform(9, 12), rng.uniform(8, 10), angle, LYMPHOCYTE)
        elif kind < 0.95:
            brush.nucleus(place, rng.uniform(13, 20), rng.uniform(6, 10), angle, NUCLEUS)
        else:
            brush.red_cell(place)
    return _soften(image)


def lymphoid(rng: np.random.Generator) -> Image.Image:
    side = 480
    image = _stain(_noise(rng, side, 90), [(-1.6, (232, 212, 234)), (1.0, (186, 128, 190))])
    brush = Brush(image, rng, seamless=True)
    for place in _scatter(rng, side, spacing=25, share=0.94):
        radius = rng.uniform(9.5, 13)
        brush.nucleus(place, radius, radius * 0.88, rng.uniform(0, math.pi), LYMPHOCYTE)
    return _soften(image)


def collagen(rng: np.random.Generator) -> Image.Image:
    side = 1408
    tone = _fibres(rng, side, waviness=44) + 0.15 * _noise(rng, side, 16)
    image = _stain(tone, [(-0.7, GLASS), (-0.2, (241, 204, 224)), (1.4, (226, 130, 178))])
    brush = Brush(image, rng, seamless=True)
    for place in _scatter(rng, side, spacing=128, share=0.5):
        brush.nucleus(place, rng.uniform(14, 24), rng.uniform(4, 7), rng.normal(0, 0.5), NUCLEUS)
    return _soften(image)


def muscle(rng: np.random.Generator) -> Image.Image:
    side = 1024
    stops = [(-1.9, GLASS), (-1.2, (232, 160, 198)), (0, (221, 122, 172)), (1.6, (202, 92, 152))]
    image = _stain(_fibres(rng, side, waviness=13), stops)
    brush = Brush(image, rng, seamless=True)
    for place in _scatter(rng, side, spacing=80, share=0.6):
        brush.nucleus(place, rng.uniform(20, 36), rng.uniform(5, 7.5), rng.normal(0, 0.14), NUCLEUS)
    return _soften(image)


def fat(rng: np.random.Generator) -> Image.Image:
    to_wall = _foam(rng, side=1280, spacing=210)
    tone = (1.2 * _noise(rng, len(to_wall), 130) - to_wall) / 8
    image = _stain(tone, [(-1.2, GLASS), (-0.5, (228, 158, 198)), (1.5, (214, 120, 176))])
    brush = Brush(image, rng, seamless=True)
    for y, x in rng.permutation(np.argwhere(to_wall < -9))[:26].tolist():
        brush.nucleus((x, y), 12, 6, rng.uniform(0, math.pi), NUCLEUS)
    return _soften(image)


def epithelium(rng: np.random.Generator) -> Image.Image:
    """The tops of the cells that line the lumen, pale with mucus here and there."""
    side = 448
    tone = (
        _foam(rng, side, spacing=34) / 14
        + 0.55 * _noise(rng, side, 11)
        + 0.12 * _noise(rng, side, 110)
    )
    return _stain(tone, [(-0.4, (184, 112, 176)), (0.8, (212, 150, 200)), (1.7, (234, 220, 238))])


def _foam(rng: np.random.Generator, side: int, spacing: int) -> Field:
    """Give the distance to the nearest wall among packed cells."""
    centers = KDTree(
        np.array(list(_scatter(rng, side, spacing, share=0.92))), boxsize=np.full(2, side)
    )
    grid = np.stack(np.meshgrid(*[np.arange(0, side, 2 + spacing // 100 * 3)] * 2), axis=-1)
    distances = np.asarray(centers.query(grid, k=3)[0], np.float32)
    # Counting the third nearest centre too rounds off each cell's corners.
    gaps, rounding = distances[..., 1:] - distances[..., :1], spacing / 9
    to_wall = -rounding * np.log(np.exp(-gaps / rounding).sum(axis=-1))
    return np.asarray(Image.fromarray(to_wall).resize((side, side), Image.Resampling.BICUBIC))


def _noise(rng: np.random.Generator, side: int, cells: int) -> Field:
    return noise(rng, (side, side), (cells, cells))


def _fibres(rng: np.random.Generator, side: int, waviness: float) -> Field:
    """Draw noise out along one axis, then bend it."""
    size = side, side
    straight = 0.7 * noise(rng, size, (7, side // 22)) + 0.45 * noise(rng, size, (22, side // 5))
    bend = waviness * (_noise(rng, side, 5) + 0.3 * noise(rng, size, (22, 9)))
    rows = (np.arange(side, dtype=np.int32)[:, None] + bend.astype(np.int32)) % side
    bent: Field = np.take_along_axis(straight, rows, axis=0)
    return bent + 0.15 * _noise(rng, side, side // 4)


def _stain(tone: Field, stops: list[tuple[float, Rgb]]) -> Image.Image:
    """Colour a field by a gradient through some tones."""
    tones, colors = zip(*stops, strict=True)
    shades = (np.arange(256) - 128) / 48
    palette = np.stack([np.interp(shades, tones, part) for part in zip(*colors, strict=True)], 1)
    image = Image.fromarray(np.clip(tone * 48 + 128, 0, 255).astype(np.uint8))
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image.convert("RGB")


def _scatter(rng: np.random.Generator, side: int, spacing: int, share: float) -> Iterator[Point]:
    """Place points at random, but seldom on top of each other."""
    count = side // spacing
    for row in range(count):
        for column in range(count):
            keep, across, down = rng.random(3).tolist()
            if keep < share:
                x, y = column + row % 2 / 2 + across * 0.7, row + down * 0.7
                yield x * side / count % side, y * side / count


def _soften(image: Image.Image) -> Image.Image:
    """Blur as a lens does, which also smooths the brush's stepped edges."""
    return image.filter(ImageFilter.SMOOTH)
