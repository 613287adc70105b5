"""Logs who opened which slide, for users that a proxy has named and for holders of signed links."""

import logging
import re
import time
from collections.abc import Callable
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import LINK, PRINCIPAL, Grant, grant_of, route_of

_REPEAT_AFTER_S = 600
# A list of slides shows the thumbnails of all, so those are left out. Any other character
# must match, a newline too, or a route could answer a path that is not logged.
_SLIDE_ROUTE = re.compile(r"/v1/slides/([^/]+)(/(?!thumbnail\.).*)?", re.DOTALL)

logger = logging.getLogger(__name__)


class Audit:
    def __init__(self, name_of: Callable[[str], str | None]) -> None:
        self._name_of = name_of
        self._log_once = lru_cache(maxsize=16384)(self._log)

    def note(self, grant: Grant, slide_id: str, *, prefetched: bool) -> None:
        """Call it for all that is served of a slide. It logs once every ten minutes."""
        if grant.principal.user or grant.link:
            self._log_once(grant, slide_id, prefetched, time.time() // _REPEAT_AFTER_S)

    def _log(self, grant: Grant, slide_id: str, prefetched: bool, _period: float) -> None:
        details = {
            "user": grant.principal.user,
            "slide": self._name_of(slide_id),
            "slide_id": slide_id,
            "by_link": grant.link is not None,
        }
        logger.info("prefetched a slide" if prefetched else "opened a slide", extra=details)


class AuditedRequests:
    """Notes every successful HTTP request for a slide, whichever route answers it."""

    def __init__(self, app: ASGIApp, audit: Audit) -> None:
        self._app = app
        self._audit = audit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_named = PRINCIPAL in scope or LINK in scope
        if not (is_named and (match := _SLIDE_ROUTE.fullmatch(route_of(scope)))):
            await self._app(scope, receive, send)
            return

        async def note_and_send(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                prefetched = Headers(scope=scope).get("purpose") == "prefetch"
                self._audit.note(grant_of(scope), match[1], prefetched=prefetched)
            await send(message)

        await self._app(scope, receive, note_and_send)
