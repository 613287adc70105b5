"""Who may use the service. Each check is ASGI middleware, so no route or socket can miss it."""

import base64
import hmac
import ipaddress
import logging
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..metrics import Metrics
from ..settings import Settings
from .sign_in import Cookie, sign_in_page

TOKEN_SUBPROTOCOL = "foreslide.token."

_LOCAL_NAMES = ("localhost", "*.localhost")
_SERVICE_NAMES = ("*.svc", "*.svc.cluster.local", "host.docker.internal")

logger = logging.getLogger(__name__)


class _Check:
    name: str

    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._settings = settings
        self._refusals = metrics.refusals.labels(self.name)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (refusal := self._refuse(HTTPConnection(scope))):
            self._refusals.inc()
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        raise NotImplementedError


class HostCheck(_Check):
    """Stops a page from reaching us by pointing its own DNS name at our address."""

    name = "host"

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        # Only a probe that speaks HTTP/1.0 leaves the header out; browsers never do.
        host = connection.headers.get("host", "localhost")
        settings = self._settings
        if host_allowed(host, tuple(settings.allow_host), service_names=not settings.loopback_only):
            return None
        return _explained(400, "Unknown host name. Allow it with --allow-host.", host[:200])


class OriginCheck(_Check):
    """Does for sockets, which browsers open to any site, what CORS does for HTTP."""

    name = "origin"

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        if (
            connection.scope["type"] != "websocket"
            or "*" in self._settings.allow_origin
            or _from_trusted_page(connection, self._settings)
        ):
            return None
        origin = connection.headers["origin"][:200]
        return _explained(403, "Unknown origin. Allow it with --allow-origin.", origin)


class TokenCheck(_Check):
    """Takes the token from a header, a subprotocol or our cookie. URLs get logged, so never one."""

    name = "token"

    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        super().__init__(app, settings, metrics)
        assert settings.token
        self._token = settings.token
        encoded = base64.urlsafe_b64encode(settings.token.encode()).decode().rstrip("=")
        self._subprotocol = TOKEN_SUBPROTOCOL + encoded
        self._cookie = Cookie.for_token(settings.token)

    def _refuse(self, connection: HTTPConnection) -> Response | None:
        route = connection.scope["path"].removeprefix(self._settings.path_prefix)
        if route == "/healthz" or self._carries_token(connection):
            return None
        challenge = {"WWW-Authenticate": "Bearer"}
        if route == "/" and not self._settings.predict_only:
            return sign_in_page(401, challenge)
        detail = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
        return JSONResponse({"detail": detail}, 401, challenge)

    def _carries_token(self, connection: HTTPConnection) -> bool:
        scheme, _, credentials = connection.headers.get("authorization", "").partition(" ")
        offers = connection.scope.get("subprotocols", ())
        return (
            (scheme.lower() == "bearer" and _same(credentials.strip(), self._token))
            or any(_same(offer, self._subprotocol) for offer in offers)
            # A browser adds the cookie whichever page asks, so `--allow-origin *` is not enough.
            or (
                _same(connection.cookies.get(self._cookie.name, ""), self._cookie.value)
                and _from_trusted_page(connection, self._settings)
            )
        )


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


def _from_trusted_page(connection: HTTPConnection, settings: Settings) -> bool:
    """Tell whether the request comes from our own page, from a listed one, or from no page."""
    origin = connection.headers.get("origin")
    if origin is None:
        return True
    host = connection.headers.get("host", "")
    named = (allowed for allowed in settings.allow_origin if allowed != "*")
    return origin.lower() in (f"http://{host}".lower(), f"https://{host}".lower(), *named)


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


def _explained(status: int, detail: str, value: str) -> Response:
    _log_once(detail, value)
    return JSONResponse({"detail": detail}, status)


@lru_cache(maxsize=256)
def _log_once(detail: str, value: str) -> None:
    """A browser hides a refused handshake's text, and then tries again for ever."""
    logger.warning("refused a request", extra={"reason": detail, "value": value})
