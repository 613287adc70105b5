"""Replays scripts in Chromium, each in a browser context and across a link of its own."""

import asyncio
import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from playwright.async_api import Browser, JSHandle, async_playwright

from ..harness.link import LinkShape, ShapedLink
from .measures import Outcome, waits_until_sharp
from .script import VIEWER_PX, Script
from .servers import Servers

QUIET_S = 0.6
"""A replay starts once the first view has loaded and the link has been silent for this long."""
PREPARE_TIMEOUT_S = 120
DRIFT_PX = 50.0
DRIFT_SHARE_OF_PATH = 0.02


class ReplayError(RuntimeError):
    """The run did not measure what it was meant to."""


@dataclass(frozen=True)
class Trial:
    script: Script
    strategy: str
    settings: Mapping[str, float]
    link: LinkShape


async def _prepare(
    stack: AsyncExitStack, browser: Browser, servers: Servers, trial: Trial
) -> tuple[JSHandle, ShapedLink]:
    link = ShapedLink(trial.link)
    service = f"http://127.0.0.1:{await stack.enter_async_context(link.to(servers.service_port))}"
    tiles = service
    if servers.foreign_port:
        port = await stack.enter_async_context(link.to(servers.foreign_port))
        tiles = f"{servers.foreign_scheme}://127.0.0.1:{port}"
    context = await browser.new_context(
        viewport={"width": int(VIEWER_PX.real), "height": int(VIEWER_PX.imag)},
        ignore_https_errors=True,
    )
    stack.push_async_callback(context.close)
    page = await context.new_page()
    await page.goto(servers.page_url)
    replay = await page.evaluate_handle(
        # Playwright's own way of passing long arrays takes seconds.
        "async (trial) => (await import('./page.js')).prepare(JSON.parse(trial))",
        json.dumps(
            {
                "script": trial.script.for_page(),
                "strategy": trial.strategy,
                "settings": dict(trial.settings),
                "dzi": tiles + servers.dzi_path,
                "service": service,
            }
        ),
    )
    carried = -1
    while carried != link.down.bytes:
        carried = link.down.bytes
        await asyncio.sleep(QUIET_S)
    return replay, link


def _check(trial: Trial, seen: Mapping[str, Any], servers: Servers) -> None:
    """Refuse a run in which the viewer did not follow the script, or a socket was down."""
    script = trial.script
    centres = np.array([complex(event.view_x, event.view_y) for event in script.events])
    drift = abs(complex(*seen["centre"]) - script.centre)
    if drift > DRIFT_PX + DRIFT_SHARE_OF_PATH * np.abs(np.diff(centres)).sum():
        raise ReplayError(f"{trial.strategy}: the view ended {drift:.0f} px from the script's")
    if trial.strategy == "foreslide" and seen["predictor"] != "connected":
        raise ReplayError("foreslide: the prediction socket was down")
    plugged_in = trial.strategy not in ("stock", "tuned")
    if plugged_in and not servers.foreign_port and seen["transport"] != "socket":
        raise ReplayError(f"{trial.strategy}: the tile socket was down")


async def replay_all(
    trials: Sequence[Trial], servers: Servers, at_once: int, progress: Callable[[int], None]
) -> list[Outcome]:
    """Run trials in batches that start together, so that no page's start-up disturbs a replay."""

    @cache
    def tile_bytes(path: str) -> int:
        return len(servers.direct.get(path).raise_for_status().content)

    def outcome(trial: Trial, seen: Mapping[str, Any], link: ShapedLink) -> Outcome:
        _check(trial, seen, servers)
        times_ms, shares = np.array(seen["shares"], dtype=float).T
        return Outcome(
            times_ms,
            shares,
            waits_until_sharp(trial.script, times_ms, shares),
            bytes=link.down.bytes,
            drawn_bytes=sum(tile_bytes(urlsplit(url).path) for url in seen["drawn"]),
            work_ms=seen["workMs"],
        )

    outcomes: list[Outcome] = []
    async with async_playwright() as playwright:
        executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = await playwright.chromium.launch(executable_path=executable)
        for first in range(0, len(trials), at_once):
            batch = trials[first : first + at_once]
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(PREPARE_TIMEOUT_S):
                    ready = await asyncio.gather(
                        *(_prepare(stack, browser, servers, trial) for trial in batch)
                    )
                replays = (
                    replay.evaluate("(go) => go().then(JSON.stringify)") for replay, _ in ready
                )
                seen = map(json.loads, await asyncio.gather(*replays))
            outcomes += map(outcome, batch, seen, (link for _, link in ready))
            progress(len(outcomes))
        await browser.close()
    return outcomes
