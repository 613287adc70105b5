"""Decoding a JPEG 2000 tile, whole or at half its size."""

import struct

import imagecodecs
import numpy as np

from ..errors import UnreadableTileError
from ..reader import Pixels

_START = b"\xff\x4f\xff\x51"
_CODING, _QUANTIZATION, _COMMENT, _TILE_PART = 0x52, 0x5C, 0x64, 0x90
_SIZES_AT, _COMPONENTS_AT = 8, 42
_RESOLUTION_FIRST, _LAYER_FIRST = (1, 2), 0
"""Orders of packets, as the coding segment numbers them."""


def decode_jpeg2000(data: bytes) -> Pixels:
    try:
        return np.atleast_3d(imagecodecs.jpeg2k_decode(data))
    except (imagecodecs.Jpeg2kError, ValueError, NotImplementedError) as error:
        raise UnreadableTileError(f"the file's tile is corrupt: {error}") from error


def declared_size(data: bytes) -> tuple[int, int] | None:
    """Give None for anything but a bare codestream."""
    if not data.startswith(_START) or len(data) < _COMPONENTS_AT + 3:
        return None
    width, height = struct.unpack_from(">II", data, _SIZES_AT)
    return width, height


def decodes_to_rgb(data: bytes) -> bool:
    """Say whether the decoder turns YCbCr into RGB, as it does when the chroma is subsampled."""
    return data.startswith(_START) and data[_COMPONENTS_AT + 4 : _COMPONENTS_AT + 5] > b"\1"


def halved_codestream(data: bytes) -> bytes | None:
    """Rewrite the header to describe an image of half the size, with one resolution fewer.

    OpenJPEG can skip the finest resolution, which is most of the work, but imagecodecs has no
    option for that, and Pillow's build is several times slower. When that resolution's packets
    come last, the rest are a valid image by themselves. Gives None for any other layout.
    """
    try:
        return _halve(data) if data.startswith(_START) else None
    except (struct.error, IndexError):
        return None


def _halve(data: bytes) -> bytes | None:
    width, height, left, top, tile_width, tile_height, *origin = struct.unpack_from(
        ">8I", data, _SIZES_AT
    )
    is_one_tile = tile_width >= width and tile_height >= height
    if left or top or any(origin) or not is_one_tile or width % 4 or height % 4:
        return None
    at = 4 + int.from_bytes(data[4:6])
    sizes = struct.pack(">8I", *(width // 2, height // 2, 0, 0) * 2)
    parts = [data[:_SIZES_AT], sizes, data[_SIZES_AT + len(sizes) : at]]
    while (marker := data[at + 1]) != _TILE_PART:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        body = bytearray(data[at + 4 : end])
        if marker == _CODING:
            style, order, layers, _, levels = struct.unpack_from(">BBHBB", body)
            if not levels or not (
                order in _RESOLUTION_FIRST or (order, layers) == (_LAYER_FIRST, 1)
            ):
                return None
            body[5] -= 1
            del body[len(body) - (style & 1) :]  # The finest resolution's precinct size.
        elif marker == _QUANTIZATION:
            bytes_per_band = (1, 0, 2)[body[0] & 31]
            del body[len(body) - 3 * bytes_per_band :]
        elif marker != _COMMENT:
            return None
        parts += [data[at : at + 2], (len(body) + 2).to_bytes(2), bytes(body)]
        at = end
    has_own_settings = data[at + 12 : at + 14] != b"\xff\x93"
    return None if has_own_settings else b"".join([*parts, data[at:]])
