"""From an id or a link to an open slide, if the one who asks may see it."""

import asyncio
import heapq
import math
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from ..principal import Principal
from . import ids
from .catalog import Catalog
from .errors import SlideChangedError, SlideError, SlideNotFoundError, UnavailableError
from .open_slides import OpenSlide, OpenSlides
from .priorities import VISIBLE
from .search import Listed
from .threads import Threads

CHECK_REMOTE_S = 5.0
"""While its tiles are being read, a remote slide's version is checked this often."""
TRUST_REMOTE_S = 30.0
"""After a longer pause, the next tile waits for that check."""
TRUST_MISS_S = 30.0
"""A slide that turned out not to have a link's key is not asked for it again for this long."""
MAX_MOVED_CANDIDATES = 256
MAX_REMEMBERED_LINKS = 4096
MAX_REMEMBERED_MISSES = 256

MaySee = Callable[[Listed], bool]


class _Followed(NamedTuple):
    """Where a link last led."""

    slide_id: str
    key: str
    good_until: float


def _everything(_: Listed) -> bool:
    return True


def signed_key(principal: Principal) -> str:
    """Give the key of the only slide that a principal may see, or an empty string."""
    return ids.split_link(principal.slide).key if principal.slide else ""


def check_key(principal: Principal, key: str) -> None:
    """Refuse a file that has taken the path of a principal's only slide."""
    if signed_key(principal) not in ("", key):
        raise SlideNotFoundError("no slide has this id")


class Opener:
    def __init__(self, catalog: Catalog, slides: OpenSlides, threads: Threads) -> None:
        self._catalog, self._slides, self._threads = catalog, slides, threads
        self._links: dict[str, _Followed] = {}
        self._misses: dict[str, tuple[float, set[str]]] = {}
        self._checks: dict[str, asyncio.Future[OpenSlide]] = {}

    def known(self, slide_id: str) -> Listed | None:
        """Tell from memory alone."""
        followed = self._links.get(slide_id)
        return self._catalog.known(followed.slide_id if followed else slide_id)

    async def view_of(self, principal: Principal) -> MaySee:
        """Give the test of what a principal may see. This is the only place that decides it."""
        if principal.slide is not None:
            only = await self._find(principal.slide, _everything)
            if signed_key(principal):
                check_key(principal, await self._key(only, VISIBLE))
            return lambda listed: listed.id == only.id
        if principal.folders is not None:
            prefixes = self._catalog.prefixes_of(principal.folders)
            return lambda listed: (
                listed.source in prefixes and listed.name.startswith(prefixes[listed.source])
            )
        return _everything

    async def find(self, slide_id: str, principal: Principal, priority: float = VISIBLE) -> Listed:
        if not principal.is_limited and (listed := self._catalog.known(slide_id)):
            return listed
        return await self._find(slide_id, await self.view_of(principal), priority)

    def recent(self, listed: Listed) -> OpenSlide | None:
        """Give the open slide at once, unless it is known to have changed or is due for a check.

        One on a network share is given unchecked: the thread that reads its tile checks it.
        """
        if not (slide := self._slides.last_opened(listed)):
            return None
        if slide.opened.answers_at_once:
            try:
                return slide if slide.is_current() else None
            except (SlideError, OSError):
                return None
        if listed.source.is_remote:
            age_s = time.monotonic() - slide.checked_at
            if age_s > TRUST_REMOTE_S:
                return None
            if age_s > CHECK_REMOTE_S and listed.id not in self._checks:
                self._check_meanwhile(listed)
        return slide

    async def open(
        self,
        listed: Listed,
        priority: float = VISIBLE,
        viewer: Hashable = None,
        max_age_s: float = 0,
    ) -> OpenSlide:
        """Give the slide as its storage holds it now, or did `max_age_s` ago."""
        since = time.monotonic() - max_age_s
        slide = self._slides.last_opened(listed)
        is_checked = slide and (slide.opened.answers_at_once or slide.checked_at > since)
        if is_checked and (slide := self.recent(listed)):
            return slide
        if listed.entry.problem:  # It may have been mended since it was listed.
            await self._catalog.rescan(listed.source)
            listed = await self._catalog.find(listed.id, may_rescan=False)
        try:
            return await self._load(listed, priority, viewer)
        except SlideChangedError:
            pass
        try:
            return await self._load(listed, priority, viewer)
        except SlideChangedError:
            raise UnavailableError("the slide's file is still being written") from None

    def _load(
        self, listed: Listed, priority: float, viewer: Hashable
    ) -> "asyncio.Future[OpenSlide]":
        asked_at, pool = time.monotonic(), self._threads.of(listed.source).opening
        return pool.run(lambda: self._slides.open(listed, asked_at), priority, viewer, listed.id)

    def _check_meanwhile(self, listed: Listed) -> None:
        def done(check: "asyncio.Future[OpenSlide]") -> None:
            del self._checks[listed.id]
            check.exception()  # It has been logged, and the next tile meets it for itself.

        with suppress(UnavailableError):
            self._checks[listed.id] = check = self._load(listed, VISIBLE, None)
            check.add_done_callback(done)

    async def _find(self, slide_id: str, may_see: MaySee, priority: float = VISIBLE) -> Listed:
        if ids.split_link(slide_id).key:
            listed = await self._follow(slide_id, may_see, priority)
        else:
            listed = await self._catalog.find(slide_id)
        if listed is None or not may_see(listed):
            raise SlideNotFoundError("no slide has this id")
        return listed

    async def _follow(self, link: str, may_see: MaySee, priority: float) -> Listed | None:
        """Prefer the slide with the link's content, wherever it is, to whatever is at its path."""
        slide_id, hint, key = ids.split_link(link)
        last = self._links.get(link)
        if last and time.monotonic() < last.good_until and (listed := self.known(link)):
            with suppress(SlideNotFoundError):
                if may_see(listed) and await self._key(listed, priority) == last.key:
                    return listed
        found = at_path = None
        for is_fresh in (False, True):
            if is_fresh:
                await self._catalog.rescan()
            at_path = None
            with suppress(SlideNotFoundError):
                listed = await self._catalog.find(slide_id, may_rescan=False)
                if may_see(listed):
                    at_path = listed, await self._key(listed, priority)
            if at_path and at_path[1] == key:
                found = at_path
            elif moved := await self._with_key(key, hint, may_see, priority):
                found = moved, key
            if found:
                break
        if not (found := found or at_path):
            self._catalog.check_all_answer()
            return None
        if len(self._links) >= MAX_REMEMBERED_LINKS:
            self._links.clear()
        # A search among only some slides does not show that the link's own slide has gone.
        trust_s = TRUST_MISS_S if may_see is _everything else 0
        good_until = math.inf if found[1] == key else time.monotonic() + trust_s
        self._links[link] = _Followed(found[0].id, found[1], good_until)
        return found[0]

    async def _with_key(
        self, key: str, hint: str, may_see: MaySee, priority: float
    ) -> Listed | None:
        """Look among slides of the same size, which for Zarr and Deep Zoom is nearly all."""
        candidates: list[Listed] = await asyncio.to_thread(
            heapq.nsmallest,
            MAX_MOVED_CANDIDATES,
            filter(may_see, await self._catalog.of_size(key[: ids.SIZE_TAG_LENGTH])),
            lambda listed: ids.unlikeness(hint, listed.entry.path),
        )
        ruled_out = self._ruled_out(key)
        for listed in candidates:
            if listed.id not in ruled_out:
                with suppress(SlideNotFoundError):
                    if await self._key(listed, priority, keep_open=False) == key:
                        return listed
                    ruled_out.add(listed.id)
                    self._misses[key] = time.monotonic() + TRUST_MISS_S, ruled_out
        return None

    def _ruled_out(self, key: str) -> set[str]:
        """Give the ids of the slides that were lately found to have another key."""
        if len(self._misses) >= MAX_REMEMBERED_MISSES:
            self._misses.clear()
        good_until, slide_ids = self._misses.get(key, (0, set()))
        return slide_ids if time.monotonic() < good_until else set()

    async def _key(self, listed: Listed, priority: float, *, keep_open: bool = True) -> str:
        """Give no key for a damaged slide: opening it will say what is wrong."""
        try:
            if keep_open or self._slides.last_opened(listed):
                return (await self.open(listed, priority, max_age_s=CHECK_REMOTE_S)).key
            pool = self._threads.of(listed.source).opening
            return await pool.run(lambda: self._slides.peek_key(listed), priority, None, listed.id)
        except (SlideNotFoundError, UnavailableError):
            raise
        except SlideError:
            return ""
