"""Sends each new WebSocket to the least busy worker that serves it.

This happens at the upgrade and not when a connection is accepted, because a proxy may send the
upgrade on a connection that it has already used for other requests.
"""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import cast

from .mailbox import Mailboxes
from .roster import Roster, SocketName

_SOCKETS: dict[bytes, SocketName] = {b"/v1/predict": "predict", b"/v1/tiles": "tiles"}
# Long enough for a dead worker to be replaced.
_WAIT_FOR_WORKER_S = 20.0
_RETRY_S = 0.1


class Dispatcher:
    def __init__(
        self, roster: Roster, mailboxes: Mailboxes, adopt: Callable[[socket.socket, bytes], None]
    ) -> None:
        self._roster = roster
        self._mailboxes = mailboxes
        self._adopt = adopt
        # Its own threads, since asyncio's may all be waiting for a slow disk.
        self._threads = ThreadPoolExecutor(4, thread_name_prefix="hand-over")
        self._tasks: set[asyncio.Task[None]] = set()

    def take(self, transport: asyncio.Transport, request: bytes) -> bool:
        """Take the connection away from this worker, if another should serve its request."""
        path = request.split(b" ", 2)[1].partition(b"?")[0]
        name = next((name for end, name in _SOCKETS.items() if path.endswith(end)), None)
        if not name or self._roster.least_busy(name)[:1] in ([], [self._roster.own_index]):
            return False
        client = socket.socket(fileno=socket.dup(transport.get_extra_info("socket").fileno()))
        transport.abort()
        task = asyncio.create_task(self._deliver(name, client, request))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return True

    async def _deliver(self, name: SocketName, client: socket.socket, request: bytes) -> None:
        loop = asyncio.get_running_loop()
        give_up_at = loop.time() + _WAIT_FOR_WORKER_S
        with client:
            while loop.time() < give_up_at:
                for index in self._roster.least_busy(name):
                    if index == self._roster.own_index:
                        self._adopt(client.dup(), request)
                        return
                    offer = index, self._roster.rows[index].pid, client, request
                    if await loop.run_in_executor(self._threads, self._mailboxes.hand_over, *offer):
                        return
                await asyncio.sleep(_RETRY_S)


class Upgrade(asyncio.Protocol):
    """What uvicorn gives a WebSocket request to. It serves it here unless `take` takes it."""

    def __init__(
        self,
        take: Callable[[asyncio.Transport, bytes], bool],
        serve_here: Callable[[], asyncio.Protocol],
    ) -> None:
        self._take = take
        self._serve_here = serve_here

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self._take(self._transport, data):
            protocol = self._serve_here()
            self._transport.set_protocol(protocol)
            protocol.connection_made(self._transport)
            protocol.data_received(data)
