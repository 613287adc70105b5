"""Fluorescence: how each channel is shown, and the composite of several."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import InvalidChannelsError
from ..reader import Pixels, Rgb

MAX_CHANNELS = 128
MAX_INTENSITY = 1e30

_NUMBER = r"(-?[0-9.]{1,40}(?:e[-+]?[0-9]{1,3})?)"
_SETTING = re.compile(rf"([0-9]{{1,3}}):#?([0-9a-f]{{6}}):{_NUMBER}:{_NUMBER}", re.IGNORECASE)


class ChannelSetting(NamedTuple):
    """Show a channel from black at `low` to its full colour at `high`."""

    channel: int
    color: Rgb
    low: float
    high: float


def parse_channels(text: str, channel_count: int) -> tuple[ChannelSetting, ...]:
    """Read `INDEX:RRGGBB:LOW:HIGH,...`."""
    settings: dict[int, ChannelSetting] = {}
    for part in text.split(",", MAX_CHANNELS) if text else []:
        setting = _parse_setting(part)
        if setting.channel >= channel_count:
            raise InvalidChannelsError(
                f"there is no channel {setting.channel}: the slide has {channel_count}, "
                "counted from 0"
            )
        if setting.channel in settings:
            raise InvalidChannelsError(f"channel {setting.channel} is given twice")
        settings[setting.channel] = setting
    return tuple(sorted(settings.values()))


def _parse_setting(text: str) -> ChannelSetting:
    malformed = InvalidChannelsError(f"{text[:60]!r} is not INDEX:RRGGBB:LOW:HIGH")
    if not (match := _SETTING.fullmatch(text)):
        raise malformed
    try:
        low, high = float(match[3]), float(match[4])
    except ValueError:
        raise malformed from None
    if not -MAX_INTENSITY < low < high < MAX_INTENSITY:
        raise InvalidChannelsError(f"in {text!r}, LOW must be below HIGH, and both finite")
    red, green, blue = bytes.fromhex(match[2])
    return ChannelSetting(int(match[1]), (red, green, blue), low, high)


def composite(
    settings: tuple[ChannelSetting, ...], size: tuple[int, int], read: Callable[[int], Pixels]
) -> Pixels:
    """Add the channels' light together, as it would add in an eyepiece."""
    light = np.full((3, size[1], size[0]), 0.5, np.float32)  # The half rounds to nearest.
    for setting in settings:
        share = _window(read(setting.channel), setting.low, setting.high)
        for plane, strength in zip(light, setting.color, strict=True):
            if strength:
                plane += share * strength
    return np.stack(list(np.minimum(light, 255).astype(np.uint8)), axis=-1)


def _window(pixels: Pixels, low: float, high: float) -> Pixels:
    share = np.fmin(np.fmax(pixels, low, dtype=np.float32), high)  # fmax also turns NaN into low.
    share -= low
    share *= min(1 / (high - low), MAX_INTENSITY)
    return share
