"""Finds the slides among a bucket's keys, giving each as soon as its page has come."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...work import checkpoint
from .. import names
from ..source import Entry
from .storage import Storage, split_key

SERIES = "*.dcm"
"""Ends the path of a folder's DICOM files, which are one slide: no header is read to list it."""
SKIP_AFTER_KEYS = 500
"""With this many of one slide's tiles on a page, a new listing starts after them."""

_TILES = re.compile(r"(.*?(?:\.zarr|_files(?=/\d+/\d+_\d+\.)))/", re.IGNORECASE)


def is_dicom(name: str) -> bool:
    return names.split(name)[1] in (".dcm", ".dicom")


def is_visible(key: str) -> bool:
    parts = key.split("/")
    return key.isprintable() and all(parts) and not any(map(names.is_hidden, parts))


def tile_folder(key: str) -> str | None:
    """Name the Zarr or Deep Zoom folder that holds this key."""
    return found[1] if (found := _TILES.match(key)) else None


def list_slides(storage: Storage) -> Iterator[Entry]:
    files: defaultdict[str, dict[str, int]] = defaultdict(dict)
    zarrs = set()
    for key, size in _keys(storage):
        folder, name = split_key(key)
        if tiles := tile_folder(key):
            if names.is_zarr(tiles) and tiles not in zarrs and is_visible(tiles):
                zarrs.add(tiles)
                yield Entry(tiles, tiles, size=0)
        elif (names.looks_like_slide(name) or is_dicom(name)) and is_visible(key):
            files[folder][name] = size
            if not names.depends_on_neighbours(name):
                yield from _with_sizes(folder, {name: size})
    parts = {
        f"{folder.lower()}{part}/"
        for folder, sizes in files.items()
        for name in sizes
        if (part := names.parts_folder(name))
    }
    for folder, sizes in files.items():
        if folder.lower() not in parts:
            yield from remaining_slides(folder, sizes)


def remaining_slides(folder: str, sizes: dict[str, int]) -> Iterator[Entry]:
    """Give the slides that only a folder's whole list shows: pictures, and a DICOM series."""
    for entry in _with_sizes(folder, sizes):
        if names.depends_on_neighbours(entry.path.removeprefix(folder)):
            yield entry
    if series := [size for name, size in sizes.items() if is_dicom(name)]:
        yield Entry(folder + SERIES, folder.removesuffix("/"), size=max(series))


def _with_sizes(folder: str, sizes: dict[str, int]) -> Iterator[Entry]:
    for entry in names.slides_among(folder, sizes):
        yield entry._replace(size=sizes[entry.path.removeprefix(folder)])


def _keys(storage: Storage) -> Iterable[tuple[str, int]]:
    pages, after = storage.pages(), ""
    while page := next(pages, None):
        checkpoint()
        yield from page
        tiles = tile_folder(page[-1][0])
        is_long = sum(key.startswith(f"{tiles}/") for key, _ in page) >= SKIP_AFTER_KEYS
        if tiles and is_long and after != f"{tiles}/~":
            pages = storage.pages(after := f"{tiles}/~")
