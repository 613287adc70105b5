"""Nothing is downloaded twice, stale requests are dropped, and memory is bounded."""

from collections import Counter

from tests.plugin.portal import TOP_LEVEL, jpeg
from tests.support.browser import drag

CENTRE = {(TOP_LEVEL, x, y) for x in (31, 32) for y in (31, 32)}
RING = {(TOP_LEVEL, x, y) for x in range(30, 34) for y in range(30, 34)} - CENTRE
BACKDROP = {(TOP_LEVEL - 3, x, y) for x in (3, 4) for y in (3, 4)}


def repeats(tiles):
    return [tile for tile, count in Counter(tiles).items() if count > 1]


def test_the_view_and_then_the_guesses_are_fetched_and_nothing_else(open_viewer, portal, version):
    viewer = open_viewer(version=version)

    assert viewer.drawn() == CENTRE
    sharp = [tile for tile in viewer.events("requested") if tile[0] == TOP_LEVEL]
    assert (set(sharp[:4]), set(sharp[4:])) == (CENTRE, RING)
    assert set(portal.tiles()) - CENTRE - RING == {(8, 0, 0)} | BACKDROP
    assert viewer.sockets == []


def test_a_drag_into_the_ring_is_served_from_the_store(open_viewer, portal, version):
    viewer = open_viewer(version=version)
    before = viewer.stats()

    drag(viewer.page, (350, 150), (150, 150))
    viewer.settle()

    assert {(TOP_LEVEL, 33, 31), (TOP_LEVEL, 33, 32)} <= viewer.drawn()
    assert repeats(portal.tiles()) == []
    after = viewer.stats()
    assert (after["hits"], after["misses"]) == (2, before["misses"])
    assert viewer.js("foreslide.prefetchedTiles().length") == 14
    unused = set(viewer.events("arrived", "ring", "backdrop")) - set(viewer.events("shown"))
    assert after["unusedBytes"] == len(unused) * len(jpeg(256))


def test_a_tile_that_the_viewer_asks_for_joins_the_prefetch_under_way(open_viewer, portal, version):
    viewer = open_viewer(version=version)
    portal.gate.clear()
    viewer.pan(256)
    viewer.until(lambda: (TOP_LEVEL, 34, 31) in portal.tiles())

    viewer.pan(256)
    viewer.until("viewer.world.getItemAt(0).tilesMatrix[14][34]?.[31]?.loading")
    portal.gate.set()
    viewer.settle()

    assert (TOP_LEVEL, 34, 31) in viewer.drawn()
    assert portal.tiles().count((TOP_LEVEL, 34, 31)) == 1


def test_returning_to_an_area_that_the_viewer_has_forgotten_downloads_nothing(
    open_viewer, portal, version
):
    viewer = open_viewer(version=version)
    viewer.js("viewer.tileCache._maxCacheItemCount = viewer.tileCache._maxImageCacheCount = 6")
    for _ in range(3):
        viewer.pan(1024)
        viewer.settle()
    assert not viewer.js("viewer.world.getItemAt(0).tilesMatrix[14][31][31].loaded")
    downloads = len(portal.requests)

    viewer.pan(-3 * 1024)
    viewer.settle()

    assert viewer.drawn() == CENTRE
    assert len(portal.requests) == downloads


def test_the_store_keeps_to_its_size_and_evicts_the_oldest(open_viewer, portal):
    # Version 5 gives decoded tiles, of which this holds 44: two views with rings and backdrops.
    viewer = open_viewer(version=5, options={"memoryMb": 11})
    for _ in range(3):
        viewer.pan(1024)
        viewer.settle()
        assert viewer.stats()["storedBytes"] <= 11 * 2**20
    downloads = len(portal.sharp_tiles())

    viewer.pan(-1024)
    viewer.settle()
    assert len(portal.sharp_tiles()) == downloads

    viewer.pan(-2 * 1024)
    viewer.settle()
    assert set(portal.sharp_tiles()[downloads:]) == RING


def test_views_passed_on_a_stalled_link_are_dropped_and_load_when_wanted_again(
    open_viewer, portal, version
):
    viewer = open_viewer(version=version)
    portal.gate.clear()
    for _ in range(14):
        viewer.pan(512, 512)
        viewer.frames(3)
    portal.gate.set()
    viewer.settle()

    assert viewer.drawn() == {(level, x + 28, y + 28) for level, x, y in CENTRE}
    assert viewer.js("viewer.imageLoader.jobsInProgress") == 0
    passed = {(TOP_LEVEL, 32 + 2 * step, 32 + 2 * step) for step in range(1, 14)}
    skipped = passed - set(viewer.events("arrived"))
    assert skipped

    _, x, _ = tile = min(skipped)
    viewer.pan((x - 60) * 256, (x - 60) * 256)
    viewer.settle()
    assert tile in viewer.drawn()
    assert viewer.js("failed") == []


def test_a_prefetch_aborted_by_a_reversal_still_loads_when_wanted_again(open_viewer, portal):
    viewer = open_viewer()
    tile = (TOP_LEVEL, 34, 31)
    portal.gate.clear()
    viewer.pan(256)
    viewer.until(lambda: tile in portal.tiles())
    viewer.pan(-256)
    viewer.until(lambda: tile in viewer.events("dropped"))
    portal.gate.set()

    viewer.pan(512)
    viewer.settle()

    assert tile in viewer.drawn()
    assert viewer.js("failed") == []


def test_changing_the_slide_stops_its_downloads_and_frees_its_tiles(open_viewer, portal, version):
    viewer = open_viewer(version=version, viewerOptions={"loadTilesWithAjax": False})
    portal.gate.clear()
    viewer.pan(2048)
    viewer.until(lambda: (TOP_LEVEL, 40, 32) in portal.tiles())

    requested = viewer.js("viewer.close(), tiles.filter(t => t.state == 'requested').length")
    viewer.frames(3)
    assert len(viewer.events("requested")) == requested
    assert (viewer.stats()["storedBytes"], viewer.stats()["pending"]) == (0, 0)

    # The six connections are free again, though the server has answered none of them.
    viewer.js("viewer.open('/b.dzi') && null")
    viewer.until(lambda: portal.tiles("b"))
    portal.gate.set()
    viewer.settle()
    assert viewer.js("viewer.imageLoader.jobsInProgress") == 0


def test_resetting_an_image_discards_its_stored_tiles(open_viewer, portal, version):
    viewer = open_viewer(version=version)

    viewer.js("viewer.world.resetItems(), viewer.world.update(true), null")
    viewer.until(lambda: portal.tiles().count((TOP_LEVEL, 31, 31)) == 2)
    viewer.settle()

    assert viewer.drawn() == CENTRE
    assert viewer.js("viewer.imageLoader.jobsInProgress") == 0


def test_a_slow_tile_outlives_the_viewers_own_time_limit_by_a_retry(open_viewer, portal, version):
    viewer = open_viewer(version=version)
    portal.gate.clear()
    viewer.js("""() => {
        viewer.imageLoader.timeout = 100;
        foreslide.addEventListener("tile", ({ detail }) => {
            if (detail.state == "dropped") viewer.imageLoader.timeout = 60_000;
        });
    }""")
    viewer.pan(2048)
    viewer.until(lambda: (TOP_LEVEL, 40, 32) in viewer.events("dropped"))
    portal.gate.set()
    viewer.settle(prefetches=False)

    assert (TOP_LEVEL, 40, 32) in viewer.drawn()
    assert viewer.js("failed") == []
