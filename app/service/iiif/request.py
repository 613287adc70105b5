"""Reads the region, size, rotation, quality and format of an IIIF image request."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from ...slides.errors import InvalidRequestError
from ...slides.reader import Box

MAX_SIDE_PX = 8192
MAX_AREA_PX = 4096 * 4096
MAX_ROTATED_AREA_PX = 2 * MAX_AREA_PX
"""What the largest square needs at 45°."""

QUALITIES = ("default", "color", "gray", "bitonal")
SUFFIXES = {"jpg": "jpeg", "png": "png", "webp": "webp"}
"""For each IIIF format, the slide's name for it."""

_WHOLE = r"([0-9]{1,12})"
_DECIMAL = r"([0-9]{1,12}(?:\.[0-9]{1,30})?)"
_PIXEL_REGION = re.compile(",".join([_WHOLE] * 4))
_PERCENT_REGION = re.compile("pct:" + ",".join([_DECIMAL] * 4))
_PIXEL_SIZE = re.compile(f"(!)?{_WHOLE}?,{_WHOLE}?")
_PERCENT_SIZE = re.compile(f"pct:{_DECIMAL}")
_ROTATION = re.compile(f"(!)?{_DECIMAL}")

Size = tuple[int, int]


class ImageRequest(NamedTuple):
    region: Box
    """In pixels at full resolution, and inside the slide."""
    size: Size
    """Before rotation."""
    mirrored: bool
    degrees: float
    """Clockwise, after mirroring; at least 0 and less than 360."""
    quality: str
    suffix: str

    @property
    def is_plain(self) -> bool:
        """Whether it only cuts and scales."""
        return not (self.mirrored or self.degrees) and self.quality in ("default", "color")


def parse_request(whole: Size, region: str, size: str, rotation: str, file: str) -> ImageRequest:
    """Read the last four parts of an image's URL, for a slide of this size."""
    box = _region(region, *whole)
    scaled = _size(size, *box.size)
    match = _ROTATION.fullmatch(rotation)
    if not match or float(match[2]) > 360:
        raise _invalid("rotation", rotation, "is not from 0 to 360 degrees, with ! first to mirror")
    degrees = float(match[2]) % 360
    if degrees % 90 and _rotated_area(scaled, degrees) > MAX_ROTATED_AREA_PX + 1:
        raise _invalid("rotation", rotation, f"needs more than {MAX_ROTATED_AREA_PX} pixels")
    quality, _, image_format = file.partition(".")
    if quality not in QUALITIES:
        raise _invalid("quality", quality, f"is none of {', '.join(QUALITIES)}")
    if image_format not in SUFFIXES:
        raise _invalid("format", image_format, f"is none of {', '.join(SUFFIXES)}")
    return ImageRequest(box, scaled, bool(match[1]), degrees, quality, SUFFIXES[image_format])


def is_within_limits(size: Size) -> bool:
    return max(size) <= MAX_SIDE_PX and size[0] * size[1] <= MAX_AREA_PX


def _region(text: str, width: int, height: int) -> Box:
    if text == "full":
        return Box(0, 0, width, height)
    if text == "square":
        side = min(width, height)
        left, top = (width - side) // 2, (height - side) // 2
        return Box(left, top, left + side, top + side)
    if match := _PIXEL_REGION.fullmatch(text):
        left, top, across, down = map(int, match.groups())
    elif match := _PERCENT_REGION.fullmatch(text):
        shares = zip(match.groups(), (width, height) * 2, strict=True)
        left, top, across, down = (_nearest(Fraction(share) * side / 100) for share, side in shares)
    else:
        raise _invalid("region", text, "is none of full, square, X,Y,W,H and pct:X,Y,W,H")
    box = Box(left, top, min(left + across, width), min(top + down, height))
    if min(box.size) < 1:
        raise _invalid("region", text, f"is empty, or outside the slide's {width} × {height}")
    return box


def _size(text: str, width: int, height: int) -> Size:
    may_enlarge, form = text.startswith("^"), text.removeprefix("^")
    match = _PIXEL_SIZE.fullmatch(form)
    if match and match[2] and match[3] and not match[1]:
        size = int(match[2]), int(match[3])
    elif match and match[2] and match[3]:
        scale = min(Fraction(int(match[2]), width), Fraction(int(match[3]), height))
        # The specification can also be read as giving the region unscaled; its validator refuses.
        if scale > 1 and not may_enlarge:
            raise _larger_than_region(text, width, height)
        size = _fitted(width, height, scale)
    elif match and (match[2] or match[3]) and not match[1]:
        scale = Fraction(int(match[2]), width) if match[2] else Fraction(int(match[3]), height)
        size = _scaled(width, height, scale)
    elif form == "max":
        size = _fitted(width, height, Fraction(MAX_SIDE_PX if may_enlarge else 1))
    elif percent := _PERCENT_SIZE.fullmatch(form):
        scale = Fraction(percent[1]) / 100
        if scale > 1 and not may_enlarge:
            raise _larger_than_region(text, width, height)
        size = _scaled(width, height, scale) if scale * max(width, height) >= 1 else (0, 0)
    else:
        raise _invalid("size", text, "is none of max, W,H  W,  ,H  !W,H and pct:N")
    if min(size) < 1:
        raise _invalid("size", text, "is less than a pixel")
    if not may_enlarge and (size[0] > width or size[1] > height):
        raise _larger_than_region(text, width, height)
    if not is_within_limits(size):
        limits = f"{MAX_SIDE_PX} pixels a side, or {MAX_AREA_PX} in all"
        raise _invalid("size", text, f"is more than {limits}")
    return size


def _scaled(width: int, height: int, scale: Fraction) -> Size:
    """The shorter side of a sliver keeps one pixel."""
    least = 1 if scale else 0
    return max(_nearest(width * scale), least), max(_nearest(height * scale), least)


def _fitted(width: int, height: int, scale: Fraction) -> Size:
    """Scale by this much or, past the limits, by as much as they allow."""
    scale = min(scale, Fraction(MAX_SIDE_PX, max(width, height)))
    if is_within_limits(size := _scaled(width, height, scale)):
        return size
    return math.isqrt(MAX_AREA_PX * width // height), math.isqrt(MAX_AREA_PX * height // width)


def _nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def _rotated_area(size: Size, degrees: float) -> float:
    sine, cosine = abs(math.sin(math.radians(degrees))), abs(math.cos(math.radians(degrees)))
    return (size[0] * cosine + size[1] * sine) * (size[0] * sine + size[1] * cosine)


def _larger_than_region(text: str, width: int, height: int) -> InvalidRequestError:
    return _invalid("size", text, f"is larger than the region's {width} × {height}: put ^ first")


def _invalid(part: str, text: str, fault: str) -> InvalidRequestError:
    return InvalidRequestError(f"the {part} {text[:60]!r} {fault}")
