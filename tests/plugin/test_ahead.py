"""A slide's first view, tiles of images that are not shown yet, and a second viewer."""

from itertools import takewhile

import pytest

from tests.plugin.driver import TOKEN
from tests.plugin.portal import SIDE, TOP_LEVEL
from tests.plugin.relay import relay_to
from tests.support.browser import drag

SECOND_VIEWER = """async source => {
    viewer.element.style.width = "50%";
    const element = document.body.appendChild(document.createElement("div"));
    element.style.cssText = "position: fixed; top: 0; right: 0; width: 50%; height: 100%";
    window.other = OpenSeadragon({ element, drawer: "canvas", showNavigationControl: false });
    window.second = attach(other, { shareWith: foreslide });
    second.addEventListener("prediction", ({ detail }) => (window.otherSample = detail.sample));
    await show(sourceOf(source), other);
    other.viewport.zoomTo(other.viewport.imageToViewportZoom(0.3), null, true);
}"""


def test_another_slide_is_requested_whole_in_one_round_trip_on_the_same_socket(
    open_served, service
):
    viewer = open_served(link={"rttMs": 0, "mbitPerSecond": 1000})
    viewer.js("viewer.element.style.cssText = 'width: 1100px; height: 1100px'")
    viewer.until("viewer.viewport.getContainerSize().x == 1100")
    viewer.js("viewer.close(), (link.rttMs = 300)")

    viewer.js("source => ((tiles.length = 0), show(sourceOf(source)))", service.source)
    viewer.until("tiles.some(({ state }) => state == 'arrived')")

    before_any_reply = takewhile(lambda event: event["state"] != "arrived", viewer.js("tiles"))
    assert sum((one["state"], one["level"]) == ("requested", 11) for one in before_any_reply) == 64
    assert len(viewer.sockets) == 2


def test_an_overview_fetched_ahead_opens_with_no_request(open_served, service):
    viewer = open_served()
    viewer.js("source => foreslide.prefetchOverviews([sourceOf(source)])", service.source)
    overview = {(8, 0, 0)} | {(9, x, y) for x in (0, 1) for y in (0, 1)}
    viewer.until(lambda: set(viewer.socket_tiles) >= overview)
    viewer.rest()
    requests = len(viewer.socket_tiles)

    viewer.js("viewer.close(), foreslide.prefetchOverviews([])")
    viewer.js("source => show(sourceOf(source))", service.source)
    viewer.settle()

    assert viewer.drawn() == overview - {(8, 0, 0)}
    assert len(viewer.socket_tiles) == requests


def test_over_http_only_the_tiles_of_a_slide_that_is_not_shown_are_marked(open_viewer, service):
    with relay_to(service.port) as relay:
        relay.refuses = lambda request: b"websocket" in request
        viewer = open_viewer(options={"service": relay.url, "token": TOKEN})
        source = service.source | {"dzi": relay.url + service.slide["dzi"]}

        def purpose_of_a_tile(script, level):
            with viewer.page.expect_response(f"{relay.url}/**/slide_files/{level}/*") as reply:
                viewer.js(script, source)
            assert reply.value.ok
            return reply.value.request.headers.get("purpose")

        ahead = "source => foreslide.prefetchOverviews([sourceOf(source)])"
        assert purpose_of_a_tile(ahead, 9) == "prefetch"
        shown = """async source => {
            await show(sourceOf(source));
            viewer.viewport.zoomTo(4096 / 400, null, true);
        }"""
        assert purpose_of_a_tile(shown, 12) is None


def test_a_listed_plane_follows_the_view_and_is_sharp_with_no_download(
    open_viewer, portal, version
):
    viewer = open_viewer(version=version, planner="own", viewerOptions={"preserveViewport": True})
    plane = {"dzi": "/b.dzi", "side": SIDE}
    viewer.js("plane => foreslide.prefetchPlanes([window.plane = sourceOf(plane)])", plane)
    viewer.pan(2048)
    view = {(TOP_LEVEL, x, y) for x in (39, 40) for y in (31, 32)}
    viewer.until(lambda: set(portal.tiles("b")) >= view)
    viewer.rest()

    portal.gate.clear()
    viewer.js("show(plane)")

    viewer.until(lambda: viewer.drawn() == view)


def test_two_viewers_share_both_sockets_and_the_one_pointed_at_is_sampled(open_served, service):
    viewer = open_served()
    viewer.js(SECOND_VIEWER, service.source)

    drag(viewer.page, (380, 150), (250, 150))
    viewer.until("window.otherSample?.x == 50 && other.world.getItemAt(0).getFullyLoaded()")
    viewer.until("second.prefetchedTiles().length && foreslide.prefetchedTiles().length")
    assert viewer.js("otherSample.view.zoom") == pytest.approx(0.3)
    viewer.page.mouse.move(70, 150)
    viewer.until("predictions.at(-1)?.sample.x == 70")

    viewer.js("second.configure({ budget: 'thrifty' }), foreslide.detach()")
    viewer.js("other.viewport.panTo({ x: 0.9, y: 0.9 }, true) && null")
    viewer.until(lambda: (11, 7, 7) in viewer.socket_tiles)
    assert viewer.stats()["budget"] == "thrifty"
    assert len(viewer.sockets) == 2

    viewer.js("other.destroy()")
    viewer.until(lambda: all(socket.is_closed() for socket in viewer.sockets))
    assert viewer.stats()["storedBytes"] == 0


def test_two_viewers_can_show_one_source_object(open_viewer, portal):
    viewer = open_viewer()

    viewer.js(SECOND_VIEWER.replace("sourceOf(source)", "viewer.world.getItemAt(0).source"))
    viewer.until("other.world.getItemAt(0).tilesMatrix[13]?.[16]?.[16]?.loaded")
    viewer.js("other.destroy()")
    viewer.pan(2048)
    viewer.settle()

    assert (TOP_LEVEL, 40, 32) in viewer.drawn()
    assert (TOP_LEVEL, 41, 32) in portal.tiles()


def test_a_held_coarser_tile_is_drawn_while_the_sharp_one_is_late(open_viewer, portal, version):
    # A listed plane's tiles are in the store, and the viewer has never had them.
    viewer = open_viewer(version=version, planner="own", zoom=0.2)
    coarse = viewer.drawn()
    plane = {"dzi": "/b.dzi", "side": SIDE}
    viewer.js("plane => foreslide.prefetchPlanes([window.plane = sourceOf(plane)])", plane)
    viewer.until(lambda: set(portal.tiles("b")) >= coarse)
    viewer.rest()
    portal.gate.clear()

    viewer.js("""show(plane).then(() => {
        viewer.viewport.zoomTo(viewer.viewport.imageToViewportZoom(0.8), null, true);
    })""")

    viewer.until(lambda: any(level == TOP_LEVEL for level, _, _ in portal.tiles("b")))
    viewer.until(lambda: viewer.drawn() == {(TOP_LEVEL - 2, x, y) for x in (7, 8) for y in (7, 8)})
