"""Routes about the service itself: health, status, metrics and the protocol's schema."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from ..prediction.messages import json_schema
from ..prediction.served_model import Predictions
from .metrics import Metrics
from .settings import Settings


class Limits(BaseModel):
    message_bytes: int
    path_points: int
    sample_rate: float
    idle_s: float


class Status(BaseModel):
    version: str
    predictor: str
    recording: bool
    ready: bool
    limits: Limits


def operations_router(predictions: Predictions, settings: Settings, metrics: Metrics) -> APIRouter:
    router = APIRouter(tags=["service"])
    schema = json_schema()
    release = version("foreslide")

    @router.head("/healthz", include_in_schema=False)
    @router.get(
        "/healthz",
        responses={503: {"description": "Still warming up"}},
        openapi_extra={"security": []},
    )
    async def health() -> dict[str, str]:
        """Succeeds once predictions are ready. It needs no token."""
        if not predictions.warm.is_set():
            raise HTTPException(503, "The predictor is warming up.")
        return {"status": "ok"}

    @router.get("/v1/status")
    async def status() -> Status:
        """What is being served, whether sessions are recorded, and the limits on a session."""
        return Status(
            version=release,
            predictor=settings.predictor,
            recording=settings.record is not None,
            ready=predictions.warm.is_set(),
            limits=Limits(
                message_bytes=settings.max_message_bytes,
                path_points=settings.max_path_points,
                sample_rate=settings.max_sample_rate,
                idle_s=settings.max_idle_seconds,
            ),
        )

    @router.get("/v1/predict/schema.json")
    async def message_schema() -> dict[str, Any]:
        """The JSON Schema of the messages on the `/v1/predict` WebSocket."""
        return schema

    @router.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
