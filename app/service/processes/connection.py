"""Protects a worker from clients that stall, by standing between a TCP socket and uvicorn.

uvicorn waits for ever for the rest of a request, and for a client to read its reply. It also resets
a connection whose message is too big, before the client has read why. `Connection` mends these
through asyncio's protocol and transport interfaces alone. The app works without it.
"""

import asyncio
import socket
from contextlib import suppress
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send

CONNECTION = "foreslide.connection"
"""The key of a request's `Connection` in its scope's `state`."""

# uvicorn parses all that one read brings before it serves anyone else.
_SOCKET_RECEIVE_BYTES = 32 * 1024
# What the kernel has taken can no longer give way to a newer or more urgent reply.
_SOCKET_UNSENT_BYTES = 64 * 1024
_LINGER_S = 2.0


class Connection(asyncio.Protocol):
    """A protocol to asyncio, and a transport to the uvicorn protocol that it holds."""

    def __init__(self, patience_s: float) -> None:
        self.protocol: asyncio.Protocol
        self._patience_s = patience_s
        self._loop = asyncio.get_running_loop()
        self._request_timer: asyncio.TimerHandle | None = None
        self._stall_timer: asyncio.TimerHandle | None = None
        self._requests = 0
        self._is_websocket = False
        self._pause_wanted = self._paused = self._lingering = False

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        # With no high-water mark, any data that the client does not take starts the stall timer.
        self.transport.set_write_buffer_limits(0)
        self.expect_data()
        self.protocol.connection_made(cast(asyncio.Transport, self))

    def data_received(self, data: bytes) -> None:
        if self._lingering:
            return
        if self._pause_wanted and not self._paused:
            self._paused = True
            self.transport.pause_reading()
        if not (self._is_websocket or self._requests):
            self.expect_data()
        self.protocol.data_received(data)

    def pause_writing(self) -> None:
        self._abort_unless_drained(self.transport.get_write_buffer_size() + 1)
        self.protocol.pause_writing()

    def resume_writing(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
        self.protocol.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in (self._request_timer, self._stall_timer):
            if timer:
                timer.cancel()
        self.protocol.connection_lost(exc)
        # Without the cycle, a session's memory is freed at once.
        del self.protocol

    # What uvicorn calls.

    def write(self, data: bytes) -> None:
        # uvicorn goes on with a pipelined reply after the connection has gone, and uvloop raises.
        if not self.is_closing():
            self.transport.write(data)

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        return self.transport.get_extra_info(name, default)

    def abort(self) -> None:
        self.transport.abort()

    def set_protocol(self, protocol: asyncio.Protocol) -> None:
        """uvicorn changes protocol when a request asks for a WebSocket."""
        self.protocol = protocol
        self._is_websocket = True
        self.stop_expecting()
        raw = self.transport.get_extra_info("socket")
        # The peer may be gone already, and Windows has no TCP_NOTSENT_LOWAT.
        with suppress(OSError, AttributeError):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SOCKET_RECEIVE_BYTES)
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _SOCKET_UNSENT_BYTES)

    def pause_reading(self) -> None:
        """uvicorn pauses for every message. That is needed only if more data comes meanwhile."""
        self._pause_wanted = True

    def resume_reading(self) -> None:
        self._pause_wanted = False
        if self._paused and not self.transport.is_closing():
            self._paused = False
            self.transport.resume_reading()

    def is_closing(self) -> bool:
        return self._lingering or self.transport.is_closing()

    def close(self) -> None:
        """Let a WebSocket's client finish sending, or TCP would reset and lose the close code."""
        if not self._is_websocket:
            self.transport.close()
        elif not self.is_closing():
            self._lingering = True
            self.resume_reading()
            with suppress(OSError):
                self.transport.write_eof()
            self._request_timer = self._loop.call_later(_LINGER_S, self.transport.close)

    # What `RequestDeadlines` calls.

    def begin_request(self) -> None:
        self._requests += 1
        self.stop_expecting()

    def end_request(self) -> None:
        self._requests -= 1

    def expect_data(self) -> None:
        if not self._request_timer:
            self._request_timer = self._loop.call_later(self._patience_s, self.transport.abort)

    def stop_expecting(self) -> None:
        if self._request_timer:
            self._request_timer.cancel()
            self._request_timer = None

    def _abort_unless_drained(self, unsent_before: int) -> None:
        """A slow reader may stay. A polite close would wait for ever for one that has stopped."""
        unsent = self.transport.get_write_buffer_size()
        if unsent < unsent_before:
            later = self._loop.call_later
            self._stall_timer = later(self._patience_s, self._abort_unless_drained, unsent)
        else:
            self.transport.abort()


class RequestDeadlines:
    """Tells a request's `Connection` that its headers are whole, and when its body is awaited."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        connection: Connection = scope["state"][CONNECTION]
        more_body = True

        async def receive_in_time() -> Message:
            nonlocal more_body
            if not more_body:
                return await receive()
            connection.expect_data()
            try:
                message = await receive()
            finally:
                connection.stop_expecting()
            more_body = message.get("more_body", False)
            return message

        connection.begin_request()
        try:
            await self._app(scope, receive_in_time, send)
        finally:
            connection.end_request()
