"""The colour and window that each channel starts with."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..errors import UnreadableTileError
from ..reader import WHITE, Box, Pixels, Reader, Rgb
from .channels import ChannelSetting

VISIBLE_AT_FIRST = 6
"""More than this add up to white."""

PALETTE: tuple[Rgb, ...] = (
    (0, 80, 255),
    (0, 255, 0),
    (255, 0, 0),
    (255, 255, 0),
    (255, 0, 255),
    (0, 255, 255),
    (255, 140, 0),
)
PATCH_PX = 256
PATCHES_ACROSS = 4
WINDOW_PERCENTILES = (2, 99.9)


@dataclass(frozen=True)
class Channel:
    name: str
    setting: ChannelSetting
    minimum: float
    maximum: float
    """With `minimum`, the range that a slider should offer."""
    visible: bool


def automatic_channels(reader: Reader) -> tuple[Channel, ...]:
    stains = reader.info.stains
    channels = []
    for index, stain in enumerate(stains):
        values = _sample(reader, index)
        low, high = _window(values)
        color = stain.color or (PALETTE[index % len(PALETTE)] if len(stains) > 1 else WHITE)
        channels.append(
            Channel(
                name=stain.name or f"Channel {index + 1}",
                setting=ChannelSetting(index, color, low, high),
                minimum=min(low, float(values.min(initial=0))),
                maximum=max(high, _full_scale(values)),
                visible=index < VISIBLE_AT_FIRST,
            )
        )
    if reader.info.camera_rgb:
        top = max(channel.maximum for channel in channels)
        return tuple(
            replace(channel, setting=channel.setting._replace(low=0.0, high=top), maximum=top)
            for channel in channels
        )
    shown = [channel.setting.color for channel in channels if channel.visible]
    return tuple(_with_headroom(channel, shown) for channel in channels)


def _with_headroom(channel: Channel, shown: list[Rgb]) -> Channel:
    """Widen the window of a channel that shares a primary with others, lest their sum clip."""
    _, color, low, high = channel.setting
    crowding = np.max(np.sum(shown, axis=0) * np.array(color)) / 255**2
    high = float(f"{low + (high - low) * max(crowding, 1) ** 0.75:.5g}")
    setting = channel.setting._replace(high=max(high, channel.setting.high))
    return replace(channel, setting=setting, maximum=max(channel.maximum, high))


def _window(values: Pixels) -> tuple[float, float]:
    """Span the signal. Zeros are mostly unscanned area, and a few hot pixels are no signal."""
    signal = values[values != 0].astype(np.float64)
    if not signal.size:
        return 0.0, max(_full_scale(values), 1.0)
    low, high = (float(f"{edge:.5g}") for edge in np.percentile(signal, WINDOW_PERCENTILES))
    if values.dtype.kind != "f":
        low, high = float(round(low)), float(round(high))
    if high - low > 0.1 * abs(high):
        return low, high
    # An even signal, such as a mask, has no floor to take away.
    return (0.0, high) if high > 0 else (low, low + 1)


def _full_scale(values: Pixels) -> float:
    """The top of the camera's range: a 12-bit camera's files are 16-bit too."""
    brightest = values.max(initial=0)
    if values.dtype.kind == "f":
        return float(brightest)
    return float(2 ** max(int(brightest).bit_length(), 8) - 1)


def _sample(reader: Reader, channel: int) -> Pixels:
    """Read patches of a coarse level, and more at full size where they are bright.

    Averaging dims small bright cells, so a window taken from the coarse level alone burns them out.
    """
    levels = reader.info.levels
    wide_enough = [i for i, level in enumerate(levels) if max(level[:2]) >= 2 * PATCH_PX]
    coarse = max(wide_enough, default=0)
    scale = levels[coarse].downsample
    patches, peaks = [], []
    for box in _spread_boxes(levels[coarse].width, levels[coarse].height):
        with suppress(UnreadableTileError):
            patch = reader.read(coarse, box, channel)
            row, column = divmod(int(np.argmax(patch)), patch.shape[1])
            patches.append(patch)
            peaks.append((patch[row, column], (box.left + column) * scale, (box.top + row) * scale))
    if not patches:
        raise UnreadableTileError(f"no part of channel {channel} can be decoded")
    for _, x, y in sorted(peaks)[-3:] if coarse else []:
        with suppress(UnreadableTileError):
            patches.append(reader.read(0, _patch_at(x, y, *levels[0][:2]), channel))
    values = np.concatenate([patch[::2, ::2].ravel() for patch in patches])
    finite: Pixels = values[np.isfinite(values)]
    return finite


def _spread_boxes(width: int, height: int) -> Iterator[Box]:
    places = (np.arange(PATCHES_ACROSS) + 0.5) / PATCHES_ACROSS
    yield from sorted(
        {_patch_at(x * width, y * height, width, height) for x, y in product(places, places)}
    )


def _patch_at(x: float, y: float, width: int, height: int) -> Box:
    left, top = (
        int(min(at, end - 1)) // PATCH_PX * PATCH_PX for at, end in ((x, width), (y, height))
    )
    return Box(left, top, min(left + PATCH_PX, width), min(top + PATCH_PX, height))
