from itertools import product

import numpy as np
import pytest
from PIL import Image

from foreslide.app.slides.reader import Box
from foreslide.app.slides.sources.synthetic import SyntheticReader
from tests.slides.viewer import difference


def test_no_path_serves_a_gigapixel_slide_that_says_it_is_synthetic(show):
    site = show()
    (listed,) = site.listing()["slides"]
    assert listed["synthetic"]
    assert "Synthetic" in listed["name"]
    slide = site.slide()
    assert slide.width * slide.height > 1e9
    for column, row in product((-2, 1), repeat=2):
        tile = slide.tile(slide.width // 512 + column, slide.height // 512 + row)
        red, green, blue = tile.mean(axis=(0, 1))
        assert green < min(red, blue) - 25, "a first zoom should land on pink and purple tissue"
        assert tile.std() > 20
    assert slide.thumbnail().shape[1] == 256


@pytest.mark.parametrize("level", range(5))
@pytest.mark.parametrize("across", [0.06, 0.2, 0.5, 0.58])
def test_each_level_is_the_one_above_it_at_half_the_size(level, across):
    reader = SyntheticReader()
    width, height, _ = reader.info.levels[level + 1]
    x, y = int(width * across), height // 2
    coarse = reader.read(level + 1, Box(x, y, x + 128, y + 128), 0)
    fine = reader.read(level, Box(2 * x, 2 * y, 2 * x + 256, 2 * y + 256), 0)
    assert difference(coarse, np.asarray(Image.fromarray(fine).reduce(2))) < 4


@pytest.mark.parametrize("level", [0, 2, 5])
def test_tiles_meet_without_seams(level):
    reader = SyntheticReader()
    width, height, _ = reader.info.levels[level]
    x, y = int(width * 0.56), height // 2
    whole = reader.read(level, Box(x, y, x + 512, y + 256), 0)
    halves = [reader.read(level, Box(at, y, at + 256, y + 256), 0) for at in (x, x + 256)]
    assert difference(np.hstack(halves), whole) < 0.1
