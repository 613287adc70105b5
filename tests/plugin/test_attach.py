"""Attaching and detaching leave the viewer as it was, and mistakes get clear errors."""

import pytest

from tests.plugin.portal import TOP_LEVEL
from tests.support.browser import drag

STATE = """() => {
    const image = viewer.world.getItemAt(0);
    const handlers = ({ events }) => Object.values(events).flat().length;
    return [
        viewer.imageLoader.jobLimit,
        viewer.tileCache._maxCacheItemCount ?? viewer.tileCache._maxImageCacheCount,
        image.immediateRender,
        image.maxTilesPerFrame,
        image._currentMaxTilesPerFrame,
        Object.keys(image.source),
        handlers(viewer),
        handlers(viewer.world),
    ];
}"""


def test_detaching_with_downloads_under_way_restores_a_working_viewer(open_viewer, portal, version):
    viewer = open_viewer(version=version, options=None, viewerOptions={"imageLoaderLimit": 3})
    stock = viewer.js(STATE)
    viewer.js("add({})")
    assert viewer.js(STATE)[:4] == [0, 1000, True, 32]
    portal.gate.clear()
    viewer.pan(2048)
    viewer.until("viewer.imageLoader.jobsInProgress > 3")

    viewer.js("foreslide.detach(), foreslide.detach()")
    assert viewer.js(STATE) == stock
    portal.gate.set()
    viewer.pan(0, 2048)
    viewer.settle(prefetches=False)

    assert viewer.drawn() == {(TOP_LEVEL, x, y) for x in (39, 40) for y in (39, 40)}
    assert (TOP_LEVEL, 41, 40) not in portal.tiles()
    viewer.until("viewer.imageLoader.jobsInProgress == 0")
    assert viewer.js("failed") == []

    viewer.js("add({})")
    viewer.until(lambda: (TOP_LEVEL, 41, 40) in portal.tiles())
    viewer.settle()
    assert portal.tiles().count((TOP_LEVEL, 40, 40)) == 1


def test_destroying_the_viewer_in_mid_drag_detaches(open_served, version):
    viewer = open_served(version=version)
    drag(viewer.page, (300, 150), (100, 150), release=False)

    viewer.js("viewer.destroy()")
    viewer.page.mouse.move(50, 150)

    viewer.until(lambda: all(socket.is_closed() for socket in viewer.sockets))
    viewer.until("timers.size == 0")
    assert len(viewer.sockets) == 2
    assert (viewer.stats()["storedBytes"], viewer.stats()["predictor"]) == (0, "off")


@pytest.mark.parametrize("drawer", ["html", "webgl"])
def test_the_other_drawers_take_the_sockets_tiles(open_served, version, drawer):
    viewer = open_served(version=version, viewer_options={"drawer": drawer})

    viewer.pan(1280)
    viewer.settle()

    assert viewer.drawn() == {(12, x, y) for x in (12, 13) for y in (7, 8)}
    assert viewer.drawn() <= set(viewer.socket_tiles)


def test_a_mistaken_call_names_its_cause_and_changes_nothing(open_viewer):
    viewer = open_viewer(options=None)
    stock = viewer.js(STATE)

    def error_of(arguments):
        return viewer.js(
            f"() => {{ try {{ attach({arguments}) }} catch (e) {{ return `${{e}}` }} }}"
        )

    assert "viewer of OpenSeadragon 5 or 6" in error_of("document.body")
    assert "memoryMb must be a positive number" in error_of("viewer, { memoryMb: 0 }")
    assert "http: or https: URL" in error_of("viewer, { service: 'localhost:8000' }")
    assert "budget must be thrifty, balanced" in error_of("viewer, { budget: 'lavish' }")
    assert "shareWith must be a result of attach" in error_of("viewer, { shareWith: viewer }")
    assert viewer.js(STATE) == stock
    assert "TileSources that are ready" in error_of("viewer).prefetchOverviews(['/a.dzi']")
    assert "already attached" in error_of("viewer")


def test_save_data_means_thrifty_unless_a_budget_is_chosen(open_viewer):
    viewer = open_viewer(settle=False)
    assert viewer.stats()["budget"] == "balanced"

    viewer.js("Object.defineProperty(navigator.connection, 'saveData', { value: true }) && null")

    for options, budget in [
        ({}, "thrifty"),
        ({"budget": "generous"}, "generous"),
        ({"stroke": True}, "generous"),
        ({"budget": None}, "thrifty"),
    ]:
        viewer.js("options => foreslide.configure(options)", options)
        assert viewer.stats()["budget"] == budget


COUNT_LEVEL_SCANS = """() => {
    const { prototype } = OpenSeadragon.TiledImage;
    const provides = prototype._providesCoverage;
    prototype._providesCoverage = function (coverage, level, x, y) {
        window.scans += x === undefined;
        return provides.call(this, coverage, level, x, y);
    };
}"""
DRAW = """() => {
    window.scans = 0;
    const tiles = viewer.world.getItemAt(0).getTilesToDraw();
    return [tiles.map(({ tile }) => [tile.level, tile.x, tile.y]), scans];
}"""


def test_a_frame_goes_through_a_level_once_and_draws_the_same(open_viewer, portal, version):
    viewer = open_viewer(version=version, options=None, zoom=0.55)
    viewer.js(COUNT_LEVEL_SCANS)
    stock_tiles, stock_scans = viewer.js(DRAW)
    viewer.js("add({prefetch: false})")

    tiles, scans = viewer.js(DRAW)

    assert tiles == stock_tiles
    assert scans == 1 < len(tiles) == stock_scans
    portal.gate.clear()
    viewer.pan(512)
    viewer.until("viewer.imageLoader.jobsInProgress > 0")
    assert {level for level, _, _ in viewer.js(DRAW)[0]} > {TOP_LEVEL}
    portal.gate.set()
    viewer.settle(prefetches=False)
    assert {level for level, _, _ in viewer.js(DRAW)[0]} == {TOP_LEVEL}
