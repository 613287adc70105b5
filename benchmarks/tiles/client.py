"""A small HTTP client that fetches over six connections, as a browser does."""

import asyncio
import math
import re
import time
from collections.abc import Callable, Iterable, Sequence

CONNECTIONS = 6

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RefusedError(Exception):
    pass


def fetch(
    port: int,
    paths: Iterable[str],
    *,
    seconds: float = math.inf,
    keep: int = 0,
    first: Sequence[str] = (),
    on_start: Callable[[], object] = lambda: None,
) -> tuple[int, dict[str, bytes]]:
    """Get paths until they or the time run out. Give their number, and the first `keep` bodies.

    Before that, every connection gets all of `first`, since each may reach another process, and
    then `on_start` is called.
    """
    pending = iter(paths)
    bodies: dict[str, bytes] = {}
    count = 0

    async def prepare() -> _Connection:
        connection = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
        for path in first:
            await _get(connection, port, path)
        return connection

    async def drain(connection: _Connection, deadline: float) -> None:
        nonlocal count
        try:
            while time.monotonic() < deadline and (path := next(pending, None)):
                body = await _get(connection, port, path)
                count += 1
                if len(bodies) < keep:
                    bodies[path] = body
        finally:
            connection[1].close()

    async def run() -> None:
        connections = [await prepare() for _ in range(CONNECTIONS)]
        on_start()
        deadline = time.monotonic() + seconds
        await asyncio.gather(*(drain(connection, deadline) for connection in connections))

    asyncio.run(run())
    return count, bodies


async def _get(connection: _Connection, port: int, path: str) -> bytes:
    reader, writer = connection
    writer.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
    body = await reader.readexactly(int(length[1]) if length else 0)
    if not head.startswith(b"HTTP/1.1 200"):
        raise RefusedError(body.decode())
    return body


def get(port: int, path: str) -> bytes:
    return fetch(port, [path], keep=1)[1][path]
