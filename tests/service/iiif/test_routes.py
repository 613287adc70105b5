import io
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image

from benchmarks.harness.server import serve, wait_until
from benchmarks.harness.slides import picture, write_fluorescence, write_slide
from tests.slides.writers import write_deepzoom
from tests.support.browser import chromium, open_page

WIDTH, HEIGHT = 2501, 1203
TOKEN = "iiif-token"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("iiif")
    write_slide(folder / "exact.tiff", WIDTH, HEIGHT, compression=None)
    write_slide(folder / "jpeg.tiff", WIDTH, HEIGHT)
    write_slide(folder / "rescanned.tiff", 512, 512, compression=None)
    write_fluorescence(folder / "glow.ome.tiff", 512, 256)
    write_deepzoom(folder / "overlap.dzi", picture(600, 400), "png")
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        serve(
            folder, "--tiles-only", "--workers", 1, "--token", TOKEN, "--path-prefix", "/lab"
        ) as server,
        httpx.Client(headers=headers, timeout=60, trust_env=False) as http,
    ):
        origin = server.url.removesuffix("/lab")
        wait_until(lambda: http.get(f"{server.url}/v1/slides").json()["total"] == 5)
        listed = http.get(f"{server.url}/v1/slides").json()["slides"]
        slides = {
            each["name"].partition(".")[0]: http.get(f"{server.url}/v1/slides/{each['id']}").json()
            for each in listed
        }
        base = {name: origin + s["iiif"].removesuffix("/info.json") for name, s in slides.items()}
        yield SimpleNamespace(
            folder=folder, server=server, http=http, origin=origin, slides=slides, base=base
        )


def image(site, name, path):
    response = site.http.get(f"{site.base[name]}/{path}")
    assert response.status_code == 200, response.text
    decoded = Image.open(io.BytesIO(response.content))
    assert response.headers["content-type"] == Image.MIME[decoded.format]
    return np.asarray(decoded).astype(int)


def test_info_states_the_grid_and_the_limits(site):
    response = site.http.get(site.base["jpeg"], follow_redirects=True)
    info = response.json()
    assert response.headers["content-type"].startswith("application/ld+json;profile=")
    versioned = f"{site.base['jpeg']};v={site.slides['jpeg']['version']}"
    assert (info["id"], info["profile"]) == (versioned, "level2")
    assert (info["width"], info["height"], info["maxArea"]) == (WIDTH, HEIGHT, 4096**2)
    assert info["tiles"] == [{"width": 256, "height": 256, "scaleFactors": [1, 2, 4, 8, 16]}]
    assert info["sizes"][0] == {"width": 157, "height": 76}
    proxied = site.http.get(response.url, headers={"X-Forwarded-Proto": "https"}).json()
    assert proxied["id"] == versioned.replace("http", "https", 1)


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_a_region_loses_nothing(site, suffix):
    got = image(site, "exact", f"101,203,9000,300/max/0/default.{suffix}")
    assert np.array_equal(got, picture(WIDTH, HEIGHT)[203:503, 101:])


def test_overlapping_tiles_are_cut_to_the_grid(site):
    got = image(site, "overlap", "254,0,254,254/254,254/0/default.png")
    assert np.array_equal(got, picture(600, 400)[:254, 254:508])


@pytest.mark.parametrize(("size", "most"), [((1900, 300), 1), ((333, 60), 6), ((2600, 500), 1)])
def test_a_scaled_region_is_in_place_and_has_no_seams(site, size, most):
    whole = Image.fromarray(picture(WIDTH, HEIGHT))
    wanted = whole.resize(size, Image.Resampling.LANCZOS, (37, 411, 2437, 811))
    got = image(site, "exact", f"37,411,2400,400/^{size[0]},{size[1]}/0/default.png")
    assert np.abs(got - np.asarray(wanted)).mean(axis=(0, 2)).max() <= most


def test_it_mirrors_and_then_turns_clockwise(site):
    upright = picture(WIDTH, HEIGHT)[:40, :60]
    turned = image(site, "exact", "0,0,60,40/max/!90/default.png")
    assert np.array_equal(turned, np.rot90(upright[:, ::-1], -1))
    tilted = image(site, "exact", "0,0,60,40/max/30/gray.png")
    opacity = tilted[..., 3]
    assert opacity[0, 0] == 0
    assert opacity.sum() / 255 == pytest.approx(60 * 40, rel=0.03)
    assert opacity[2].argmax() < opacity.shape[1] / 2
    assert np.ptp(tilted[..., :3], axis=2).max() == 0
    assert image(site, "exact", "0,0,60,40/max/30/default.jpg")[0, 0].min() > 240
    assert set(image(site, "exact", "full/100,/0/bitonal.png").flat) == {0, 255}


@pytest.mark.parametrize(
    ("path", "tile"),
    [
        ("256,512,256,256/256,256", "12/1_2"),
        ("2048,1024,453,179/227,90", "11/4_2"),
        ("full/157,76", "8/0_0"),
    ],
)
def test_a_tile_on_the_grid_is_the_deep_zoom_tile(site, path, tile):
    tiles = site.origin + site.slides["jpeg"]["dzi"].partition(".dzi")[0] + "_files"
    response = site.http.get(f"{site.base['jpeg']}/{path}/0/default.jpg")
    assert response.content == site.http.get(f"{tiles}/{tile}.jpeg").content
    again = site.http.get(response.url, headers={"If-None-Match": response.headers["etag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("path", ["0,0,256,256/max", "3,3,100,100/50,"])
def test_channels_hold_in_a_query_and_under_the_id(site, path):
    query = "?channels=1:00ff00:100:900"
    green = image(site, "glow", f"{path}/0/default.png{query}")
    assert green.max(axis=(0, 1))[[0, 2]].tolist() == [0, 0]
    assert green.max() > 100
    base = site.http.get(f"{site.base['glow']}/info.json{query}").json()["id"]
    assert site.http.get(f"{base}/info.json").json()["id"] == base
    under_id = site.http.get(f"{base}/{path}/0/default.png").content
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(under_id))), green)


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/full/^9000,/0/default.jpg", 400, "invalid_request"),
        ("/full/99,/0/default.jpg?channels=9:ffffff:0:1", 400, "invalid_channels"),
        ("/full/99,/0/default.jpg?plane=top", 400, "invalid_request"),
        ("/full/99,/0/default.jpg?plane=1", 404, "tile_not_found"),
        ("/full/99,/0/default.jpg?v=old", 409, "slide_changed"),
        (";colour=red/info.json", 400, "invalid_request"),
    ],
)
def test_refusals(site, path, status, code):
    response = site.http.get(site.base["glow"] + path)
    assert (response.status_code, response.json()["code"]) == (status, code)


@pytest.mark.parametrize(
    "path", ["info.json", "0,0,256,256/max/0/default.jpg", "full/9,/0/gray.png"]
)
def test_it_needs_the_token(site, path):
    response = site.http.get(f"{site.base['jpeg']}/{path}", headers={"Authorization": ""})
    assert response.status_code == 401


def test_a_signed_link_opens_its_own_slide_and_tells_nothing_of_others(site):
    wanted = {"slide": site.slides["jpeg"]["id"]}
    key = site.http.post(f"{site.server.url}/v1/links", json=wanted).json()["key"]
    jpeg, exact = (site.base[n].replace("/v1/", f"/shared/{key}/v1/") for n in ("jpeg", "exact"))
    image(site, "exact", "0,0,256,256/max/0/default.jpg")
    with httpx.Client(timeout=60, trust_env=False) as guest:
        assert guest.get(f"{jpeg}/info.json").json()["id"].startswith(f"{jpeg};v=")
        for region, status in [("0,0,256,256", 200), ("1,1,9,9", 200), ("9000,0,1,1", 400)]:
            assert guest.get(f"{jpeg}/{region}/max/0/default.jpg").status_code == status
            assert guest.get(f"{exact}/{region}/max/0/default.jpg").status_code == 404


def test_a_replaced_slide_is_cut_on_its_new_grid(site):
    path = "0,0,256,256/max/0/default.png"
    assert np.array_equal(image(site, "rescanned", path), picture(512, 512)[:256, :256])
    old = site.http.get(f"{site.base['rescanned']}/info.json").json()["id"]
    assert site.http.get(f"{old}/{path}").status_code == 200
    write_slide(site.folder / "rescanned.tiff", 1024, 1024, seed=1, compression=None)
    wanted = picture(1024, 1024, seed=1)[:256, :256]
    wait_until(lambda: np.array_equal(image(site, "rescanned", path), wanted))
    for tail in (path, "1,1,9,9/max/0/default.png", "info.json"):
        assert site.http.get(f"{old}/{tail}").status_code == 409


def test_openseadragon_shows_it_and_the_plug_in_prefetches_it(site):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with chromium() as browser, open_page(browser, extra_http_headers=headers) as page:
        statuses = []
        page.on("response", lambda r: "/iiif" in r.url and statuses.append(r.status))
        body = '<div id="v" style="width: 400px; height: 300px"></div>'
        page.route("**/portal", lambda route: route.fulfill(body=body, content_type="text/html"))
        page.goto(f"{site.server.url}/portal")
        page.add_script_tag(url="static/vendor/openseadragon/openseadragon.min.js")
        page.evaluate(
            """async (tileSources) => {
                const { attach } = await import("./static/plugin/index.js");
                const options = { id: "v", drawer: "canvas", showNavigationControl: false };
                const defaultZoomLevel = 2501 / 400;
                window.viewer = OpenSeadragon({ ...options, tileSources, defaultZoomLevel });
                window.foreslide = attach(viewer);
            }""",
            f"{site.base['jpeg']}/info.json",
        )
        is_sharp = "viewer.world.getItemAt(0)?.getFullyLoaded() && !viewer.world.needsDraw()"
        page.wait_for_function(f"{is_sharp} && foreslide.stats().prefetched > 0")
        page.wait_for_load_state("networkidle")
        page.evaluate("() => { viewer.viewport.panBy({ x: 256 / 2501, y: 0 }, true); }")
        page.wait_for_function(f"{is_sharp} && foreslide.stats().hits > 0")
        shown = page.evaluate("[...viewer.drawer.context.getImageData(200, 150, 1, 1).data]")
    assert np.abs(np.array(shown[:3]) - picture(WIDTH, HEIGHT)[601, 1506]).max() < 20
    assert set(statuses) == {200}
