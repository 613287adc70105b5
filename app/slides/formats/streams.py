"""A file stream for third-party parsers that tells a storage fault from a damaged file.

tifffile and Pillow may swallow or reword an error of the stream. This one remembers the error, and
raises it again once the parser is done.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from ..errors import STORAGE_FAULTS, SlideError
from ..files import SlideFile
from ..work import checkpoint


class _WatchedStream(io.RawIOBase):
    def __init__(self, stream: BinaryIO, size: int) -> None:
        self.fault: Exception | None = None
        self._stream = stream
        self._size = size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(min(offset, self._size), whence)

    def read(self, size: int | None = -1) -> bytes:
        try:
            checkpoint()
            return self._stream.read(-1 if size is None else min(size, self._size))
        except (OSError, *STORAGE_FAULTS) as error:
            self.fault = error
            raise

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        data = self.read(len(target))
        target[: len(data)] = data
        return len(data)


@contextmanager
def stream_for_parser(file: SlideFile) -> Iterator[BinaryIO]:
    """A storage fault is raised as it was, even if the parser caught it or made it another error.

    A parser's own `OSError` is about the file's content, and becomes a `SlideError`.
    """
    with file.open() as stream:
        watched = _WatchedStream(stream, file.size)
        try:
            yield cast(BinaryIO, watched)
        except Exception as error:
            if watched.fault is None and isinstance(error, OSError) and error.errno is None:
                raise SlideError(str(error)) from error
            if watched.fault is None:
                raise
        if watched.fault:
            raise watched.fault
