"""HTTP answers for tiles: their priority, their cache headers and their errors."""

import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...slides.errors import SlideError
from ...slides.service import VISIBLE, SlideLibrary, Tile
from .schemas import SlideProblem
from .urls import TILES_FOLDER, parse_tile_url

CACHE_VERSIONED = "private, max-age=604800, immutable"
CACHE_BRIEFLY = "private, max-age=60"
CACHE_REVALIDATED = "private, no-cache"

_DEFAULT_URGENCY = 3
_URGENCY = re.compile(r"\bu=([0-7])")


class TileShortcut:
    """Answers tile requests ahead of FastAPI's routing, which costs as much as the tile does.

    Add it before any other middleware, so that it sits inside the access checks.
    """

    def __init__(self, app: ASGIApp, library: SlideLibrary) -> None:
        self._app = app
        self._library = library

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope.get("method") in ("GET", "HEAD") and f"/{TILES_FOLDER}/" in scope["path"]:
            app = await tile_response(self._library, scope, receive)
        await app(scope, receive, send)


async def tile_response(library: SlideLibrary, scope: Scope, receive: Receive) -> Response:
    async def hangup() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    headers = Headers(scope=scope)
    try:
        address = parse_tile_url(f"{scope['path']}?{scope['query_string'].decode('latin-1')}")
        tile = await library.tile(address, _priority(headers), hangup)
    except SlideError as error:
        return problem_response(error)
    caching = CACHE_VERSIONED if address.version == tile.version else CACHE_BRIEFLY
    return cacheable_response(headers, tile, tile.media_type, caching)


def cacheable_response(asked: Headers, body: Tile, media_type: str, caching: str) -> Response:
    headers = {"ETag": body.etag, "Cache-Control": caching}
    if "if-none-match" in asked and headers["ETag"] in asked["if-none-match"]:
        return Response(status_code=304, headers=headers)
    return Response(body.data, headers=headers, media_type=media_type)


def problem_response(error: SlideError) -> Response:
    problem = SlideProblem(code=error.code, detail=str(error))
    return JSONResponse(problem.model_dump(), error.status, {"Cache-Control": "no-store"})


def _priority(headers: Headers) -> float:
    """Read the urgency of RFC 9218, in which anything above the default can wait."""
    if "priority" in headers and (urgency := _URGENCY.search(headers["priority"])):
        return max(int(urgency[1]) - _DEFAULT_URGENCY, VISIBLE)
    return VISIBLE
