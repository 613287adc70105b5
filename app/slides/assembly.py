"""Builds the caches, format readers and sources at start-up, for the service and `open_slide`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from .cache import Cache
from .disk_cache import DiskCache
from .formats import Readers
from .sources.addresses import mount_all
from .sources.remote.copies import Copies
from .sources.source import Mount

OPENSLIDE_SHARE = 1 / 16
"""OpenSlide keeps decoded tiles in memory of its own, so it gets a fixed part of the budget."""


@dataclass(frozen=True, kw_only=True)
class Options:
    cache_dir: Path | None = None
    """For tiles and copies. Without it, tiles stay in memory and copies go to the user's cache."""
    cache_disk_mb: float = 2000
    copies_mb: float = 20_000
    link_targets: Sequence[Path] = ()


def assemble(
    addresses: Sequence[str | Path], cache_mb: float, options: Options
) -> tuple[list[Mount], Cache]:
    openslide_bytes = int(cache_mb * 1e6 * OPENSLIDE_SHARE)
    cache = Cache(int(cache_mb * 1e6) - openslide_bytes)
    folder = options.cache_dir or user_cache_path("foreslide", appauthor=False)
    copies = Copies(folder / "copies", int(options.copies_mb * 1e6))
    mounts = mount_all(addresses, options.link_targets, Readers(openslide_bytes), cache, copies)
    if options.cache_dir and options.cache_disk_mb:
        cache.disk = DiskCache(options.cache_dir, int(options.cache_disk_mb * 1e6))
    return mounts, cache
