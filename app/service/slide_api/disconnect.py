"""Stops waiting for slide work when the HTTP client has gone, which ASGI servers do not do."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.types import Receive

from ...slides.errors import AbandonedError

Result = TypeVar("Result")

WATCH_AFTER_S = 0.02
"""Most tiles are done sooner, and are spared the cost of a task that watches."""


async def unless_client_leaves(receive: Receive, work: Awaitable[Result]) -> Result:
    """Await `work`, or cancel it and raise `AbandonedError`. For requests with no body."""
    task = asyncio.current_task()
    assert task
    watches: list[asyncio.Task[None]] = []
    has_left = False

    async def watch() -> None:
        nonlocal has_left
        while (await receive())["type"] != "http.disconnect":
            pass
        has_left = True
        task.cancel()

    loop = task.get_loop()
    timer = loop.call_later(WATCH_AFTER_S, lambda: watches.append(loop.create_task(watch())))
    try:
        return await work
    except asyncio.CancelledError:
        if has_left and not task.uncancel():
            raise AbandonedError("the client has gone") from None
        raise
    finally:
        timer.cancel()
        for each in watches:
            each.cancel()
