"""Talking to `/v1/predict` as a plain client does."""

import json

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

TIMEOUT_S = 30


def open_socket(server, route="/v1/predict", **options):
    return connect(server.ws_url + route, proxy=None, open_timeout=TIMEOUT_S, **options)


def sample(t=0, x=0, y=0, **more):
    return json.dumps({"type": "sample", "t": t, "x": x, "y": y, **more})


def configure(**fields):
    return json.dumps({"type": "configure", **fields})


def receive(socket):
    def refuse(constant):
        pytest.fail(f"the reply holds {constant}")

    return json.loads(socket.recv(TIMEOUT_S), parse_constant=refuse)


def ask(socket, text):
    socket.send(text)
    return receive(socket)


def close_code(socket):
    """Read until the server closes, and give its code."""
    try:
        while True:
            socket.recv(TIMEOUT_S)
    except ConnectionClosed as closed:
        return closed.rcvd and closed.rcvd.code
