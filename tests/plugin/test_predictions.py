"""The whole loop, in a real browser against the real service."""

from collections import Counter
from urllib.parse import urlsplit

import httpx

from tests.plugin.driver import FAR_SIGHTED, TOKEN
from tests.support.browser import drag


def test_a_prediction_fetches_a_tile_that_is_later_shown_without_a_second_download(open_served):
    blind = open_served(options={"predictions": False}, **FAR_SIGHTED)
    blind.scan_right()
    drawn_blind = blind.drawn()
    viewer = open_served(planner="own", **FAR_SIGHTED)
    viewer.scan_right()

    assert viewer.drawn() == drawn_blind
    assert blind.samples == []
    right_edge = max(x for _, x, _ in viewer.drawn())
    predicted = set(viewer.events("arrived", "forecast")) & set(viewer.socket_tiles)
    predicted -= {*blind.socket_tiles, *blind.http_tiles}
    tile = level, x, y = min(tile for tile in predicted if tile[0] == 12 and tile[1] > right_edge)
    requests = Counter(viewer.socket_tiles + viewer.http_tiles)

    viewer.js("foreslide.configure({ predictions: false })")
    viewer.js("to => viewer.viewport.panTo(to, true) && null", {"x": x / 16, "y": y / 16})
    viewer.settle()

    assert (level, x, y) in viewer.drawn()
    assert (viewer.socket_tiles + viewer.http_tiles).count(tile) == requests[tile]
    assert viewer.events("arrived").count(tile) == 1


def test_a_prediction_event_pairs_the_reply_with_its_sample_and_follows_configure(open_served):
    viewer = open_served(options={"horizons": [150]})
    viewer.page.mouse.move(100, 100)
    viewer.until("predictions.at(-1)?.sample.x == 100")
    event = viewer.js("predictions.at(-1)")
    assert event["prediction"]["t"] == event["sample"]["t"]
    assert [horizon["ms"] for horizon in event["prediction"]["horizons"]] == [150]

    viewer.js("foreslide.configure({ predictions: false, horizons: [700] })")
    assert viewer.stats()["predictor"] == "off"
    viewer.js("foreslide.configure({ predictions: true })")
    viewer.until("foreslide.stats().predictor == 'connected'")
    viewer.page.mouse.move(200, 100)
    viewer.until("predictions.at(-1).prediction.horizons[0].ms == 700")


def test_a_resting_viewer_ends_with_nothing_scheduled(open_served):
    viewer = open_served(planner="own")
    drag(viewer.page, (300, 150), (100, 150))
    viewer.rest()

    def activity():
        return len(viewer.samples), len(viewer.socket_tiles), viewer.stats()["workMs"]

    before = activity()
    viewer.frames(5)
    assert (activity(), viewer.js("timers.size")) == (before, 0)
    assert all(before)


def test_one_corrupt_tile_is_reported_once_and_the_others_load(open_served, version):
    viewer = open_served(version=version)

    viewer.js("viewer.viewport.panTo({ x: 1 / 16, y: 1 / 16 }, true) && null")
    viewer.settle()

    assert viewer.drawn() == {(12, 0, 1), (12, 1, 0), (12, 1, 1)}
    assert [url.rsplit("/", 1)[1] for url in viewer.js("failed")] == ["0_0.jpeg"]
    assert (11, 0, 0) in viewer.socket_tiles
    assert not viewer.stats()["paused"]


def test_the_services_iiif_tiles_are_prefetched_over_http_with_the_token(open_viewer, service):
    address = service.url + urlsplit(service.slide["iiif"]).path
    info = httpx.get(address, headers=service.headers, trust_env=False).json()
    viewer = open_viewer(
        info,
        options={"service": service.url, "token": TOKEN},
        viewerOptions={"loadTilesWithAjax": False},
    )
    before = viewer.drawn()

    viewer.pan(info["tiles"][0]["width"])
    viewer.settle()

    assert viewer.stats()["hits"] == len(viewer.drawn() - before) > 0
    assert (viewer.js("failed"), viewer.socket_tiles) == ([], [])
