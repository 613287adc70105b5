"""Finds Chromium, and drives it for benchmarks by its DevTools protocol alone."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from .server import wait_until

# The shell comes first: the full browser spends a second of CPU on each new window's toolbar.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
_OPTIONS = (
    *("--headless", "--remote-debugging-port=0", "--ignore-certificate-errors", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-background-timer-throttling", "--disable-renderer-backgrounding"),
    *("--disable-gpu", "--disable-quic", "--disable-dev-shm-usage"),
)


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)


class Tab:
    """One DevTools connection, used for one call at a time."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._ids = count()

    async def call(self, method: str, **params: Any) -> Any:
        call_id = next(self._ids)
        await self._socket.send(json.dumps({"id": call_id, "method": method, "params": params}))
        while (reply := json.loads(await self._socket.recv())).get("id") != call_id:
            pass
        if problem := reply.get("error") or reply["result"].get("exceptionDetails"):
            raise RuntimeError(f"{method} failed in Chromium: {problem}")
        return reply["result"]

    async def evaluate(self, expression: str) -> Any:
        options = {"awaitPromise": True, "returnByValue": True}
        reply = await self.call("Runtime.evaluate", expression=expression, **options)
        return reply["result"].get("value")


class UnwatchedChromium:
    """Pages whose traffic nothing watches.

    Playwright has each request and socket frame copied to it, which costs the page's main thread
    more than the plug-in does, and would be counted as the plug-in's time.
    """

    def __init__(self, address: str, browser: Tab) -> None:
        self._address, self._browser = address, browser

    @asynccontextmanager
    async def page(self, url: str, width: int, height: int, ratio: float) -> AsyncIterator[Tab]:
        """Load a page with a cache and connections of its own. Open one page at a time."""
        context = await self._browser.call("Target.createBrowserContext")
        size = {"width": width, "height": height}
        target = await self._browser.call(
            "Target.createTarget", url="about:blank", **context, **size
        )
        try:
            async with _connect(f"{self._address}/devtools/page/{target['targetId']}") as socket:
                tab = Tab(socket)
                await tab.call(
                    "Emulation.setDeviceMetricsOverride",
                    **size,
                    deviceScaleFactor=ratio,
                    mobile=False,
                )
                await tab.call("Page.navigate", url=url)
                while await tab.evaluate("document.readyState") != "complete":
                    await asyncio.sleep(0.02)
                yield tab
        finally:
            await self._browser.call("Target.disposeBrowserContext", **context)


def _connect(url: str) -> connect:
    return connect(url, max_size=None, ping_interval=None, proxy=None)


@asynccontextmanager
async def unwatched_chromium() -> AsyncIterator[UnwatchedChromium]:
    if not (program := find_chromium()):
        raise FileNotFoundError("No Chromium: put it on PATH, or set CHROMIUM")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_OPTIONS, *as_root, f"--user-data-dir={profile}"]
        announced = Path(profile, "DevToolsActivePort")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, **quiet) as process:
            try:
                wait_until(lambda: announced.exists() and "/devtools/" in announced.read_text())
                port, path = announced.read_text().split()
                address = f"ws://127.0.0.1:{port}"
                async with _connect(address + path) as socket:
                    yield UnwatchedChromium(address, Tab(socket))
                    await Tab(socket).call("Browser.close")
            finally:
                process.terminate()
