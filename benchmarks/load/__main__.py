"""What a prediction costs the server beside a bare JSON reply, and how long 400 sessions wait."""

import asyncio
import gc
import json
import random
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import psutil
import typer
from websockets.asyncio.client import ClientConnection

from benchmarks.harness.server import Server, running, serve
from foreslide.filters import Sample

from .replay import TICK_S, framed, messages, moving_samples, open_socket, replay, run
from .tiles import tiles_flat_out

ROUNDS = 3
WARM_UP_TICKS = 10
PING_PERIOD_S = 20


def cpu_s(server: Server) -> float:
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def resident_bytes(server: Server) -> int:
    return psutil.Process(server.process.pid).memory_info().rss


class Load:
    def __init__(self, samples: Sequence[Sample], sessions: int, seconds: float) -> None:
        self._samples = samples
        self._sessions = sessions
        self._ticks = round(seconds / TICK_S)
        self._rng = random.Random(0)

    @asynccontextmanager
    async def _open(self, server: Server, count: int) -> AsyncIterator[list[ClientConnection]]:
        async with AsyncExitStack() as stack:
            url = f"{server.ws_url}/v1/predict"
            yield [await stack.enter_async_context(open_socket(url)) for _ in range(count)]

    def _scripts(self, count: int, ticks: int, *, viewer: bool) -> list[list[bytes]]:
        streams = (messages(self._samples, self._rng, viewer=viewer) for _ in range(count))
        return [framed(stream, ticks) for stream in streams]

    async def _replay(self, sockets: list[ClientConnection], scripts: list[list[bytes]]) -> list:
        begin = time.perf_counter() + 0.05
        replays = (
            replay(socket, script, begin + self._rng.random() * TICK_S)
            for socket, script in zip(sockets, scripts, strict=True)
        )
        return [delay for delays in await asyncio.gather(*replays) for delay in delays]

    async def moving(self, server: Server, *, viewer: bool) -> tuple[float, list[float]]:
        """Give the server's CPU seconds, and every reply's delay."""
        scripts = self._scripts(self._sessions, WARM_UP_TICKS + self._ticks, viewer=viewer)
        async with self._open(server, self._sessions) as sockets:
            await self._replay(sockets, [script[:WARM_UP_TICKS] for script in scripts])
            gc.collect()
            gc.disable()  # A pause of the client's is not the server's delay.
            before = cpu_s(server)
            delays = await self._replay(sockets, [script[WARM_UP_TICKS:] for script in scripts])
            gc.enable()
            return cpu_s(server) - before, delays

    async def footprint(self, server: Server) -> dict[str, float]:
        """Measure a fresh server, whose memory no earlier sessions have grown."""
        async with self._open(server, 1) as sockets:
            await self._replay(sockets, self._scripts(1, WARM_UP_TICKS, viewer=True))
        empty_bytes, empty_cpu = resident_bytes(server), await self._idle_cpu(server, 5)
        async with self._open(server, self._sessions) as sockets:
            await self._replay(sockets, self._scripts(self._sessions, 30, viewer=True))
            return {
                "process_mb": empty_bytes / 1e6,
                "session_kb": (resident_bytes(server) - empty_bytes) / self._sessions / 1e3,
                "no_sessions_cpu_percent": empty_cpu,
                "idle_sessions_cpu_percent": await self._idle_cpu(server, PING_PERIOD_S),
            }

    async def _idle_cpu(self, server: Server, seconds: float) -> float:
        before = cpu_s(server)
        await asyncio.sleep(seconds)
        return 100 * (cpu_s(server) - before) / seconds


def summarise(rounds: list[tuple[float, list[float]]]) -> dict[str, float]:
    delays_ms = 1000 * np.concatenate([delays for _, delays in rounds])
    return {
        "cpu_us": 1e6 * sum(cpu for cpu, _ in rounds) / len(delays_ms),
        "p50_ms": float(np.median(delays_ms)),
        "p99_ms": float(np.percentile(delays_ms, 99)),
    }


def measure(load: Load, slides: list[Path]) -> dict[str, Any]:
    with serve() as server, running([sys.executable, "-m", "benchmarks.load.bare"]) as bare:
        results = {"footprint": run(load.footprint(server))}
        cases = {"bare": (bare, False), "cursor": (server, False), "viewer": (server, True)}
        rounds: dict[str, list] = {name: [] for name in cases}
        psutil.cpu_times_percent()
        for _ in range(ROUNDS):  # Interleaved, so that drift in the machine falls on all alike.
            for name, (target, viewer) in cases.items():
                rounds[name].append(run(load.moving(target, viewer=viewer)))
        # A virtual machine's host can take the cores away, and the tail of the delays shows it.
        results["machine"] = {"stolen_cpu_percent": getattr(psutil.cpu_times_percent(), "steal", 0)}
    results |= {name: summarise(rounds[name]) for name in cases}
    for name in ("cursor", "viewer"):
        results[name]["times_bare"] = results[name]["cpu_us"] / results["bare"]["cpu_us"]

    for slide in [None, *slides]:
        paths = [slide] if slide else []
        with serve(*paths, "--max-tile-rate", 1e9) as server, tiles_flat_out(server) as tiles:
            began, first = time.perf_counter(), tiles.value
            figures = summarise([run(load.moving(server, viewer=True)) for _ in range(ROUNDS)])
            del figures["cpu_us"]
            figures["tiles_per_s"] = (tiles.value - first) / (time.perf_counter() - began)
        results[f"viewer with tiles of {slide.name if slide else 'the synthetic slide'}"] = figures
    return results


def main(
    traces: Annotated[Path | None, typer.Option(help="Default: synthetic traces.")] = None,
    slide: Annotated[list[Path] | None, typer.Option(help="Also serve these flat out.")] = None,
    sessions: int = 400,
    seconds: Annotated[float, typer.Option(help="The length of one round.")] = 4,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    results = measure(Load(moving_samples(traces), sessions, seconds), slide or [])
    if as_json:
        print(json.dumps({"sessions": sessions, "synthetic_traces": traces is None, **results}))
        return
    print(f"{sessions} sessions at 10 Hz, on {traces.name if traces else 'synthetic traces'}")
    for name, figures in results.items():
        print(f"{name}: " + ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))


if __name__ == "__main__":
    typer.run(main)
