"""Serving under a path, whether or not the proxy in front strips it."""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class PathPrefix:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        scope["root_path"] = self._prefix
        if scope["type"] == "http" and scope["path"] == self._prefix:
            # The page's URLs are relative, so it needs the slash.
            query = scope["query_string"].decode("latin-1")
            app = RedirectResponse(f"{self._prefix}/{query and '?'}{query}")
        elif not scope["path"].startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + scope["path"]
            scope["raw_path"] = self._prefix.encode() + scope["raw_path"]
        await app(scope, receive, send)
