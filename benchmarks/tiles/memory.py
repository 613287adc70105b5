"""The server's memory while every tile of a slide is fetched, row by row, at every level.

With --pictures, while three 100-megapixel images that only decode whole are opened at once.

python -m benchmarks.tiles.memory [SLIDE | --pictures] [--cache-mb N] [--json]
"""

import argparse
import json
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from benchmarks.harness.server import serve
from benchmarks.harness.slides import picture

from .client import fetch, get

SAMPLE_EVERY_S = 0.05


def tile_paths(slide: dict[str, Any]) -> Iterator[str]:
    top = (max(slide["width"], slide["height"]) - 1).bit_length()
    for zoom in range(top + 1):
        span = slide["tile_size"] << (top - zoom)
        for row in range(math.ceil(slide["height"] / span)):
            for column in range(math.ceil(slide["width"] / span)):
                yield f"/v1/slides/{slide['id']}/slide_files/{zoom}/{column}_{row}.jpeg"


def write_pictures(folder: Path) -> list[Path]:
    pixels = np.tile(picture(1000, 1000), (10, 10, 1))
    tifffile.imwrite(folder / "a.tif", pixels, rowsperstrip=len(pixels), compression="zstd")
    (folder / "b.jpg").write_bytes(imagecodecs.jpeg8_encode(pixels))
    (folder / "c.png").write_bytes(imagecodecs.png_encode(pixels, level=1))
    return [folder]


def measure(paths: list[Path], cache_mb: int, *, thumbnails: bool) -> dict[str, Any]:
    with serve(*paths, "--cache-mb", cache_mb) as server, ThreadPoolExecutor(1) as thread:
        listed = json.loads(get(server.port, "/v1/slides"))["slides"]
        if thumbnails:
            wanted: Iterable[str] = [slide["thumbnail"] for slide in listed]
        else:
            wanted = tile_paths(json.loads(get(server.port, f"/v1/slides/{listed[0]['id']}")))
        samples = [server.resident_bytes() / 1e6]
        fetching = thread.submit(fetch, server.port, wanted)
        while wait([fetching], SAMPLE_EVERY_S).not_done:
            samples.append(server.resident_bytes() / 1e6)
    return {
        "slide": ", ".join(slide["name"] for slide in listed[: None if thumbnails else 1]),
        "tiles": fetching.result()[0],
        "cache_mb": cache_mb,
        "open_mb": round(samples[0]),
        "peak_mb": round(max(samples)),
        "growth_mb": round(max(samples) - samples[0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", nargs="?", type=Path, help="default: the synthetic slide")
    parser.add_argument("--pictures", action="store_true")
    parser.add_argument("--cache-mb", type=int, default=512)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        paths = [options.slide] if options.slide else []
        paths = write_pictures(Path(folder)) if options.pictures else paths
        result = measure(paths, options.cache_mb, thumbnails=options.pictures)
    lines = (f"{name:>10}  {value}" for name, value in result.items())
    print(json.dumps(result, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
