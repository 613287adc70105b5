"""Every format's tiles, against the pixels that were written."""

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from benchmarks.harness.slides import picture, shrink, write_slide
from tests.slides.viewer import decode, difference, open_slide, pixels_of
from tests.slides.writers import (
    encoded,
    label,
    write_deepzoom,
    write_dicom,
    write_mirax,
    write_svs,
)

WIDTH, HEIGHT = 1055, 799
PIXELS = picture(WIDTH, HEIGHT)
JPEG_ERROR = 4


def reduced(pixels, below):
    return np.asarray(Image.fromarray(pixels).reduce(2**below))


def assert_shows(slide, pixels, error=JPEG_ERROR):
    assert difference(slide.level(), pixels) < error
    # Coarse levels of the picture are all detail, of which JPEG keeps less.
    assert difference(slide.level(1), reduced(pixels, 1)) < 1.8 * error
    assert difference(slide.level(2), reduced(pixels, 2)) < 3.5 * error
    assert slide.level(slide.top).shape == (1, 1, 3)


def pyramid(**options):
    return lambda folder: write_slide(folder / "a.tiff", WIDTH, HEIGHT, **options)


def flat(name="a.tif", pixels=PIXELS, **options):
    return lambda folder: tifffile.imwrite(folder / name, pixels, photometric="rgb", **options)


def write_subifds(folder):
    with tifffile.TiffWriter(folder / "a.ome.tif") as tiff:
        tiff.write(label(1200, 900), metadata={"Name": "macro image"})
        tiff.write(PIXELS, tile=(256, 256), subifds=1, compression="jpeg", metadata={"Name": "x"})
        tiff.write(shrink(PIXELS, 2), tile=(256, 256), subfiletype=1, compression="jpeg")


WRITERS = {
    "jpeg pyramid": pyramid(),
    "levels 4 times apart": pyramid(step=4),
    "levels 3 times apart": pyramid(step=3),
    "tiles too small to serve": pyramid(tile=64),
    "large tiles": pyramid(tile=512),
    "webp": pyramid(compression="webp", compressionargs={"level": 95, "method": 0}),
    "jpeg 2000": pyramid(compression="jpeg2000", step=8),
    "aperio": lambda folder: write_svs(folder / "a.svs", PIXELS),
    "ome with subifds and a macro": write_subifds,
    "one strip": flat(rowsperstrip=HEIGHT),
    "big-endian lzw strips": flat(compression="lzw", rowsperstrip=17, byteorder=">"),
    "jpeg strips": flat(compression="jpeg", rowsperstrip=16),
    "oblong tiles in bigtiff": flat("a.btf", tile=(128, 320), bigtiff=True),
    "planar": flat(pixels=PIXELS.transpose(2, 0, 1), planarconfig="separate", tile=(256, 256)),
    "focus stack": flat(
        "a.ome.tif", np.stack([PIXELS // 2, PIXELS, PIXELS // 3]), metadata={"axes": "ZYXS"}
    ),
    "16-bit colour from a 12-bit camera": flat(pixels=PIXELS.astype(np.uint16) * 16),
    "cmyk": lambda folder: Image.fromarray(PIXELS).convert("CMYK").save(folder / "a.tif"),
    "png": lambda folder: Image.fromarray(PIXELS).save(folder / "a.PNG", compress_level=1),
    "jpeg": lambda folder: Image.fromarray(PIXELS).save(folder / "a.jpg", quality=95),
    "png named jpg": lambda folder: Image.fromarray(PIXELS).save(folder / "a.jpg", "png"),
    "deep zoom": lambda folder: write_deepzoom(folder / "a.dzi", PIXELS),
    "deep zoom png": lambda folder: write_deepzoom(folder / "a.dzi", PIXELS, "png", 512, 0),
    "dicom": lambda folder: write_dicom(folder / "a", PIXELS),
    "dicom ycbcr labelled rgb": lambda folder: write_dicom(folder / "a", PIXELS, photometric="RGB"),
    "raw dicom named by uid": lambda folder: write_dicom(
        folder / "a", PIXELS, jpeg=False, suffix=""
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_tiles_show_what_was_written(show, tmp_path, kind):
    WRITERS[kind](tmp_path)
    slide = show(tmp_path).slide()
    assert (slide.detail["width"], slide.detail["height"]) == (WIDTH, HEIGHT)
    assert_shows(slide, PIXELS)
    thumbnail = slide.thumbnail()
    assert thumbnail.shape[1] == 256
    expected = Image.fromarray(PIXELS).resize(thumbnail.shape[1::-1], Image.Resampling.BOX)
    assert difference(thumbnail, np.asarray(expected)) < 20


@pytest.mark.parametrize(
    ("kind", "whole_tiles"),
    [
        ("jpeg pyramid", 16),
        ("aperio", 16),
        ("ome with subifds and a macro", 16),
        ("dicom", 56),
        ("deep zoom", 20),
        ("webp", 0),
    ],
)
def test_jpeg_tiles_pass_through_except_on_the_right_edge(show, tmp_path, kind, whole_tiles):
    WRITERS[kind](tmp_path)
    site = show(tmp_path)
    site.slide().level()
    assert site.library.stats().tiles_passed_through == whole_tiles


def test_a_passed_through_aperio_tile_is_exactly_what_openslide_decodes(show, tmp_path):
    path = write_svs(tmp_path / "a.svs", PIXELS)
    with openslide.OpenSlide(path) as reference:
        expected = np.asarray(reference.read_region((480, 240), 0, (240, 240)))[..., :3]
    assert np.array_equal(show(path).slide().tile(2, 1), expected)


@pytest.mark.parametrize("kind", ["aperio", "levels 4 times apart"])
def test_a_missing_level_is_the_average_of_the_finer_one_to_its_last_pixel(tmp_path, kind):
    slide = open_slide(WRITERS[kind](tmp_path))
    shown, expected = pixels_of(slide, 1), reduced(pixels_of(slide), 1)
    assert difference(shown, expected) < 3
    assert difference(shown[-1:], expected[-1:]) < 1
    assert difference(shown[:, -1:], expected[:, -1:]) < 1


@pytest.mark.parametrize("width", [2, 101])
def test_a_jpeg_strip_that_happens_to_be_a_tile_is_halved_too(show, tmp_path, width):
    pixels = picture(width, 272)
    flat(pixels=pixels, compression="jpeg", rowsperstrip=16)(tmp_path)
    assert difference(show(tmp_path).slide().level(1)[-8:], reduced(pixels, 1)[-8:]) < 8


def test_a_missing_level_averages_fine_detail_where_sampling_would_alias(show, tmp_path):
    stripes = np.zeros((960, 960, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.abs(show(write_svs(tmp_path / "a.svs", stripes)).slide().level(1) - 100.0).max() < 4


@pytest.mark.parametrize("step", [2, 3, 8])
def test_coarse_tiles_come_from_the_files_own_levels(show, tmp_path, step):
    with tifffile.TiffWriter(tmp_path / "a.tiff") as tiff:
        tiff.write(np.zeros((960, 1200, 3), np.uint8), tile=(256, 256), metadata=None)
        level = np.full((960 // step, 1200 // step, 3), 200, np.uint8)
        tiff.write(level, tile=(256, 256), subfiletype=1, metadata=None)
    assert show(tmp_path).slide().level(3).min() == 200


@pytest.mark.parametrize("kind", ["aperio", "png"])
def test_a_color_profile_is_converted_to_srgb(show, tmp_path, kind):
    profile = imagecodecs.cms_profile("adobergb")
    expected = imagecodecs.cms_transform(
        PIXELS, profile, imagecodecs.cms_profile("srgb"), colorspace="rgb", outcolorspace="rgb"
    )
    assert difference(PIXELS, expected) > 2 * JPEG_ERROR
    if kind == "aperio":
        write_svs(tmp_path / "a.svs", PIXELS, profile=profile)
    else:
        Image.fromarray(PIXELS).save(tmp_path / "a.png", icc_profile=profile, compress_level=1)
    assert_shows(show(tmp_path).slide(), expected, error=5)


@pytest.mark.parametrize(
    "profile", [imagecodecs.cms_profile("srgb"), b"no profile" * 20], ids=["srgb", "broken"]
)
def test_a_profile_that_changes_nothing_keeps_tiles_passing_through(show, tmp_path, profile):
    site = show(write_svs(tmp_path / "a.svs", PIXELS, profile=profile))
    assert difference(site.slide().tile(0, 0), PIXELS[:240, :240]) < JPEG_ERROR
    assert site.library.stats().tiles_passed_through == 1


def test_mirax_is_cut_to_its_bounds_and_unscanned_areas_take_its_background(show, tmp_path):
    expected = picture(768, 512).copy()
    tiles = {
        (3 + column, 2 + row): expected[row * 256 :, column * 256 :][:256, :256]
        for row in range(2)
        for column in range(3)
        if (column, row) != (1, 1)
    }
    write_mirax(tmp_path / "a.mrxs", tiles, fill=(240, 230, 200))
    expected[256:, 256:512] = 240, 230, 200
    site = show(tmp_path)
    assert site.names() == ["a.mrxs"]
    slide = site.slide()
    wanted = {
        "format": "mirax",
        "background": "#f0e6c8",
        "microns_per_pixel": 0.23,
        "magnification": 20,
    }
    assert wanted.items() <= slide.detail.items()
    assert_shows(slide, expected)


def test_tiles_that_a_tiff_leaves_out_are_white(show, tmp_path):
    tiles = iter([PIXELS[:256, :256], None])
    tifffile.imwrite(
        tmp_path / "a.tiff",
        tiles,
        shape=(256, 512, 3),
        dtype="uint8",
        tile=(256, 256),
        compression="jpeg",
    )
    slide = show(tmp_path).slide()
    assert slide.tile(1, 0).min() == 255
    assert slide.tile(0, 0, below=1)[:, 144:].min() == 255


def test_a_tile_that_an_aperio_scanner_dropped_is_made_from_the_finer_level(show, tmp_path):
    path = write_svs(tmp_path / "a.svs", PIXELS)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        lengths = tiff.pages[2].tags["TileByteCounts"]
        lengths.overwrite((0, *lengths.value[1:]))
    assert difference(show(path).slide().level(2), reduced(PIXELS, 2)) < 20


def test_tiles_that_a_deep_zoom_folder_leaves_out_are_white(show, tmp_path):
    write_deepzoom(tmp_path / "a.dzi", PIXELS)
    (tmp_path / "a_files/11/1_1.jpeg").unlink()
    tile = show(tmp_path).slide().tile(1, 1)
    assert (tile.shape, tile.min()) == ((256, 256, 3), 255)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_transparency_is_shown_on_white(show, tmp_path, name):
    pixels = np.zeros((64, 96, 4), np.uint8)
    pixels[:, 32:64, 3], pixels[:, 64:, 3] = 128, 255
    Image.fromarray(pixels).save(tmp_path / name)
    assert show(tmp_path).slide().level()[32, 16::32, 0] == pytest.approx([255, 127, 0], abs=1)


@pytest.mark.parametrize("mode", ["L", "P", "1"])
@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_grey_and_palette_pictures_keep_their_tones(show, tmp_path, name, mode):
    image = Image.fromarray(PIXELS[:200, :300]).convert(mode, dither=Image.Dither.NONE)
    image.save(tmp_path / name)
    assert difference(show(tmp_path).slide().level(), np.asarray(image.convert("RGB"))) < 9


def test_a_photograph_is_turned_as_its_camera_says(show, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(Image.fromarray(PIXELS), "jpeg", quality=95, exif=exif)
    (tmp_path / "a.jpg").write_bytes(data)
    assert difference(show(tmp_path).slide().level(), np.rot90(decode(data), -1)) < JPEG_ERROR


@pytest.mark.parametrize(
    ("fields", "scale"),
    [
        ("AppMag = 20|MPP = 0.4990", (0.499, 20)),
        ("AppMag = 40|MPP = 0,25", (0.25, 40)),
        ("AppMag = 0|MPP = 1000", (None, None)),
        ("AppMag = 4000|MPP = nan", (None, None)),
        ("Filename = x", (None, None)),
    ],
)
def test_scale_is_reported_when_known_and_plausible(show, tmp_path, fields, scale):
    detail = show(write_svs(tmp_path / "a.svs", PIXELS[:300, :400], fields)).slide().detail
    assert (detail["microns_per_pixel"], detail["magnification"]) == scale


@pytest.mark.parametrize(
    ("resolution", "unit", "microns"),
    [(20000, "centimeter", 0.5), (101600, "inch", 0.25), (72, "inch", None), (20000, "none", None)],
)
def test_scale_comes_from_tiff_resolution_but_not_a_printers(
    show, tmp_path, resolution, unit, microns
):
    tifffile.imwrite(
        tmp_path / "a.tif", PIXELS[:9, :9], resolution=(resolution,) * 2, resolutionunit=unit
    )
    assert show(tmp_path).slide().detail["microns_per_pixel"] == microns
