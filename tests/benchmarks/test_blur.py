import asyncio
import cmath
import json
import math
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.blur.measures import Outcome, waits_until_sharp
from benchmarks.blur.people import read_people
from benchmarks.blur.plot import plot_sweep
from benchmarks.blur.scenarios import ScenarioError, write_script
from benchmarks.blur.script import VIEWER_PX, Script
from benchmarks.blur.servers import CHECKOUT
from benchmarks.blur.simulation import session_of, simulator
from benchmarks.blur.tune import Point, best_within, search
from benchmarks.harness.link import Direction, LinkShape, ShapedLink
from benchmarks.harness.slides import write_slide
from foreslide.filters import load_model

SLIDE_PX = 16384 + 16384j
SLOW = LinkShape.parse("200ms,10Mbit")


@pytest.fixture(scope="module")
def people():
    return read_people(None, 3)


@pytest.mark.parametrize("scenario", ["recorded", "scan", "navigator", "zoom"])
def test_a_script_is_repeatable_and_stays_in_the_viewer(people, scenario):
    script = write_script(scenario, people[0], SLIDE_PX, 40, 0.7, seed=1)
    assert script == write_script(scenario, people[0], SLIDE_PX, 40, 0.7, seed=1)
    assert 39_000 < script.t < 55_000
    assert not script.pressed
    assert all(a.t <= b.t for a, b in pairwise(script.events))
    assert all(0 <= e.x <= VIEWER_PX.real and 0 <= e.y <= VIEWER_PX.imag for e in script.events)
    assert len({event.view_x for event in script.events}) > 20


def test_a_scan_mostly_keeps_its_heading_and_sometimes_turns(people):
    script = write_script("scan", people[0], SLIDE_PX * 20, 900, 0.7, seed=0)
    ends = [complex(e.view_x, e.view_y) for e in script.events if e.action == "up"]
    pans = [b - a for a, b in pairwise(ends)]
    turns = np.degrees([abs(cmath.phase(b / a)) for a, b in pairwise(pans)])
    assert 0.68 < np.mean(turns <= 40) < 0.85
    assert 0.05 < np.mean(turns >= 140) < 0.17


def test_a_small_slide_is_refused(people):
    with pytest.raises(ScenarioError, match="too small"):
        write_script("scan", people[0], 2000 + 2000j, 10, 0.7, seed=0)


@pytest.mark.parametrize("text", ["200", "200ms,0Mbit", "10Mbit,200ms"])
def test_a_malformed_link_is_refused(text):
    with pytest.raises(ValueError, match="such as 200ms,10Mbit"):
        LinkShape.parse(text)


def test_bytes_queue_at_the_bottleneck():
    way = Direction(SLOW)
    arrivals = [way.arrival(now, 125_000) for now in (10, 10, 20)]
    assert arrivals == pytest.approx([10.2, 10.3, 20.2])


def test_connections_share_one_link_and_lose_nothing():
    async def echo(reader, writer):
        writer.write(await reader.readexactly(1) * 125_000)
        writer.close()

    async def fetch(port, letter):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(letter)
        reply = await reader.readexactly(125_000)
        writer.close()
        return reply

    async def run():
        link, clock = ShapedLink(SLOW), asyncio.get_running_loop().time
        server = await asyncio.start_server(echo, "127.0.0.1", 0)
        async with server, link.to(server.sockets[0].getsockname()[1]) as port:
            began = clock()
            replies = await asyncio.gather(fetch(port, b"a"), fetch(port, b"b"))
            assert clock() - began > 0.59, "a handshake, a round trip and two transfers"
        assert replies == [b"a" * 125_000, b"b" * 125_000]
        assert (link.up.bytes, link.down.bytes) == (2, 250_000)

    asyncio.run(run())


def test_blur_and_waits_are_read_off_the_frames():
    script = Script(SLIDE_PX, "canvas", 1, 0j, 0j)
    for t, action, x in [(0, "down", 0), (100, "move", 5), (200, "move", 9), (800, "move", 20)]:
        script.add(t, action, x)
    times = np.arange(0.0, 1100, 100)
    shares = np.array([0, 0.5, 0, 0, 0.25, 0, 0, 0, 0, 0, 0])
    assert waits_until_sharp(script, times, shares) == [300, 0]
    assert Outcome(times, shares, [], 0, 0, 0).blur == pytest.approx(0.075)


def test_the_search_finds_the_least_blur_within_a_budget():
    def measure(settings):
        return Point(math.exp(-settings["margin"]), settings["margin"], settings)

    best = best_within(search({"margin": (0, 2)}, measure, 60), 1.0)
    assert 0.93 < best.settings["margin"] <= 1


def test_forecasts_beat_ring_on_the_simulated_clock(people):
    scripts = [write_script("scan", person, SLIDE_PX, 40, 0.7, seed=0) for person in people]
    with simulator() as simulation:
        simulation.load([session_of(script, load_model().predictor()) for script in scripts])
        ring_blur, ring_bytes = simulation.run("ring", {"margin": 1}, SLOW)
        blur, size = simulation.run("foreslide", {}, SLOW)
    assert blur < 0.6 * ring_blur
    assert size < 1.03 * ring_bytes


def test_the_plot_is_a_picture(tmp_path):
    curves = {"ring": [{"blur": 2, "bytes": 1e6}, {"blur": 1, "bytes": 2e6}]}
    plot_sweep(curves, "synthetic", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_measures_in_a_real_browser(tmp_path):
    slide = write_slide(tmp_path / "slide.tiff", width=6144, height=6144)
    options = "--strategies tuned,foreslide --people 1 --seconds 2 --zoom 1 --link 100ms,50Mbit"
    command = [sys.executable, "-m", "benchmarks.blur", "--slide", slide, "--json"]
    result = subprocess.run(command + options.split(), cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert list(figures) == ["tuned", "foreslide"]
    assert figures["tuned"]["blur"] > 0
    for strategy in figures.values():
        assert 0 < strategy["unused_bytes"] < strategy["bytes"]
        assert strategy["fps"] > 0
