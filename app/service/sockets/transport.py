"""uvicorn's WebSocket protocol, made safe against peers that stop reading or write too much."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, cast

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

# uvicorn parses all that one read brings before it serves anyone else.
_RECEIVE_BUFFER_BYTES = 32 * 1024
# What the kernel has taken can no longer give way to a newer or more urgent reply.
_UNSENT_BYTES = 64 * 1024
_LINGER_S = 2.0

WIRE = "foreslide.wire"
"""The scope's key for a WebSocket's `Wire`."""


class Wire(NamedTuple):
    """uvicorn's own calls. The layers that middleware wraps round them do nothing for a message."""

    receive: Receive
    send: Send
    backlog: Callable[[], int]
    """Counts the messages waiting to be received."""


class GuardedWebSocketProtocol(WebSocketsSansIOProtocol):
    _stall: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.set_write_buffer_limits(0)
        raw = transport.get_extra_info("socket")
        # The peer may be gone already, and Windows has no TCP_NOTSENT_LOWAT.
        with suppress(OSError, AttributeError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)

    async def run_asgi(self) -> None:
        wire = Wire(cast(Receive, self.receive), cast(Send, self.send), self.queue.qsize)
        cast(Scope, self.scope)[WIRE] = wire
        await super().run_asgi()

    def send_receive_event_to_app(self) -> None:
        """Stop reading only once messages pile up. uvicorn stops and starts for each one."""
        if self.read_paused or not self.queue.empty():
            super().send_receive_event_to_app()
        else:
            self.read_paused = True
            super().send_receive_event_to_app()
            self.read_paused = False

    def pause_writing(self) -> None:
        """Drop a peer that takes no data. A polite close would wait for ever for it to read."""
        super().pause_writing()
        assert self.ping_timeout is not None
        self._stall = self.loop.call_later(self.ping_timeout, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._cancel_stall()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._cancel_stall()

    def _cancel_stall(self) -> None:
        if self._stall:
            self._stall.cancel()

    def handle_parser_exception(self) -> None:
        """Let the sender of an oversized message finish, while the parser discards it.

        Closing at once resets the connection, and the peer never learns the close code.
        """
        if self.close_sent:
            return
        close = self.conn.close_sent
        assert close is not None
        self.close_sent = True
        self.queue.put_nowait({"type": "websocket.disconnect", "code": close.code})
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.transport.write_eof()
        self.close_timer = self.loop.call_later(_LINGER_S, self.transport.abort)
        if self.read_paused:
            self.read_paused = False
            self.transport.resume_reading()
