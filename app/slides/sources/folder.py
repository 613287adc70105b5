"""Which files under the served paths are slides, found without opening them as slides."""

import hashlib
import logging
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import SlideError
from ..formats import PLAIN_SUFFIXES, SLIDE_SUFFIXES
from ..formats.dicom import may_be_dicom, slide_series
from ..formats.picture import PICTURE_SUFFIXES

logger = logging.getLogger(__name__)

_IDENTIFYING_NAME = re.compile(r"(?:^|[^a-z])(?:label|macro)(?:[ _-]?(?:image|\d+))?(?:\.ome)?$")
_IDENTIFYING_WORD = re.compile(
    r"(?<![A-Za-z])(?:label|macro|LABEL|MACRO)(?![A-Za-z])|(?:Label|Macro)(?![a-z])"
)
"""Trusted anywhere in the name of a PNG or JPEG only: a TIFF may be a "double label" stain."""
_HOUSEKEEPING_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"}


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    name: str
    files: tuple[str, ...]
    """The file to open, then the rest of its DICOM series; none for the synthetic slide."""


class Discovery:
    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if not path.exists():
                raise SlideError(f"{path}: no such file or folder")
        self._roots = list(dict.fromkeys(path.resolve() for path in paths))
        self._series: dict[tuple[str, int, int], str | None] = {}
        self._known_series = self._series
        self._warned: set[str] = set()
        if not any(root.is_dir() for root in self._roots) and not any(self.scan()):
            raise SlideError(
                f"{paths[0]} is not a slide: expected a folder, a DICOM whole-slide image or a "
                f"file ending in {', '.join(sorted(SLIDE_SUFFIXES))}"
            )

    def contains(self, path: str) -> bool:
        """Say whether a path is among those served, once every link in it is followed."""
        resolved = Path(path).resolve()
        return any(resolved.is_relative_to(root) for root in self._roots)

    def scan(self) -> Iterator[Entry]:
        """Walk the paths once. Not for two threads at a time."""
        self._known_series, self._series = self._series, {}
        named_files: dict[tuple[str, str], list[str]] = defaultdict(list)
        for root, name in zip(self._roots, _distinct_names(self._roots), strict=True):
            if root.is_dir():
                yield from self._walk(str(root), f"{name}/" if len(self._roots) > 1 else "")
            else:
                named_files[str(root.parent), name.removesuffix(root.name)].append(root.name)
        for (folder, prefix), names in named_files.items():
            yield from self._slides_among(folder, prefix, names)

    def _walk(self, root: str, root_prefix: str) -> Iterator[Entry]:
        pending = [(root, root_prefix)]
        while pending:
            folder, prefix = pending.pop()
            try:
                folders, files = self._list(folder)
            except OSError as error:
                self._warn_once(folder, f"it cannot be listed: {error.strerror}")
                continue
            parts = {_parts_folder(name) for name in files}
            pending += [
                (f"{folder}{os.sep}{name}", f"{prefix}{name}/")
                for name in folders
                if name.lower() not in parts and not _holds_tiles(folder, name)
            ]
            yield from self._slides_among(folder, prefix, _without_side_images(files))

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        """Name the folders and files inside. A linked folder is listed elsewhere or not served."""
        folders, files = [], []
        with os.scandir(folder) as items:
            for item in items:
                if item.name.startswith(".") or item.name in _HOUSEKEEPING_FOLDERS:
                    continue
                if item.is_dir(follow_symlinks=False):
                    folders.append(item.name)
                elif item.is_file(follow_symlinks=False) or self._is_link_inside(item.path):
                    files.append(item.name)
        return folders, files

    def _is_link_inside(self, path: str) -> bool:
        try:
            is_file = stat.S_ISREG(Path(path).stat().st_mode)
        except OSError:
            return False
        if not self.contains(path):
            self._warn_once(path, "it links outside the served paths; serve its target too")
            return False
        return is_file

    def _warn_once(self, path: str, reason: str) -> None:
        if path not in self._warned:
            self._warned.add(path)
            logger.warning("Passing over %s: %s", path, reason)

    def _slides_among(self, folder: str, prefix: str, names: Iterable[str]) -> Iterator[Entry]:
        series: dict[str, list[str]] = defaultdict(list)
        for name in sorted(names):
            path = f"{folder}{os.sep}{name}"
            if _split(name)[1] in SLIDE_SUFFIXES:
                yield _entry(prefix + name, prefix + name, [path])
            elif may_be_dicom(name) and (uid := self._series_of(path)):
                series[uid].append(path)
        for uid, paths in series.items():
            name = prefix.removesuffix("/") or Path(folder).name
            yield _entry(
                prefix + uid, name if len(series) == 1 else prefix + Path(paths[0]).name, paths
            )

    def _series_of(self, path: str) -> str | None:
        """Read a DICOM header, unless the last scan did and the file is unchanged."""
        try:
            status = Path(path).stat()
        except OSError:
            return None
        key = path, status.st_size, status.st_ctime_ns
        self._series[key] = (
            self._known_series[key] if key in self._known_series else slide_series(path)
        )
        return self._series[key]


def _entry(identity: str, name: str, files: list[str]) -> Entry:
    """The id depends on nothing but the place below the served path, so replicas agree on it."""
    slide_id = hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    return Entry(slide_id, os.fsencode(name).decode(errors="replace"), tuple(files))


def _distinct_names(roots: list[Path]) -> list[str]:
    """Name each path by as few of its last parts as tell it from the others."""
    names = [root.name for root in roots]
    for depth in range(2, max(len(root.parts) for root in roots) + 1):
        places: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            places[name].append(index)
        for index in (i for same in places.values() if len(same) > 1 for i in same):
            names[index] = "/".join(roots[index].parts[-depth:])
    return names


def _split(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.lower().rpartition(".")
    return (stem, dot + suffix) if dot else (suffix, "")


def _parts_folder(name: str) -> str | None:
    """Name the folder, if any, in which this file keeps its tiles and its label."""
    stem, suffix = _split(name)
    return {".mrxs": stem, ".dzi": f"{stem}_files"}.get(suffix)


def _holds_tiles(parent: str, name: str) -> bool:
    """Recognise Deep Zoom tiles whose descriptor is not written yet, or has another suffix."""
    return name.endswith("_files") and any(
        Path(parent, name, str(level)).is_dir() for level in (0, 8, 12, 16)
    )


def _without_side_images(names: list[str]) -> Iterator[str]:
    """Leave out exported label and macro pictures, and the JPEGs that make up a VMS slide."""
    split_slides = tuple(stem for stem, suffix in map(_split, names) if suffix in (".vms", ".vmu"))
    for name in names:
        stem, suffix = _split(name)
        is_side_image = suffix in PLAIN_SUFFIXES and (
            _IDENTIFYING_NAME.search(stem)
            or (suffix in PICTURE_SUFFIXES and _IDENTIFYING_WORD.search(name))
            or (suffix == ".jpg" and stem.startswith(split_slides))
        )
        if not is_side_image:
            yield name
