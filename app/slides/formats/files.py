"""Reading a stretch of a file without keeping it open."""

import os
import sys
from pathlib import Path

from ..errors import UnreadableTileError

_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read_bytes(path: str, offset: int, length: int, *, wait: bool = True) -> bytes:
    """Open the file for each read: no lock, no handle to bound, and Windows can replace it.

    Unless it may `wait`, it raises `BlockingIOError` for bytes that are not in the system's cache.
    """
    descriptor = os.open(path, _FLAGS)
    try:
        if offset + length > os.fstat(descriptor).st_size:
            raise UnreadableTileError("the file ends before this tile does")
        if not wait:
            return _read_cached(descriptor, offset, length)
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, length)
    finally:
        os.close(descriptor)


def is_on_local_disk(path: str) -> bool:
    """Tell whether opening the file never waits for a network, and reading it need not wait."""
    # Linux gives network and FUSE file systems the major device number 0.
    if sys.platform != "linux" or not os.major(Path(path).stat().st_dev):
        return False
    try:
        read_bytes(path, 0, 1, wait=False)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return True


def _read_cached(descriptor: int, offset: int, length: int) -> bytes:
    if sys.platform == "linux":
        buffer = bytearray(length)
        if os.preadv(descriptor, [buffer], offset, os.RWF_NOWAIT) == length:
            return bytes(buffer)
    raise BlockingIOError
