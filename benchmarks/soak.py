"""Whether the memory of all processes stays flat while viewers come, go, err and vanish."""

import asyncio
import itertools
import json
import random
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.harness.server import Server, serve, wait_until
from benchmarks.load.replay import framed, messages, moving_samples, open_socket, replay, run
from benchmarks.load.tiles import request, tile_urls
from foreslide.filters import Sample

READINGS = 60
SETTLING_READINGS = 12


async def soak(server: Server, samples: Sequence[Sample], sessions: int, seconds: float) -> dict:
    # Few tiles, so that a cache that is still filling is not taken for a leak.
    urls = list(itertools.islice(tile_urls(server.url), 16))
    rng = random.Random(0)
    totals = {"viewers": 0, "predictions": 0}

    async def visit() -> None:
        async with (
            open_socket(f"{server.ws_url}/v1/predict") as predictions,
            open_socket(f"{server.ws_url}/v1/tiles") as tiles,
        ):
            await tiles.send(request(0, rng.choice(urls)))
            assert isinstance(await tiles.recv(), bytes)
            await predictions.send("{")
            assert "invalid_json" in await predictions.recv()
            stream = messages(samples, rng, viewer=True)
            delays = await replay(predictions, framed(stream, rng.randint(5, 100)), perf_counter())
            totals["viewers"] += 1
            totals["predictions"] += len(delays)
            if rng.random() < 0.5:
                await predictions.send(next(stream), text=True)
                await tiles.send(request(1, rng.choice(urls)))
                predictions.transport.abort()
                tiles.transport.abort()

    async def keep_visiting() -> None:
        while len(resident_mb) < READINGS:
            await visit()

    resident_mb: list[float] = []
    async with asyncio.TaskGroup() as tasks:
        for _ in range(sessions):
            tasks.create_task(keep_visiting())
        for _ in range(READINGS):
            await asyncio.sleep(seconds / READINGS)
            resident_mb.append(server.resident_bytes() / 1e6)

    settled = resident_mb[SETTLING_READINGS:]
    minutes = np.arange(len(settled)) * seconds / READINGS / 60
    return totals | {
        "settled_mb": settled[0],
        "final_mb": settled[-1],
        "growth_mb_per_minute": float(np.polyfit(minutes, settled, 1)[0]),
        "resident_mb": [round(reading, 1) for reading in resident_mb],
    }


def main(
    traces: Annotated[Path | None, typer.Option(help="Default: synthetic traces.")] = None,
    sessions: int = 200,
    minutes: float = 1,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    samples = moving_samples(traces)
    with serve() as server:
        results: dict[str, Any] = run(soak(server, samples, sessions, 60 * minutes))
        wait_until(lambda: server.metric("foreslide_sessions") == 0)
        results["tracebacks"] = server.log().count("Traceback")
    print(json.dumps(results) if as_json else "\n".join(f"{k}: {v}" for k, v in results.items()))


if __name__ == "__main__":
    typer.run(main)
