import asyncio
import base64
import json
import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus

from benchmarks.harness.server import serve, wait_until
from benchmarks.harness.slides import write_slide
from foreslide.app.asgi import create_app
from foreslide.app.cli import cli
from foreslide.app.service.access.checks import host_allowed
from foreslide.app.service.access.sign_in import Cookie
from tests.support.browser import chromium, open_page
from tests.support.sockets import ask, open_socket, sample

TOKEN = "s3cret/+=?>>>~token"
ENCODED = base64.urlsafe_b64encode(TOKEN.encode()).decode().rstrip("=")
BEARER = {"Authorization": f"Bearer {TOKEN}"}
COOKIE = {"Cookie": "=".join(Cookie.for_token(TOKEN))}
PORTAL = "https://portal.example.org"
SOCKETS = ["/v1/predict", "/v1/tiles"]

http = httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    options = ["--allow-origin", PORTAL, "--allow-host", "slides.example.org"]
    options += ["--path-prefix", "/lab/viewer", "--log-format", "json", "--predictor", "still"]
    slide = write_slide(tmp_path_factory.mktemp("slides") / "slide.tiff")
    with serve(slide, *options, env={"FORESLIDE_TOKEN": TOKEN}) as server:
        yield server
        log = server.log()
    assert not any(secret in log for secret in ("s3cret", ENCODED, Cookie.for_token(TOKEN).value))
    assert all({"time", "level", "event"} <= json.loads(line).keys() for line in log.splitlines())


def handshake(server, route, **options):
    try:
        with open_socket(server, route, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize(
    ("host", "on_loopback", "in_a_container"),
    [
        ("localhost:8000", True, True),
        ("LOCALHOST.", True, True),
        ("10.1.2.3:8000", True, True),
        ("[::1]:8000", True, True),
        ("slides.example.org", True, True),
        ("a.lab.example.org:443", True, True),
        ("foreslide:8000", False, True),
        ("foreslide.pathology.svc.cluster.local", False, True),
        ("other.example", False, False),
        ("localhost.other.example", False, False),
        ("127.0.0.1.other.example", False, False),
        ("slides.example.org.other.example", False, False),
        ("notlab.example.org", False, False),
        ("other.example@localhost", False, False),
        ("localhost/.other.example", False, False),
        ("[::1", False, False),
        ("", False, False),
    ],
)
def test_which_hosts_are_allowed(host, on_loopback, in_a_container):
    patterns = ("slides.example.org", "*.lab.example.org")
    assert host_allowed(host, patterns, service_names=False) == on_loopback
    assert host_allowed(host, patterns, service_names=True) == in_a_container


@given(st.text(st.characters(max_codepoint=255, exclude_characters=":[")))
def test_no_name_under_a_strangers_domain_is_allowed(text):
    assert not host_allowed(f"{text}.other.example", (), service_names=True)


def test_an_unknown_host_is_refused_on_every_route_and_socket(server):
    for route in ("/", "/healthz", "/metrics", "/v1/slides", "/static/plugin/index.js"):
        response = http.get(server.url + route, headers={"Host": "other.example"})
        assert (response.status_code, "--allow-host" in response.text) == (400, True)
    # On loopback, a name without a dot could only have come from the local network's DNS.
    assert http.get(server.url, headers={"Host": "foreslide"}).status_code == 400
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "Host": "other.example",
        "Origin": "http://other.example",
    }
    for route in SOCKETS:
        assert "--allow-host" in http.get(server.url + route, headers=upgrade).text


@pytest.mark.parametrize("route", SOCKETS)
def test_a_socket_opens_for_our_own_page_and_for_no_other(server, route):
    assert handshake(server, route) == 101
    assert handshake(server, route, origin=server.url) == 101
    for origin in (PORTAL, "null", "http://127.0.0.1:1", f"{server.url}0"):
        assert handshake(server, route, origin=origin) == 403
    assert PORTAL in server.log()


def test_by_default_no_other_page_may_read_or_embed_a_reply(server):
    headers = http.get(f"{server.url}/v1/slides", headers={"Origin": PORTAL}).headers
    assert "access-control-allow-origin" not in headers
    assert headers["cross-origin-resource-policy"] == "same-origin"


def test_the_pages_policy_is_strict(server):
    headers = http.get(server.url).headers
    policy = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["base-uri"] == "'none'"
    assert policy["script-src"] == policy["frame-ancestors"] == "'self'"
    assert not re.search(r"unsafe|\*|http", headers["content-security-policy"])
    assert headers["x-content-type-options"] == "nosniff"


def test_the_token_guards_every_route_but_the_health_check(guarded):
    document = http.get(f"{guarded.url}/openapi.json", headers=BEARER).json()
    assert document["security"] == [{"token": []}]
    routes = {re.sub(r"\{.*?\}", "0", route) for route in document["paths"]} - {
        "/healthz",
        "/v1/sign-out",
    }
    assert {"/metrics", "/v1/slides"} < routes
    routes |= {"/", "/openapi.json", "/static/plugin/index.js", "/healthz/", "/static/healthz"}
    routes.add("/v1/slides/0/slide_files/0/0_0.jpeg")
    for route in routes:
        assert http.get(guarded.url + route).status_code == 401, route
        assert http.get(guarded.url + route, headers=BEARER).status_code != 401, route
    assert http.get(f"{guarded.url}/healthz").status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": f"Bearer {TOKEN[:-1]}"},
        {"Authorization": f"Bearer {TOKEN}x"},
        {"Authorization": f"Basic {TOKEN}"},
        {"Authorization": "Bearer"},
        {"Authorization": "Bearer é".encode()},
        {"Cookie": f"{Cookie.for_token(TOKEN).name}={Cookie.for_token('other').value}"},
        COOKIE | {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_wrong_credentials_and_a_token_in_the_url_are_refused(guarded, headers):
    response = http.get(f"{guarded.url}/v1/slides?token={TOKEN}", headers=headers)
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("route", SOCKETS)
def test_a_socket_takes_the_token_in_three_ways(guarded, route):
    offer = ["foreslide", f"foreslide.token.{ENCODED}"]
    assert handshake(guarded, f"{route}?token={ENCODED}") == 401
    assert handshake(guarded, route, subprotocols=["foreslide", "foreslide.token.AAAA"]) == 401
    assert handshake(guarded, route, subprotocols=offer, origin="https://other.example") == 403
    assert handshake(guarded, f"{route}?s3cret", additional_headers=BEARER) == 101
    assert handshake(guarded, route, additional_headers=COOKIE) == 101
    with open_socket(guarded, route, subprotocols=offer, origin=PORTAL) as socket:
        assert socket.subprotocol == "foreslide"
        assert ENCODED not in str(socket.response.headers)


def test_allowing_any_origin_does_not_lend_strangers_the_cookie():
    app = create_app(token=TOKEN, allow_origin=["*"], predict_only=True, predictor="still")

    async def get(headers):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.get("http://localhost/v1/status", headers=headers)

    for origin in (PORTAL, "*"):
        assert asyncio.run(get(COOKIE | {"Origin": origin})).status_code == 401
    response = asyncio.run(get(BEARER | {"Origin": PORTAL}))
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, "*")
    assert "access-control-allow-credentials" not in response.headers


def test_an_allowed_origin_passes_its_preflight_and_can_read_a_refusal(guarded):
    def preflight(origin):
        asked = {
            "Access-Control-Request-Method": "GET",
            "Access-Control-Request-Headers": "authorization",
        }
        return http.options(f"{guarded.url}/v1/slides", headers={"Origin": origin} | asked)

    assert preflight(PORTAL).headers["access-control-allow-origin"] == PORTAL
    assert "access-control-allow-origin" not in preflight("https://other.example").headers
    refusal = http.get(f"{guarded.url}/v1/slides", headers={"Origin": PORTAL})
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (401, PORTAL)


def test_a_prefix_works_whether_or_not_the_proxy_strips_it(guarded):
    root = guarded.url.removesuffix("/lab/viewer")
    headers = BEARER | {"Host": "slides.example.org"}
    assert http.get(f"{guarded.url}?a=1").headers["location"] == "/lab/viewer/?a=1"
    for base in (guarded.url, root):
        assert http.get(f"{base}/healthz").status_code == 200
        assert http.get(f"{base}/static/plugin/index.js", headers=headers).status_code == 200
        (slide,) = http.get(f"{base}/v1/slides", headers=headers).json()["slides"]
        assert slide["dzi"].startswith("/lab/viewer/v1/")
        assert "<Image" in http.get(root + slide["dzi"], headers=headers).text
    with open_socket(guarded, additional_headers=BEARER) as socket:
        assert ask(socket, sample())["type"] == "prediction"


def test_the_link_command_prints_a_link_that_opens_or_says_why_not(guarded):
    def link(*arguments, token=TOKEN):
        variables = {"FORESLIDE_TOKEN": token, "no_proxy": "*"}
        return CliRunner().invoke(cli, ["link", guarded.url, *arguments], env=variables)

    (slide,) = http.get(f"{guarded.url}/v1/slides", headers=BEARER).json()["slides"]
    url = link("--slide", slide["id"], "--hours", "1").stdout.strip()
    assert url.startswith(f"{guarded.url}/shared/")
    assert http.get(url).status_code == 200
    assert "token is missing or wrong" in link("--slide", slide["id"], token="other").stderr
    assert "No folder" in link("--folder", "absent").stderr


def test_a_person_signs_in_and_the_viewer_works_under_the_prefix_and_the_policy(guarded):
    with chromium() as browser, open_page(browser) as page:
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(f"{guarded.url}")
        page.get_by_label("Access token").fill("wrong")
        page.keyboard.press("Enter")
        page.get_by_text("That token is not right").wait_for()

        page.get_by_label("Access token").fill(f" {TOKEN} ")
        frames = []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
        page.keyboard.press("Enter")
        page.locator(".viewer canvas").first.wait_for()
        page.locator("#message").wait_for(state="hidden")
        page.mouse.move(200, 200)

        def tiles_and_predictions_arrive():
            page.mouse.wheel(0, -100)
            return {type(frame) for frame in frames} == {bytes, str}

        wait_until(tiles_and_predictions_arrive, 60)
        (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/lab/viewer/")
    assert "s3cret" not in cookie["value"]
    assert not [text for text in complaints if "Content Security Policy" in text]
