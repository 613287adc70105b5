"""Asks the service for a slide as the page does: a description, then tiles over the socket."""

import io
import json
import math
import struct
from collections.abc import Iterator
from itertools import product
from typing import Any

from PIL import Image
from websockets.sync.client import ClientConnection

SCREEN = 1920, 1080


def top_zoom(slide: dict[str, Any]) -> int:
    return (max(slide["width"], slide["height"]) - 1).bit_length()


def tile_urls(slide: dict[str, Any], zoom: int, box: tuple[int, int, int, int]) -> list[str]:
    """Name the tiles under a box, which is in the pixels of that zoom."""
    scale, side = 2 ** (top_zoom(slide) - zoom), slide["tile_size"]
    right, bottom = min(box[2], slide["width"] / scale), min(box[3], slide["height"] / scale)
    columns = range(box[0] // side, math.ceil(right / side))
    rows = range(box[1] // side, math.ceil(bottom / side))
    base, _, query = slide["dzi"].partition(".dzi")
    return [f"{base}_files/{zoom}/{x}_{y}.jpeg{query}" for y, x in product(rows, columns)]


def first_view_urls(slide: dict[str, Any]) -> list[str]:
    """Take the coarsest zoom at which the whole slide has a pixel for each one on the screen."""
    scale = max(slide["width"] / SCREEN[0], slide["height"] / SCREEN[1], 1)
    zoom = top_zoom(slide) - int(math.log2(scale))
    return tile_urls(slide, zoom, (0, 0, slide["width"], slide["height"]))


def tiles(socket: ClientConnection, urls: list[str]) -> Iterator[bytes]:
    """Give each tile as it comes, having decoded it as a browser would."""
    wanted = [{"id": number, "url": url} for number, url in enumerate(urls)]
    socket.send(json.dumps({"type": "tiles", "get": wanted}))
    for _ in urls:
        if not isinstance(frame := socket.recv(60), bytes):
            raise RuntimeError(frame)
        data = frame[5 + struct.unpack_from(">IB", frame)[1] :]
        Image.open(io.BytesIO(data)).load()
        yield data
