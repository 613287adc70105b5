"""The list of slides, kept fresh by walking the folders again when someone asks."""

import asyncio
import re
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import NamedTuple

from .errors import SlideNotFoundError
from .sources.folder import Entry

FIRST_SCAN_WAIT_S = 2.0
RESCAN_WAIT_S = 0.5
"""After this long, a listing makes do with what has been found so far."""
QUICK_SCAN_S = 0.02
REST_PER_SCAN = 5
"""A scan that is not quick is followed by this many times its length without one."""


class Listing(NamedTuple):
    entries: list[Entry]
    scanning: bool


class Catalog:
    def __init__(self, scan: Callable[[], Iterable[Entry]]) -> None:
        self._scan_entries = scan
        self._by_id: dict[str, Entry] = {}
        self._by_name: list[tuple[str, Entry]] | None = None
        self._next_scan_at = 0.0
        self._scan = self._start_scan()

    async def find(self, slide_id: str) -> Entry:
        if slide_id not in self._by_id:  # Another replica may have listed it first.
            await self._refresh(timeout=None)
        if entry := self._by_id.get(slide_id):
            return entry
        raise SlideNotFoundError("no slide has this id")

    async def search(self, query: str) -> Listing:
        """List, in order of name, the slides whose name holds every word of the query."""
        await self._refresh(FIRST_SCAN_WAIT_S if self._by_name is None else RESCAN_WAIT_S)
        scanning = not self._scan.done()
        return Listing(await asyncio.to_thread(self._matching, _fold(query).split()), scanning)

    def _matching(self, words: list[str]) -> list[Entry]:
        by_name = self._by_name or _in_order(list(self._by_id.values()))
        for word in set(words):
            by_name = [item for item in by_name if word in item[0]]
        return [entry for _, entry in by_name]

    async def _refresh(self, timeout: float | None) -> None:
        if self._scan.done() and time.monotonic() >= self._next_scan_at:
            self._scan = self._start_scan()
        if not self._scan.done():
            await asyncio.wait([asyncio.wrap_future(self._scan)], timeout=timeout)

    def _start_scan(self) -> Future[None]:
        scan: Future[None] = Future()
        # A daemon, so that a stalled network share cannot keep the server from stopping.
        threading.Thread(target=self._run_scan, args=[scan], name="slide-scan", daemon=True).start()
        return scan

    def _run_scan(self, scan: Future[None]) -> None:
        started = time.monotonic()
        try:
            found = {}
            for entry in self._scan_entries():
                found[entry.id] = self._by_id[entry.id] = entry
            self._by_id, self._by_name = found, _in_order(found.values())
        finally:
            took = time.monotonic() - started
            self._next_scan_at = started + (REST_PER_SCAN + 1) * took * (took > QUICK_SCAN_S)
            scan.set_result(None)


def _fold(text: str) -> str:
    """Drop case and accents, which also makes macOS's decomposed names match typed ones."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _in_order(entries: Iterable[Entry]) -> list[tuple[str, Entry]]:
    """Sort as people count: slide 2 comes before slide 10."""

    def order(item: tuple[str, Entry]) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(12), item[0]) + "\0" + item[1].id

    return sorted(((_fold(entry.name), entry) for entry in entries), key=order)
