"""The messages of the tile socket, `/v1/tiles`. docs/plugin.md describes them."""

import json
import struct
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

MAX_REQUESTS = 128
"""How many requests may be unanswered on one socket, which bounds the tiles that it holds."""

RequestId = Annotated[int, Field(ge=0, lt=2**32)]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class TileRequest(_Message):
    id: RequestId
    url: str = Field(max_length=4096)
    priority: float = Field(default=0, ge=0)


class Tiles(_Message):
    type: Literal["tiles"]
    get: list[TileRequest] = Field(default=[], max_length=MAX_REQUESTS)
    promote: list[RequestId] = []
    cancel: list[RequestId] = []
    timed: bool = False


class Ping(_Message):
    type: Literal["ping"]


CLIENT_MESSAGE: TypeAdapter[Tiles | Ping] = TypeAdapter(
    Annotated[Tiles | Ping, Field(discriminator="type")]
)

PONG = json.dumps({"type": "pong"})


def tile_frame(request_id: int, media_type: str, data: bytes) -> bytes:
    return struct.pack(">IB", request_id, len(media_type)) + media_type.encode() + data


def cancelled(request_id: int) -> str:
    return json.dumps({"type": "cancelled", "id": request_id})


def error(request_id: int | None, status: int, code: str, message: str) -> str:
    return json.dumps(
        {"type": "error", "id": request_id, "status": status, "code": code, "message": message}
    )
