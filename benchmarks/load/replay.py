"""Clients that replay traces at 10 Hz over real sockets."""

import asyncio
import itertools
import random
import sys
from collections.abc import Coroutine, Iterator, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from pydantic_core import to_json
from websockets.asyncio.client import ClientConnection, connect
from websockets.frames import Frame, Opcode

from foreslide.app.traces import read_traces
from foreslide.filters import Sample
from foreslide.filters.cursor.predictor import TICK_MS
from foreslide.filters.synthetic import synthetic_traces

TICK_S = TICK_MS / 1000
Result = TypeVar("Result")


def run(main: Coroutine[Any, Any, Result]) -> Result:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def moving_samples(folder: Path | None) -> list[Sample]:
    """Keep only the ticks at which the cursor moved, so that no session ever rests."""
    samples = []
    for trace in read_traces([folder]) if folder else synthetic_traces():
        ticks = trace.ticks()
        samples += itertools.compress(trace.samples(ticks), trace.moved(ticks))
    return samples


def messages(samples: Sequence[Sample], rng: random.Random, *, viewer: bool) -> Iterator[bytes]:
    """Go through the samples for ever from a random place, on one unbroken clock."""
    start = rng.randrange(len(samples))
    view = {"x": 50_000.0, "y": 50_000.0, "zoom": 1, "width": 1920, "height": 1080}
    for tick in itertools.count():
        before, sample = (samples[(start + tick + step) % len(samples)] for step in (0, 1))
        t = tick * TICK_MS
        path = [(round(when - sample.t + t, 1), x, y) for when, x, y in sample.path]
        message = {"type": "sample", **sample._asdict(), "t": t, "path": path}
        if viewer:
            if sample.buttons:
                view["x"] -= sample.x - before.x
                view["y"] -= sample.y - before.y
            message |= {"gesture": "canvas" if sample.buttons else "hover", "view": view}
        yield to_json(message)


def open_socket(url: str) -> connect:
    return connect(url, proxy=None, compression=None, ping_interval=None, open_timeout=60)


def framed(stream: Iterator[bytes], ticks: int) -> list[bytes]:
    """Encode ahead, so that the client does not run out of CPU before the server does."""
    return [Frame(Opcode.TEXT, next(stream)).serialize(mask=True) for _ in range(ticks)]


async def replay(socket: ClientConnection, frames: Sequence[bytes], begin: float) -> list[float]:
    """Give each reply's delay from when its sample was due, so that a stall hides none."""
    delays = []
    for tick, frame in enumerate(frames):
        due = begin + tick * TICK_S
        await asyncio.sleep(due - perf_counter())
        due = min(due, perf_counter())  # A timer may fire a little early.
        socket.transport.write(frame)
        reply = await socket.recv(decode=False)
        delays.append(perf_counter() - due)
        if not reply.startswith(b'{"type":"prediction"'):
            raise RuntimeError(f"the server answered {reply!r}")
    return delays
