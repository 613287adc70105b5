"""An async client for `/v1/predict`."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection
from websockets.asyncio.client import connect as open_socket

from .prediction.messages import (
    ConfigureMessage,
    PredictionMessage,
    ProtocolError,
    SampleMessage,
    encode,
    parse_reply,
)
from .prediction.view_messages import Gesture, View

__all__ = ["Client", "PredictionMessage", "ProtocolError", "View", "connect"]

_PREDICT_PATH = "/v1/predict"


class Client:
    """One session. Values that the protocol does not allow raise `ValueError`, and are not sent."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._turn = asyncio.Lock()
        self._reply_owed = False

    async def configure(
        self,
        *,
        horizons: Sequence[float] | None = None,
        stroke: bool | None = None,
        person: str | None = None,
        tag: str | None = None,
    ) -> None:
        """Change the session from the next sample on. What is left out keeps its value."""
        fields = {"horizons": horizons, "stroke": stroke, "person": person, "tag": tag}
        message = ConfigureMessage.model_validate({"type": "configure", **fields}, strict=False)
        await self._socket.send(encode(message))

    async def predict(
        self,
        t: float,
        x: float,
        y: float,
        buttons: int = 0,
        path: Sequence[Sequence[float]] = (),
        *,
        gesture: Gesture | None = None,
        view: View | None = None,
    ) -> PredictionMessage:
        """Send a sample and wait for its prediction. Raises `ProtocolError` if it is refused."""
        fields = {"buttons": buttons, "path": path, "gesture": gesture, "view": view}
        message = SampleMessage.model_validate(
            {"type": "sample", "t": t, "x": x, "y": y, **fields}, strict=False
        )
        async with self._turn:
            if self._reply_owed:  # To a call that was cancelled.
                await self._socket.recv()
            self._reply_owed = True
            await self._socket.send(encode(message))
            reply = parse_reply(await self._socket.recv())
            self._reply_owed = False
        if reply.type == "error":
            raise ProtocolError(reply.code, reply.message)
        return reply


@asynccontextmanager
async def connect(service: str, *, token: str | None = None) -> AsyncIterator[Client]:
    """Open a session with the service at `http://HOST:PORT`, or at its `ws://.../v1/predict`."""
    base = urlsplit(service)
    if base.scheme not in ("http", "https", "ws", "wss"):
        raise ValueError("the service's URL must start with http://, https://, ws:// or wss://")
    scheme = base.scheme.replace("http", "ws")
    prefix = base.path.rstrip("/").removesuffix(_PREDICT_PATH)
    url = base._replace(scheme=scheme, path=prefix + _PREDICT_PATH, fragment="").geturl()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with open_socket(url, additional_headers=headers) as socket:
        yield Client(socket)
