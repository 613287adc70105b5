"""The prediction panel, and compare mode."""

import json
import re

import numpy as np
from playwright.sync_api import expect
from pytest import approx

from foreslide.filters.stroke import speed
from tests.page.viewer import (
    ask_viewers,
    button,
    choose,
    middle,
    view,
    views,
    visit,
    wait_until_sharp,
)
from tests.support.browser import drag
from tests.support.server import wait_until

# Reads the overlay at the moment that it is drawn, since it soon goes stale.
WATCH_OVERLAY = """() => {
    window.drawn = [];
    new MutationObserver(() => {
        const rings = [...document.querySelectorAll(".overlay circle")];
        drawn.push(rings.map((ring) => ["cx", "cy", "r"].map((name) => +ring.getAttribute(name))));
    }).observe(document.querySelector(".pane"), { childList: true, subtree: true });
}"""


def overhear(page):
    """Collect, from sockets opened hereafter, the samples by their time and the predictions."""
    samples, predictions = {}, []

    def note(text):
        if (message := json.loads(text))["type"] == "sample":
            samples[message["t"]] = message

    def listen(socket):
        if socket.url.endswith("/v1/predict"):
            socket.on("framesent", note)
            socket.on("framereceived", lambda text: predictions.append(json.loads(text)))

    page.on("websocket", listen)
    return samples, predictions


def number_in(locator):
    return float(re.search(r"[\d.]+", locator.text_content().replace(",", ""))[0])


def test_the_synthetic_slide_opens_labelled_with_its_panel_live(browser, server):
    with visit(browser, server, width=800) as page:
        samples, predictions = overhear(page)
        page.reload()
        expect(page.get_by_text("Synthetic: not real tissue")).to_be_visible()
        expect(page.locator("#predictor-state")).to_have_text("Live")
        button(page, "20×").click()
        page.evaluate(WATCH_OVERLAY)

        def stroke_is_drawn():
            drag(page, (400, 300), (100, 200), steps=12)
            return page.locator("#speed-fitted").get_attribute("d")

        wait_until(stroke_is_drawn)
        assert page.locator("#speed-observed").get_attribute("d")
        expect(page.locator("#map-forecast")).to_have_attribute("d", re.compile("M"))
        wait_until(lambda: number_in(page.locator("#prefetched")) > 0)
        expect(page.locator("#hit-rate")).to_have_text(re.compile(r"\d+%"))

        drawn = [rings for rings in page.evaluate("drawn") if rings]
        sent = [
            [[at["x"] + to["dx"], at["y"] + to["dy"], to["r90"]] for to in reply["horizons"]]
            for reply in predictions
            if (at := samples.get(reply["t"]))
        ]
        assert drawn
        assert all(rings in sent for rings in drawn)

        page.locator("#predict").uncheck()
        expect(page.locator("#predictor-state")).to_have_text("Off")
        expect(page.locator(".overlay")).to_have_count(0)


def test_the_fitted_curve_is_the_filters_own(page):
    stroke = {"t0": 0, "d1": 400, "d2": 30, "mu1": -1.5, "mu2": -1.2, "sigma1": 0.3, "sigma2": 0.2}
    times, speeds = np.transpose(
        page.evaluate(
            """async (stroke) => {
                const { strokeCurve } = await import("./static/page/prediction/speed-chart.js");
                return strokeCurve(stroke, 100, 600);
            }""",
            stroke,
        )
    )
    parameters = [0, *np.log([400, 30]), -1.5, -1.2, *np.log([0.3, 0.2])]
    assert len(times) > 10
    assert speeds == approx(speed(np.array(parameters), times / 1000))


def test_one_hand_drives_both_sides_and_stock_is_the_blurred_one(page):
    def assert_together():
        stock, foreslide = views(page)
        assert stock == approx(foreslide, rel=1e-4)

    choose(page, "biopsy")
    wait_until_sharp(page)
    samples, _ = overhear(page)
    button(page, "Compare").click()
    expect(page.locator(".score h2")).to_have_text(["Stock OpenSeadragon", "Foreslide"])
    wait_until_sharp(page)
    assert view(page)["zoom"] == approx(0.5)
    assert ask_viewers(page, "(v) => v.world.getItemAt(0).immediateRender") == [False, True]

    page.evaluate("location.hash = location.hash.split('&')[0] + '&x=1500&y=1500&zoom=1'")
    wait_until(lambda: page.locator("#message").is_hidden() and view(page)["zoom"] == approx(1))
    wait_until_sharp(page)
    button(page, "Reset counts").click()
    for step, side in enumerate([".pane:first-child", ".pane:last-child"], 1):
        x, y = middle(page, side)
        drag(page, (x, y), (x - 300, y), steps=4)  # It ends outside its pane.
        assert view(page)["x"] == approx(1500 + 300 * step, abs=2)
        assert_together()
        wait_until_sharp(page)
    wait_until(lambda: np.subtract(*map(number_in, page.locator(".seconds").all())) > 0)
    # The predictor saw the same drag from either side.
    end = page.locator(".pane:last-child").bounding_box()["width"] / 2 - 300
    wait_until(lambda: page.evaluate("true") and any(at["x"] < end + 2 for at in samples.values()))
    assert min(at["x"] for at in samples.values()) == approx(end, abs=2)

    page.mouse.move(*middle(page, ".pane:first-child"))
    page.mouse.wheel(0, -100)
    wait_until(lambda: view(page)["zoom"] > 1.1)
    for key in "rfl":
        page.keyboard.press(key)
    wait_until(lambda: ask_viewers(page, "(v) => v.viewport.getContainerSize().x") == [559, 559])
    assert_together()

    last = view(page)
    button(page, "Compare").click()
    expect(page.locator(".pane")).to_have_count(1)
    wait_until_sharp(page)
    assert view(page) == approx(last, rel=1e-4)


def test_compare_starts_on_tissue_not_on_glass(page):
    choose(page, "speck")
    button(page, "Flip").click()
    wait_until_sharp(page)
    button(page, "Compare").click()
    wait_until(lambda: page.locator(".pane").count() == 2 and view(page)["zoom"] == approx(0.5))
    assert (view(page)["x"], view(page)["y"]) == approx((4000, 400), abs=400)
