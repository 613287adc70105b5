"""Turning a tile cut from a TIFF or DICOM file into a JPEG that stands alone, or into pixels."""

import struct
from typing import NamedTuple

import simplejpeg

from ..errors import UnreadableTileError
from ..reader import Pixels

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _ADOBE, _SCAN = 0xE0, 0xEE, 0xDA
_EXIF, _ICC = 0xE1, 0xE2
_HUFFMAN_FRAMES = {0xC0, 0xC1, 0xC2}
"""Browsers decode these, but neither lossless nor arithmetic-coded JPEG."""
_PROGRESSIVE = 0xC2
_MAX_SEGMENTS = 64


class JpegHeader(NamedTuple):
    size: tuple[int, int]
    names_color_space: bool
    subsampled: bool
    height_at: int
    """Where in the data the height is written."""
    progressive: bool


def parse_jpeg_header(data: bytes) -> JpegHeader | None:
    """Give None unless this is a whole 8-bit colour JPEG that every browser shows alike."""
    if not data.startswith(_START) or _END not in data[-16:]:
        return None
    at, frame_at, frame, named = 2, 0, None, False
    for _ in range(_MAX_SEGMENTS):
        if at + 4 > len(data) or data[at] != 0xFF:
            return None
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker == _SCAN:
            break
        if marker in (_EXIF, _ICC):  # A browser would turn or recolour the tile by these.
            return None
        if marker in _HUFFMAN_FRAMES:
            frame_at, frame = at, data[at + 4 : at + 2 + length]
        named = named or marker in (_JFIF, _ADOBE)
        at += 2 + length
    if frame is None or len(frame) != 15 or frame[0] != 8:
        return None
    height, width = struct.unpack_from(">HH", frame, 1)
    progressive = data[frame_at + 1] == _PROGRESSIVE
    return JpegHeader((width, height), named, frame[7] != frame[10], frame_at + 5, progressive)


def standalone_jpeg(
    data: bytes, size: tuple[int, int], *, tables: bytes | None, rgb: bool, rows: int | None = None
) -> bytes | None:
    """Splice in what the container held for the tile: its shared tables and its colour space.

    `rows` cuts the padding off a tile on the bottom edge, with no decoding and no loss: a decoder
    stops at the height in the header.
    """
    header = parse_jpeg_header(data)
    if header is None or header.size != size:
        return None
    if rows is not None and rows < size[1]:
        if header.progressive:
            return None
        data = data[: header.height_at] + rows.to_bytes(2) + data[header.height_at + 2 :]
    parts = [_START]
    if not header.names_color_space:
        # Without Adobe's marker a browser takes Aperio's RGB for YCbCr, and shows false colours.
        is_ycbcr = header.subsampled or not rgb
        parts.append(b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00" + bytes([is_ycbcr]))
    if tables:
        parts.append(tables[2 : tables.rfind(_END)])
    return b"".join([*parts, data[2:]]) if len(parts) > 1 else data


def decode_jpeg(jpeg: bytes, size: tuple[int, int] = (0, 0)) -> Pixels:
    """Given half the size, libjpeg averages as it decodes, in less time than a full decode."""
    width, height = size
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(
            jpeg, min_width=width, min_height=height, strict=False
        )
    except ValueError as error:
        raise UnreadableTileError(f"the file's tile is corrupt: {error}") from error
    return pixels


def halved_jpeg(jpeg: bytes, block_size: tuple[int, int], size: tuple[int, int]) -> Pixels | None:
    """Decode the `size` pixels of image in a block at half their size."""
    if any(side % 2 for side in (*size, *block_size)):  # The last would be averaged with padding.
        return None
    pixels = decode_jpeg(jpeg, (block_size[0] // 2, block_size[1] // 2))
    is_halved = pixels.shape[1] == block_size[0] // 2  # A tiny one may have been shrunk further.
    return pixels[: size[1] // 2, : size[0] // 2] if is_halved else None
