"""A small HTTP client that fetches over six connections, as a browser does."""

import asyncio
import math
import re
import time
from collections.abc import Iterable

CONNECTIONS = 6


class RefusedError(Exception):
    pass


def fetch(
    port: int, paths: Iterable[str], *, seconds: float = math.inf, keep: int = 0
) -> tuple[int, dict[str, bytes]]:
    """Get paths until they or the time run out. Give their number, and the first `keep` bodies."""
    pending = iter(paths)
    bodies: dict[str, bytes] = {}
    count = 0
    deadline = time.monotonic() + seconds

    async def connection() -> None:
        nonlocal count
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
        try:
            while time.monotonic() < deadline and (path := next(pending, None)):
                writer.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
                body = await reader.readexactly(int(length[1]) if length else 0)
                if not head.startswith(b"HTTP/1.1 200"):
                    raise RefusedError(body.decode())
                count += 1
                if len(bodies) < keep:
                    bodies[path] = body
        finally:
            writer.close()

    async def run() -> None:
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    asyncio.run(run())
    return count, bodies


def get(port: int, path: str) -> bytes:
    return fetch(port, [path], keep=1)[1][path]
