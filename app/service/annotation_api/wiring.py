"""Adds the routes that are built on the served slides: annotations and IIIF."""

from fastapi import FastAPI, Request, Response
from platformdirs import user_data_path

from ...annotations.errors import AnnotationError
from ...annotations.geojson import MAX_ANNOTATIONS, MAX_FILE_BYTES
from ...annotations.store import AnnotationStore
from ...slides import SlideLibrary
from ..context import Context
from ..iiif.request import MAX_AREA_PX, MAX_SIDE_PX
from ..iiif.routes import add_iiif_routes
from ..problems import problem
from .routes import annotation_router
from .settings import AnnotationSettings


def add_annotation_routes(
    app: FastAPI, settings: AnnotationSettings, context: Context, library: SlideLibrary
) -> None:
    """Call it before the access checks are added, so that the shortcut lies inside them."""
    store = AnnotationStore(settings.data or user_data_path("foreslide", appauthor=False))
    app.include_router(annotation_router(library, store, read_only=settings.read_only))

    @app.exception_handler(AnnotationError)
    async def explain(_: Request, error: AnnotationError) -> Response:
        return problem(error.status, error.code, str(error))

    add_iiif_routes(app, library)
    context.limits.update(
        annotations_per_slide=MAX_ANNOTATIONS,
        annotation_bytes=MAX_FILE_BYTES,
        iiif_side_pixels=MAX_SIDE_PX,
        iiif_area_pixels=MAX_AREA_PX,
    )
