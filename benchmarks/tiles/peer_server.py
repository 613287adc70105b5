"""Serves a folder's tiles by one peer library: `peer_server.py PEER FOLDER QUALITY`.

It runs in the peers' environment, on the same FastAPI and uvicorn as Foreslide. The peer gets
every advantage: no access checks, no validation, no cache headers, no colour management,
no overlap, the file's own tile grid, and no hop to a thread.
"""

import io
import socket
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI, Response
from starlette.types import Receive, Scope, Send

CONSTANT_REPLY = bytes(12_000)
"""Shows what the web stack alone costs, and so the most that any tile server can reach."""

TileSource = Callable[[int, int, int], bytes]
"""Takes the levels below full size, a column and a row."""


def open_deepzoom(path: Path, quality: int) -> TileSource:
    from openslide import OpenSlide
    from openslide.deepzoom import DeepZoomGenerator

    slide = OpenSlide(path)
    tile_size = int(slide.properties["openslide.level[0].tile-width"])
    generator = DeepZoomGenerator(slide, tile_size=tile_size, overlap=0)

    def tile(below: int, column: int, row: int) -> bytes:
        buffer = io.BytesIO()
        image = generator.get_tile(generator.level_count - 1 - below, (column, row))
        image.save(buffer, "jpeg", quality=quality)
        return buffer.getvalue()

    return tile


def open_large_image(name: str, path: Path, quality: int) -> TileSource:
    import large_image

    large_image.tilesource.loadTileSources()
    large_image.config.setConfig("source_vips_ignored_names", "")  # It would decline `.svs`.
    source = large_image.tilesource.AvailableTileSources[name](
        str(path),
        encoding="JPEG",
        jpegQuality=quality,
        jpegSubsampling=2,
        edge="crop",
        style={"icc": False},
    )
    if name == "tifffile" and any(isinstance(a, np.ndarray) for a, _ in source._zarrcache.values()):
        # It decodes all of a small slide on opening. Dropped, that is done again for the first
        # tile, where it is timed like everyone else's decoding. Any other opening stays untimed.
        source._zarrcache.clear()
    return lambda below, column, row: source.getTile(column, row, source.levels - 1 - below)


def open_source(peer: str, path: Path, quality: int) -> TileSource:
    if peer == "DeepZoomGenerator":
        return open_deepzoom(path, quality)
    if peer == "no work":
        return lambda *_: CONSTANT_REPLY
    return open_large_image(peer.removeprefix("large_image "), path, quality)


def main(peer: str, folder: Path, quality: int) -> None:
    source = cache(lambda name: open_source(peer, folder / name, quality))

    async def tile(scope: Scope, receive: Receive, send: Send) -> None:
        name, *place = scope["path"].split("/")[1:]
        try:
            tiles = source(name)
            response = Response(tiles(*map(int, place)) if place else b"", media_type="image/jpeg")
        except Exception as error:
            response = Response(str(error), status_code=500)
        await response(scope, receive, send)

    app = FastAPI()
    app.add_middleware(lambda _: tile)  # Ahead of the routing, as Foreslide's tiles are.
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(app, lifespan="off", log_level="error", access_log=False)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
