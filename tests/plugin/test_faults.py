"""The viewer works throughout, whatever becomes of the service."""

import httpx
import pytest

from tests.plugin.relay import relay_to
from tests.support.browser import drag

FAR = {(12, x, y) for x in (12, 13) for y in (7, 8)}


@pytest.fixture
def relay(service):
    with relay_to(service.port) as running:
        yield running


def move_until_connected(viewer):
    """Keep moving, since a sample that finds its socket down is dropped."""

    def connected():
        viewer.page.mouse.move(10, 10)
        viewer.page.mouse.move(20, 10)
        stats, answered = viewer.stats(), viewer.js("predictions.length")
        return answered and (stats["predictor"], stats["transport"]) == ("connected", "socket")

    viewer.js("predictions.length = 0")
    viewer.until(connected)


def assert_whole(viewer, tiles):
    viewer.settle(prefetches=False)
    assert viewer.drawn() == tiles
    assert viewer.js("failed") == []


def test_a_service_that_dies_in_mid_drag_and_comes_back_leaves_no_hole(open_served, relay):
    viewer = open_served(relay.url, viewer_options={"timeout": 1000})
    drag(viewer.page, (300, 150), (250, 150), release=False)
    relay.freeze()
    viewer.pan(1230)
    viewer.until(lambda: set(viewer.socket_tiles) >= FAR)

    relay.refuses = lambda request: True
    relay.cut()
    # Longer than another server's tile would be retried, and than the viewer's own time limit.
    viewer.until(lambda: viewer.http_tiles.count(min(FAR)) > 3)
    viewer.page.mouse.up()
    relay.refuses = lambda request: False

    assert_whole(viewer, FAR)
    move_until_connected(viewer)


def test_sockets_that_go_silent_without_closing_are_timed_out(open_served, relay):
    viewer = open_served(relay.url)
    viewer.rest()
    silent = list(viewer.sockets)
    viewer.js("isPatient = false")
    relay.freeze()

    viewer.pan(1280)

    assert_whole(viewer, FAR)
    move_until_connected(viewer)
    assert {socket.url for socket in viewer.sockets[2:]} == {socket.url for socket in silent}


def test_behind_a_proxy_that_passes_no_socket_tiles_are_prefetched_over_http(open_served, relay):
    viewer = open_served(relay.url)
    relay.refuses = lambda request: b"websocket" in request
    relay.cut()
    viewer.until(lambda: all(socket.is_closed() for socket in viewer.sockets))

    viewer.pan(1280)
    viewer.settle()

    ring = {(12, x, y) for x in range(11, 15) for y in range(6, 10)}
    assert ring <= set(viewer.http_tiles)
    assert viewer.stats()["transport"] == "http"
    viewer.until("foreslide.stats().predictor == 'disconnected'")
    assert_whole(viewer, FAR)


def test_sockets_closed_while_idle_are_no_fault_and_stay_closed_until_the_hand_moves(
    open_served, relay
):
    viewer = open_served(relay.url)
    viewer.rest()

    relay.cut()
    viewer.until(lambda: all(socket.is_closed() for socket in viewer.sockets))
    viewer.rest()
    assert len(viewer.sockets) == 2
    assert (viewer.stats()["predictor"], viewer.stats()["transport"]) == ("connected", "socket")

    move_until_connected(viewer)


def test_a_replaced_slide_is_reported_and_none_of_its_new_tiles_is_shown(open_served, service):
    viewer = open_served()
    viewer.js(
        """source => {
        foreslide.addEventListener("slide-changed", ({ detail }) => changed.push(detail.image));
        window.changed = [];
        return show(sourceOf({ ...source, dzi: source.dzi.replace(/v=\\w+/, "v=0ld") }));
    }""",
        service.source,
    )

    viewer.until("changed.length && failed.length")
    viewer.settle()

    assert viewer.js("changed.map((image) => image == viewer.world.getItemAt(0))") == [True]
    assert viewer.drawn() == set()


def test_a_signed_link_works_as_the_token_on_both_sockets_and_over_http(
    open_viewer, service, relay
):
    link = {"slide": service.slide["id"]}
    minted = httpx.post(
        f"{service.url}/v1/links", json=link, headers=service.headers, trust_env=False
    )
    options = {"service": relay.url, "token": minted.json()["key"]}
    viewer = open_viewer(options=options, viewerOptions={"loadTilesWithAjax": False})
    source = service.source | {"dzi": relay.url + service.slide["dzi"]}
    viewer.js("source => show(sourceOf(source))", source)
    viewer.js("viewer.viewport.zoomTo(4096 / 400, null, true) && null")
    move_until_connected(viewer)
    viewer.settle()
    assert viewer.drawn() <= set(viewer.socket_tiles)

    relay.refuses = lambda request: b"websocket" in request
    relay.cut()
    viewer.pan(1280)

    assert_whole(viewer, FAR)
    assert set(viewer.http_tiles) >= FAR
