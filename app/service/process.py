"""Runs the service as a process: the listening socket, uvicorn's options, warm-up and exit."""

import asyncio
import gc
import logging
import socket
import sys
from contextlib import suppress

import uvicorn

from ..prediction.served_model import Predictions
from .app import create_app
from .logs import configure_logging
from .settings import Settings
from .sockets.transport import GuardedWebSocketProtocol

_PING_S = 20.0
_SHUTDOWN_GRACE_S = 3
# Longer than proxies keep an unused connection, so that they never reuse one that we closed.
_KEEP_ALIVE_S = 75
_OPEN_FILES = 10_240
_THREAD_SWITCH_S = 0.001

logger = logging.getLogger(__name__)


class StartupError(Exception):
    """The service cannot start, for a reason that whoever runs it can put right."""


def run(settings: Settings) -> None:
    configure_logging(as_json=settings.log_format == "json")
    try:
        app = create_app(settings)
    except (OSError, ValueError) as error:
        raise StartupError(str(error)) from error
    ping_s = min(_PING_S, settings.max_idle_seconds)
    config = uvicorn.Config(
        app,
        ws=GuardedWebSocketProtocol,
        ws_max_size=settings.max_message_bytes,
        ws_per_message_deflate=False,
        ws_ping_interval=_PING_S,
        ws_ping_timeout=ping_s,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_SHUTDOWN_GRACE_S,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        workers=1,
    )
    _raise_open_file_limit()
    # A tile thread that holds the interpreter delays every prediction by this long.
    sys.setswitchinterval(_THREAD_SWITCH_S)
    with (
        _listen(settings) as listener,
        asyncio.Runner(loop_factory=config.get_loop_factory()) as runner,
        suppress(KeyboardInterrupt),
    ):
        logger.info("serving", extra={"url": _url(listener, settings)})
        runner.run(_serve(uvicorn.Server(config), listener, app.state.predictions))


async def _serve(server: uvicorn.Server, listener: socket.socket, predictions: Predictions) -> None:
    async def warm_up() -> None:
        logger.info("warming up the predictor; the first start compiles it")
        try:
            await predictions.warm_up()
        except Exception:
            logger.exception("the predictor failed to start")
            server.should_exit = True
            raise
        # Numba leaves so many objects that a full collection would stall every session.
        gc.freeze()
        logger.info("predictions are ready")

    warming = asyncio.create_task(warm_up())
    await server.serve([listener])
    if warming.done() and (error := warming.exception()):
        raise StartupError(f"the predictor failed to start: {error}")


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(
            (settings.host, settings.port),
            family=family,
            dualstack_ipv6=settings.host == "::" and socket.has_dualstack_ipv6(),
        )
    except OSError as error:
        raise StartupError(f"cannot listen: {error.strerror}. Change --port or --host") from error
    # Connections inherit this, and asyncio does not set it for a socket that it was handed.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket, settings: Settings) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}{settings.path_prefix}/"


def _raise_open_file_limit() -> None:
    """Each viewer holds two sockets, and a shell allows 256 files on macOS and 1,024 on Linux."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
