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
    length: int
    """In bytes, up to and with the marker that starts the pixels."""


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
    else:
        return None
    if frame is None or len(frame) != 15 or frame[0] != 8:
        return None
    height, width = struct.unpack_from(">HH", frame, 1)
    progressive = data[frame_at + 1] == _PROGRESSIVE
    subsampled = frame[7] != frame[10]
    return JpegHeader((width, height), named, subsampled, frame_at + 5, progressive, at + 2)


class JpegTiles:
    """Splices into each tile of one image what its container holds: tables and a colour space."""

    def __init__(self, size: tuple[int, int], *, tables: bytes | None = None, rgb: bool) -> None:
        self._size = size
        self._tables = tables[2 : tables.rfind(_END)] if tables else b""
        self._is_rgb = rgb
        self._last: tuple[bytes, bytes, JpegHeader] | None = None
        """The last tile's header, as it was and as it became. Most tiles have the very same."""

    def standalone(self, data: bytes, rows: int | None = None) -> bytes | None:
        """Give a JPEG file, or None if the tile is not one that every browser shows alike.

        `rows` cuts the padding off a tile on the bottom edge, with no decoding and no loss: a
        decoder stops at the height in the header.
        """
        known = self._last
        if not (known and data.startswith(known[0]) and _END in data[-16:]):
            header = parse_jpeg_header(data)
            if header is None or header.size != self._size:
                return None
            stored = data[: header.length]
            known = self._last = stored, self._spliced(stored, header), header
        stored, head, header = known
        if rows is not None and rows < self._size[1]:
            if header.progressive:
                return None
            at = header.height_at + len(head) - len(stored)
            head = head[:at] + rows.to_bytes(2) + head[at + 2 :]
        return head + data[len(stored) :]

    def halved(self, data: bytes, size: tuple[int, int]) -> Pixels | None:
        """Decode the `size` pixels of image in a tile at half their size."""
        width, height = self._size
        if (size[0] | size[1] | width | height) & 1:  # The last would be averaged with padding.
            return None
        if not (jpeg := self.standalone(data)):
            return None
        pixels = decode_jpeg(jpeg, (width // 2, height // 2))
        is_halved = pixels.shape[1] == width // 2  # A tiny one may have been shrunk further.
        return pixels[: size[1] // 2, : size[0] // 2] if is_halved else None

    def _spliced(self, stored: bytes, header: JpegHeader) -> bytes:
        color_space = b""
        if not header.names_color_space:
            # Without Adobe's marker a browser takes Aperio's RGB for YCbCr: false colours.
            is_ycbcr = header.subsampled or not self._is_rgb
            color_space = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00" + bytes([is_ycbcr])
        return _START + color_space + self._tables + stored[2:]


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
