"""Our idea of what is in view, held to what OpenSeadragon goes on to draw."""

import pytest

from tests.plugin.driver import FAR_SIGHTED, FROZEN
from tests.plugin.portal import TOP_LEVEL

TURNS = [(37, False), (0, True), (37, True), (90, False), (180, False)]


def fetched_ahead_and_drawn(viewer, image=0):
    viewer.js("""() => {
        tiles.length = 0;
        const { viewport } = viewer;
        viewport.panBy(viewport.deltaPointsFromPixels(new OpenSeadragon.Point(1111, 333)));
    }""")
    viewer.until("tiles.length && !foreslide.stats().pending")
    ahead = {
        (tile["level"], tile["x"], tile["y"]): tile["tier"]
        for tile in viewer.js("tiles")
        if (tile["state"], tile["image"]) == ("arrived", image) and tile["tier"] != "backdrop"
    }
    viewer.js("viewer.viewport.panTo(viewer.viewport.getCenter(), true) && null")
    viewer.settle()
    return ahead, viewer.drawn(image)


def test_prefetches_land_where_the_view_goes_however_it_is_turned(open_viewer, version):
    viewer = open_viewer(version=version, viewerOptions=FROZEN)
    for degrees, flip in TURNS:
        viewer.js(
            "([d, f]) => viewer.viewport.setRotation(d, true).setFlip(f) && null", [degrees, flip]
        )
        viewer.settle()

        ahead, drawn = fetched_ahead_and_drawn(viewer)

        assert {ahead.get(tile) for tile in drawn} == {"path"}, (degrees, flip)


@pytest.mark.parametrize(("version", "flipped"), [(5, True), (6, True), (6, False)])
def test_an_images_own_place_rotation_and_flip_count(open_viewer, version, flipped):
    place = {"x": 0.3, "y": -2, "width": 3, "degrees": 37}
    options = FROZEN | {"degrees": 20, "viewportMargins": {"left": 150}}
    viewer = open_viewer({"tileSource": "/a.dzi", **place}, version=version, viewerOptions=options)
    # Version 5.0.1 throws at `flipped` as an option.
    viewer.js("flipped => viewer.world.getItemAt(0).setFlip(flipped)", flipped)
    viewer.settle()

    ahead, drawn = fetched_ahead_and_drawn(viewer)

    assert {ahead.get(tile) for tile in drawn} == {"path"}


def test_the_forecast_runs_to_the_side_that_a_drag_uncovers_when_turned_and_flipped(open_served):
    viewer = open_served(
        viewer_options={"degrees": 90, "flipped": True}, planner="own", **FAR_SIGHTED
    )

    viewer.scan_right()

    # Turned and mirrored, the screen's right is the image's bottom.
    view = viewer.samples[-1]["view"]
    assert (view["x"], view["y"]) == pytest.approx((2048, 2048 + 562 / 0.6))
    rows = [y for level, _, y in viewer.events("arrived", "forecast") if level == 12]
    assert max(rows) > max(y for _, _, y in viewer.drawn()) + 1


def test_the_level_follows_the_pixel_ratio_as_it_changes(open_viewer, version):
    viewer = open_viewer(
        version=version, viewerOptions=FROZEN, zoom=0.18, context={"device_scale_factor": 1.5}
    )
    # The rows lie so far apart that no turn's ring reaches the next one's destination.
    for ratio, level, y in [(1.5, 13, 0.1), (1, 12, 0.4), (2, 13, 0.7)]:
        viewer.set_pixel_ratio(ratio)
        assert viewer.js("OpenSeadragon.pixelDensityRatio") == ratio
        viewer.settle()
        viewer.js("y => viewer.viewport.panTo({ x: 0.55, y }, true) && null", y)
        viewer.settle()

        ahead, drawn = fetched_ahead_and_drawn(viewer)

        assert drawn <= set(ahead)
        assert {tile[0] for tile in ahead} == {tile[0] for tile in drawn} == {level}


def test_of_two_images_only_what_would_be_drawn_is_fetched(open_viewer, portal, version):
    sources = [{"tileSource": "/a.dzi"}, {"tileSource": "/b.dzi", "opacity": 0, "width": 1.1}]
    viewer = open_viewer(sources, version=version, viewerOptions=FROZEN)
    fetched_ahead_and_drawn(viewer)
    assert portal.tiles("b") == []

    viewer.js("viewer.world.getItemAt(0).setOpacity(0), viewer.world.getItemAt(1).setOpacity(1)")
    viewer.until(lambda: portal.tiles("b"))
    viewer.settle()
    downloads = portal.tiles("a")
    ahead, drawn = fetched_ahead_and_drawn(viewer, image=1)

    assert drawn <= set(ahead)
    assert portal.tiles("a") == downloads


def test_nothing_is_fetched_outside_a_clip(open_viewer, portal):
    viewer = open_viewer(settle=False, options=None)
    viewer.js("viewer.world.getItemAt(0).setClip(new OpenSeadragon.Rect(0, 0, 8400, 16384))")
    viewer.js("add({})")
    viewer.settle()

    assert {x for level, x, _ in portal.tiles() if level == TOP_LEVEL} == {30, 31, 32}


def test_an_image_that_repeats_still_loads(open_viewer, version):
    viewer = open_viewer(version=version, viewerOptions={"wrapHorizontal": True})

    viewer.pan(8192)
    viewer.settle()

    assert viewer.drawn() == {(TOP_LEVEL, x, y) for x in (63, 64) for y in (31, 32)}
