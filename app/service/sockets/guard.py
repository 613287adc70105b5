"""The limits that both WebSockets share: sessions, load, message rate, time, and text only."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import monotonic, time

from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect
from websockets.frames import CloseCode

from ..access import grant_of
from ..metrics import Metrics
from ..processes.roster import Roster, SocketName
from ..settings import Settings
from .rate import TokenBucket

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

    def __init__(self, scope: Scope, receive: Receive, send: Send, *, max_rate: float) -> None:
        self.grant = grant_of(scope)
        self._receive, self._send = receive, send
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
            raise Hangup(message.get("code", CloseCode.NO_STATUS_RCVD))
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


class GuardedSocket:
    """The ASGI app of one WebSocket route. It closes each session with the code that says why."""

    def __init__(
        self,
        name: SocketName,
        converse: Converse,
        settings: Settings,
        roster: Roster,
        metrics: Metrics,
        *,
        max_rate: float,
        is_overloaded: Callable[[], bool] = lambda: False,
    ) -> None:
        self._name = name
        self._converse = converse
        self._settings = settings
        self._roster = roster
        self._max_rate = max_rate
        self._is_overloaded = is_overloaded
        self._closes = metrics.closes
        metrics.sessions.labels(name).set_function(lambda: roster.own.sessions(name))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()  # The request to connect.
        chosen = SUBPROTOCOL if SUBPROTOCOL in scope.get("subprotocols", ()) else None
        # Counted before the check, so that two workers cannot both take the last place.
        self._roster.own.count_session(self._name, 1)
        try:
            refusal = self._refusal()
            # A browser hides why a handshake failed, so even a client that is refused is accepted.
            await send({"type": "websocket.accept", "subprotocol": chosen})
            ending = refusal or await self._run(Peer(scope, receive, send, max_rate=self._max_rate))
        finally:
            self._roster.own.count_session(self._name, -1)
        # Clients may close with any code, and each value of a label is a time series.
        self._closes.labels(self._name, ending.code if ending.code < 3000 else "other").inc()
        if ending.reason and ending.code != CloseCode.GOING_AWAY:
            details = {"socket": self._name, "code": int(ending.code), "reason": ending.reason}
            logger.warning("closed a session", extra=details)
        if ending.reason:
            with suppress(*_GONE):
                await send(
                    {"type": "websocket.close", "code": ending.code, "reason": ending.reason}
                )

    def _refusal(self) -> Hangup | None:
        if self._roster.sessions(self._name) > self._settings.max_sessions:
            return Hangup(CloseCode.TRY_AGAIN_LATER, "too many sessions")
        if self._roster.own.overloaded or self._is_overloaded():
            return Hangup(CloseCode.TRY_AGAIN_LATER, "the service is overloaded")
        return None

    async def _run(self, peer: Peer) -> Hangup:
        ending = Hangup(CloseCode.NORMAL_CLOSURE, "done")
        # In a task of its own, a message need not resume every layer of middleware. A TaskGroup
        # here would confuse the cancel scopes of anyio, under which Starlette's TestClient runs.
        conversation = asyncio.create_task(self._converse(peer))
        conversation.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            while not conversation.done():
                await asyncio.wait([conversation], timeout=self._seconds_left(peer))
            conversation.result()
        except* Hangup as hangups:
            ending = _first(hangups)
        except* Exception:
            logger.exception("a session failed", extra={"socket": self._name})
            ending = Hangup(CloseCode.INTERNAL_ERROR, "internal error")
        finally:
            conversation.cancel()
        return ending

    def _seconds_left(self, peer: Peer) -> float:
        """Give the time until the session is idle or its link expires. Hang up if there is none."""
        link = peer.grant.link
        until_expiry = link.expires - time() if link else float("inf")
        until_idle = peer.heard_at + self._settings.max_idle_seconds - monotonic()
        if until_expiry <= 0:
            raise Hangup(CloseCode.POLICY_VIOLATION, "the link has expired")
        if until_idle <= 0:
            raise Hangup(CloseCode.GOING_AWAY, "idle")
        return min(until_expiry, until_idle)


def _first(hangups: Hangup | BaseExceptionGroup[Hangup]) -> Hangup:
    while isinstance(hangups, BaseExceptionGroup):
        hangups = hangups.exceptions[0]
    # A fresh one, so that no traceback keeps the session's frames alive.
    return Hangup(hangups.code, hangups.reason)
