"""A second process that takes tiles as fast as the server gives them."""

import asyncio
import itertools
import json
import math
import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.sharedctypes import Synchronized

import httpx

from benchmarks.harness.server import Server, wait_until

from .replay import open_socket, run

SOCKETS = 4
IN_FLIGHT = 8


def tile_urls(service: str) -> Iterator[str]:
    """Sweep the first slide at full resolution, from its middle row on."""
    with httpx.Client(base_url=service, trust_env=False, timeout=60) as http:
        slide_id = http.get("/v1/slides").json()["slides"][0]["id"]
        slide = http.get(f"/v1/slides/{slide_id}").json()
    level = math.ceil(math.log2(max(slide["width"], slide["height"])))
    columns, rows = (math.ceil(slide[side] / slide["tile_size"]) for side in ("width", "height"))
    for index in itertools.count(columns * (rows // 2)):
        place = f"{index % columns}_{index // columns % rows}"
        yield f"/v1/slides/{slide_id}/slide_files/{level}/{place}.jpeg"


def request(number: int, url: str) -> str:
    return json.dumps({"type": "tiles", "get": [{"id": number, "url": url}]})


def _pull(service: str, count: Synchronized) -> None:
    urls = tile_urls(service)

    async def pull() -> None:
        async with open_socket(f"{service.replace('http', 'ws', 1)}/v1/tiles") as socket:
            for number in itertools.count():
                await socket.send(request(number, next(urls)))
                if number >= IN_FLIGHT:
                    if isinstance(reply := await socket.recv(), str):
                        raise RuntimeError(f"the server answered {reply}")
                    count.value += 1

    async def main() -> None:
        await asyncio.gather(*(pull() for _ in range(SOCKETS)))

    run(main())


@contextmanager
def tiles_flat_out(server: Server) -> Iterator[Synchronized]:
    """Give the running count of tiles received."""
    context = multiprocessing.get_context("spawn")
    count = context.Value("q", 0)
    process = context.Process(target=_pull, args=(server.url, count))
    process.start()
    try:
        wait_until(lambda: count.value or not process.is_alive(), 120)
        assert process.is_alive(), "the tile client failed"
        yield count
        assert process.is_alive(), "the tile client failed"
    finally:
        process.terminate()
        process.join()
