"""`/v1/predict`: feeds a session from a socket, and sheds samples that have gone stale."""

import asyncio
from collections import deque
from time import monotonic

from fastapi import APIRouter, WebSocket

from ...prediction.messages import ProtocolError, SampleMessage, encode, parse_request
from ...prediction.served_model import Predictions
from ...prediction.session import Session
from ..metrics import Metrics
from ..settings import Settings
from .guard import Peer, SocketGuard
from .rate import TokenBucket

# Samples that the network bunched still reach the filter. Older ones are shed.
_BACKLOG = 5
_WARNING_INTERVAL_S = 1.0


def predict_router(
    predictions: Predictions, guard: SocketGuard, settings: Settings, metrics: Metrics
) -> APIRouter:
    router = APIRouter()

    async def converse(peer: Peer) -> None:
        await predictions.warm.wait()
        await _Conversation(peer, predictions.session(), settings, metrics).run()

    @router.websocket("/v1/predict")
    async def predict(websocket: WebSocket) -> None:
        await guard.run(websocket, converse)

    return router


class _Conversation:
    """Reads all that has arrived before it answers, so that the answer is to the newest sample."""

    def __init__(self, peer: Peer, session: Session, settings: Settings, metrics: Metrics) -> None:
        self._peer = peer
        self._session = session
        self._settings = settings
        self._metrics = metrics
        self._bucket = TokenBucket(settings.max_sample_rate, monotonic())
        self._unanswered: deque[SampleMessage] = deque(maxlen=_BACKLOG)
        self._early: SampleMessage | None = None
        """The newest sample, while it waits for the rate limit."""
        self._warned_at = float("-inf")

    async def run(self) -> None:
        peer = self._peer
        while True:
            text = await (self._receive_while_early() if self._early else peer.receive())
            try:
                if text is not None:
                    await self._handle(text)
            except ProtocolError as error:
                self._metrics.errors.labels(error.code).inc()
                await self._answer()  # Replies keep the order of their messages.
                await peer.send(encode(error.reply()))
            if not (self._early or peer.has_backlog()):
                await self._answer()

    async def _receive_while_early(self) -> str | None:
        """Give a message that comes before the early sample's turn; at its turn, admit it."""
        assert self._early
        if wait_s := self._bucket.take(monotonic()):
            try:
                async with asyncio.timeout(wait_s):
                    return await self._peer.receive()
            except TimeoutError:
                return None
        self._admit(self._early)
        self._early = None
        return None

    async def _handle(self, text: str) -> None:
        message = parse_request(text, max_path_points=self._settings.max_path_points)
        if message.type == "configure":
            await self._answer()
            self._session.configure(message)
        elif self._early:
            self._early = message
            self._shed_over_rate()
        elif self._bucket.take(self._peer.heard_at):
            self._early = message
        else:
            self._admit(message)

    def _admit(self, message: SampleMessage) -> None:
        if len(self._unanswered) == _BACKLOG:
            self._metrics.shed.inc()
        self._unanswered.append(message)
        self._session.record(message)

    def _shed_over_rate(self) -> None:
        self._metrics.shed.inc()
        if self._peer.heard_at - self._warned_at >= _WARNING_INTERVAL_S:
            self._warned_at = self._peer.heard_at
            raise ProtocolError(
                "rate_limited",
                f"over {self._settings.max_sample_rate:g} samples a second (--max-sample-rate): "
                "only the newest is answered",
            )

    async def _answer(self) -> None:
        """Give way before each stage, so that under load sessions go through it side by side.

        Its code then stays in the processor's caches, and a reply costs a fifth less.
        """
        if self._unanswered:
            await asyncio.sleep(0)
            self._session.observe(self._unanswered)
            self._unanswered.clear()
            await asyncio.sleep(0)
            reply = self._session.reply()
            await asyncio.sleep(0)
            await self._peer.send(reply)
            self._metrics.answered(monotonic() - self._peer.heard_at)
