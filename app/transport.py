"""uvicorn's WebSocket protocol, made safe against peers that stop reading or write too fast."""

import asyncio
import socket

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

# uvicorn parses all that one read brings before it serves anyone else.
_RECEIVE_BUFFER_BYTES = 32 * 1024


class GuardedWebSocketProtocol(WebSocketsSansIOProtocol):
    """Drops a connection that takes no data for as long as a ping may go unanswered.

    uvicorn closes such a connection politely, which waits for ever for its buffer to drain.
    """

    _stall: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # With no buffer of ours, a late reply can still give way to a newer or more urgent one.
        self.transport.set_write_buffer_limits(0)
        raw = transport.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)

    def pause_writing(self) -> None:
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
