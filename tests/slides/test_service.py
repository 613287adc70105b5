"""Order, cancellation and bounds of tile work."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from benchmarks.harness.server import wait_until
from benchmarks.harness.slides import picture, write_slide
from foreslide.app.service.slide_api.urls import parse_tile_url
from foreslide.app.slides import SlideError, SlideLibrary, pool
from foreslide.app.slides import service as library
from foreslide.app.slides.address import TileAddress
from foreslide.app.slides.cache import ENTRY_OVERHEAD_BYTES, Cache
from foreslide.app.slides.slide import Slide
from tests.slides.viewer import difference


@pytest.fixture
def stalled(monkeypatch):
    """One decoding thread, which notes each tile and then waits to be let go."""
    started, go, encode = [], threading.Event(), Slide.encoded_tile

    def encode_when_let(slide, address):
        started.append(address.place[2])
        go.wait(60)
        return encode(slide, address)

    monkeypatch.setattr(library, "MAX_DECODE_THREADS", 1)
    monkeypatch.setattr(Slide, "encoded_tile", encode_when_let)
    yield started, go
    go.set()


@pytest.fixture
def tall(tmp_path):
    """Column 0 passes through, and column 1, being an edge, is decoded."""
    return write_slide(tmp_path / "a.tiff", 300, 2048)


def test_visible_tiles_go_first_cancelled_ones_never_and_stored_ones_do_not_wait(stalled, tall):
    started, go = stalled

    async def scenario(slides):
        (entry,), _ = await slides.catalog.search("")
        await slides.open(entry)

        async def queue(row, priority):
            waiting = slides._decoders.queued
            url = f"/v1/slides/{entry.id}/slide_files/11/1_{row}.jpeg"
            task = asyncio.create_task(slides.tile(parse_tile_url(url), priority))
            await asyncio.to_thread(
                wait_until, lambda: slides._decoders.queued > waiting if row else started
            )
            return task

        tasks = [await queue(row, priority) for row, priority in enumerate([9, 2, 1, 0, 1, 0])]
        tasks.pop(2).cancel()
        await slides.tile(TileAddress(entry.id, (11, 0, 0)), 9)
        assert started == [0]
        go.set()
        await asyncio.gather(*tasks)

    with closing(SlideLibrary([tall])) as slides:
        asyncio.run(scenario(slides))
    assert started == [0, 3, 5, 4, 1]


def test_http_prefetches_wait_behind_visible_tiles(stalled, tall, show):
    started, go = stalled
    site = show(tall)
    slide = site.slide()
    with ThreadPoolExecutor(4) as clients:
        for row, urgency in enumerate(["u=3", "u=6", "i, u=5", "u=1"]):
            clients.submit(slide.get, 1, row, headers={"Priority": urgency})
            wait_until(lambda row=row: started and site.library._decoders.queued == row)
        go.set()
    assert started == [0, 3, 2, 1]


def test_a_tile_is_not_made_for_an_http_client_that_has_gone(stalled, tall, show):
    started, go = stalled
    site = show(tall)
    slide, queue = site.slide(), site.library._decoders
    with ThreadPoolExecutor(1) as client:
        client.submit(slide.get, 1, 0)
        wait_until(lambda: started)
        with socket.create_connection(("127.0.0.1", site.http.base_url.port)) as leaving:
            leaving.sendall(f"GET {slide.url(1, 1)} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            wait_until(lambda: queue.queued)
        wait_until(lambda: queue._jobs[0][3].done())
        go.set()
    slide.tile(1, 2)
    assert started == [0, 2]


def test_a_full_queue_refuses_at_once_and_cancelling_frees_it(monkeypatch):
    monkeypatch.setattr(pool, "MAX_QUEUED_JOBS", 3)

    async def scenario():
        idle = pool.PriorityPool("test", threads=0)
        jobs = [idle.run(int, 0) for _ in range(3)]
        with pytest.raises(SlideError, match="too many tiles") as refusal:
            idle.run(int, 0)
        assert refusal.value.status == 503
        jobs[1].cancel()
        idle.run(int, 0)
        assert idle.queued == 3

    asyncio.run(scenario())


def test_the_cache_stays_within_its_size_while_a_whole_slide_is_panned(show, tmp_path):
    site = show(write_slide(tmp_path / "a.tiff", 2048, 1024, tile=64), cache_mb=1)
    slide = site.slide()
    assert difference(slide.level(), picture(2048, 1024)) < 4
    assert 0.8e6 < site.library.stats().cache_bytes < 1e6
    slide.tile(7, 3)
    slide.tile(0, 0)
    assert (site.library.stats().cache_hits, site.library.stats().cache_misses) == (1, 33)


def test_the_cache_drops_what_was_used_least_recently():
    cache = Cache(3 * (ENTRY_OVERHEAD_BYTES + 800))
    for key in "abcad":
        cache.get_or_make(key, lambda: np.zeros(100))
    cache.get_or_make("too big", lambda: bytes(10**6))
    assert [key for key in [*"abcd", "too big"] if cache.get(key) is not None] == [*"acd"]


def test_work_wanted_by_many_threads_is_done_once():
    cache, made, everyone = Cache(10**6), [], threading.Barrier(8)

    def make():
        made.append(1)
        return picture(600, 600).tobytes()[:10]

    def ask(_):
        everyone.wait()
        return cache.get_or_make("key", make)

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == 1
    assert made == [1]
