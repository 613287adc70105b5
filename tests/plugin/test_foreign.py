"""Tiles from somebody else's server go through their source's own loader."""

import pytest

from tests.plugin.portal import TOP_LEVEL

IMG = {"loadTilesWithAjax": False}
AHEAD = {(TOP_LEVEL, 33, 31), (TOP_LEVEL, 33, 32)}


@pytest.mark.parametrize("source", ["/a.dzi", "/iiif/a/info.json"], ids=["deepzoom", "iiif"])
def test_tiles_are_prefetched_and_then_shown(open_viewer, portal, service, version, source):
    viewer = open_viewer(
        source, version=version, viewerOptions=IMG, options={"service": service.url}
    )
    assert set(portal.tiles()) >= AHEAD

    viewer.pan(256)
    viewer.settle()

    assert {(x, y) for _, x, y in viewer.drawn()} == {(x, y) for x in (32, 33) for y in (31, 32)}
    assert viewer.stats()["hits"] == 2
    viewer.until(lambda: all(one.is_closed() for one in viewer.sockets if "tiles" in one.url))


def test_prefetches_carry_cookies_headers_and_signed_urls(open_viewer, portal, version):
    viewer = open_viewer(version=version, viewerOptions={"ajaxHeaders": {"X-Site": "7"}})
    viewer.js("""() => {
        document.cookie = "session=abc";
        const { source } = viewer.world.getItemAt(0);
        const plainUrl = source.getTileUrl.bind(source);
        let nonce = 0;
        source.getTileUrl = (...place) => `${plainUrl(...place)}?signature=${nonce++}`;
        source.getTileAjaxHeaders = (level, x) => ({ "X-Column": `${x}` });
    }""")
    portal.requests.clear()

    for _ in range(2):
        viewer.pan(256)
        viewer.settle()

    assert (TOP_LEVEL, 34, 31) in viewer.drawn()
    assert sorted(portal.sharp_tiles()) == [
        (TOP_LEVEL, x, y) for x in (34, 35) for y in range(30, 34)
    ]
    for request in portal.requests:
        assert request.query.startswith("signature=")
        expected = {"Cookie": "session=abc", "X-Site": "7", "X-Column": str(request.tile[1])}
        assert expected.items() <= request.headers.items()


def test_a_sources_own_download_hook_is_used_and_its_data_is_handed_out_once(open_viewer, version):
    viewer = open_viewer(version=version)
    viewer.js(
        """version => new Promise((resolve) => {
            window.made = [];
            viewer.addOnceHandler("open", resolve);
            viewer.open({
                width: 4096, height: 4096, tileSize: 256, getTileUrl: (...place) => place.join("/"),
                downloadTileStart(job) {
                    made.push(job.src);
                    const canvas = Object.assign(document.createElement("canvas"), { width: 256 });
                    if (version == 5) job.finish(canvas);
                    else job.finish(canvas.getContext("2d"), null, "context2d");
                },
                downloadTileAbort() {},
            });
        }).then(() => viewer.viewport.zoomTo(4096 / 400, null, true) && null)""",
        version,
    )
    viewer.settle()
    assert "12/9/7" in viewer.js("made")

    viewer.pan(256)
    viewer.settle()

    assert (12, 9, 7) in viewer.drawn()
    made = viewer.js("made")
    assert len(made) == len(set(made))


@pytest.mark.parametrize(
    ("status", "version", "options"),
    [(401, 6, {}), (403, 5, {}), (429, 6, {}), (403, 6, IMG)],
    ids=["401", "403", "429", "403-hidden-by-img"],
)
def test_a_refusal_pauses_prefetching_while_visible_tiles_go_on(
    open_viewer, portal, status, version, options
):
    viewer = open_viewer(version=version, viewerOptions=options)
    # A clock that moves only when read, so that no pause runs out on a slow machine.
    viewer.js("window.clock = performance.now(), performance.now = () => (clock += 0.3), null")
    portal.status = lambda request: status if request.tile[1] == 34 else 200
    viewer.pan(256)
    viewer.until("foreslide.stats().paused")
    viewer.js("tiles.length = 0")

    viewer.pan(2048)
    viewer.settle(prefetches=False)
    assert {tile for tile in viewer.events("requested") if tile[0] == TOP_LEVEL} == viewer.drawn()

    viewer.until("!isLoading()")  # A late refusal would start a new pause.
    viewer.js("clock += 10_000")
    assert viewer.stats()["paused"] == (status == 429)  # Its Retry-After asks for a minute.
    viewer.js("clock += 60_000")
    viewer.pan(1)
    viewer.until(lambda: viewer.events("arrived", "ring"))


def test_a_passing_error_is_retried_and_a_missing_tile_is_not(open_viewer, portal, version):
    viewer = open_viewer(version=version)
    busy, missing = (TOP_LEVEL, 39, 31), (TOP_LEVEL, 40, 32)

    def status(request):
        if request.tile == busy and portal.tiles().count(busy) < 3:
            return 503
        return 404 if request.tile == missing else 200

    portal.status = status
    viewer.pan(2048)
    viewer.settle(prefetches=False)

    assert viewer.drawn() == {busy, (TOP_LEVEL, 39, 32), (TOP_LEVEL, 40, 31)}
    assert viewer.js("failed") == ["/a_files/14/40_32.jpeg"]
    assert portal.tiles().count(missing) <= 2  # For the plan, and then for the viewer.
