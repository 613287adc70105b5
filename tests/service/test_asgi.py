"""The app outside `foreslide serve`: under TestClient, and mounted under an unmodified uvicorn."""

import json
import re
import socket
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from benchmarks.harness.server import wait_until
from benchmarks.harness.slides import write_slide
from foreslide.app.asgi import create_app
from tests.support.sockets import ask, open_socket, sample

TILE = "/v1/slides/synthetic/slide_files/3/0_0.jpeg"


def tile_request(url):
    return json.dumps({"type": "tiles", "get": [{"id": 1, "url": url}]})


@pytest.fixture(scope="module")
def client():
    """It is not entered, so no lifespan runs, and every request has an event loop of its own."""
    with closing(create_app(predictor="velocity")) as app:
        yield TestClient(app)


def test_both_sockets_work_under_the_test_client(client):
    with client.websocket_connect("/v1/predict") as predictions:
        for t, x in [(0, 0), (100, 10)]:
            predictions.send_text(sample(t, x))
            reply = predictions.receive_json()
    assert reply["horizons"][0]["dx"] == pytest.approx(10)
    with client.websocket_connect("/v1/tiles") as tiles:
        tiles.send_text(tile_request(TILE))
        assert tiles.receive_bytes().endswith(client.get(TILE).content)
    assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("request_line", "status", "code"),
    [
        ("GET /v1/slides?limit=5000", 422, "invalid_request"),
        ("GET /nowhere", 404, "not_found"),
        ("GET /static/nothing.js", 404, "not_found"),
        ("DELETE /v1/status", 405, "method_not_allowed"),
        ("POST /v1/links", 422, "invalid_request"),
        ("GET /shared/abc/v1/slides", 401, "link_invalid"),
    ],
)
def test_every_error_has_a_code_and_a_detail(client, request_line, status, code):
    response = client.request(*request_line.split())
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert isinstance(response.json()["detail"], str)


def test_requests_are_counted_by_route_and_never_by_path(client):
    for path in ("/v1/slides/secret1", "/v1/slides/secret2", "/secret3", TILE):
        client.get(path)
    text = client.get("/metrics").text
    assert 'http_requests_total{route="/v1/slides/{slide_id}",status="404"} 2.0' in text
    assert re.search(r'route="[^"]*/slide_files/[^"]*",status="200"', text)
    assert "secret" not in text


def test_predict_only_serves_both_forms_of_the_plug_in_and_no_page(client):
    with closing(create_app(predict_only=True, predictor="still")) as app:
        alone = TestClient(app)
        for path in ("/static/plugin/index.js", "/static/vendor/foreslide.min.js"):
            reply, usual = alone.get(path), client.get(path)
            assert (reply.status_code, reply.headers) == (200, usual.headers)
            assert reply.content == usual.content
            unchanged = alone.head(path, headers={"If-None-Match": reply.headers["etag"]})
            assert unchanged.status_code == 304
        for path in ("/", "/static/page/main.js", "/static/vendor/page/main.js"):
            assert alone.get(path).status_code == 404


def test_options_are_checked():
    for options in ({"port": 80}, {"cache_mb": 0}, {"cash_mb": 1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            create_app(**options)


def test_the_documented_mount_works_under_an_unmodified_uvicorn(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/embedding.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slides").mkdir()
    write_slide(tmp_path / "slides" / "a.tiff")
    example = {}
    exec(re.search(r"tested: mount -->\n```python\n(.*?)```", page, re.S)[1], example)
    server = uvicorn.Server(uvicorn.Config(example["app"], log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(example["viewer"]):
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=f"http://{host}", trust_env=False, timeout=60) as http:
                assert "<html" in http.get("/viewer/").text
                (slide,) = wait_until(lambda: http.get("/viewer/v1/slides").json()["slides"])
                url = slide["dzi"].replace(".dzi", "_files/0/0_0.jpeg")
                assert url.startswith("/viewer/v1/")
                mounted = SimpleNamespace(ws_url=f"ws://{host}/viewer")
                with open_socket(mounted, "/v1/tiles", origin=f"http://{host}") as tiles:
                    tiles.send(tile_request(url))
                    assert tiles.recv(60).endswith(http.get(url).content)
                with open_socket(mounted) as predictions:
                    assert ask(predictions, sample())["type"] == "prediction"
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.parametrize("is_mounted", [False, True])
def test_lifespan_events_meet_no_check_and_no_prefix(is_mounted):
    with closing(create_app(tiles_only=True, token="s3cret", path_prefix="/viewer")) as app:
        outer = Starlette(routes=[Mount("/viewer", app)]) if is_mounted else app
        with TestClient(outer) as started:
            assert started.get("/viewer/healthz").status_code == 200
            assert started.get("/viewer/v1/slides").status_code == 401
