"""The limits that both WebSockets share: sessions, message rate, idle time and text only."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import monotonic

from starlette.websockets import WebSocket, WebSocketDisconnect
from websockets.frames import CloseCode

from ..metrics import Metrics
from .rate import TokenBucket
from .transport import WIRE, Wire

SUBPROTOCOL = "foreslide"

# A burst is read at a bounded pace, so that others are served meanwhile. A lasting one is a flood.
_MESSAGES_PER_TURN = 50
_BURST_PAUSE_S = 0.004
_BURST_ENDS_AFTER_S = 1.0
_FLOOD_S = 5.0
# A send on a closed socket raises one of these, depending on who closed it and who notices.
_GONE = (WebSocketDisconnect, OSError, RuntimeError)

logger = logging.getLogger(__name__)


class Hangup(Exception):
    """Ends a conversation with a close code."""

    def __init__(self, code: int, reason: str = "") -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason


class Peer:
    """An accepted client. Its calls raise `Hangup` once the conversation is over."""

    def __init__(self, wire: Wire, *, max_rate: float) -> None:
        self._receive, self._send, self.has_backlog = wire
        self.heard_at = monotonic()
        self._bucket = TokenBucket(max_rate, self.heard_at)
        self._burst_began_at = self._burst_seen_at = float("-inf")
        self._received = 0

    async def receive(self) -> str:
        self._received += 1
        if self._received % _MESSAGES_PER_TURN == 0:
            # Receiving never yields to other sessions while messages are waiting.
            await asyncio.sleep(_BURST_PAUSE_S if self._burst_seen_at == self.heard_at else 0)
        message = await self._receive()
        if message["type"] == "websocket.disconnect":
            raise Hangup(message["code"])
        text: str | None = message.get("text")
        if text is None:
            raise Hangup(CloseCode.UNSUPPORTED_DATA, "messages must be JSON text")
        now = self.heard_at = monotonic()
        if self._bucket.take(now):
            if now - self._burst_seen_at > _BURST_ENDS_AFTER_S:
                self._burst_began_at = now
            self._burst_seen_at = now
            if now - self._burst_began_at > _FLOOD_S:
                raise Hangup(CloseCode.POLICY_VIOLATION, "too many messages a second")
        return text

    async def send(self, data: str | bytes) -> None:
        """Send one message, waiting while earlier ones are backed up."""
        key = "text" if isinstance(data, str) else "bytes"
        try:
            await self._send({"type": "websocket.send", key: data})
        except _GONE:
            raise Hangup(CloseCode.ABNORMAL_CLOSURE) from None


Converse = Callable[[Peer], Coroutine[None, None, None]]


class SocketGuard:
    """Admits the clients of one WebSocket route, and closes each with the code that says why."""

    def __init__(
        self, name: str, metrics: Metrics, *, max_sessions: int, max_rate: float, max_idle_s: float
    ) -> None:
        self._name = name
        self._max_sessions = max_sessions
        self._max_rate = max_rate
        self._max_idle_s = max_idle_s
        self._closes = metrics.closes
        self._open = 0
        metrics.sessions.labels(name).set_function(lambda: self._open)

    async def run(self, websocket: WebSocket, converse: Converse) -> None:
        offered = SUBPROTOCOL in websocket.scope["subprotocols"]
        # A browser hides why a handshake failed, so even a client that finds no room is accepted.
        await websocket.accept(SUBPROTOCOL if offered else None)
        peer = Peer(websocket.scope[WIRE], max_rate=self._max_rate)
        ending = await self._converse(peer, converse)
        # Clients may close with any code, and each value of a label is a time series.
        self._closes.labels(self._name, ending.code if ending.code < 3000 else "other").inc()
        if ending.reason and ending.code != CloseCode.GOING_AWAY:
            details = {"socket": self._name, "code": int(ending.code), "reason": ending.reason}
            logger.warning("closed a session", extra=details)
        if ending.reason:
            with suppress(*_GONE):
                await websocket.close(ending.code, ending.reason)

    async def _converse(self, peer: Peer, converse: Converse) -> Hangup:
        if self._open >= self._max_sessions:
            return Hangup(CloseCode.TRY_AGAIN_LATER, "too many sessions")
        ending = Hangup(CloseCode.NORMAL_CLOSURE, "done")
        self._open += 1
        try:
            async with asyncio.TaskGroup() as tasks:
                watch = tasks.create_task(self._hang_up_when_idle(peer))
                # In a task of its own, a message need not resume every layer of middleware.
                tasks.create_task(converse(peer)).add_done_callback(lambda _: watch.cancel())
        except* Hangup as hangups:
            ending = _first(hangups)
        except* Exception:
            logger.exception("a session failed", extra={"socket": self._name})
            ending = Hangup(CloseCode.INTERNAL_ERROR, "internal error")
        finally:
            self._open -= 1
        return ending

    async def _hang_up_when_idle(self, peer: Peer) -> None:
        while (left := peer.heard_at + self._max_idle_s - monotonic()) > 0:
            await asyncio.sleep(left)
        raise Hangup(CloseCode.GOING_AWAY, "idle")


def _first(hangups: Hangup | BaseExceptionGroup[Hangup]) -> Hangup:
    while isinstance(hangups, BaseExceptionGroup):
        hangups = hangups.exceptions[0]
    # A fresh one, so that no traceback keeps the session's frames alive.
    return Hangup(hangups.code, hangups.reason)
