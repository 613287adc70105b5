"""The blur meter and the simulated link, which the page's compare mode uses."""

import pytest

from tests.plugin.portal import jpeg

# A coarser tile may still be on its way when the view is sharp.
NO_DOWNLOADS = "viewer.imageLoader.jobsInProgress == 0"


def test_blur_is_the_share_of_the_view_whose_tiles_are_missing(open_viewer, portal, version):
    viewer = open_viewer(version=version, options=None)
    assert viewer.js("meter.reset(), [meter.share, meter.seconds]") == [0, 0]

    portal.gate.clear()
    viewer.pan(156)  # The last 100 of 400 pixels now lie in a new column.
    viewer.until("meter.seconds > 0")
    assert viewer.js("meter.share") == pytest.approx(0.25, abs=1 / 24)

    portal.gate.set()
    viewer.until("meter.share == 0")


def test_the_link_delays_and_counts_a_stock_viewers_tiles(open_viewer, portal):
    viewer = open_viewer(options=None, link={"rttMs": 0, "mbitPerSecond": 1000})
    viewer.until(NO_DOWNLOADS)
    viewer.js("Object.assign(link, { rttMs: 100, mbitPerSecond: 4, bytes: 0 }), meter.reset()")
    portal.requests.clear()

    viewer.pan(2048)
    viewer.settle()
    viewer.until(NO_DOWNLOADS)

    assert viewer.js("link.bytes") == len(portal.requests) * len(jpeg(256))
    assert viewer.js("meter.seconds") > 0.1 + len(jpeg(256)) * 8 / 4e6


def test_the_link_delays_both_sockets(open_served):
    viewer = open_served(link={"rttMs": 0, "mbitPerSecond": 1000})
    viewer.rest()
    viewer.js("""() => {
        link.rttMs = 200;
        foreslide.addEventListener("prediction", () => (window.answeredAt = performance.now()));
        tiles.length = 0;
    }""")

    viewer.js("window.began = performance.now(), panBy(1280, 0, true)")
    viewer.rest()

    assert viewer.js("answeredAt - predictions.at(-1).sample.t") >= 198
    assert viewer.js("tiles.find((tile) => tile.state == 'arrived').at - began") >= 198
    assert (12, 13, 8) in viewer.socket_tiles
