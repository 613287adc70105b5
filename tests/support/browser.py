"""Real Chromium, driven by Playwright."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.harness.chromium import find_chromium

TIMEOUT_MS = 60_000

_running = []


def _executable(playwright):
    if found := find_chromium():
        return found
    if Path(playwright.chromium.executable_path).exists():
        return playwright.chromium.executable_path
    message = "No Chromium: put it on PATH, set CHROMIUM, or run `playwright install chromium`"
    if os.environ.get("CI") or os.environ.get("FORESLIDE_TEST_NO_SKIP"):
        pytest.fail(message)
    pytest.skip(message)


@contextmanager
def chromium():
    """Give a browser. Nested uses share one, since a thread can run only one Playwright.

    Playwright keeps an event loop running meanwhile, which `asyncio.run` refuses, so hold the
    browser in a fixture no wider than the tests that use it.
    """
    if _running:
        yield _running[0]
        return
    with sync_playwright() as playwright:
        _running.append(playwright.chromium.launch(executable_path=_executable(playwright)))
        try:
            yield _running[0]
        finally:
            _running.pop().close()


@contextmanager
def open_page(browser, *, width=640, height=480, **context_options):
    """Give a page with an empty cache, and fail if a script on it throws."""
    errors = []
    viewport = {"width": width, "height": height}
    with browser.new_context(viewport=viewport, **context_options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        yield page
    assert not errors, "\n".join(errors)


def drag(page, start, end, *, steps=10, release=True):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=steps)
    if release:
        page.mouse.up()
