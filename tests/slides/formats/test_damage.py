"""A file that is damaged but opens says so, and one that asks for too much is refused at once."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from pydicom import Dataset

from benchmarks.harness.slides import picture, write_fluorescence, write_slide
from foreslide.app.slides import SlideError
from foreslide.app.slides.errors import UnavailableError
from foreslide.app.slides.formats import notices
from foreslide.app.slides.rendering.color import UNUSABLE_PROFILE
from tests.slides.viewer import FarFile, difference, open_slide, pixels_of
from tests.slides.writers import claim, write_dicom, write_svs

PIXELS = picture(600, 520)
QUARTER = np.asarray(Image.fromarray(PIXELS).reduce(4))


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


WRITERS = {
    "pyramid": lambda path: write_slide(path, 600, 520),
    "aperio": lambda path: write_svs(path, PIXELS),
    "ome": lambda path: write_fluorescence(path, 300, 280),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_tiff_cut_anywhere_gives_a_notice_or_a_reason(tmp_path, kind):
    path = WRITERS[kind](tmp_path / "a.tif")
    whole, opened = path.read_bytes(), 0
    assert open_slide(path).info.notices == ()
    with tifffile.TiffFile(path) as tiff:
        ends = [page.offset + 20 for page in tiff.pages]
        # What follows the last level is only side images.
        length = tiff.pages[3].offset if kind == "aperio" else len(whole)
    for end in [*ends, *range(length // 12, length - 20, length // 12)]:
        path.write_bytes(whole[:end])
        try:
            assert open_slide(path).info.notices, end
            opened += 1
        except SlideError as error:
            assert "cut short" in str(error), end  # noqa: PT017
    assert opened > 6


def test_a_level_that_is_cut_off_is_made_from_the_finer_one(tmp_path):
    path = write_slide(tmp_path / "a.tif", 600, 520)
    cut(path, -200)
    slide = open_slide(path)
    assert slide.info.notices == (notices.CUT_SHORT,)
    assert difference(pixels_of(slide, 2), QUARTER) < 4


@pytest.mark.parametrize("damage", ["tiles", "codec"])
def test_a_damaged_level_is_made_from_the_finer_one(tmp_path, damage):
    path = write_slide(tmp_path / "a.tif", 600, 520, step=4)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tags = tiff.pages[1].tags
        if damage == "tiles":
            tags["TileOffsets"].overwrite(16)
        else:
            tags["Compression"].overwrite(52479)
    slide = open_slide(path)
    assert slide.info.notices == (() if damage == "tiles" else (notices.DAMAGED_LEVEL,))
    assert difference(pixels_of(slide, 2), QUARTER) < 4


def test_broken_ome_xml_gives_a_notice(tmp_path):
    path = write_fluorescence(tmp_path / "a.ome.tif", 64, 64)
    path.write_bytes(path.read_bytes().replace(b"<Pixels", b"<<ixels"))
    slide = open_slide(path)
    assert (len(slide.channels), slide.info.notices) == (3, (notices.DAMAGED_METADATA,))


@pytest.mark.parametrize("jpeg", [True, False])
@pytest.mark.parametrize("damage", ["none", "deleted", "zeroed", "header cut", "pixels cut"])
def test_a_dicom_series_with_a_damaged_top_level_gives_a_notice(tmp_path, damage, jpeg):
    top = write_dicom(tmp_path, PIXELS[:200, :300], jpeg=jpeg) / "1.2.3.1.dcm"
    data = top.read_bytes()
    damaged = {
        "none": data,
        "zeroed": bytes(len(data)),
        "header cut": data[:300],
        "pixels cut": data[:-3000],
    }
    top.unlink() if damage == "deleted" else top.write_bytes(damaged[damage])
    assert bool(open_slide(tmp_path / "1.2.3.2.dcm").info.notices) == (damage != "none")


@pytest.mark.parametrize(
    ("width", "height", "tile", "reason"),
    [
        (90_000_000, 1, None, "short side counted as 256"),
        (1, 90_000_000, None, "short side counted as 256"),
        (4_000_000, 16, (16, 4_000_000), "short side counted as 256"),
        (400_000, 400_000, (16, 16), "list of tiles is incomplete"),
    ],
)
def test_a_tiny_tiff_that_claims_a_huge_size_is_refused(tmp_path, width, height, tile, reason):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.zeros((16, 16), np.uint8), tile=tile and (16, 16), metadata=None)
    blocks = {"TileLength": tile[0], "TileWidth": tile[1]} if tile else {"RowsPerStrip": height}
    claim(path, ImageWidth=width, ImageLength=height, **blocks)
    with pytest.raises(SlideError, match=reason):
        open_slide(path)


def test_a_long_thin_png_is_refused(tmp_path):
    Image.new("1", (2_000_000, 1)).save(tmp_path / "a.png")
    with pytest.raises(SlideError, match="short side counted as 256"):
        open_slide(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_fault_of_the_storage_is_never_taken_for_damage(tmp_path, name):
    class Failing(FarFile):
        def open(self):
            stream = super().open()
            read = stream.read

            def read_the_start(size=-1):
                if stream.tell() > 3000:
                    raise UnavailableError("the bucket is down")
                return read(size)

            stream.read = read_the_start
            return stream

    write_slide(tmp_path / "a.tif", 600, 520)
    Image.fromarray(PIXELS).save(tmp_path / "a.png", compress_level=1)
    with pytest.raises(UnavailableError, match="bucket is down"):
        open_slide(Failing(tmp_path / name))


@pytest.mark.parametrize("name", ["a.isyntax", "a.VSI", "a.nd2", "a.lif", "a.kfb"])
def test_a_format_that_is_not_read_says_what_to_do(tmp_path, name):
    (tmp_path / name).write_bytes(b"II*\0")
    with pytest.raises(SlideError, match=r"does not read the .* format: (convert|export) it"):
        open_slide(tmp_path / name)


@pytest.mark.parametrize("is_whole", [True, False])
def test_padding_after_dicom_frames_is_not_taken_for_damage(tmp_path, is_whole):
    """A file that is both DICOM and TIFF keeps its TIFF directory there."""

    def pad(file, _):
        file.add_new("DataSetTrailingPadding", "OB", bytes(4000))

    folder = write_dicom(tmp_path / "case", PIXELS, edit=pad)
    if not is_whole:
        cut(folder / "1.2.3.1.dcm", -4100)
    expected = () if is_whole else (notices.CUT_SHORT,)
    assert open_slide(folder / "1.2.3.1.dcm").info.notices == expected


def test_a_scanners_damaged_colour_profile_gives_a_notice(tmp_path):
    def spoil(file, _):
        file.OpticalPathSequence = [optics := Dataset()]
        optics.ICCProfile = bytes(200)

    slide = open_slide(write_dicom(tmp_path / "case", PIXELS, edit=spoil) / "1.2.3.1.dcm")
    assert slide.info.notices == (UNUSABLE_PROFILE,)
    assert difference(pixels_of(slide), PIXELS) < 4


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("exif", [b"not a TIFF header", b"II*\0"])
def test_damaged_exif_does_not_cost_a_picture_its_pixels(tmp_path, name, exif):
    Image.fromarray(PIXELS).save(tmp_path / name, exif=b"Exif\0\0" + exif, quality=95, dpi=(9, 9))
    assert difference(pixels_of(open_slide(tmp_path / name)), PIXELS) < 4
