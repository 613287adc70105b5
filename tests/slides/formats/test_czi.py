"""The kinds of CZI that OpenSlide declines, as Zeiss's own library writes them."""

import struct
import sys

import imagecodecs
import numpy as np
import pytest

from benchmarks.harness.slides import fluorescence, picture, shrink
from foreslide.app.slides import SlideError
from tests.slides.viewer import difference, open_slide, pixels_of

czi = pytest.importorskip("pylibCZIrw.czi")

PLANES = fluorescence(300, 200)


def write_channels(path):
    with czi.create_czi(str(path)) as file:
        for channel, plane in enumerate(PLANES):
            for z, values in enumerate([plane // 2, plane]):
                for left in (0, 150):
                    field = np.ascontiguousarray(values[:, left : left + 150, None])
                    file.write(field, (left - 40, 70), {"C": channel, "Z": z})
        yellow = czi.ChannelDisplaySettingsDataClass(
            True, czi.TintingMode.Color, czi.Rgb8Color(255, 255, 0), 0.0, 1.0
        )
        names = dict(enumerate(["DAPI", "FITC", "Cy5"]))
        file.write_metadata("a", names, 0.25e-6, 0.5e-6, 2e-6, display_settings={0: yellow})
    return path


def test_fluorescence_has_its_channels_planes_and_scale(tmp_path):
    slide = open_slide(write_channels(tmp_path / "a.czi"))
    assert [channel.name for channel in slide.channels] == ["DAPI", "FITC", "Cy5"]
    assert slide.channels[0].setting.color == (255, 255, 0)
    assert (slide.microns_per_pixel, slide.microns_per_pixel_y, slide.info.planes) == (0.25, 0.5, 2)
    for plane, high in [(None, 51000), (0, 25500)]:
        shown = pixels_of(slide, channels=f"2:ffffff:0:{high}", plane=plane)
        assert np.abs(shown[..., 0] - PLANES[2] / 200).max() < 1


def test_jpeg_xr(tmp_path):
    """The library writes no JPEG XR, so the one field's bytes and codec are replaced."""
    pixels, path = picture(300, 200), tmp_path / "a.czi"
    with czi.create_czi(str(path)) as file:
        file.write(np.ascontiguousarray(pixels[..., ::-1]))
    data, field = bytearray(path.read_bytes()), imagecodecs.jpegxr_encode(pixels)
    field = field.replace(b"\x76\x8d\xc9\x0d", b"\x76\x8d\xc9\x0c")  # Zeiss asks for BGR.
    start = data.index(pixels[0, :, ::-1].tobytes())
    data[start : start + len(field)] = field
    block = data.index(b"ZISRAWSUBBLOCK") + 32
    struct.pack_into("<q", data, block + 8, len(field))
    for entry in (block + 16, data.index(b"ZISRAWDIRECTORY") + 32 + 128):
        struct.pack_into("<i", data, entry + 18, 4)
    path.write_bytes(data)
    slide = open_slide(path)
    assert np.array_equal(pixels_of(slide), pixels)
    assert difference(pixels_of(slide, 1), shrink(pixels, 2)) < 1


def test_the_extra_is_named_when_it_is_missing(tmp_path, monkeypatch):
    path = write_channels(tmp_path / "a.czi")
    monkeypatch.delitem(sys.modules, "foreslide.app.slides.formats.czi", raising=False)
    monkeypatch.setitem(sys.modules, "pylibCZIrw", None)
    with pytest.raises(SlideError, match=r"foreslide\[czi\]"):
        open_slide(path)
