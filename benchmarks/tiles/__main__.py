"""Uncached tiles per second of the server's CPU, over HTTP, beside the usual Python libraries.

A slide that has to be decoded at full size is also timed from the disk cache, after a restart.

python -m benchmarks.tiles SLIDE... [--json]
"""

import argparse
import io
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image
from rich.console import Console
from rich.table import Table

from benchmarks.harness.server import serve
from benchmarks.harness.slides import write_slide
from foreslide.app.slides.rendering.encoding import JPEG_QUALITY

from .cases import RE_ENCODED, Case, Request, make_cases
from .client import RefusedError, fetch, get

HERE = Path(__file__).parent
OURS, DEEPZOOM, NO_WORK = "foreslide", "DeepZoomGenerator", "no work"
LARGE_IMAGE = [f"large_image {source}" for source in ("tiff", "openslide", "tifffile", "vips")]
SHARED_STACK = {
    "fastapi", "starlette", "uvicorn", "httptools", "uvloop", "pillow", "openslide-bin",
    "openslide-python", "imagecodecs",
}  # fmt: skip
AFTER_RESTART = "from the disk cache, after a restart"
CLEARED_CACHE = (
    "large_image's tifffile source decodes all of a small slide as it opens it. That cache is "
    "cleared, so its decoding is timed like everyone else's."
)
CLOCK_TICK_S = 0.01
MAX_MEAN_DIFFERENCE = 8.0


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    opener: Callable[[str], str]
    """The path that opens a file and reads no tile."""
    path: Callable[[Case, Request], str]

    def cpu_seconds(self) -> float:
        """Of all its processes, whether or not they make tiles."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in family)

    def time(self, case: Case, requests: list[Request], seconds: float) -> tuple[int, float]:
        """Give the number of tiles served and the CPU time taken, with the files opened first."""
        before: list[float] = []
        tiles, _ = fetch(
            self.port,
            [self.path(case, request) for request in requests],
            seconds=seconds,
            first=sorted({self.opener(file) for file, _, _ in requests}),
            on_start=lambda: before.append(self.cpu_seconds()),
        )
        return tiles, self.cpu_seconds() - before[0]


@contextmanager
def our_server(folder: Path, *options: object) -> Iterator[Server]:
    with serve(folder, *options) as server:
        slides = json.loads(get(server.port, "/v1/slides?limit=1000"))["slides"]
        bases = {slide["name"]: slide["dzi"].removesuffix(".dzi") for slide in slides}

        def path(case: Case, request: Request) -> str:
            name, column, row = request
            return f"{bases[name]}_files/{case.top_zoom - case.below}/{column}_{row}.jpeg"

        yield Server(
            server.port, psutil.Process(server.process.pid), lambda name: f"{bases[name]}.dzi", path
        )


@contextmanager
def peer_server(python: Path, peer: str, folder: Path) -> Iterator[Server]:
    command = [python, "-P", HERE / "peer_server.py", peer, folder, str(JPEG_QUALITY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield Server(
                int(process.stdout.readline()),
                psutil.Process(process.pid),
                lambda name: f"/{name}",
                lambda case, request: f"/{request[0]}/{case.below}/{request[1]}/{request[2]}",
            )
        finally:
            process.kill()


def install_peers(folder: Path) -> Path:
    stack = [f"{d.name}=={d.version}" for d in distributions() if d.name.lower() in SHARED_STACK]
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "-p", folder, "-r", HERE / "peers.txt", *stack], check=True
    )
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def drop_from_system_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # Pages that are not yet written cannot be dropped.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(
    case: Case, servers: dict[str, Server], folder: Path, seconds: float, *, cold: bool = False
) -> dict[str, Any]:
    """Let the servers take turns. Opening a file is not timed; all work on its pixels is."""
    prepare = drop_from_system_cache if cold else Path.read_bytes
    excluded = warm_up(case, servers)
    running = {name: server for name, server in servers.items() if name not in excluded}
    tiles, cpu = dict.fromkeys(running, 0), dict.fromkeys(running, 0.0)
    for requests in case.rounds:
        for name, server in running.items():
            # Or whoever goes first would pay for the disk, and spare the rest.
            for file in {file for file, _, _ in requests}:
                prepare(folder / file)
            served, taken = server.time(case, requests, seconds)
            tiles[name] += served
            cpu[name] += taken
    rates = {name: tiles[name] / max(cpu[name], CLOCK_TICK_S) for name in running}
    fastest_source = max((rates[name] for name in LARGE_IMAGE if name in rates), default=None)
    return {
        "slide": case.slide,
        "tiles": case.label,
        "tiles_per_cpu_second": {name: round(rate) for name, rate in rates.items()},
        "times_deepzoom": round(rates[OURS] / rates[DEEPZOOM], 2) if DEEPZOOM in rates else None,
        "times_large_image": fastest_source and round(rates[OURS] / fastest_source, 2),
        "excluded": excluded,
    }


def measure_restart(case: Case, folder: Path, cache_folder: Path) -> dict[str, Any]:
    """Serve the same tiles from two servers in turn, which share only the disk cache."""
    requests = [request for requests in case.rounds for request in requests]
    rates = []
    for _ in range(2):
        with our_server(folder, "--cache-dir", cache_folder, "--cache-disk-mb", 1000) as server:
            get(server.port, server.path(case, case.warm_up[0]))
            tiles, cpu = server.time(case, requests, math.inf)
        rates.append(tiles / max(cpu, CLOCK_TICK_S))
    return {
        "slide": case.slide,
        "tiles": AFTER_RESTART,
        "tiles_per_cpu_second": {"first viewer": round(rates[0]), "second viewer": round(rates[1])},
        "times_first_viewer": round(rates[1] / rates[0], 1),
    }


def warm_up(case: Case, servers: dict[str, Server]) -> dict[str, str]:
    """Say which peers cannot serve these tiles, or show other pixels than ours, and why."""

    def tiles(server: Server) -> list[bytes]:
        return [get(server.port, server.path(case, request)) for request in case.warm_up]

    expected = tiles(servers[OURS])
    excluded = {}
    for name in (DEEPZOOM, *LARGE_IMAGE):
        try:
            _compare(tiles(servers[name]), expected)
        except RefusedError as error:
            excluded[name] = str(error)
    return excluded


def _compare(shown: list[bytes], expected: list[bytes]) -> None:
    differences = []
    for pair in zip(shown, expected, strict=True):
        theirs, ours = (
            np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), int) for data in pair
        )
        # large_image rounds a level's size down where Deep Zoom rounds it up.
        if np.abs(np.subtract(theirs.shape, ours.shape)).max() > 1:
            raise RefusedError(f"a tile of shape {theirs.shape} should be {ours.shape}")
        differences.append(np.abs(theirs - ours[: theirs.shape[0], : theirs.shape[1]]).mean())
    if np.mean(differences) > MAX_MEAN_DIFFERENCE:
        raise RefusedError(f"its pixels differ from ours by {np.mean(differences):.0f} on average")


def show(results: list[dict[str, Any]], restarts: list[dict[str, Any]]) -> None:
    names = [OURS, DEEPZOOM, *LARGE_IMAGE, NO_WORK]
    table = Table("slide", "tiles", *names, "× DeepZoom", "× fastest large_image")
    table.title = "Uncached tiles per CPU-second"
    for result in results:
        rates = [result["tiles_per_cpu_second"].get(name, "–") for name in names]
        cells = [*rates, result["times_deepzoom"], result["times_large_image"]]
        table.add_row(result["slide"], result["tiles"], *map(str, cells))
    Console(width=200).print(table)
    for result in restarts:
        first, second = result["tiles_per_cpu_second"].values()
        print(
            f"{result['slide']} {AFTER_RESTART}: {second} tiles per CPU-second, "
            f"{result['times_first_viewer']} × the first viewer's {first}"
        )
    print(CLEARED_CACHE)
    for result in results:
        for name, reason in result["excluded"].items():
            print(f"{name} is left out on {result['slide']} ({result['tiles']}): {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", nargs="*", type=Path, help="default: a generated JPEG pyramid")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.0, help="the most for one server's turn")
    parser.add_argument("--peer-python", type=Path, help="default: install the peers with uv")
    parser.add_argument("--cold", action="store_true", help="read the files from the disk (Linux)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        python = options.peer_python or install_peers(scratch / "peers")
        slides = options.slides or [write_slide(scratch / "generated.tiff", 8000, 8000)]
        folder = scratch / "slides"
        folder.mkdir()
        cases = [case for slide in slides for case in make_cases(slide, folder, options.rounds)]
        with ExitStack() as running:
            servers = {OURS: running.enter_context(our_server(folder))}
            for peer in (DEEPZOOM, *LARGE_IMAGE, NO_WORK):
                servers[peer] = running.enter_context(peer_server(python, peer, folder))
            results = [
                measure(case, servers, folder, options.seconds, cold=options.cold) for case in cases
            ]
        slow = [case for case in cases if (case.work, case.below) == (RE_ENCODED, 0)]
        restarts = [measure_restart(case, folder, scratch / "cache") for case in slow]
    if options.json:
        print(json.dumps(results + restarts, indent=2))
        print(CLEARED_CACHE, file=sys.stderr)
    else:
        show(results, restarts)


if __name__ == "__main__":
    main()
