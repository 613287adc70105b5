"""Puts the routes, the sockets and the access checks together."""

import mimetypes
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from ...filters import load_model
from ..prediction.served_model import Predictions
from ..traces.recording import Recorder
from .access.checks import HostCheck, OriginCheck, TokenCheck
from .access.sign_in import sign_in_router
from .annotation_api.wiring import add_annotation_routes
from .context import Context
from .headers import SecurityHeaders
from .metrics import Metrics
from .operations import operations_router
from .prefix import PathPrefix
from .problems import add_problem_handlers
from .settings import Settings
from .slide_api.wiring import add_slide_routes
from .sockets.guard import SocketGuard
from .sockets.predict import predict_router
from .sockets.tiles import tile_socket_router

STATIC = Path(__file__).parents[2] / "static"

# A client may send this many messages, of any kind, for each sample that it is allowed.
_MESSAGES_PER_SAMPLE = 4
_REVALIDATE = {"Cache-Control": "no-cache"}


class _RevalidatedFiles(StaticFiles):
    """Left to guess, a browser would mix the modules of two versions after an upgrade."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def create_app(settings: Settings) -> FastAPI:
    """Build the service. It is healthy once `app.state.predictions.warm_up()` has run."""
    resources = ExitStack()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with resources:
            yield

    # FastAPI's own docs pages load from a CDN, which neither a hospital nor our policy allows.
    app = FastAPI(
        title="Foreslide",
        version=version("foreslide"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    add_problem_handlers(app)
    metrics = Metrics()
    recorder = None
    if settings.record:
        recorder = resources.enter_context(closing(_open_recorder(settings.record)))
        metrics.watch_recorder(recorder)
    predictions = app.state.predictions = Predictions(
        load_model(settings.model), settings.predictor, metrics.score, recorder
    )

    def guard(name: str, max_rate: float) -> SocketGuard:
        return SocketGuard(
            name,
            metrics,
            max_sessions=settings.max_sessions,
            max_rate=max_rate,
            max_idle_s=settings.max_idle_seconds,
        )

    predict_guard = guard("predict", settings.max_sample_rate * _MESSAGES_PER_SAMPLE)
    app.include_router(predict_router(predictions, predict_guard, settings, metrics))

    # Some Windows registries call it text/plain, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    if settings.predict_only:
        app.mount("/static/plugin", _RevalidatedFiles(directory=STATIC / "plugin"))
    else:
        context = Context(resources, metrics.registry, tile_processes=1, cores=os.cpu_count() or 1)
        library = add_slide_routes(app, settings, context)
        add_annotation_routes(app, settings, context, library)
        app.include_router(tile_socket_router(library, guard("tiles", settings.max_tile_rate)))
        app.mount("/static", _RevalidatedFiles(directory=STATIC))

        @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
        async def page() -> FileResponse:
            return FileResponse(STATIC / "page" / "index.html", headers=_REVALIDATE)

    app.include_router(operations_router(predictions, settings, metrics))
    if settings.token:
        app.include_router(sign_in_router(settings.token))
        _declare_token(app)
    _add_middleware(app, settings, metrics)
    return app


def _open_recorder(folder: Path) -> Recorder:
    try:
        return Recorder(folder)
    except OSError as error:
        raise OSError(f"--record: cannot write in {folder}: {error.strerror}") from error


def _declare_token(app: FastAPI) -> None:
    """Middleware checks the token, so the OpenAPI document has to be told of it."""
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]


def _add_middleware(app: FastAPI, settings: Settings, metrics: Metrics) -> None:
    """A request meets these from the last to the first."""
    if settings.token:
        app.add_middleware(TokenCheck, settings, metrics)
    if settings.path_prefix:
        app.add_middleware(PathPrefix, settings.path_prefix)
    if settings.allow_origin:
        # It answers preflights, which never carry the token, and lets a page read a 401.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origin,
            allow_credentials="*" not in settings.allow_origin,
            allow_methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "ETag"],
            allow_private_network=True,
        )
    app.add_middleware(OriginCheck, settings, metrics)
    app.add_middleware(HostCheck, settings, metrics)
    app.add_middleware(SecurityHeaders, settings.allow_origin)
