"""The slides that are open now: a bounded number, each reopened when its file changes."""

import hashlib
import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .cache import Cache, KeyedLocks, SlideCache
from .errors import SlideError, SlideNotFoundError
from .formats import Readers
from .formats.files import is_on_local_disk
from .reader import Reader, SlideInfo
from .slide import Slide
from .sources.folder import Entry
from .sources.synthetic import SyntheticReader

logger = logging.getLogger(__name__)

MAX_OPEN_SLIDES = 32
OPENSLIDE_SHARE = 1 / 16
"""OpenSlide keeps decoded tiles in memory of its own, so it gets a fixed part of the budget."""
MAX_LOCAL_FILES = 16
"""Each tile checks all of its slide's files for change, and the event loop has time for few."""
RENDERING = 1
"""Part of every version. Raise it when the same file would give other tiles than before."""

_Stamp = list[tuple[int, int, int]]


class Shelf:
    def __init__(self, cache_bytes: int, is_served: Callable[[str], bool]) -> None:
        openslide_bytes = int(cache_bytes * OPENSLIDE_SHARE)
        self.cache = Cache(cache_bytes - openslide_bytes)
        self._readers = Readers(openslide_bytes, is_served)
        self._is_served = is_served
        self._slides: OrderedDict[str, tuple[_Stamp, Slide]] = OrderedDict()
        self._lock = threading.Lock()
        self._opening = KeyedLocks()

    def __len__(self) -> int:
        return len(self._slides)

    def last_opened(self, entry: Entry) -> Slide | None:
        """Give the slide without asking the disk, so its file may have changed since."""
        return self._slides.get(entry.id, (None, None))[1]

    def if_open(self, entry: Entry) -> Slide | None:
        stamp = _stamp(entry)
        opened_at, slide = self._slides.get(entry.id, (None, None))
        if not slide or opened_at != stamp + _stamp_parts(slide.info, entry):
            return None
        with self._lock:
            if entry.id in self._slides:
                self._slides.move_to_end(entry.id)
        return slide

    def open(self, entry: Entry) -> Slide:
        if slide := self.if_open(entry):
            return slide
        with self._opening.hold(entry.id):
            if slide := self.if_open(entry):
                return slide
            stamp, slide = self._load(entry)
            with self._lock:
                # A dropped slide is freed when the last tile that is being made from it is done.
                self._slides.pop(entry.id, None)
                self._slides[entry.id] = stamp, slide
                if len(self._slides) > MAX_OPEN_SLIDES:
                    self._slides.popitem(last=False)
            return slide

    def _load(self, entry: Entry) -> tuple[_Stamp, Slide]:
        stamp = _stamp(entry)
        # Checked again here because a link may have been moved since the folder was listed.
        if not all(map(self._is_served, entry.files)):
            raise SlideNotFoundError("the slide is a link to somewhere that is not served")
        try:
            reader = self._reader(entry, SlideCache(self.cache, (entry.id, _version(stamp))))
            stamp += _stamp_parts(reader.info, entry)
            version = _version(stamp)
            cache = SlideCache(self.cache, (entry.id, version))
            files = {*entry.files, *reader.info.parts}
            is_local = len(files) <= MAX_LOCAL_FILES and all(map(is_on_local_disk, files))
            return stamp, Slide(reader, cache, version, is_local=is_local)
        except Exception as error:  # A damaged header can make a parser raise anything at all.
            reason = _reason(error, entry)
            logger.warning("Cannot open %s: %s", entry.name, reason)
            raise SlideError(f"{entry.name} cannot be opened: {reason}") from error

    def _reader(self, entry: Entry, cache: SlideCache) -> Reader:
        if not entry.files:
            return SyntheticReader()
        return self._readers.open(Path(entry.files[0]), cache)


def _stamp(entry: Entry) -> _Stamp:
    try:
        return list(map(_stamp_file, entry.files))
    except (FileNotFoundError, NotADirectoryError):
        raise SlideNotFoundError(f"{entry.name} has been moved or deleted") from None


def _stamp_parts(info: SlideInfo, entry: Entry) -> _Stamp:
    stamp = []
    for part in info.parts:
        with suppress(FileNotFoundError, NotADirectoryError):  # Its absence is a change too.
            if part not in entry.files:
                stamp.append(_stamp_file(part))
    return stamp


def _stamp_file(path: str) -> tuple[int, int, int]:
    status = os.stat(path)  # noqa: PTH116 (a `Path` for each tile costs more than the call)
    # The change time catches a replacement that kept the old file's size and modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _version(stamp: _Stamp) -> str:
    return hashlib.sha256(repr((RENDERING, stamp)).encode()).hexdigest()[:12]


def _reason(error: Exception, entry: Entry) -> str:
    """Word an error for a client, who should not learn where the server keeps its files."""
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    for file in entry.files[:1]:
        reason = reason.replace(f"{Path(file).parent}{os.sep}", "")
    return reason.encode(errors="replace").decode()
