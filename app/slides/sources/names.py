"""Tells from file names alone which files are slides, in a folder and in a bucket alike."""

import re
from collections.abc import Iterable, Iterator

from ..formats import PLAIN_SUFFIXES, SLIDE_SUFFIXES, UNSUPPORTED
from ..formats.picture import PICTURE_SUFFIXES
from .source import Entry

ZARR_SUFFIX = ".zarr"
ZARR_FILES = ("zarr.json", ".zattrs")
"""The file that describes an OME-Zarr folder, in versions 0.5 and 0.4."""

_SIDE_IMAGE_ENDING = re.compile(
    r"(?:^|[^a-z])(?:label|macro)(?:[ _-]?(?:image|\d+))?(?:\.ome)?$",
)
_SIDE_IMAGE_WORD = re.compile(
    r"(?<![A-Za-z])(?:label|macro|LABEL|MACRO)(?![A-Za-z])|(?:Label|Macro)(?![a-z])"
)
"""Trusted anywhere in the name of a PNG or JPEG only: a TIFF may be a "double label" stain."""
_HOUSEKEEPING_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "__MACOSX"}
_SEVERAL_FILES = {".dzi", ".mrxs", ".vms", ".vmu", ".vsi", ZARR_SUFFIX}
_SIDE_IMAGE = (
    "its name says that it is a label or macro image, which can identify a patient; "
    "if it is a slide, rename it"
)


def split(name: str) -> tuple[str, str]:
    """Give the stem and the suffix, in lower case."""
    stem, dot, suffix = name.lower().rpartition(".")
    return (stem, dot + suffix) if dot else (suffix, "")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _HOUSEKEEPING_FOLDERS


def is_zarr(name: str) -> bool:
    return name.lower().endswith(ZARR_SUFFIX)


def is_top_of_tree(name: str) -> bool:
    """Say whether this file only describes a folder of tiles, as in OME-Zarr and Deep Zoom."""
    return name in ZARR_FILES or split(name)[1] == ".dzi"


def looks_like_slide(name: str) -> bool:
    suffix = split(name)[1]
    return suffix in SLIDE_SUFFIXES or suffix in UNSUPPORTED


def is_one_file(name: str) -> bool:
    return looks_like_slide(name) and split(name)[1] not in _SEVERAL_FILES


def depends_on_neighbours(name: str) -> bool:
    """Say whether `slides_among` needs the rest of the folder to judge this file."""
    return split(name)[1] in PICTURE_SUFFIXES or _is_side_image(name)


def parts_folder(name: str) -> str | None:
    """Name the folder, if any, in which this file keeps its tiles and its label."""
    stem, suffix = split(name)
    return {".mrxs": stem, ".dzi": f"{stem}_files", ".vsi": f"_{stem}_"}.get(suffix)


def slides_among(folder: str, names: Iterable[str], *, given: bool = False) -> Iterator[Entry]:
    """Judge one folder's files. `folder` is empty or ends in `/`.

    Files that the operator has `given` by name are served even if they seem to be labels.
    """
    parted = {name: split(name) for name in names}
    stems = {stem.removesuffix(".ome") for stem, suffix in parted.values() if suffix}
    in_pieces = tuple(stem for stem, suffix in parted.values() if suffix in (".vms", ".vmu"))
    for name, (stem, suffix) in parted.items():
        path = folder + name
        if suffix in UNSUPPORTED:
            yield Entry(path, path, problem=UNSUPPORTED[suffix])
        elif suffix not in SLIDE_SUFFIXES:
            continue
        elif given:
            yield Entry(path, path)
        elif _is_side_image(name):
            # `CD68_macro.tif` may be a stain for macrophages, unless a slide `CD68` lies beside it.
            owner = _SIDE_IMAGE_ENDING.sub("", stem)
            is_doubtful = suffix not in PICTURE_SUFFIXES and owner != "" and owner not in stems
            yield Entry(path, path, problem=_SIDE_IMAGE, is_shown=is_doubtful)
        elif not (suffix == ".jpg" and stem.startswith(in_pieces)):
            yield Entry(path, path)


def _is_side_image(name: str) -> bool:
    stem, suffix = split(name)
    if suffix not in PLAIN_SUFFIXES or not ("label" in stem or "macro" in stem):
        return False
    return bool(
        _SIDE_IMAGE_ENDING.search(stem)
        or (suffix in PICTURE_SUFFIXES and _SIDE_IMAGE_WORD.search(name))
    )
