"""The default `foreslide serve` under load: a prediction's cost and delay, memory, and start-up.

CPU and memory are summed over all of the service's processes. The clients share its cores.
"""

import asyncio
import gc
import json
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
import psutil
import typer
from websockets.asyncio.client import ClientConnection

from benchmarks.harness.server import Server, running, serve, wait_until
from foreslide.filters import Sample

from .replay import TICK_S, framed, messages, moving_samples, open_socket, replay, run
from .tiles import tiles_flat_out

ROUNDS = 3
WARM_UP_TICKS = 10
PING_PERIOD_S = 20
P99_LIMIT_MS = 25
SESSIONS_STEP = 50
MAX_SESSIONS = 1000

Results = dict[str, dict[str, float]]


class Part(StrEnum):
    memory = "memory"
    cost = "cost"
    capacity = "capacity"
    tiles = "tiles"
    start = "start"


class Load:
    def __init__(self, samples: Sequence[Sample], seconds: float) -> None:
        self._samples = samples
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

    async def moving(
        self, server: Server, sessions: int, *, viewer: bool
    ) -> tuple[float, list[float]]:
        """Give the server's CPU seconds, and every reply's delay."""
        scripts = self._scripts(sessions, WARM_UP_TICKS + self._ticks, viewer=viewer)
        async with self._open(server, sessions) as sockets:
            await self._replay(sockets, [script[:WARM_UP_TICKS] for script in scripts])
            gc.collect()
            gc.disable()  # A pause of the client's is not the server's delay.
            before = server.cpu_s()
            delays = await self._replay(sockets, [script[WARM_UP_TICKS:] for script in scripts])
            gc.enable()
            return server.cpu_s() - before, delays

    async def one_prediction(self, server: Server) -> None:
        async with self._open(server, 1) as sockets:
            await self._replay(sockets, self._scripts(1, 1, viewer=True))

    async def footprint(self, server: Server, sessions: int) -> dict[str, float]:
        """Measure a fresh server, whose memory no earlier sessions have grown."""
        await self.one_prediction(server)
        supervisor, *children = server.processes()
        workers = [each for each in children if "--multiprocessing-fork" in each.cmdline()]
        predicts = [any("numba" in part.path for part in each.memory_maps()) for each in workers]
        megabytes = [each.memory_info().rss / 1e6 for each in workers]
        empty_bytes = server.resident_bytes()
        figures = {
            "workers": len(workers),
            "supervisor_mb": supervisor.memory_info().rss / 1e6,
            "prediction_worker_mb": megabytes[predicts.index(True)],
            "tile_worker_mb": megabytes[predicts.index(False)],
            "all_processes_mb": empty_bytes / 1e6,
            "no_sessions_cpu_percent": await self._idle_cpu(server, 5),
        }
        async with self._open(server, sessions) as sockets:
            await self._replay(sockets, self._scripts(sessions, 30, viewer=True))
            return figures | {
                "session_kb": (server.resident_bytes() - empty_bytes) / sessions / 1e3,
                "idle_sessions_cpu_percent": await self._idle_cpu(server, PING_PERIOD_S),
            }

    async def _idle_cpu(self, server: Server, seconds: float) -> float:
        before = server.cpu_s()
        await asyncio.sleep(seconds)
        return 100 * (server.cpu_s() - before) / seconds


def summarise(rounds: list[tuple[float, list[float]]]) -> dict[str, float]:
    delays_ms = 1000 * np.concatenate([delays for _, delays in rounds])
    return {
        "cpu_us": 1e6 * sum(cpu for cpu, _ in rounds) / len(delays_ms),
        "p50_ms": float(np.median(delays_ms)),
        "p99_ms": float(np.percentile(delays_ms, 99)),
    }


def beside_bare(load: Load, server: Server, sessions: int) -> Results:
    with running([sys.executable, "-m", "benchmarks.load.bare"]) as bare:
        cases = {"bare": (bare, False), "cursor": (server, False), "viewer": (server, True)}
        rounds: dict[str, list] = {name: [] for name in cases}
        for _ in range(ROUNDS):  # Interleaved, so that drift in the machine falls on all alike.
            for name, (target, viewer) in cases.items():
                rounds[name].append(run(load.moving(target, sessions, viewer=viewer)))
    results = {name: summarise(rounds[name]) for name in cases}
    for name in ("cursor", "viewer"):
        results[name]["cpu_times_bare"] = results[name]["cpu_us"] / results["bare"]["cpu_us"]
        results[name]["p99_times_bare"] = results[name]["p99_ms"] / results["bare"]["p99_ms"]
    return {f"{name}, {sessions} sessions": figures for name, figures in results.items()}


def most_sessions(load: Load, server: Server) -> dict[str, float]:
    """Bisect for the most moving viewers whose p99 is within the limit, up to --max-sessions."""
    held, too_many, p99_held = 0, MAX_SESSIONS + SESSIONS_STEP, float("nan")
    while too_many - held > SESSIONS_STEP:
        sessions = (held + too_many) // (2 * SESSIONS_STEP) * SESSIONS_STEP
        p99_ms = summarise([run(load.moving(server, sessions, viewer=True))])["p99_ms"]
        if p99_ms <= P99_LIMIT_MS:
            held, p99_held = sessions, p99_ms
        else:
            too_many = sessions
    return {"sessions": held, "p99_ms": p99_held}


def with_tiles(load: Load, slide: Path | None, sessions: int) -> dict[str, float]:
    """Compare delays with tiles flat out and with none, in turn on one server."""
    quiet, busy, tiles_per_s = [], [], []
    # The smallest cache: the sweep wraps around, and would otherwise time tiles already made.
    with serve(*filter(None, [slide]), "--max-tile-rate", 1e9, "--cache-mb", 1) as server:
        for _ in range(ROUNDS):
            quiet.append(run(load.moving(server, sessions, viewer=True)))
            with tiles_flat_out(server) as tiles:
                began, first = time.perf_counter(), tiles.value
                busy.append(run(load.moving(server, sessions, viewer=True)))
                tiles_per_s.append((tiles.value - first) / (time.perf_counter() - began))
    without, figures = summarise(quiet), summarise(busy)
    return {
        "p50_ms": figures["p50_ms"],
        "p99_ms": figures["p99_ms"],
        "p99_without_ms": without["p99_ms"],
        "p99_times_without": figures["p99_ms"] / without["p99_ms"],
        "tiles_per_s": float(np.mean(tiles_per_s)),
    }


def first_start(load: Load) -> dict[str, float]:
    """Time a start with nothing compiled, until a prediction has come and /healthz succeeds."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        began = time.perf_counter()
        with serve(env={"NUMBA_CACHE_DIR": empty}, wait_for_predictor=False) as server:
            run(load.one_prediction(server))
            wait_until(lambda: httpx.get(f"{server.url}/healthz", trust_env=False).is_success)
            return {"seconds": time.perf_counter() - began}


def measure(load: Load, sessions: int, slides: list[Path], parts: list[Part]) -> Results:
    results: Results = {}
    psutil.cpu_times_percent()
    if {Part.memory, Part.cost, Part.capacity} & {*parts}:
        with serve() as server:
            if Part.memory in parts:
                results["footprint"] = run(load.footprint(server, sessions))
            if Part.cost in parts:
                results |= beside_bare(load, server, sessions)
            if Part.capacity in parts:
                results[f"most sessions at a p99 of {P99_LIMIT_MS} ms"] = most_sessions(
                    load, server
                )
    for slide in [None, *slides] if Part.tiles in parts else []:
        name = slide.name if slide else "the synthetic slide"
        results[f"viewer, {sessions // 2} sessions, with tiles of {name}"] = with_tiles(
            load, slide, sessions // 2
        )
    if Part.start in parts:
        results["first start"] = first_start(load)
    # A virtual machine's host can take the cores away, and the tail of the delays shows it.
    results["machine"] = {"stolen_cpu_percent": getattr(psutil.cpu_times_percent(), "steal", 0)}
    return results


def main(
    traces: Annotated[Path | None, typer.Option(help="Default: synthetic traces.")] = None,
    slide: Annotated[list[Path] | None, typer.Option(help="Also serve these flat out.")] = None,
    sessions: Annotated[int, typer.Option(help="Half as many run beside tiles.")] = 400,
    seconds: Annotated[float, typer.Option(help="The length of one round.")] = 4,
    only: Annotated[list[Part] | None, typer.Option(help="Run only these parts.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    load = Load(moving_samples(traces), seconds)
    results = measure(load, sessions, slide or [], only or list(Part))
    if as_json:
        print(json.dumps({"synthetic_traces": traces is None, **results}))
        return
    print(f"Sessions at 10 Hz, on {traces.name if traces else 'synthetic traces'}")
    for name, figures in results.items():
        print(f"{name}: " + ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))


if __name__ == "__main__":
    typer.run(main)
