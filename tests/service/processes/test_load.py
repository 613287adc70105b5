"""What the service gives up, and in which order, when it has more work than it can do."""

import asyncio
import json
import time
from contextlib import closing
from functools import partial
from unittest import mock

import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from foreslide.app.asgi import create_app
from foreslide.app.service.processes import load
from tests.support.sockets import sample


def verdicts(turns):
    """Judge turns of the loop, each given as the seconds that it took and the CPU that it used."""
    clocks = mock.Mock(spec=time)
    clocks.monotonic.side_effect = [at for took, _ in turns for at in (0, took)]
    clocks.thread_time.side_effect = [at for _, cpu in turns for at in (0, cpu)]

    async def judge():
        meter = load.LoadMeter()
        return [await meter.sleep(0) or meter.is_overloaded for _ in turns]

    with mock.patch.object(load, "time", clocks):
        return asyncio.run(judge())


def test_only_a_loop_that_stays_busy_and_late_is_overloaded():
    assert verdicts([(0.5, 0.5)] * 2 + [(0.5, 0.1)] * 2) == [False, True, True, False]
    assert not any(verdicts([(0.01, 0.01)] * 200)), "busy, but prompt"
    assert not any(verdicts([(2, 0.1)] * 5)), "late, through no work of its own"
    assert not any(verdicts([(5, 5)])), "one stall"


def test_guesses_and_new_sessions_are_refused_while_tiles_on_screen_still_come():
    url = "/v1/slides/synthetic/slide_files/3/0_0.jpeg"
    with closing(create_app(predictor="still")) as app:
        http = TestClient(app)
        with (
            http.websocket_connect("/v1/tiles") as tiles,
            http.websocket_connect("/v1/predict") as predictions,
        ):
            app.roster.own.overloaded = True
            tiles.send_json({"type": "tiles", "get": [{"id": 1, "url": url, "priority": 2}]})
            assert json.loads(tiles.receive_text())["status"] == 503
            tiles.send_json({"type": "tiles", "get": [{"id": 2, "url": url}]})
            assert tiles.receive_bytes().endswith(http.get(url).content)
            predictions.send_text(sample())
            assert predictions.receive_json()["type"] == "prediction"
            for route in ("/v1/tiles", "/v1/predict"):
                with (
                    http.websocket_connect(route) as extra,
                    pytest.raises(WebSocketDisconnect) as closed,
                ):
                    extra.receive_text()
                assert (closed.value.code, closed.value.reason) == (
                    1013,
                    "the service is overloaded",
                )


def test_a_greedy_viewers_queue_does_not_hold_up_anothers_tile():
    def ask_for(socket, columns):
        url = "/v1/slides/synthetic/slide_files/15/{}_30.jpeg".format
        socket.send_json({"type": "tiles", "get": [{"id": n, "url": url(n)} for n in columns]})

    with closing(create_app(tiles_only=True)) as app, TestClient(app) as http:
        queued = partial(app.metrics.registry.get_sample_value, "foreslide_queued_tiles")
        with (
            http.websocket_connect("/v1/tiles") as greedy,
            http.websocket_connect("/v1/tiles") as polite,
        ):
            ask_for(polite, [0])
            polite.receive_bytes()
            ask_for(greedy, range(2, 82))
            greedy.receive_bytes()
            ask_for(polite, [1])
            polite.receive_bytes()
            assert queued() > 0, "it waited for all of the other's tiles"
