from contextlib import ExitStack

import pytest

from tests.plugin.driver import HEIGHT, TOKEN, WIDTH, Viewer
from tests.plugin.portal import ROOT, running_portal
from tests.support.browser import chromium, open_page
from tests.support.served_slide import serve_slide


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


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
def open_viewer(browser, portal):
    """Give a function that opens a viewer on the portal. `options=None` gives a stock one."""
    with ExitStack() as pages:

        def open_one(sources="/a.dzi", *, version=6, context=None, settle=True, **start):
            page = pages.enter_context(
                open_page(browser, width=WIDTH, height=HEIGHT, **(context or {}))
            )
            viewer = Viewer(page)
            page.goto(portal.page_url(version))
            viewer.js("start", {"sources": sources, "options": {}} | start)
            if settle:
                viewer.settle()
            return viewer

        yield open_one


@pytest.fixture(scope="session")
def service(shared_portal, tmp_path_factory):
    """The real service, on another origin than the page and behind a token."""
    folder = tmp_path_factory.mktemp("slides")
    with serve_slide(folder, TOKEN, "--allow-origin", shared_portal.url) as server:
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
