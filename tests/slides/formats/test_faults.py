"""Broken and oversized files get a reason, and spoil nothing else."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from benchmarks.harness.slides import picture, write_slide
from tests.slides.viewer import difference
from tests.slides.writers import claim, label, overwrite_tile, write_deepzoom, write_mirax


def write_giant_strips(path):
    tifffile.imwrite(path, picture(8, 8), metadata=None)
    claim(path, ImageWidth=40000, ImageLength=30000, RowsPerStrip=30000)


def write_giant_tiles(path):
    tiles = iter([np.zeros((1024, 1024), np.uint8)] + [None] * 899)
    tifffile.imwrite(
        path, tiles, shape=(30000, 30000), dtype="uint8", tile=(1024, 1024), compression="zlib"
    )


def write_unknown_compression(path):
    write_slide(path, 64, 64)
    claim(path, Compression=52479)


BROKEN = {
    "empty.svs": (lambda path: path.touch(), "the file is empty"),
    "text.tiff": (lambda path: path.write_text("hello"), "not that of a TIFF, PNG or JPEG"),
    "text.ndpi": (lambda path: path.write_text("hello"), "not that of a .ndpi slide"),
    "alone.mrxs": (
        lambda path: Image.new("RGB", (8, 8)).save(path, "jpeg"),
        "part of it is missing",
    ),
    "header.tiff": (lambda path: path.write_bytes(b"II*\0\0\0\1\0"), "cut short"),
    "codec.tiff": (write_unknown_compression, "compression, number 52479"),
    "flat.tiff": (
        write_giant_strips,
        "100 megapixels for an image that is not stored in tiles: convert it with `vips",
    ),
    "tiled.tiff": (write_giant_tiles, "500 megapixels for the smallest level"),
    "giant.png": (lambda path: Image.new("1", (12000, 9000)).save(path), "100 megapixels"),
    "only.ome.tif": (
        lambda path: tifffile.imwrite(path, label(64, 64), metadata={"Name": "label image"}),
        "never served",
    ),
    "json.dzi": (lambda path: path.write_text("{}"), "no Deep Zoom XML"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_slide_says_why_and_the_rest_work(show, tmp_path, name):
    write, reason = BROKEN[name]
    write(tmp_path / name)
    write_slide(tmp_path / "good.tiff", 256, 256)
    site = show(tmp_path)
    refusal = site.refusal(name)
    assert refusal.startswith(f"{name} cannot be opened: ")
    assert reason in refusal
    assert str(tmp_path) not in refusal
    assert site.http.get(f"/v1/slides/{site.id(name)}/slide_files/0/0_0.jpeg").status_code == 422
    assert difference(site.slide("good.tiff").level(), picture(256, 256)) < 4


def test_a_slide_opens_once_it_has_been_copied_in_full(show, tmp_path):
    whole = write_slide(tmp_path / "a.tiff", 300, 300).read_bytes()
    (tmp_path / "a.tiff").write_bytes(whole[:8])
    site = show(tmp_path)
    assert "still being copied" in site.refusal()
    (tmp_path / "a.tiff").write_bytes(whole)
    assert site.slide().width == 300


def test_a_strip_too_big_for_the_cache_names_a_size_that_works(show, tmp_path):
    pixels = np.zeros((2000, 2000, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, rowsperstrip=2000, compression="zstd")
    assert "raise --cache-mb to 19 " in show(tmp_path, cache_mb=8).refusal()
    assert show(tmp_path, cache_mb=19).slide().width == 2000


@pytest.mark.parametrize("compression", ["jpeg", "zlib", "webp"])
def test_a_corrupt_tile_spoils_only_itself(show, tmp_path, compression):
    pixels = picture(512, 512)
    tifffile.imwrite(tmp_path / "a.tiff", pixels, tile=(256, 256), compression=compression)
    overwrite_tile(tmp_path / "a.tiff", 1)
    site = show(tmp_path)
    slide = site.slide()
    response = slide.get(1, 0)
    assert (response.status_code, response.json()["code"]) == (422, "unreadable_tile")
    assert response.headers["cache-control"] == "no-store"
    assert difference(slide.tile(1, 1), pixels[256:, 256:]) < 5
    overview = slide.level(1)
    assert difference(overview[128:], np.asarray(Image.fromarray(pixels[256:]).reduce(2))) < 8
    assert np.all(overview[:112, 144:] == 128)
    assert site.library.stats().tile_errors == 1


def test_a_jpeg_tile_of_the_wrong_size_is_not_passed_through(show, tmp_path):
    path = write_slide(tmp_path / "a.tiff", 512, 256)
    overwrite_tile(path, 0, lambda data: data.replace(b"\x08\1\0\1\0\3", b"\x08\0\x10\0\x10\3", 1))
    assert show(path).slide().get(0, 0).status_code == 422


@pytest.mark.parametrize("side", [5000, 60000])
@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000"])
def test_a_tile_that_declares_a_huge_size_is_not_decoded(show, tmp_path, compression, side):
    path = write_slide(tmp_path / "a.tiff", 512, 256, compression=compression)
    width = 2 if compression == "jpeg" else 4
    true, false = ((size.to_bytes(width) * 2) for size in (256, side))
    overwrite_tile(path, 0, lambda data: data.replace(true, false))
    slide = show(path).slide()
    assert "too large" in slide.get(0, 0).json()["detail"]
    assert slide.get(1, 0).status_code == 200


def test_a_deep_zoom_tile_of_a_huge_size_or_length_is_refused(show, tmp_path):
    slide = show(write_deepzoom(tmp_path / "a.dzi", picture(64, 64))).slide()
    tile = tmp_path / "a_files/6/0_0.jpeg"
    tile.write_bytes(tile.read_bytes().replace(b"\x08\0\x40\0\x40", b"\x08\xf0\0\xf0\0"))
    assert "too large" in slide.http.get(slide.detail["thumbnail"]).json()["detail"]
    with tile.open("ab") as file:
        file.truncate(20_000_000)
    assert "too long" in slide.get(0, 0).json()["detail"]


def test_openslide_recovers_from_a_corrupt_tile(show, tmp_path):
    pixels = picture(256, 256)
    tiles = {(0, 0): pixels, (2, 0): b"\xff\xd8 no JPEG", (4, 0): pixels, (6, 0): pixels}
    slide = show(write_mirax(tmp_path / "a.mrxs", tiles)).slide()
    for column in (0, 4, 6):
        assert slide.get(2, 0).json()["code"] == "unreadable_tile"
        assert difference(slide.tile(column, 0), pixels) < 4


def test_a_file_cut_short_serves_the_tiles_that_it_has(show, tmp_path):
    path = tmp_path / "a.tiff"
    tifffile.imwrite(path, picture(512, 256), tile=(256, 256), compression="jpeg")
    path.write_bytes(path.read_bytes()[:-100])
    slide = show(path).slide()
    assert slide.get(0, 0).status_code == 200
    assert "ends before this tile" in slide.get(1, 0).json()["detail"]


def test_a_corrupt_deep_zoom_tile_is_refused(show, tmp_path):
    write_deepzoom(tmp_path / "a.dzi", picture(300, 200))
    (tmp_path / "a_files/9/1_0.jpeg").write_text("<script>")
    slide = show(tmp_path).slide()
    assert [slide.get(column, 0).status_code for column in (0, 1)] == [200, 422]


def test_damaged_headers_never_crash_the_server(show, tmp_path):
    whole = write_slide(tmp_path / "a.tiff", 300, 280, tile=128).read_bytes()
    rng = np.random.default_rng(0)
    for number in range(60):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(4, 330, 3)] = rng.integers(0, 256, 3)
        (tmp_path / f"{number}.tiff").write_bytes(data.tobytes())
    site = show(tmp_path)
    statuses = {
        site.http.get(f"/v1/slides/{slide['id']}{part}").status_code
        for slide in site.listing()["slides"]
        for part in ("", "/thumbnail.jpeg", "/slide_files/9/0_0.jpeg")
    }
    assert {200, 422} <= statuses <= {200, 404, 422}
