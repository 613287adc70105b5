"""Serves tiles over HTTP, as middleware, with their priority, cache headers and errors."""

import re
from collections.abc import Hashable
from functools import partial

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...slides import versions
from ...slides.errors import SlideCopyingError, SlideError
from ...slides.priorities import VISIBLE
from ...slides.service import SlideLibrary
from ...slides.tiles import Tile
from ..access import principal_of, route_of
from ..problems import problem
from .disconnect import unless_client_leaves
from .paths import TILES_FOLDER
from .schemas import CopyProgress
from .urls import parse_tile_route

CACHE_VERSIONED = "private, max-age=604800, immutable"
CACHE_BRIEFLY = "private, max-age=60"
CACHE_REVALIDATED = "private, no-cache"


_DEFAULT_URGENCY = 3
_URGENCY = re.compile(r"\bu=([0-7])")


class TileShortcut:
    """Answers tile requests ahead of FastAPI's routing, which costs as much as the tile does."""

    def __init__(self, app: ASGIApp, library: SlideLibrary) -> None:
        self._app = app
        self._library = library

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("method") in ("GET", "HEAD") and f"/{TILES_FOLDER}/" in scope["path"]:
            app = await self._answer(scope, receive)
        await app(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive) -> ASGIApp:
        headers = Headers(scope=scope)
        try:
            address = parse_tile_route(route_of(scope), scope["query_string"].decode("latin-1"))
            library, principal = self._library, principal_of(scope)
            tile = library.tile_at_once(address, principal) or await unless_client_leaves(
                receive, library.tile(address, priority_of(headers), principal, viewer_of(scope))
            )
        except SlideError as error:
            return problem_response(error)
        caching = caching_of(tile, address.version)
        if "if-none-match" in headers:
            return cacheable_response(headers, tile, tile.media_type, caching)
        return partial(_send_tile, tile, caching)


async def _send_tile(tile: Tile, caching: str, scope: Scope, receive: Receive, send: Send) -> None:
    """Send what `cacheable_response` would, without the cost of a `Response`."""
    headers = [
        (b"etag", tile.etag.encode()),
        (b"cache-control", caching.encode()),
        (b"content-length", b"%d" % len(tile.data)),
        (b"content-type", tile.media_type.encode()),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": tile.data})


def caching_of(tile: Tile, asked_version: str | None) -> str:
    """Let a browser keep a tile for long only if its URL names the file that it came from."""
    is_named = versions.shared_part(asked_version or "") == versions.shared_part(tile.version)
    return CACHE_VERSIONED if is_named else CACHE_BRIEFLY


def cacheable_response(asked: Headers, body: Tile, media_type: str, caching: str) -> Response:
    headers = {"ETag": body.etag, "Cache-Control": caching}
    if "if-none-match" in asked and headers["ETag"] in asked["if-none-match"]:
        return Response(status_code=304, headers=headers)
    return Response(body.data, headers=headers, media_type=media_type)


def problem_response(error: SlideError) -> Response:
    if not isinstance(error, SlideCopyingError):
        return problem(error.status, error.code, str(error))
    progress = CopyProgress(
        code=error.code,
        detail=str(error),
        copied_bytes=error.copied_bytes,
        total_bytes=error.total_bytes,
    )
    headers = {"Cache-Control": "no-store", "Retry-After": "1"}
    return JSONResponse(progress.model_dump(), error.status, headers)


def priority_of(headers: Headers) -> float:
    """Read the urgency of RFC 9218, in which anything above the default can wait."""
    if "priority" in headers and (urgency := _URGENCY.search(headers["priority"])):
        return max(int(urgency[1]) - _DEFAULT_URGENCY, VISIBLE)
    return VISIBLE


def viewer_of(scope: Scope) -> Hashable:
    """Tell HTTP clients apart as well as can be, so that they take turns when tiles queue."""
    return principal_of(scope).user or (scope.get("client") or (None,))[0]
