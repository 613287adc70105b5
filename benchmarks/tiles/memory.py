"""The server's memory while every tile of a slide is fetched, row by row, at every level.

python -m benchmarks.tiles.memory [SLIDE] [--cache-mb N] [--json]
"""

import argparse
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness.server import serve

from .client import fetch, get

SAMPLE_EVERY_TILES = 50


def tile_paths(slide: dict[str, Any]) -> Iterator[str]:
    top = (max(slide["width"], slide["height"]) - 1).bit_length()
    for zoom in range(top + 1):
        span = slide["tile_size"] << (top - zoom)
        for row in range(math.ceil(slide["height"] / span)):
            for column in range(math.ceil(slide["width"] / span)):
                yield f"/v1/slides/{slide['id']}/slide_files/{zoom}/{column}_{row}.jpeg"


def measure(paths: list[Path], cache_mb: int) -> dict[str, Any]:
    with serve(*paths, "--cache-mb", cache_mb) as server:
        process = psutil.Process(server.process.pid)
        listed = json.loads(get(server.port, "/v1/slides"))["slides"]
        first = get(server.port, f"/v1/slides/{listed[0]['id']}")
        samples = [process.memory_info().rss / 1e6]

        def sampled() -> Iterator[str]:
            for index, path in enumerate(tile_paths(json.loads(first))):
                if index % SAMPLE_EVERY_TILES == 0:
                    samples.append(process.memory_info().rss / 1e6)
                yield path

        tiles, _ = fetch(server.port, sampled())
    return {
        "slide": listed[0]["name"],
        "tiles": tiles,
        "cache_mb": cache_mb,
        "open_mb": round(samples[0]),
        "peak_mb": round(max(samples)),
        "growth_mb": round(max(samples) - samples[0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", nargs="?", type=Path, help="default: the synthetic slide")
    parser.add_argument("--cache-mb", type=int, default=512)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    result = measure([options.slide] if options.slide else [], options.cache_mb)
    lines = (f"{name:>10}  {value}" for name, value in result.items())
    print(json.dumps(result, indent=2) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
