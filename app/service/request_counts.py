"""Counts HTTP requests by route and status, and logs each one at the debug level."""

import logging
from functools import cache

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .metrics import Metrics
from .slide_api.paths import TILE_ROUTE, TILES_FOLDER

logger = logging.getLogger(__name__)


class RequestCounts:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._counter = cache(metrics.requests.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route, status = _route(scope), message["status"]
                self._counter(route, status).inc()
                details = {"method": scope["method"], "route": route, "status": status}
                logger.debug("answered a request", extra=details)
            await send(message)

        await self._app(scope, receive, send_and_count if scope["type"] == "http" else send)


def _route(scope: Scope) -> str:
    """Give the route's pattern, never the path, so that the number of time series is bounded."""
    # Tiles are answered before routing, and static files by an app of their own.
    if f"/{TILES_FOLDER}/" in scope["path"]:
        return TILE_ROUTE
    if "/static/" in scope["path"]:
        return "/static"
    return getattr(scope.get("route"), "path_format", "other")
