"""A known picture, written with any mix of awkward traits, comes back the same at each level."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from benchmarks.harness.slides import picture
from foreslide.app.slides.rendering.contrast import GUESSED_BRIGHTFIELD
from tests.slides.viewer import FarFile, decode, difference, open_slide, pixels_of
from tests.slides.writers import describe_dicom, label, write_deepzoom, write_dicom

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)

PIXELS = picture(296, 168)
GREYS = PIXELS[..., 1]
NAMES = ["DAPI", "CD8", "PanCK"]
COLORS = [(0, 0, 255), (255, 0, 0), (0, 255, 0)]
ADOBE = imagecodecs.cms_profile("adobergb")
LINEAR_GREY = imagecodecs.cms_profile("gray", gamma=1.0, whitepoint=(0.3457, 0.3585, 1))
TOPS = {"uint8": 255, "uint16": 65535, "uint32": 2**32 - 1, "float32": 1.0, "float64": 1.0}

storage = st.fixed_dictionaries(
    {
        "orientation": st.integers(1, 8),
        "tile": st.sampled_from([None, (128, 128), (64, 112)]),
        "levels": st.sampled_from([1, 2]),
        "byteorder": st.sampled_from("<>"),
        "aspect": st.sampled_from([1, 2, 0.5]),
        "unit": st.sampled_from([("µm", 1), ("nm", 1e-3), ("mm", 1e3), ("cm", 1e4)]),
        "is_remote": st.booleans(),
    }
)


def as_stored(pixels, orientation):
    """Undo what Pillow does for an orientation, which makes it the judge of their meanings."""
    places = Image.fromarray(np.arange(GREYS.size, dtype=np.int32).reshape(GREYS.shape))
    places.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    return pixels.reshape(GREYS.size, *pixels.shape[2:])[
        np.asarray(ImageOps.exif_transpose(places))
    ]


def at_depth(pixels, dtype):
    values = pixels / 255 * TOPS[dtype]
    return (values if dtype.startswith("float") else np.rint(values)).astype(dtype)


def averaged(pixels, step):
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    return pixels.reshape(height, step, width, step, *pixels.shape[2:]).mean(axis=(1, 3))


def write_and_open(folder, how, dialect, make_level, metadata=None, before=None, **options):
    """`make_level(step, turn)` gives one level's array. As shown, pixels are 0.25 µm wide."""
    sizes = [0.25, 0.25 * how["aspect"]][:: -1 if how["orientation"] > 4 else 1]
    unit, microns = how["unit"]
    options["extratags"] = [(274, "H", 1, how["orientation"], False), *options.get("extratags", [])]
    first = {"metadata": metadata}
    levels = 1 if dialect == "imagej" else how["levels"]
    if dialect == "ome":
        for axis, size in zip("XY", sizes, strict=True):
            metadata |= {f"PhysicalSize{axis}": size / microns, f"PhysicalSize{axis}Unit": unit}
        first["subifds"] = levels - 1
    elif dialect == "imagej":
        metadata["unit"] = unit.replace("µ", "\\u00B5")
        first["resolution"] = [microns / size for size in sizes]
    else:
        first |= {"resolution": [25400 / size for size in sizes], "resolutionunit": "inch"}
    options |= {"tile": how["tile"], "rowsperstrip": 50, "compression": "zlib"}
    kind = {"ome": dialect == "ome", "imagej": dialect == "imagej", "byteorder": how["byteorder"]}
    path = Path(folder, "a.tif")
    with tifffile.TiffWriter(path, **kind) as tiff:
        if before:
            before(tiff)
        for step in (1, 4)[:levels]:
            level = make_level(step, lambda pixels: as_stored(pixels, how["orientation"]))
            tiff.write(
                level, **options, **(first if step == 1 else {"subfiletype": 1, "metadata": None})
            )
    slide = open_slide(FarFile(path) if how["is_remote"] else path)
    assert slide.microns_per_pixel == pytest.approx(0.25, rel=1e-4)
    assert slide.microns_per_pixel_y == pytest.approx(0.25 * how["aspect"], rel=1e-4)
    return slide


def assert_at_every_level(slide, expected, error=1.5, **choices):
    for below in range(4):
        assert difference(pixels_of(slide, below, **choices), averaged(expected, 2**below)) < error


@seeded
@given(
    storage,
    st.sampled_from(["plain", "ome"]),
    st.sampled_from(list(TOPS)),
    st.sampled_from(["contig", "separate"]),
    st.booleans(),
    st.booleans(),
)
def test_colour_pictures(how, dialect, dtype, planarconfig, has_profile, has_alpha):
    def make_level(step, turn):
        pixels = np.dstack([PIXELS, np.full_like(GREYS, 255)]) if has_alpha else PIXELS
        level = at_depth(averaged(turn(pixels), step), dtype)
        return level.transpose(2, 0, 1) if planarconfig == "separate" else level

    def write_another_image(tiff):
        tiff.write(label(40, 30), metadata={"Name": "scan", "PhysicalSizeX": 4.0})

    expected = PIXELS
    if has_profile:
        srgb = imagecodecs.cms_profile("srgb")
        expected = imagecodecs.cms_transform(PIXELS, ADOBE, srgb, colorspace="rgb")
    with TemporaryDirectory() as folder:
        slide = write_and_open(
            folder,
            how,
            dialect,
            make_level,
            {"Name": "scan"} if dialect == "ome" else None,
            write_another_image if dialect == "ome" else None,
            photometric="rgb",
            planarconfig=planarconfig,
            iccprofile=ADOBE if has_profile else None,
        )
        assert_at_every_level(slide, expected, error=3 if has_profile else 1.5)


@seeded
@given(storage, st.sampled_from(["plain", "ome"]), st.sampled_from([*TOPS, "palette"]))
def test_negatives_and_palettes(how, dialect, dtype):
    def make_level(step, turn):
        return at_depth(255 - averaged(turn(GREYS), step), dtype.replace("palette", "uint8"))

    options, expected = {"photometric": "miniswhite"}, np.dstack([GREYS] * 3)
    if dtype == "palette":
        falling = np.arange(255, -1, -1, dtype=np.uint16)
        options = {
            "photometric": "palette",
            "colormap": np.outer([257, 0, 128], falling).astype("u2"),
        }
        expected = expected * [1, 0, 0.5]
    with TemporaryDirectory() as folder:
        metadata = {} if dialect == "ome" else None
        slide = write_and_open(folder, how, dialect, make_level, metadata, **options)
        assert_at_every_level(slide, expected)


@seeded
@given(
    storage,
    st.sampled_from(["ome", "imagej"]),
    st.sampled_from(["uint8", "uint16", "float32"]),
    st.sampled_from(["", "scan"]),
    st.sampled_from([1, 3]),
    st.sampled_from([np.nan, np.inf, -np.inf]),
    st.booleans(),
)
def test_channels(how, dialect, dtype, name, planes, hole, is_negative):
    is_negative = is_negative and dialect == "ome"

    def make_level(step, turn):
        level = averaged(turn(255 - PIXELS if is_negative else PIXELS), step)
        level = at_depth(level, dtype).transpose(2, 0, 1)
        if dtype == "float32" and step == 1:
            level[:, 5::32, 7::32] = hole
        return np.stack([level if plane == planes // 2 else level[::-1] for plane in range(planes)])

    metadata = {"axes": "ZCYX"}
    if dialect == "ome":
        packed = [struct.unpack(">i", bytes([*color, 255]))[0] for color in COLORS]
        metadata |= {"Name": name, "Channel": {"Name": NAMES, "Color": packed}}
    else:
        tables = [np.outer(np.array(color) // 255, range(256)).astype(np.uint8) for color in COLORS]
        metadata |= {"mode": "composite", "Labels": NAMES * planes, "LUTs": tables}
    with TemporaryDirectory() as folder:
        photometric = "miniswhite" if is_negative else "minisblack"
        slide = write_and_open(folder, how, dialect, make_level, metadata, photometric=photometric)
        assert [(c.name, c.setting.color) for c in slide.channels] == [
            *zip(NAMES, COLORS, strict=True)
        ]
        assert (slide.info.planes, slide.info.notices) == (planes, ())
        windows = ",".join(
            f"{index}:{color}:0:{TOPS[dtype]}"
            for index, color in enumerate(["ff0000", "00ff00", "0000ff"])
        )
        assert_at_every_level(slide, PIXELS, channels=windows)
        if planes > 1:
            assert_at_every_level(slide, PIXELS[..., ::-1], channels=windows, plane=0)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_picture_is_turned_with_its_scale_and_its_profile_is_applied(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    dpi = (50800, 25400)[:: -1 if orientation > 4 else 1]
    image = Image.fromarray(as_stored(PIXELS, orientation))
    image.save(tmp_path / name, exif=exif, dpi=dpi, icc_profile=ADOBE, quality=98, subsampling=0)
    slide = open_slide(tmp_path / name)
    expected = imagecodecs.cms_transform(
        PIXELS, ADOBE, imagecodecs.cms_profile("srgb"), colorspace="rgb"
    )
    assert_at_every_level(slide, expected, error=3)
    assert (slide.microns_per_pixel, slide.microns_per_pixel_y) == (0.5, 1.0)
    assert decode(slide.thumbnail()).shape == (256, 226, 3)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_grey_profile_is_applied(tmp_path, name, dtype):
    Image.fromarray(at_depth(GREYS, dtype)).save(tmp_path / name, icc_profile=LINEAR_GREY)
    expected = 255 * (1.055 * (GREYS / 255) ** (1 / 2.4) - 0.055)
    assert difference(pixels_of(open_slide(tmp_path / name)), np.dstack([expected] * 3)) < 1.5


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_profile_that_cannot_be_applied_gives_a_notice(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", at_depth(PIXELS, dtype), iccprofile=ADOBE[:140])
    slide = open_slide(tmp_path / "a.tif")
    assert "profile cannot be applied" in slide.info.notices[0]
    assert difference(pixels_of(slide), PIXELS) < 1


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize("bits", [1, 2, 4])
def test_greys_of_fewer_than_eight_bits(tmp_path, bits, photometric):
    top = 2**bits - 1
    tones = GREYS >> (8 - bits)
    stored = top - tones if photometric == "miniswhite" else tones
    packed = np.packbits(np.unpackbits(stored[..., None], axis=-1)[..., -bits:])
    tifffile.imwrite(
        tmp_path / "a.tif",
        iter([imagecodecs.zlib_encode(packed.tobytes())]),
        shape=GREYS.shape,
        dtype="uint8",
        compression="zlib",
        photometric=photometric,
        rowsperstrip=len(GREYS),
        metadata=None,
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(bits)
    assert_at_every_level(open_slide(tmp_path / "a.tif"), np.dstack([tones * (255 / top)] * 3))


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB"])
def test_other_colour_spaces_keep_their_colours_and_scale(tmp_path, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / "a.tif", dpi=(50800, 50800))
    slide = open_slide(tmp_path / "a.tif")
    assert_at_every_level(slide, PIXELS, error=2.5)
    assert slide.microns_per_pixel == 0.5


def test_subsampled_ycbcr_without_jpeg_agrees_with_libtiff(tmp_path):
    ycbcr = np.asarray(Image.fromarray(PIXELS).convert("YCbCr"))
    luma = ycbcr[..., 0].reshape(84, 2, 148, 2).swapaxes(1, 2).reshape(84, 148, 4)
    data = imagecodecs.zlib_encode(np.dstack([luma, ycbcr[::2, ::2, 1:]]).tobytes())
    tifffile.imwrite(
        tmp_path / "a.tif",
        iter([data]),
        shape=PIXELS.shape,
        dtype="uint8",
        compression="zlib",
        photometric="ycbcr",
        subsampling=(1, 1),
        rowsperstrip=168,
        metadata=None,
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        tiff.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
    expected = imagecodecs.tiff_decode((tmp_path / "a.tif").read_bytes(), asrgb=True)[..., :3]
    assert difference(pixels_of(open_slide(tmp_path / "a.tif")), expected) < 1.5


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("names", [None, ["C1", "C2", "C3"], ["Blue", "Green", "Red"]])
def test_brightfield_in_three_planes_keeps_its_colours(tmp_path, names, dtype):
    is_named = names is not None and names[0] == "Blue"
    planes = at_depth(PIXELS, dtype).transpose(2, 0, 1)[:: -1 if is_named else 1]
    metadata = {"axes": "CYX", "Channel": {"Name": names} if names else {}}
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, photometric="minisblack", metadata=metadata)
    slide = open_slide(tmp_path / "a.ome.tif")
    assert_at_every_level(slide, PIXELS)
    assert slide.info.notices == (() if is_named else (GUESSED_BRIGHTFIELD,))


def test_unnamed_fluorescence_is_not_taken_for_brightfield(tmp_path):
    planes = (PIXELS.transpose(2, 0, 1) > 170).astype(np.uint8) * 200 + 8
    tifffile.imwrite(
        tmp_path / "a.ome.tif", planes, photometric="minisblack", metadata={"axes": "CYX"}
    )
    slide = open_slide(tmp_path / "a.ome.tif")
    assert (slide.channels[0].name, slide.info.notices) == ("Channel 1", ())


def test_each_channel_takes_the_colour_of_its_own_table(tmp_path):
    xml = tifffile.OmeXml()
    xml.addimage(
        "uint8", (3, *GREYS.shape), (3, 1, 1, *GREYS.shape, 1), axes="CYX", Channel={"Name": NAMES}
    )
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", ome=False) as tiff:
        for index, color in enumerate(COLORS):
            table = np.outer(np.array(color) // 255 * 257, range(256)).astype(np.uint16)
            description = None if index else xml.tostring()
            tiff.write(PIXELS[..., index], colormap=table, description=description, metadata=None)
    slide = open_slide(tmp_path / "a.ome.tif")
    assert [(c.name, c.setting.color) for c in slide.channels] == [*zip(NAMES, COLORS, strict=True)]


@pytest.mark.parametrize("in_companion", [False, True])
def test_each_file_of_an_ome_set_shows_its_own_image_with_its_own_scale(tmp_path, in_companion):
    images = "".join(
        f'<Image Name="scan"><Pixels DimensionOrder="XYCZT" SizeX="296" SizeY="168" SizeC="3" '
        f'PhysicalSizeX="{number}"><Channel/><Channel/><Channel/><TiffData IFD="0">'
        f'<UUID FileName="{number}.ome.tif">u{number}</UUID></TiffData></Pixels></Image>'
        for number in (1, 2)
    )
    (tmp_path / "set.companion.ome").write_text(f'<OME UUID="set">{images}</OME>')
    content = '<BinaryOnly MetadataFile="set.companion.ome"/>' if in_companion else images
    for number in (1, 2):
        xml = f'<OME UUID="u{number}">{content}</OME>'
        tifffile.imwrite(
            tmp_path / f"{number}.ome.tif", PIXELS // number, description=xml, metadata=None
        )
    for number in (1, 2):
        slide = open_slide(tmp_path / f"{number}.ome.tif")
        assert (slide.microns_per_pixel, slide.info.notices) == (number, ())
        assert np.array_equal(pixels_of(slide), PIXELS // number)


def test_dicom_has_both_pixel_sizes(tmp_path):
    slide = open_slide(write_dicom(tmp_path, PIXELS, edit=describe_dicom) / "1.2.3.1.dcm")
    assert (slide.microns_per_pixel, slide.microns_per_pixel_y) == (0.25, 0.5)


def test_a_shape_is_known_without_a_unit(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, resolution=(2, 1), resolutionunit="none")
    slide = open_slide(tmp_path / "a.tif")
    assert (slide.microns_per_pixel, slide.pixel_aspect) == (None, 2)


def test_a_png_may_carry_a_scanners_profile_of_many_megabytes(tmp_path):
    large = ADOBE + bytes(13_000_000)
    for name, profile in (("small.png", ADOBE), ("large.png", large)):
        Image.fromarray(PIXELS).save(tmp_path / name, icc_profile=profile)
    shown = [pixels_of(open_slide(tmp_path / name)) for name in ("small.png", "large.png")]
    assert np.array_equal(*shown)

    descriptor = write_deepzoom(tmp_path / "a.dzi", PIXELS[:64, :64], "png")
    Image.fromarray(PIXELS[:64, :64]).save(tmp_path / "a_files/6/0_0.png", icc_profile=large)
    assert np.array_equal(pixels_of(open_slide(descriptor)), PIXELS[:64, :64])


def test_a_remote_tiff_may_hold_its_xmp_as_text(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PIXELS, tile=(128, 128), extratags=[(700, "s", 0, "<x:xmpmeta/>")])
    assert np.array_equal(pixels_of(open_slide(FarFile(path))), PIXELS)
