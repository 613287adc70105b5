"""Which pages of a TIFF are the slide's levels and channels, and which are never shown."""

import math
import re
from typing import NamedTuple, cast

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from ...errors import SlideError
from ...rendering.channels import MAX_CHANNELS

Page = TiffPage | TiffFrame

JPEG_COMPRESSIONS: set[int] = {COMPRESSION.JPEG, COMPRESSION.ALT_JPEG}
_SIDE_IMAGE = re.compile(r"(?:^|\W)(?:label|macro|overview|thumbnail)(?: image)?\W*$", re.I)
_SIDE_PAGE = re.compile(r"^(?:label|macro)\b|<ImageType>(?:label|overview)", re.I | re.M)


class OtherReaderError(Exception):
    """The file needs work, such as a colour conversion, that OpenSlide or Pillow does."""


class Layout(NamedTuple):
    series: TiffPageSeries
    levels: list[list[Page]]
    """Finest level first; in each, the pages that hold the channels."""


def find_layout(tiff: TiffFile) -> Layout:
    if not tiff.pages:
        raise SlideError("it holds no image; it may be cut short or still being copied")
    candidates = [series for series in tiff.series if not _is_side_image(series, tiff)]
    if not candidates:
        raise SlideError("it holds only label or macro images, which are never served")
    main = max(candidates, key=lambda series: _area(series.keyframe))
    first = main.keyframe
    _check_decodable(first)
    found = list(main.levels)
    if not tiff.is_ome:  # tifffile groups only levels that are 2, 3 or 4 times apart.
        found += [
            level
            for series in candidates
            if series is not main
            for level in series.levels
            if level.keyframe.is_tiled and level.keyframe.is_reduced
        ]
    levels = [_channel_pages(main)]
    for series in sorted(found, key=lambda series: -_area(series.keyframe)):
        pages = _channel_pages(series)
        is_next = _area(series.keyframe) < _area(tags_of(levels[-1][0]))
        if is_next and len(pages) == len(levels[0]) and _is_level_of(first, series.keyframe):
            levels.append(pages)
    if first.is_svs and not all(all(pages[0].databytecounts) for pages in levels):
        raise OtherReaderError  # Some scanners drop tiles of tissue; OpenSlide makes them up.
    return Layout(main, levels)


def tags_of(page: Page) -> TiffPage:
    """tifffile parses only the first of a run of like pages, whose tags stand for them all."""
    return cast(TiffPage, page.keyframe)


def is_color(page: TiffPage) -> bool:
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    return is_rgb and page.samplesperpixel >= 3


def _area(page: TiffPage) -> int:
    return page.imagewidth * page.imagelength


def _is_side_image(series: TiffPageSeries, tiff: TiffFile) -> bool:
    # An OME image is often named after its specimen, so only a short name is trusted to say this.
    named = _SIDE_IMAGE.search(series.name) and (len(tiff.series) > 1 or len(series.name) < 16)
    return bool(named or _SIDE_PAGE.search(series.keyframe.description))


def _is_level_of(first: TiffPage, page: TiffPage) -> bool:
    """A smaller copy has the same shape and kind of pixel; a label or a macro does not."""
    across, down = page.imagewidth / first.imagewidth, page.imagelength / first.imagelength
    return (
        abs(across - down) <= 2 / first.imagewidth + 2 / first.imagelength + 0.002 * across
        and (page.dtype, page.samplesperpixel) == (first.dtype, first.samplesperpixel)
        and (page.is_tiled or page.is_subifd or not first.is_tiled or page.is_qpi)
        and not _SIDE_PAGE.search(page.description)
    )


def _check_decodable(page: TiffPage) -> None:
    if not _area(page) or page.dtype is None or page.dtype.kind == "c" or page.imagedepth > 1:
        raise SlideError("its first image is empty, a volume, or of an unknown kind of pixel")
    if page.compression not in TIFF.DECOMPRESSORS:
        raise SlideError(f"its TIFF compression, number {int(page.compression)}, is not supported")
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in TIFF.IMAGE_COMPRESSIONS
    )
    if not plain or page.bitspersample < 8 or page.compression == COMPRESSION.APERIO_JP2000_YCBC:
        raise OtherReaderError


def _channel_pages(series: TiffPageSeries) -> list[Page]:
    """Pick one page for each channel: at the first time point, and the middle of a focus stack."""
    page = series.keyframe
    stack = list(zip(series.axes, series.shape, strict=True))[: series.axes.index("Y")]
    if page.planarconfig == 2 and page.samplesperpixel > 1:
        stack.pop()
    shape = [length for _, length in stack]
    if math.prod(shape) != len(series.pages):
        raise SlideError("it holds fewer images than it declares; save it as a tiled OME-TIFF")
    axes = [axis for axis, _ in stack]
    channel_axis = next((axis for axis in "CQI" if axis in axes and not is_color(page)), None)
    picks = tuple(
        slice(None)
        if axis == channel_axis and axis not in axes[at + 1 :]
        else (axis == "Z") * (n // 2)
        for at, (axis, n) in enumerate(stack)
    )
    indices = np.arange(len(series.pages)).reshape(shape)[picks].ravel()
    if len(indices) * page.samplesperpixel > MAX_CHANNELS:
        raise SlideError(f"it has more than {MAX_CHANNELS} channels")
    pages = [series.pages[int(index)] for index in indices]
    present = [page for page in pages if page is not None]
    if len(present) < len(pages):
        raise SlideError("some of its channels are in a file that is missing")
    return present
