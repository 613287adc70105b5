"""Uncached tiles per second of the server's CPU, over HTTP, beside the usual Python libraries.

python -m benchmarks.tiles SLIDE... [--json]
"""

import argparse
import io
import json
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

from .cases import Case, Request, make_cases
from .client import RefusedError, fetch, get

HERE = Path(__file__).parent
OURS, DEEPZOOM, NO_WORK = "foreslide", "DeepZoomGenerator", "no work"
LARGE_IMAGE = [f"large_image {source}" for source in ("tiff", "openslide", "tifffile", "vips")]
SHARED_STACK = {
    "fastapi", "starlette", "uvicorn", "httptools", "uvloop", "pillow", "openslide-bin",
    "openslide-python", "imagecodecs",
}  # fmt: skip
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
        return sum(self.process.cpu_times()[:2])


@contextmanager
def our_server(folder: Path) -> Iterator[Server]:
    with serve(folder) as server:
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


def measure(case: Case, servers: dict[str, Server], folder: Path, seconds: float) -> dict[str, Any]:
    """Let the servers take turns. Opening a file is not timed; all work on its pixels is."""
    excluded = warm_up(case, servers)
    running = {name: server for name, server in servers.items() if name not in excluded}
    tiles, cpu = dict.fromkeys(running, 0), dict.fromkeys(running, 0.0)
    for requests in case.rounds:
        for name, server in running.items():
            files = {file for file, _, _ in requests}
            for file in files:  # Or whoever goes first would pay for the disk, and spare the rest.
                (folder / file).read_bytes()
            fetch(server.port, set(map(server.opener, files)))
            paths = [server.path(case, request) for request in requests]
            before = server.cpu_seconds()
            tiles[name] += fetch(server.port, paths, seconds=seconds)[0]
            cpu[name] += server.cpu_seconds() - before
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


def show(results: list[dict[str, Any]]) -> None:
    names = [OURS, DEEPZOOM, *LARGE_IMAGE, NO_WORK]
    table = Table("slide", "tiles", *names, "× DeepZoom", "× fastest large_image")
    table.title = "Uncached tiles per CPU-second"
    for result in results:
        rates = [result["tiles_per_cpu_second"].get(name, "–") for name in names]
        cells = [*rates, result["times_deepzoom"], result["times_large_image"]]
        table.add_row(result["slide"], result["tiles"], *map(str, cells))
    Console(width=200).print(table)
    for result in results:
        for name, reason in result["excluded"].items():
            print(f"{name} is left out on {result['slide']} ({result['tiles']}): {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slides", nargs="*", type=Path, help="default: a generated JPEG pyramid")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5, help="the most for one server's turn")
    parser.add_argument("--peer-python", type=Path, help="default: install the peers with uv")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        python = options.peer_python or install_peers(scratch / "peers")
        slides = options.slides or [write_slide(scratch / "generated.tiff", 8000, 8000)]
        folder = scratch / "slides"
        folder.mkdir()
        cases = [case for slide in slides for case in make_cases(slide, folder, options.rounds)]
        servers = {OURS: stack.enter_context(our_server(folder))}
        for peer in (DEEPZOOM, *LARGE_IMAGE, NO_WORK):
            servers[peer] = stack.enter_context(peer_server(python, peer, folder))
        results = [measure(case, servers, folder, options.seconds) for case in cases]
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        show(results)


if __name__ == "__main__":
    main()
