import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest

from benchmarks.harness.server import serve, wait_until
from benchmarks.harness.slides import fluorescence, picture, write_fluorescence, write_slide
from tests.slides.viewer import Site, decode, difference
from tests.slides.writers import write_deepzoom, write_mirax


@pytest.fixture
def path(tmp_path):
    return write_slide(tmp_path / "a.tiff", 600, 400)


@pytest.mark.parametrize("shortcut", [True, False])
@pytest.mark.parametrize("column", [0, 2], ids=["passed through", "encoded"])
def test_tiles_are_privately_cached_and_revalidated(show, path, column, shortcut):
    slide = show(path, shortcut=shortcut).slide()
    first = slide.get(column, 0)
    assert first.headers["content-type"] == "image/jpeg"
    assert first.headers["cache-control"] == "private, max-age=60"
    again = slide.get(column, 0, headers={"If-None-Match": f'"x", W/{first.headers["etag"]}'})
    assert (again.status_code, again.content) == (304, b"")
    assert slide.get(column, 1, headers={"If-None-Match": first.headers["etag"]}).status_code == 200


@pytest.mark.parametrize("column", [0, 2], ids=["passed through", "encoded"])
def test_a_replaced_file_gets_new_tiles_validators_and_urls(show, path, column):
    site = show(path)
    slide = site.slide()
    version = slide.detail["dzi"].partition("?v=")[2]
    before = slide.get(column, 0, v=version)
    assert before.headers["cache-control"] == "private, max-age=604800, immutable"
    write_slide(path, 600, 400, seed=5)
    after = slide.get(column, 0, headers={"If-None-Match": before.headers["etag"]}, v=version)
    assert after.status_code == 200
    assert "immutable" not in after.headers["cache-control"]
    assert difference(slide.level(), picture(600, 400, seed=5)) < 4
    assert site.slide().detail["dzi"] != slide.detail["dzi"]


def test_a_slide_changes_when_only_its_data_files_do(show, tmp_path):
    for seed, name in enumerate("ab"):
        write_mirax(tmp_path / f"{name}.mrxs", {(0, 0): picture(256, 256, seed)})
    site = show(tmp_path / "a.mrxs")
    slide = site.slide()
    assert difference(slide.level(), picture(256, 256)) < 4
    for part in (tmp_path / "b").iterdir():
        (tmp_path / "a" / part.name).write_bytes(part.read_bytes())
    assert difference(slide.level(), picture(256, 256, seed=1)) < 4
    assert site.slide().detail["dzi"] != slide.detail["dzi"]


def test_a_deep_zoom_tile_rewritten_at_the_same_length_gets_a_new_validator(show, tmp_path):
    slide = show(write_deepzoom(tmp_path / "a.dzi", picture(64, 64))).slide()
    before = slide.get(0, 0)
    (tmp_path / "a_files/6/0_0.jpeg").write_bytes(before.content[:-9] + bytes(7) + b"\xff\xd9")
    assert slide.get(0, 0, headers={"If-None-Match": before.headers["etag"]}).status_code == 200


@pytest.mark.skipif(sys.platform == "win32", reason="it keeps no time of last change")
def test_a_replacement_of_the_same_size_and_date_is_noticed(show, tmp_path):
    path = write_slide(tmp_path / "a.tiff", 256, 256, compression=None)
    slide, old = show(path).slide(), path.stat()
    slide.level()
    write_slide(path, 256, 256, compression=None, seed=5)
    times = old.st_atime_ns, old.st_mtime_ns
    wait_until(lambda: os.utime(path, ns=times) or path.stat().st_ctime_ns != old.st_ctime_ns)
    assert difference(slide.level(), picture(256, 256, seed=5)) < 4


@pytest.mark.parametrize(
    "tile",
    [
        "10/3_0.jpeg",
        "10/0_2.jpeg",
        "11/0_0.jpeg",
        "10/-1_0.jpeg",
        "10/0_0.txt",
        "x/0_0.jpeg",
        "10/..%2f..%2fa.tiff",
    ],
)
def test_a_tile_that_does_not_exist_is_not_found(show, path, tile):
    site = show(path)
    response = site.http.get(f"/v1/slides/{site.id()}/slide_files/{tile}")
    assert (response.status_code, response.json()["code"]) == (404, "tile_not_found")


@pytest.mark.parametrize("part", ["", "/slide.dzi", "/thumbnail.jpeg", "/slide_files/0/0_0.jpeg"])
def test_an_unknown_slide_is_not_found(show, path, part):
    response = show(path).http.get(f"/v1/slides/0123{part}")
    assert (response.status_code, response.json()["code"]) == (404, "slide_not_found")


def test_openapi_describes_every_route(show, path):
    paths = show(path).http.get("/openapi.json").json()["paths"]
    replies = {name: route["get"]["responses"]["200"]["content"] for name, route in paths.items()}
    assert replies["/v1/slides/{slide_id}"]["application/json"]["schema"]["$ref"].endswith(
        "SlideDetail"
    )
    assert [next(iter(reply)) for reply in replies.values()] == [
        "image/jpeg", "application/json", "application/json", "application/xml", "image/jpeg"
    ]  # fmt: skip


def test_the_real_server_guards_tiles_and_serves_them_under_a_prefix(path):
    token = "a-long-enough-token-for-tests"
    with (
        serve(path, "--path-prefix", "/lab", env={"FORESLIDE_TOKEN": token}) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}", trust_env=False, timeout=60
        ) as http,
    ):
        http.headers["Authorization"] = f"Bearer {token}"
        slide = Site(http, None).slide()
        assert slide.url(0, 0).startswith("/lab/v1/slides/")
        assert difference(slide.level(), picture(600, 400)) < 4
        assert slide.get(0, 0, headers={"Authorization": ""}).status_code == 401
        assert slide.get(0, 0, headers={"Host": "elsewhere.example"}).status_code == 400


def test_the_example_in_the_manual_saves_a_grey_channel(show, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "slides.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    site = show(write_fluorescence(tmp_path / "a.ome.tif", 300, 300))
    command = [sys.executable, "-c", example, str(site.http.base_url).rstrip("/")]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, check=True)
    tile = decode((tmp_path / "tile.jpeg").read_bytes())
    assert np.array_equal(tile[..., 0], tile[..., 2])
    assert (
        np.corrcoef(tile[..., 0].ravel(), fluorescence(300, 300)[0, :256, :256].ravel())[0, 1]
        > 0.99
    )
