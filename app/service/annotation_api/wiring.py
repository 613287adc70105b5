"""Adds the annotation routes, their store and their limits to the app."""

from fastapi import FastAPI, Request, Response
from platformdirs import user_data_path

from ...annotations.errors import AnnotationError
from ...annotations.geojson import MAX_ANNOTATIONS, MAX_FILE_BYTES
from ...annotations.store import AnnotationStore
from ...slides import SlideLibrary
from ..context import Context
from ..problems import problem
from .routes import annotation_router
from .settings import AnnotationSettings


def add_annotation_routes(
    app: FastAPI, settings: AnnotationSettings, context: Context, library: SlideLibrary
) -> None:
    store = AnnotationStore(settings.data or user_data_path("foreslide", appauthor=False))
    app.include_router(annotation_router(library, store, read_only=settings.read_only))

    @app.exception_handler(AnnotationError)
    async def explain(_: Request, error: AnnotationError) -> Response:
        return problem(error.status, error.code, str(error))

    context.limits.update(annotations_per_slide=MAX_ANNOTATIONS, annotation_bytes=MAX_FILE_BYTES)
