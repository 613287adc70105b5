"""Middleware that refuses a request whose Host or Origin is not allowed, whatever its route."""

import ipaddress
import logging
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..metrics import Metrics
from ..problems import problem
from ..settings import Settings

READING_METHODS = ("GET", "HEAD", "OPTIONS")

_LOCAL_NAMES = ("localhost", "*.localhost")
_SERVICE_NAMES = ("*.svc", "*.svc.cluster.local", "host.docker.internal")

logger = logging.getLogger(__name__)


class Check:
    """Passes a request on unless `_refuse` gives a response."""

    name: str

    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._settings = settings
        self._refusals = metrics.refusals.labels(self.name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refuse(HTTPConnection(scope)):
            self._refusals.inc()
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        raise NotImplementedError


class HostCheck(Check):
    """Stops a page from reaching us by pointing its own DNS name at our address."""

    name = "host"

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        # Only a probe that speaks HTTP/1.0 leaves the header out; browsers never do.
        host = connection.headers.get("host", "localhost")
        settings = self._settings
        if host_allowed(host, tuple(settings.allow_host), service_names=not settings.loopback_only):
            return None
        detail = "Unknown host name. Allow it with --allow-host."
        log_refusal(detail, host[:200])
        return problem(400, "unknown_host", detail)


class OriginCheck(Check):
    """Refuses sockets and writes from other sites' pages, which CORS alone would let through."""

    name = "origin"

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        if connection.scope["type"] == "websocket":
            is_open_to_all = "*" in self._settings.allow_origin
        else:
            is_open_to_all = connection.scope["method"] in READING_METHODS
        if is_open_to_all or from_trusted_page(connection, self._settings):
            return None
        origin = connection.headers["origin"]
        detail = explain_origin(origin, connection)
        log_refusal(detail, origin[:200])
        return problem(403, "unknown_origin", detail)


@lru_cache(maxsize=64)
def host_allowed(header: str, patterns: tuple[str, ...], *, service_names: bool) -> bool:
    """Allow the given names, and those that no outsider can own.

    These are addresses, `localhost` and, with `service_names`, a container network's own names.
    """
    try:
        parts = urlsplit(f"//{header}")
    except ValueError:
        return False
    name = (parts.hostname or "").removesuffix(".")
    if not name or parts.netloc != header or "@" in header:
        return False
    patterns += _LOCAL_NAMES + (_SERVICE_NAMES if service_names else ())
    return (
        _is_address(name)
        or (service_names and "." not in name)
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    )


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def from_trusted_page(connection: HTTPConnection, settings: Settings) -> bool:
    """Tell whether the request comes from our own page, from a listed one, or from no page."""
    origin = connection.headers.get("origin")
    return origin is None or is_trusted_origin(origin, connection, settings)


def is_trusted_origin(origin: str, connection: HTTPConnection, settings: Settings) -> bool:
    host = connection.headers.get("host", "")
    named = (allowed for allowed in settings.allow_origin if allowed != "*")
    return origin.lower() in (f"http://{host}".lower(), f"https://{host}".lower(), *named)


def explain_origin(origin: str, connection: HTTPConnection) -> str:
    host = connection.headers.get("host", "")
    return (
        f"The page is on {origin[:200]}, but the service is addressed as {host[:200]}. If a proxy "
        "is in front, it must pass the Host header on (nginx: proxy_set_header Host $http_host). "
        "If the page is on another site, allow it with --allow-origin."
    )


@lru_cache(maxsize=256)
def log_refusal(detail: str, value: str) -> None:
    """Log each cause once: a browser hides a refused handshake's text, and tries again for ever."""
    logger.warning("refused a request", extra={"reason": detail, "value": value})
