"""Who is looking: the user's name, signing out, expiring links, and refusals."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.harness.server import serve
from benchmarks.harness.slides import write_slide
from tests.page.viewer import LIGHT, button, choose, view, visit, wait_until_sharp

TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    for seed, name in enumerate(["shared", "private"]):
        write_slide(folder / f"{name}.tiff", 1024, 768, seed=seed)
    options = ["--token", TOKEN, "--user-header", "X-User", "--trusted-proxy", "127.0.0.1"]
    with serve(folder, *options, *LIGHT) as server:
        yield server


def test_a_user_shares_one_slide_and_signs_out(browser, guarded):
    with visit(browser, guarded, extra_http_headers={"X-User": "<b>reader</b>"}) as page:
        page.get_by_label("Access token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#user")).to_have_text("<b>reader</b>")
        choose(page, "shared")
        wait_until_sharp(page)
        for key in "4ri":
            page.keyboard.press(key)
        shown = view(page)
        button(page, "Make a link").click()
        expect(page.get_by_label("Expiring link")).to_be_visible()
        link = page.get_by_label("Expiring link").input_value().removeprefix(f"{guarded.url}/")
        button(page, "Sign out").click()
        expect(page.get_by_label("Access token")).to_be_visible()

    with visit(browser, guarded, link) as guest:
        wait_until_sharp(guest)
        assert view(guest) == pytest.approx(shown)
        expect(guest.locator("#link-expiry")).to_contain_text("This link works until")
        guest.keyboard.press("l")
        guest.keyboard.press("i")
        expect(guest.locator("#slide-count")).to_have_text("1 slide")
        for name in ["Sign out", "Make a link"]:
            expect(button(guest, name)).to_be_hidden()


def test_a_link_that_expires_while_it_is_open_says_so(browser, guarded):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=guarded.url, headers=headers, timeout=60, trust_env=False) as http:
        slide = http.get("v1/slides?q=shared").json()["slides"][0]["id"]
        brief, lasting = (
            http.post("v1/links", json={"slide": slide, "expires_in_s": seconds}).json()
            for seconds in (1, 3600)
        )

    # The page must load before its link expires, however busy the machine is.
    def use_the_brief_link(route):
        route.continue_(url=route.request.url.replace(lasting["key"], brief["key"]))

    with visit(browser, guarded, lasting["url"].lstrip("/")) as page:
        wait_until_sharp(page)
        page.route(re.compile("/v1/"), use_the_brief_link)
        expect(page.locator("#offline")).to_contain_text("expired")
        expect(page.locator("#message-title")).to_have_text("This link no longer works")
        expect(page.locator("#link-expiry")).to_be_hidden()


def test_scripts_that_are_refused_give_a_message(page):
    page.route("**/page/navigation.js", lambda route: route.fulfill(status=403))
    page.reload()
    expect(page.locator("#message-title")).to_have_text("The viewer did not load")
