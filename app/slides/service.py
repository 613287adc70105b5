"""Every served slide, behind calls that neither wait for a disk nor decode on the event loop."""

import asyncio
import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .address import TileAddress
from .catalog import Catalog
from .errors import UnavailableError, UnreadableTileError
from .open_slides import Shelf
from .pool import PriorityPool
from .slide import Slide
from .sources.folder import Discovery, Entry

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Hangup = Callable[[], Coroutine[Any, Any, None]]
"""Returns when the client has gone, for servers that do not cancel its request."""

SYNTHETIC_ENTRY = Entry("synthetic", "Synthetic H&E-like slide", ())
VISIBLE = 0.0
THUMBNAIL_PRIORITY = 0.5
LOOKUP_THREADS = 2
MAX_DECODE_THREADS = 8
WATCH_HANGUP_AFTER_S = 0.02
"""Most tiles are done sooner, and are spared the cost of a task that watches."""


class Tile(NamedTuple):
    data: bytes
    version: str
    """Of the slide; it changes when the file does."""

    @property
    def media_type(self) -> str:
        return {b"\x89P": "image/png", b"RI": "image/webp"}.get(self.data[:2], "image/jpeg")

    @property
    def etag(self) -> str:
        return f'"{self.version}-{zlib.crc32(self.data):x}"'


@dataclass(frozen=True)
class SlideStats:
    """Counts are of tiles since the start. One that is passed through never visits the cache."""

    cache_bytes: int
    cache_capacity_bytes: int
    cache_hits: int
    cache_misses: int
    tiles_passed_through: int
    tile_errors: int
    open_slides: int
    queued_tiles: int


class SlideLibrary:
    """The slides in some files and folders or, given none, the synthetic slide."""

    def __init__(self, paths: Sequence[Path] = (), cache_mb: float = 512) -> None:
        discovery = Discovery(paths) if paths else None
        self.catalog = Catalog(discovery.scan if discovery else lambda: [SYNTHETIC_ENTRY])
        self._shelf = Shelf(
            int(cache_mb * 1e6), discovery.contains if discovery else lambda _: False
        )
        # Two pools, so that a tile which needs no decoding never waits behind one that does.
        self._lookups = PriorityPool("tile-lookup", LOOKUP_THREADS)
        decode_threads = min(max(os.cpu_count() or 1, 2), MAX_DECODE_THREADS)
        self._decoders = PriorityPool("tile-decode", decode_threads)
        self._counts: Counter[str] = Counter()

    async def tile(
        self, address: TileAddress, priority: float = VISIBLE, hangup: Hangup | None = None
    ) -> Tile:
        """Give a tile, lowest priority number first. Cancel to leave the queue."""
        entry = await self.catalog.find(address.slide_id)

        def make() -> tuple[Tile, str]:
            slide = self._shelf.open(entry)
            ready = _ready_tile(slide, address, wait=True)
            return ready or (Tile(slide.encoded_tile(address), slide.version), "encoded")

        try:
            found = await self._look_up(entry, address, priority)
            tile, source = found or await _run(self._decoders, make, priority, hangup)
        except UnreadableTileError as error:
            self._counts["unreadable"] += 1
            logger.warning("Cannot read tile %s of %s: %s", address.place, entry.name, error)
            raise
        self._counts[source] += 1
        return tile

    async def _look_up(
        self, entry: Entry, address: TileAddress, priority: float
    ) -> tuple[Tile, str] | None:
        """Give a tile that needs no decoding: at once if it is in memory, or else from a thread."""

        def look_up(wait: bool = True) -> tuple[Tile, str] | None:
            slide = self._shelf.if_open(entry)
            return _ready_tile(slide, address, wait=wait) if slide else None

        known = self._shelf.last_opened(entry)
        if not known or known.needs_decoding(address):
            return None
        if known.is_local:
            with suppress(OSError):
                return look_up(wait=False)
        return await _run(self._lookups, look_up, priority)

    async def open(self, entry: Entry) -> Slide:
        slide = await _run(self._lookups, lambda: self._shelf.if_open(entry), VISIBLE)
        return slide or await _run(self._decoders, lambda: self._shelf.open(entry), VISIBLE)

    async def thumbnail(self, entry: Entry) -> Tile:
        def make() -> Tile:
            slide = self._shelf.open(entry)
            return Tile(slide.thumbnail(), slide.version)

        return await _run(self._decoders, make, THUMBNAIL_PRIORITY)

    def stats(self) -> SlideStats:
        return SlideStats(
            cache_bytes=self._shelf.cache.used_bytes,
            cache_capacity_bytes=self._shelf.cache.capacity_bytes,
            cache_hits=self._counts["cached"],
            cache_misses=self._counts["encoded"],
            tiles_passed_through=self._counts["stored"],
            tile_errors=self._counts["unreadable"],
            open_slides=len(self._shelf),
            queued_tiles=self._lookups.queued + self._decoders.queued,
        )

    def close(self) -> None:
        self._lookups.close()
        self._decoders.close()


def _ready_tile(slide: Slide, address: TileAddress, *, wait: bool) -> tuple[Tile, str] | None:
    if data := slide.stored_tile(address, wait=wait):
        return Tile(data, slide.version), "stored"
    if data := slide.cached_tile(address):
        return Tile(data, slide.version), "cached"
    return None


async def _run(
    pool: PriorityPool, work: Callable[[], Result], priority: float, hangup: Hangup | None = None
) -> Result:
    job = pool.run(work, priority)
    timer = hangup and job.get_loop().call_later(WATCH_HANGUP_AFTER_S, _watch, job, hangup)
    try:
        return await job
    except OSError as error:
        raise UnavailableError(f"the slide's file cannot be read: {error.strerror}") from error
    finally:
        if timer:
            timer.cancel()


def _watch(job: "asyncio.Future[Any]", hangup: Hangup) -> None:
    watch = asyncio.create_task(_drop_on_hangup(job, hangup))
    job.add_done_callback(lambda _: watch.cancel())


async def _drop_on_hangup(job: "asyncio.Future[Any]", hangup: Hangup) -> None:
    await hangup()
    if not job.done():
        job.set_exception(UnavailableError("the client has gone"))
