"""Each gesture gives true samples, leaves no stuck state, and ends in a sharp view."""

from itertools import pairwise

import pytest

from tests.plugin.driver import FROZEN
from tests.support.browser import drag

TOUCH = {"has_touch": True}
NAVIGATOR = {"showNavigator": True, "navigatorSizeRatio": 0.4, "navigatorAutoFade": False}
BREAK_MS = 2000


def largest_step(samples):
    """Give the longest move between two points that a predictor would take as one stroke.

    Rest before a jump: a sample taken while its event waits in the queue shortens the break.
    """
    points = [point for s in samples for point in (*s["path"], (s["t"], s["x"], s["y"]))]
    steps = [(b[0] - a[0], abs(b[1] - a[1]) + abs(b[2] - a[2])) for a, b in pairwise(points)]
    return max(length for ms, length in steps if ms < BREAK_MS)


def assert_planned(viewer):
    """All that the viewer draws came into view in our own plan, and nothing failed."""
    viewer.settle()
    assert viewer.drawn() <= set(viewer.events("shown"))
    assert viewer.js("failed") == []


def test_a_canvas_drag(open_served):
    viewer = open_served()
    viewer.js("viewer.element.style.cssText += 'position: fixed; top: 20px; left: 10px'")

    viewer.page.mouse.move(310, 170)
    assert viewer.last_sample(x=300, y=150)["gesture"] == "hover"
    viewer.page.mouse.down()
    for step in range(1, 21):
        viewer.page.wait_for_timeout(5)  # A path leaves out events that come closer together.
        viewer.page.mouse.move(310 - 10 * step, 170 - 2.5 * step)
    sample = viewer.last_sample(x=100, y=100)
    assert (sample["gesture"], sample["buttons"]) == ("canvas", 1)
    expected = {"x": 2248, "y": 2098, "zoom": 1, "width": 400, "height": 300}
    assert sample["view"] == pytest.approx(expected | {"rotation": 0, "flip": False})
    viewer.page.mouse.up()
    viewer.last_sample(gesture="hover", buttons=0)

    path = [point for sample in viewer.samples for point in sample["path"]]
    assert len(path) > 10
    assert [(x, y) for _, x, y in path if abs(y - 75 - x / 4) > 1] == []
    assert all(a[0] <= b[0] for a, b in pairwise(path))
    assert all(a["t"] < b["t"] for a, b in pairwise(viewer.samples))
    assert_planned(viewer)


def test_the_springs_target_is_fetched_before_the_picture_gets_there(open_viewer, version):
    viewer = open_viewer(version=version, viewerOptions=FROZEN)
    destination = {(14, x, y) for x in (39, 40) for y in (31, 32)}

    viewer.pan(2048, immediately=False)

    viewer.until(lambda: destination <= set(viewer.events("arrived", "path")))
    viewer.until("viewer.world.getItemAt(0).tilesMatrix[14][40]?.[32]?.loaded")
    assert not destination & viewer.drawn()


def test_a_navigator_drag(open_served, version):
    viewer = open_served(version=version, viewer_options=NAVIGATOR)

    drag(viewer.page, (320, 60), (290, 90), release=False)
    sample = viewer.last_sample(x=290, y=90)
    assert (sample["gesture"], sample["buttons"]) == ("navigator", 1)
    assert sample["view"]["x"] < 1500 < 2600 < sample["view"]["y"]
    viewer.page.mouse.up()

    viewer.last_sample(gesture="hover")
    assert_planned(viewer)
    viewer.until("viewer.navigator.world.getItemAt(0).getFullyLoaded()")
    arrived = viewer.events("arrived")
    assert len(arrived) == len(set(arrived))


def test_a_long_navigator_drag_on_a_stalled_link_leaves_less_to_catch_up_on_than_stock(
    open_viewer, portal
):
    def downloads_until_sharp(options):
        viewer = open_viewer(options=options, viewerOptions=NAVIGATOR | {"maxTilesPerFrame": 4})
        portal.gate.clear()
        viewer.page.mouse.move(275, 15)
        viewer.page.mouse.down()
        for step in range(2, 41, 2):
            viewer.page.mouse.move(275 + step, 15 + step)
            viewer.frames(1)
        viewer.page.mouse.up()
        portal.requests.clear()
        portal.gate.set()
        viewer.settle(prefetches=False)
        return len(portal.requests)

    assert downloads_until_sharp({}) < downloads_until_sharp(None)


def test_a_wheel_zoom_fetches_the_level_that_it_ends_on_about_the_cursor(open_served, version):
    viewer = open_served(version=version, zoom=0.25, viewer_options=FROZEN | {"zoomPerScroll": 4})

    viewer.page.mouse.move(380, 280)
    viewer.page.mouse.wheel(0, -100)

    viewer.until(lambda: viewer.samples and viewer.samples[-1]["view"]["zoom"] > 0.99)
    view = viewer.samples[-1]["view"]
    assert (view["x"], view["y"]) == pytest.approx((2048 + 3 * 180, 2048 + 3 * 130), abs=2)
    destination = {(12, x, y) for x in (9, 10) for y in (9, 10)}
    viewer.until(lambda: destination <= set(viewer.events("arrived")))
    assert max(viewer.drawn())[0] < 12


def test_the_keyboard(open_served):
    viewer = open_served(viewer_options={"pixelsPerArrowPress": 200})
    viewer.js("viewer.canvas.focus()")

    viewer.page.keyboard.down("ArrowRight")
    viewer.until("viewer.viewport.getCenter().x > 0.52")
    viewer.page.keyboard.up("ArrowRight")

    viewer.until(lambda: viewer.samples and viewer.samples[-1]["view"]["x"] > 2100)
    assert {(s["gesture"], s["x"], s["y"]) for s in viewer.samples} == {("hover", 200, 150)}
    assert_planned(viewer)


def test_a_programmatic_jump_is_no_stroke(open_served):
    viewer = open_served()
    viewer.rest()
    viewer.page.mouse.move(50, 50)
    viewer.last_sample(x=50)

    viewer.pan(1500, -1200)

    viewer.until(lambda: viewer.samples[-1]["view"]["x"] == pytest.approx(3548))
    assert largest_step(viewer.samples) == 0
    assert_planned(viewer)
    assert (12, 11, 5) not in viewer.socket_tiles


def test_a_touch_drag_a_flick_and_a_touch_elsewhere(open_served):
    settings = {"gestureSettingsTouch": {"flickMinSpeed": 0.001, "dblClickDragToZoom": False}}
    viewer = open_served(context=TOUCH, viewer_options=settings)
    viewer.rest()

    viewer.touch("Start", (350, 150))
    for x in range(330, 100, -20):
        viewer.touch("Move", (x, 150))
    sample = viewer.last_sample(x=110)
    assert (sample["gesture"], sample["buttons"]) == ("touch", 1)
    for x in range(90, 20, -20):
        viewer.touch("Move", (x, 150))
    viewer.touch("End")

    sample = viewer.last_sample(gesture="hover", buttons=0)
    assert sample["view"]["x"] >= 2048 + 320 - 1
    assert_planned(viewer)

    viewer.rest()
    viewer.touch("Start", (350, 20))
    viewer.last_sample(gesture="touch", x=350, y=20)
    assert largest_step(viewer.samples) <= 100


def test_a_second_finger_ends_the_stroke_and_a_cancel_lets_go(open_served):
    viewer = open_served(context=TOUCH)
    viewer.rest()
    viewer.touch("Start", (100, 150))
    viewer.last_sample(gesture="touch")

    viewer.touch("Start", (100, 150), (300, 150))
    viewer.touch("Move", (60, 150), (340, 150))
    viewer.until(lambda: viewer.samples[-1]["view"]["zoom"] > 1.1)
    viewer.last_sample(gesture="hover", buttons=0, x=100)
    viewer.rest()
    viewer.touch("End")

    viewer.rest()
    viewer.touch("Start", (200, 40))
    viewer.last_sample(gesture="touch", x=200, y=40)
    viewer.touch("Cancel")
    viewer.last_sample(gesture="hover", buttons=0, x=200, y=40)
    assert largest_step(viewer.samples) == 0
    assert_planned(viewer)


def test_a_hidden_tab_lets_go_and_stops_sampling_and_prefetching(open_served):
    # Headless Chromium hides no tab, so the page is told as a browser would tell it.
    set_hidden = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    viewer = open_served()
    viewer.rest()
    drag(viewer.page, (300, 150), (280, 150), release=False)
    viewer.last_sample(gesture="canvas", x=280)

    viewer.js(set_hidden, True)
    viewer.frames(2)
    samples, prefetches = len(viewer.samples), viewer.events("requested", "ring", "forecast")
    viewer.pan(1024)
    viewer.settle(prefetches=False)
    assert len(viewer.samples) == samples
    assert viewer.events("requested", "ring", "forecast") == prefetches

    viewer.js(set_hidden, False)
    viewer.page.mouse.move(20, 20)
    viewer.last_sample(gesture="hover", x=20)
    assert largest_step(viewer.samples) <= 20
    assert_planned(viewer)
