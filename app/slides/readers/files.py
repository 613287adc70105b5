"""Reading a stretch of a file without keeping it open."""

import os

from ..errors import UnreadableTileError

_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_bytes(path: str, offset: int, length: int) -> bytes:
    """Open the file for each read: no lock, no handle to bound, and Windows can replace it."""
    descriptor = os.open(path, _FLAGS)
    try:
        if offset + length > os.fstat(descriptor).st_size:
            raise UnreadableTileError("the file ends before this tile does")
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, length)
    finally:
        os.close(descriptor)
