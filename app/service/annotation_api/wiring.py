"""Adds the routes that are built on the served slides."""

from fastapi import FastAPI

from ...slides import SlideLibrary
from ..context import Context
from .settings import AnnotationSettings


def add_annotation_routes(
    app: FastAPI, settings: AnnotationSettings, context: Context, library: SlideLibrary
) -> None:
    pass
