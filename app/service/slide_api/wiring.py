"""Opens the served slides, and adds their routes and metrics to the app."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from fastapi import FastAPI
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from ...slides import SlideLibrary
from ..context import Context
from ..metrics import Reading
from .routes import slide_router
from .settings import SlideSettings
from .tiles import TileShortcut


def add_slide_routes(app: FastAPI, settings: SlideSettings, context: Context) -> SlideLibrary:
    """Raises `OSError` or `ValueError`, worded for the operator, if the slides cannot be served."""
    library = SlideLibrary(
        [Path(path) for path in settings.paths], settings.cache_mb / context.tile_processes
    )
    context.resources.enter_context(closing(library))
    context.registry.register(Reading(lambda: _metrics(library)))
    app.include_router(slide_router(library))
    app.add_middleware(TileShortcut, library)
    return library


def _metrics(library: SlideLibrary) -> Iterable[Metric]:
    stats = library.stats()
    for name, meaning, value in (
        ("tile_cache_hits", "Tiles served from the cache.", stats.cache_hits),
        ("tile_cache_misses", "Tiles that had to be encoded.", stats.cache_misses),
        ("tiles_passed_through", "Tiles sent as stored.", stats.tiles_passed_through),
        ("tile_errors", "Tiles that could not be read.", stats.tile_errors),
    ):
        yield CounterMetricFamily(f"foreslide_{name}", meaning, value)
    for name, meaning, value in (
        ("tile_cache_bytes", "What the cache holds.", stats.cache_bytes),
        ("tile_cache_capacity_bytes", "What it may hold.", stats.cache_capacity_bytes),
        ("open_slides", "Slides with an open handle.", stats.open_slides),
        ("queued_tiles", "Tiles waiting for a thread.", stats.queued_tiles),
    ):
        yield GaugeMetricFamily(f"foreslide_{name}", meaning, value)
