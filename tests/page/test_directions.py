"""Every way of moving goes in the direction seen on screen, however the slide is turned."""

from itertools import product

import numpy as np
from pytest import approx

from benchmarks.harness.server import wait_until
from tests.page.viewer import ask_viewers, link_to, middle, on_screen, view, visit, wait_until_sharp
from tests.support.browser import drag

CENTRE = (2048, 1536)
ORIENTATIONS = list(product([0, 45, 90, 270], [False, True]))
ARROWS = {"Right": (1, 0), "Left": (-1, 0), "Down": (0, 1), "Up": (0, -1)}


def start_at(page, rotation, flip):
    ask_viewers(
        page,
        f"""({{ viewport }}) => {{
            viewport.setRotation({rotation}, true);
            viewport.setFlip({str(flip).lower()});
            viewport.zoomTo(viewport.imageToViewportZoom(1), null, true);
            viewport.panTo(viewport.imageToViewportCoordinates{CENTRE}, true);
        }}""",
    )


def shift(page):
    """How far the tissue that was in the middle is heading from it, in screen pixels."""
    return on_screen(view(page), CENTRE)


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_keys_and_mouse(browser, lab):
    with visit(browser, lab, link_to(lab, "biopsy"), width=640, height=480) as page:
        wait_until_sharp(page)
        page.keyboard.press("Tab")  # The focus ring once swallowed double clicks.
        page.get_by_role("application").focus()
        x, y = middle(page)
        for orientation in ORIENTATIONS:
            for name, way in ARROWS.items():
                start_at(page, *orientation)
                page.keyboard.press(f"Arrow{name}")
                assert unit(-shift(page)) == approx(way, abs=0.01), (orientation, name)

            start_at(page, *orientation)
            drag(page, (x, y), (x - 80, y + 30), steps=2)
            assert shift(page) == approx([-80, 30], abs=2), orientation

            # A zoom keeps the tissue under the cursor where it is.
            start_at(page, *orientation)
            page.mouse.move(x - 80, y + 30)
            page.mouse.wheel(0, -100)
            wait_until(lambda: view(page)["zoom"] > 1.2)
            assert shift(page) == approx([80 * 0.3, -30 * 0.3], abs=2), orientation

            def double_click_zooms(orientation=orientation):
                start_at(page, *orientation)
                page.mouse.dblclick(x - 80, y + 30)  # A busy machine may make it two slow clicks.
                return view(page)["zoom"] == approx(2)

            wait_until(double_click_zooms)
            assert shift(page) == approx([80, -30], abs=2), orientation

            start_at(page, *orientation)
            left, top = middle(page, ".navigator")
            drag(page, (left, top), (left + 16, top - 12), steps=2)
            assert unit(-shift(page)) == approx([0.8, -0.6], abs=0.05), orientation


def test_fingers(browser, lab):
    options = {"width": 640, "height": 480, "has_touch": True}
    with visit(browser, lab, link_to(lab, "biopsy"), **options) as page:
        wait_until_sharp(page)
        x, y = middle(page)
        session = page.context.new_cdp_session(page)

        def touch(*moments):
            for step, fingers in enumerate([*moments, []]):
                kind = "End" if not fingers else "Move" if step else "Start"
                points = [{"x": x + dx, "y": y + dy} for dx, dy in fingers]
                event = {"type": f"touch{kind}", "touchPoints": points}
                session.send("Input.dispatchTouchEvent", event)

        # The speed of a real finger cannot be scripted, so a flick is handed to the viewer.
        flick = """({ innerTracker }) => void innerTracker.dragEndHandler(
            { pointerType: "touch", speed: 400, direction: Math.atan2(3, -4) })"""
        for orientation in ORIENTATIONS:
            start_at(page, *orientation)
            ask_viewers(page, flick)
            assert unit(shift(page)) == approx([-0.8, 0.6], abs=0.01), orientation

            # A pinch that also drags: the tissue between the fingers stays between them.
            start_at(page, *orientation)
            touch(*[[(-140 + 10 * n, 20 + 10 * n), (-60 + 30 * n, 20 + 10 * n)] for n in range(5)])
            assert view(page)["zoom"] == approx(2, rel=0.02), orientation
            assert shift(page) == approx([-20 + 2 * 100, 60 - 2 * 20], abs=6), orientation
