"""Limits and faults, over real sockets."""

import json
import socket as tcp
import struct
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed
from websockets.uri import parse_uri

from benchmarks.harness.server import serve, wait_until
from tests.support.sockets import ask, close_code, configure, open_socket, receive, sample

both_sockets = pytest.mark.parametrize("name", ["predict", "tiles"])


@pytest.fixture(scope="module")
def strict_server():
    limits = {
        "FORESLIDE_MAX_SAMPLE_RATE": "20",
        "FORESLIDE_MAX_TILE_RATE": "20",
        "FORESLIDE_MAX_MESSAGE_BYTES": "1000",
        "FORESLIDE_MAX_PATH_POINTS": "4",
        "FORESLIDE_MAX_SESSIONS": "3",
    }
    with serve("--predictor", "velocity", env=limits) as server:
        yield server


@pytest.fixture
def strict(strict_server):
    """The server, with a bystander that must come through the test unharmed."""
    wait_until(lambda: strict_server.metric("foreslide_sessions") == 0)
    with open_socket(strict_server) as bystander:
        ask(bystander, sample(0, 0))
        yield strict_server
        assert ask(bystander, sample(100, 10))["horizons"][0]["dx"] == pytest.approx(10)
    assert "Traceback" not in strict_server.log()


@pytest.fixture(scope="module")
def impatient():
    options = ["--predictor", "still", "--max-idle-seconds", 1.5, "--max-sample-rate", 1e9]
    with serve(*options) as server:
        yield server


@contextmanager
def deaf_client(server, route="/v1/predict"):
    """Give a TCP socket that has shaken hands and reads no more, and a way to send on it."""
    protocol = ClientProtocol(parse_uri(server.ws_url + route))
    with tcp.socket() as raw:
        raw.setsockopt(tcp.SOL_SOCKET, tcp.SO_RCVBUF, 4096)
        raw.settimeout(30)
        raw.connect(("127.0.0.1", server.port))
        protocol.send_request(protocol.connect())
        raw.sendall(b"".join(protocol.data_to_send()))
        while not protocol.events_received():
            protocol.receive_data(raw.recv(4096))

        def send(*texts):
            for text in texts:
                protocol.send_text(text.encode())
            raw.sendall(b"".join(protocol.data_to_send()))

        yield raw, send


def holds_connection(server, raw):
    port = raw.getsockname()[1]
    connections = [each for process in server.processes() for each in process.net_connections()]
    return any(each.raddr and each.raddr.port == port for each in connections)


@both_sockets
def test_a_binary_message_closes_with_1003(strict, name):
    with open_socket(strict, f"/v1/{name}") as socket:
        socket.send(b"\x00")
        assert close_code(socket) == 1003


@both_sockets
@pytest.mark.parametrize("size", [1001, 5_000_000])
def test_an_oversized_message_closes_with_1009(strict, name, size):
    with open_socket(strict, f"/v1/{name}") as socket:
        with suppress(ConnectionClosed):
            socket.send(sample().ljust(size))
        assert close_code(socket) == 1009


def test_a_message_at_the_limits_is_answered_and_a_longer_path_is_not(strict):
    with open_socket(strict) as socket:
        assert "limit is 4" in ask(socket, sample(path=[[0, 0, 0]] * 5))["message"]
        assert ask(socket, sample(path=[[0, 0, 0]] * 4).ljust(1000))["type"] == "prediction"


@pytest.mark.parametrize(("name", "room"), [("predict", 2), ("tiles", 3)])
def test_one_session_too_many_closes_with_1013_until_there_is_room(strict, name, room):
    with ExitStack() as stack:
        for _ in range(room):
            stack.enter_context(open_socket(strict, f"/v1/{name}"))
        with open_socket(strict, f"/v1/{name}") as extra:
            assert close_code(extra) == 1013
        assert strict.metric("foreslide_sessions", socket=name) == 3
    wait_until(lambda: strict.metric("foreslide_sessions") == 1)
    with open_socket(strict, f"/v1/{name}"):
        assert strict.metric("foreslide_sessions") == 2
    assert strict.metric("foreslide_closes_total", socket=name, code="1013") == 1


def test_a_burst_over_the_rate_is_told_so_and_its_newest_sample_is_answered(strict):
    with open_socket(strict) as socket:
        for tick in range(2000):
            socket.send(sample(tick))
        replies = [receive(socket)]
        while replies[-1].get("t") != 1999:
            replies.append(receive(socket))
        assert {reply.get("code") for reply in replies} == {None, "rate_limited"}
        assert len(replies) < 200
        assert ask(socket, sample(2000))["t"] == 2000


def test_a_waiting_client_over_the_rate_is_slowed_but_loses_nothing(strict):
    with open_socket(strict) as socket:
        assert [ask(socket, sample(tick))["t"] for tick in range(30)] == list(range(30))


def test_a_lasting_flood_closes_with_1008(strict):
    codes = {}

    def flood(name, text):
        with open_socket(strict, f"/v1/{name}", max_queue=None) as socket:
            pause = threading.Event()
            with suppress(ConnectionClosed):
                for _ in range(3000):
                    for _ in range(5):
                        socket.send(text)
                    pause.wait(0.01)
            codes[name] = socket.close_code, socket.close_reason

    floods = [
        threading.Thread(target=flood, args=pair)
        for pair in [("predict", sample()), ("tiles", '{"type": "ping"}')]
    ]
    for thread in floods:
        thread.start()
    for thread in floods:
        thread.join()
    assert codes == dict.fromkeys(["predict", "tiles"], (1008, "too many messages a second"))


def test_a_peer_that_is_reset_frees_its_session(strict):
    with deaf_client(strict) as (raw, send):
        send(sample())
        wait_until(lambda: strict.metric("foreslide_sessions") == 2)
        linger = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
        raw.setsockopt(tcp.SOL_SOCKET, tcp.SO_LINGER, linger)
    wait_until(lambda: strict.metric("foreslide_sessions") == 1)


def test_silence_closes_with_1001_and_speaking_puts_that_off(impatient):
    with open_socket(impatient) as busy, ExitStack() as stack:
        silent = [
            stack.enter_context(open_socket(impatient, route))
            for route in ("/v1/predict", "/v1/tiles")
        ]
        wait_until(lambda: ask(busy, sample()) and all(socket.close_code for socket in silent))
        assert [socket.close_code for socket in silent] == [1001, 1001]
        assert ask(busy, sample())["type"] == "prediction"


def test_a_peer_that_vanishes_without_a_word_frees_its_session(impatient):
    wait_until(lambda: impatient.metric("foreslide_sessions") == 0)
    before = impatient.metric("foreslide_closes_total", code="1001")
    with deaf_client(impatient) as (_, send):
        send(sample())
        wait_until(lambda: impatient.metric("foreslide_closes_total", code="1001") > before)
        assert impatient.metric("foreslide_sessions") == 0


def test_a_peer_that_never_reads_is_cut_off_while_others_are_served(impatient):
    with deaf_client(impatient) as (raw, send), open_socket(impatient) as other:
        send(configure(horizons=list(range(1, 33))))
        with suppress(OSError):
            # A configure makes each sample get its own reply, some 800 KB in all.
            send(*[sample(), configure()] * 500)
        wait_until(lambda: ask(other, sample()) and not holds_connection(impatient, raw))
    assert "Traceback" not in impatient.log()


def test_http_clients_that_stall_are_cut_off_and_one_that_rests_between_requests_is_not(impatient):
    head = b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    script = (
        b"GET /static/vendor/openseadragon/openseadragon.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    )
    post = b"POST /v1/links HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
    with ExitStack() as stack:

        def client(*, has_asked=False):
            raw = stack.enter_context(tcp.socket())
            raw.setsockopt(tcp.SOL_SOCKET, tcp.SO_RCVBUF, 4096)
            raw.settimeout(30)
            raw.connect(("127.0.0.1", impatient.port))
            if has_asked:
                raw.sendall(head)
                assert raw.recv(4096).startswith(b"HTTP/1.1 200")
            return raw

        resting = client(has_asked=True)
        stalled = []
        for data in (head[:-2], post, script * 20):
            stalled.append(client(has_asked=True))
            stalled[-1].sendall(data)
        silent = client()
        assert silent.recv(1) == b""
        wait_until(lambda: not any(holds_connection(impatient, raw) for raw in stalled))
        resting.sendall(head)
        assert resting.recv(4096).startswith(b"HTTP/1.1 200")
    assert "Traceback" not in impatient.log()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_sigterm_closes_with_1012_and_keeps_the_recording(tmp_path):
    with (
        serve("--record", tmp_path, "--predictor", "still") as server,
        open_socket(server) as predictions,
        open_socket(server, "/v1/tiles") as tiles,
        deaf_client(server),
    ):
        predictions.send(configure(person="p17", tag="H&E"))
        view = {"x": 9, "y": 8, "zoom": 1, "width": 640, "height": 480, "slide": "secret.svs"}
        ask(predictions, sample(7, 1, 2, gesture="canvas", view=view))
        server.process.terminate()
        assert (close_code(predictions), close_code(tiles)) == (1012, 1012)
        server.process.wait(30)
        assert "Traceback" not in server.log()
    (recording,) = tmp_path.iterdir()
    _, label, recorded = map(json.loads, recording.read_text().splitlines())
    assert (label["person"], label["tag"]) == ("p17", "H&E")
    assert (recorded["t"], recorded["gesture"], recorded["view"]["x"]) == (7, "canvas", 9)
    assert "secret" not in recording.read_text()
