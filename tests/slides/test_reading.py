"""The public slide reader."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.harness.slides import picture, shrink, write_fluorescence, write_slide
from foreslide.app.slides import SlideError, open_slide
from tests.slides.viewer import decode, difference
from tests.slides.writers import write_dicom


def test_a_region_is_the_files_pixels_at_any_power_of_two(tmp_path):
    slide = open_slide(write_slide(tmp_path / "a.tiff", 600, 400, compression="zlib"))
    pixels = picture(600, 400)
    assert (slide.width, slide.height, slide.microns_per_pixel) == (600, 400, 0.5)
    assert np.array_equal(slide.read_region(200, 100, 400, 300), pixels[100:, 200:])
    half = slide.read_region(200, 100, 400, 300, downsample=2)
    assert np.array_equal(half, shrink(pixels, 2)[50:, 100:])
    assert slide.read_region(0, 0, 600, 400, downsample=4096).shape == (1, 1, 3)
    assert slide.thumbnail(300).shape == (200, 300, 3)
    with pytest.raises(SlideError, match="not within 600 × 400"):
        slide.read_region(500, 0, 101, 1)
    with pytest.raises(SlideError, match="downsample"):
        slide.read_region(0, 0, 9, 9, downsample=3)


def test_channels_are_named_and_chosen(tmp_path):
    slide = open_slide(write_fluorescence(tmp_path / "a.ome.tif", 64, 64))
    assert slide.channels == ("DAPI", "FITC", "Cy5")
    assert np.all(slide.read_region(0, 0, 8, 8, channels="1:00ff00:0:1") == (0, 255, 0))


def test_a_folder_must_hold_one_slide(tmp_path):
    with pytest.raises(SlideError, match="holds no slide"):
        open_slide(tmp_path)
    assert open_slide(write_dicom(tmp_path / "case", picture(200, 150))).height == 150
    write_slide(tmp_path / "a.tiff", 64, 64)
    with pytest.raises(SlideError, match="holds several slides"):
        open_slide(tmp_path)


def test_the_example_in_the_manual_saves_the_middle_of_a_slide(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "slides.md").read_text(encoding="utf-8")
    _, example = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    path = write_slide(tmp_path / "a.tiff", 1024, 1024)
    subprocess.run([sys.executable, "-c", example, path], cwd=tmp_path, check=True)
    saved = decode((tmp_path / "middle.png").read_bytes())
    assert difference(saved, shrink(picture(1024, 1024), 2)[128:384, 128:384]) < 4
