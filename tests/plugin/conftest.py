from contextlib import ExitStack

import httpx
import pytest

from tests.plugin.driver import HEIGHT, TOKEN, WIDTH, Viewer
from tests.plugin.portal import ROOT, running_portal
from tests.support.browser import TIMEOUT_MS, chromium, open_page
from tests.support.served_slide import serve_slide


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def shared_page(browser):
    """A new page costs more than most of these tests do."""
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    page.set_default_timeout(TIMEOUT_MS)
    yield page
    page.close()


@pytest.fixture(scope="session")
def shared_portal():
    assert (ROOT / "node_modules").exists(), "these tests need `npm ci`, which `make test` runs"
    with running_portal() as running:
        yield running


@pytest.fixture
def portal(shared_portal):
    shared_portal.reset()
    yield shared_portal
    shared_portal.gate.set()


@pytest.fixture(params=[5, 6], ids=["osd5", "osd6"])
def version(request):
    return request.param


@pytest.fixture
def open_viewer(browser, shared_page, portal):
    """Give a function that opens a viewer on the portal. `options=None` gives a stock one.

    Each viewer replaces the one before, unless it has a `context` of its own.
    """
    errors, viewers = [], []

    def note(error):
        errors.append(error.stack or error.message)

    shared_page.on("pageerror", note)
    with ExitStack() as pages:

        def open_one(sources="/a.dzi", *, version=6, context=None, settle=True, **start):
            if context:
                page = pages.enter_context(
                    open_page(browser, width=WIDTH, height=HEIGHT, **context)
                )
                viewer = Viewer(page)
            else:
                if viewers:
                    viewers.pop().leave()
                page, viewer = shared_page, Viewer(shared_page)
                viewers.append(viewer)
            page.goto(portal.page_url(version))
            viewer.js("start", {"sources": sources, "options": {}} | start)
            if settle:
                viewer.settle()
            return viewer

        yield open_one
    for viewer in viewers:
        viewer.leave()
    shared_page.remove_listener("pageerror", note)
    assert not errors, "\n".join(errors)


@pytest.fixture(scope="session")
def service(shared_portal, tmp_path_factory):
    """The real service, on another origin than the page and behind a token."""
    folder = tmp_path_factory.mktemp("slides")
    with serve_slide(folder, TOKEN, "--allow-origin", shared_portal.url, "--workers", 1) as server:
        with httpx.Client(headers=server.headers, timeout=30, trust_env=False) as http:
            server.slide = http.get(server.url + server.dzi.rsplit("/", 1)[0]).json()
        server.source = {"dzi": server.url + server.slide["dzi"], "side": server.slide["width"]}
        yield server


@pytest.fixture
def open_served(open_viewer, service):
    """Give a function that opens the service's slide, with both sockets up."""

    def open_one(url=service.url, *, options=(), viewer_options=(), **more):
        viewer = open_viewer(
            {"tileSource": url + service.dzi, "ajaxHeaders": service.headers},
            options={"service": url, "token": TOKEN, **dict(options)},
            viewerOptions=dict(viewer_options),
            settle=False,
            **more,
        )
        viewer.until("foreslide.stats().predictor != 'disconnected'")
        viewer.until("foreslide.stats().transport == 'socket'")
        viewer.settle()
        return viewer

    return open_one
