"""Which pages of a TIFF are the slide's levels, channels and side images. OME is in `ome`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from ...errors import SlideError
from ...rendering.channels import MAX_CHANNELS
from ..notices import CUT_SHORT, DAMAGED_METADATA, only_first_time_of
from .metadata import Metadata, read_metadata

Page = TiffPage | TiffFrame

ONLY_SIDE_IMAGES = "it holds only label or macro images, which are never served as a slide"

_SIDE_NAME = re.compile(r"(?:^|\W)(label|macro|overview|thumbnail)(?: image)?\W*$", re.I)
_SIDE_PAGE = re.compile(r"^(label|macro)\b|<ImageType>(label|overview)", re.I | re.M)


class Layout(NamedTuple):
    levels: list[list[Page]]
    """Finest level first; in each, the pages that hold the channels of one focal plane."""
    metadata: Metadata
    planes: int = 1
    side_images: Mapping[str, Callable[[], Page | None]] = {}
    notices: tuple[str, ...] = ()


def find_layout(tiff: TiffFile, plane: int | None) -> Layout:
    """Find the largest image, at its first time point and a focal plane (the middle, if None)."""
    every_series, notices = _series(tiff)
    kinds = [_side_kind(series, len(every_series)) for series in every_series]
    candidates = [series for series, kind in zip(every_series, kinds, strict=True) if not kind]
    if not candidates:
        raise SlideError(ONLY_SIDE_IMAGES)
    main = max(candidates, key=lambda series: area(series.keyframe))
    # tifffile groups only levels that are 2, 3 or 4 times apart.
    others = [
        level
        for series in candidates
        if series is not main
        for level in series.levels
        if level.keyframe.is_tiled and level.keyframe.is_reduced
    ]
    lengths = dict(zip(main.axes, main.shape, strict=True))
    planes = lengths.get("Z", 1)
    plane = planes // 2 if plane is None else plane
    indices = _channel_indices(main, plane)
    if indices is None:
        raise SlideError("it holds fewer images than it declares; save it as a tiled OME-TIFF")
    if None in (first := [main.pages[index] for index in indices]):
        raise SlideError("some of its channels are missing; it may be cut short")
    smaller = [
        [series.pages[index] for index in _channel_indices(series, plane) or []]
        for series in [*main.levels[1:], *others]
    ]
    levels = pyramid_of(cast(list[Page], first), smaller)
    if lengths.get("T", 1) > 1:
        notices.append(only_first_time_of(lengths["T"]))
    side_images = {
        kind: lambda page=series.keyframe: page
        for series, kind in zip(every_series, kinds, strict=True)
        if kind
    }
    metadata = read_metadata(tiff, [page.aspage() for page in levels[0]], indices)
    return Layout(levels, metadata, planes, side_images, tuple(notices))


def pyramid_of(first: list[Page], smaller: Iterable[list[Page | None]]) -> list[list[Page]]:
    """Put in order those sets of pages that are smaller copies of the first."""
    if len(first) * tags_of(first[0]).samplesperpixel > MAX_CHANNELS:
        raise SlideError(f"it has more than {MAX_CHANNELS} channels")
    whole = [cast(list[Page], p) for p in smaller if len(p) == len(first) and None not in p]
    levels = [first]
    for pages in sorted(whole, key=lambda pages: -area(tags_of(pages[0]))):
        page = tags_of(pages[0])
        if 0 < area(page) < area(tags_of(levels[-1][0])) and _is_level_of(tags_of(first[0]), page):
            levels.append(pages)
    return levels


def side_image_kind(name: str, images_in_file: int) -> str | None:
    """Tell from an image's name whether it is a "label", a "macro" or a "thumbnail"."""
    # An image is often named after its specimen, so alone it is trusted only with a short name.
    if (match := _SIDE_NAME.search(name)) and (images_in_file > 1 or len(name) < 16):
        return match[1].lower().replace("overview", "macro")
    return None


def tags_of(page: Page) -> TiffPage:
    """tifffile parses only the first of a run of like pages, whose tags stand for them all."""
    return cast(TiffPage, page.keyframe)


def is_color(page: TiffPage) -> bool:
    """Say whether one page is a whole colour picture."""
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return page.samplesperpixel >= 4
    kinds = PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB
    return page.photometric in kinds and page.samplesperpixel >= 3


def area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _series(tiff: TiffFile) -> tuple[list[TiffPageSeries], list[str]]:
    """Give the file's images, and notices of any damage that tifffile passed over."""
    handle, sizes = tiff.filehandle, tiff.tiff
    try:
        series = tiff.series
        handle.seek(tiff.pages.next_page_offset or 0)
        # The last directory of a whole file points nowhere.
        notices = [] if handle.read(sizes.offsetsize) == bytes(sizes.offsetsize) else [CUT_SHORT]
    except Exception:  # One damaged directory; those before it may be sound.
        series, notices = _pages_as_series(tiff), [CUT_SHORT]
    first = tiff.pages.first
    if any(not 8 <= offset < handle.size for offset in first.subifds or ()):
        notices.append(CUT_SHORT)
    handle.seek(first.offset)
    declared = int.from_bytes(
        handle.read(sizes.tagnosize), "little" if sizes.byteorder == "<" else "big"
    )
    if len(first.tags) < declared:
        notices.append(DAMAGED_METADATA)
    return series, notices


def _pages_as_series(tiff: TiffFile) -> list[TiffPageSeries]:
    pages = [tiff.pages.first]
    with suppress(Exception):
        while True:
            pages.append(tiff.pages[len(pages)].aspage())
    series = [TiffPageSeries([page]) for page in pages]
    series[0].levels.extend(series[1:])
    return series[:1]


def _side_kind(series: TiffPageSeries, images_in_file: int) -> str | None:
    if match := _SIDE_PAGE.search(series.keyframe.description):
        return side_image_kind(match[1] or match[2], images_in_file)
    return side_image_kind(series.name, images_in_file)


def _is_level_of(first: TiffPage, page: TiffPage) -> bool:
    """A smaller copy has the same shape and kind of pixel; a label or a macro does not."""
    across, down = page.imagewidth / first.imagewidth, page.imagelength / first.imagelength
    return (
        abs(across - down) <= 2 / first.imagewidth + 2 / first.imagelength + 0.002 * across
        and (page.dtype, page.samplesperpixel) == (first.dtype, first.samplesperpixel)
        and (page.is_tiled or page.is_subifd or not first.is_tiled or page.is_qpi)
        and not _SIDE_PAGE.search(page.description)
    )


def _channel_indices(series: TiffPageSeries, plane: int) -> list[int] | None:
    """Pick one page for each channel. Gives None if the series lacks some of its pages."""
    page = series.keyframe
    stack = list(zip(series.axes, series.shape, strict=True))[: series.axes.find("Y")]
    if page.planarconfig == 2 and page.samplesperpixel > 1:
        stack.pop()
    shape, axes = [length for _, length in stack], [axis for axis, _ in stack]
    if math.prod(shape) != len(series.pages) or plane >= dict(stack).get("Z", 1):
        return None
    channel_axis = next((axis for axis in "CQI" if axis in axes and not is_color(page)), None)
    picks = tuple(
        slice(None)
        if axis == channel_axis and axis not in axes[at + 1 :]
        else (axis == "Z") * plane
        for at, axis in enumerate(axes)
    )
    indices: list[int] = np.arange(len(series.pages)).reshape(shape)[picks].ravel().tolist()
    return indices[: MAX_CHANNELS + 1]
