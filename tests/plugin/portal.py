"""Somebody else's site: a page with a viewer, and a plain Deep Zoom and IIIF tile server."""

import io
import json
import math
import mimetypes
import re
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from PIL import Image

ROOT = Path(__file__).parents[2]
SIDE = 16384
TILE = 256
TOP_LEVEL = 14
PAGE = """<!doctype html><link rel="icon" href="data:,">
<body style="margin:0"><div id="viewer" style="width:100vw;height:100vh"></div>
<script src="/osd{version}/openseadragon.min.js"></script>
<script type="module" src="/harness.js"></script>"""
DESCRIPTOR = f"""<Image xmlns="http://schemas.microsoft.com/deepzoom/2008" Format="jpeg" Overlap="0"
TileSize="{TILE}"><Size Width="{SIDE}" Height="{SIDE}"/></Image>"""


class Request(NamedTuple):
    image: str
    tile: tuple[int, int, int]
    query: str
    headers: dict[str, str]


@cache
def jpeg(side):
    buffer = io.BytesIO()
    Image.new("RGB", (side, side), "orchid").save(buffer, "JPEG")
    # Decoders ignore what follows the image, and it brings the tile to a real one's size.
    return buffer.getvalue() + bytes(side * 64)


class Portal(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folders = {
            "static": ROOT / "static",
            "benchmarks": ROOT / "benchmarks",
            "annotorious": ROOT / "node_modules/@annotorious/openseadragon/dist",
            "osd5": ROOT / "node_modules/openseadragon5/build/openseadragon",
            "osd6": ROOT / "node_modules/openseadragon/build/openseadragon",
        }
        self.gate = threading.Event()
        """Tiles are held back while it is clear."""
        self.visit = 0
        self.reset()

    def reset(self):
        self.visit += 1
        self.requests = []
        self.status = lambda request: 200
        self.gate.set()

    def page_url(self, version):
        return f"{self.url}/viewer{version}?visit={self.visit}"

    def tiles(self, image="a"):
        return [request.tile for request in self.requests if request.image == image]

    def sharp_tiles(self):
        return [tile for tile in self.tiles() if tile[0] == TOP_LEVEL]

    def handle_error(self, request, client_address):
        """Browsers hang up on tiles that they no longer want."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        _, folder, rest = f"{path}/".split("/", 2)
        if match := re.fullmatch(r"/viewer(\d)", path):
            self.reply(PAGE.format(version=match[1]).encode(), "text/html")
        elif path == "/harness.js":
            self.send_file(Path(__file__).with_name("harness.js"))
        elif folder in self.server.folders:
            self.send_file(self.server.folders[folder] / rest)
        elif path.endswith(".dzi"):
            self.reply(DESCRIPTOR.encode(), "application/xml")
        elif match := re.fullmatch(r"/(\w+)_files/(\d+)/(\d+)_(\d+)\.jpeg", path):
            self.send_tile(match[1], tuple(map(int, match.groups()[1:])), query)
        elif match := re.fullmatch(r"/iiif/(\w+)/info\.json", path):
            self.reply(self.iiif_info(match[1]), "application/json")
        elif match := re.fullmatch(r"/iiif/(\w+)/(?:full|(\d+),(\d+),(\d+),\d+)/(\d+),.*", path):
            x, y, span, side = (int(group or 0) for group in match.groups()[1:])
            span = span or SIDE
            level = TOP_LEVEL - int(math.log2(span / side))
            self.send_tile(match[1], (level, x // span, y // span), query)
        else:
            self.reply(b"", "text/plain", 404)

    def iiif_info(self, name):
        info = {
            "@context": "http://iiif.io/api/image/3/context.json",
            "id": f"{self.server.url}/iiif/{name}",
            "type": "ImageService3",
            "protocol": "http://iiif.io/api/image",
            "profile": "level2",
            "width": SIDE,
            "height": SIDE,
            "tiles": [{"width": TILE, "scaleFactors": [1, 2, 4, 8, 16, 32, 64]}],
        }
        return json.dumps(info).encode()

    def send_tile(self, image, tile, query):
        request = Request(image, tile, query, dict(self.headers))
        # An earlier test's page may send its queued requests as it closes.
        if self.headers.get("Referer", "").endswith(f"?visit={self.server.visit}"):
            self.server.requests.append(request)
        self.server.gate.wait()
        status = self.server.status(request)
        self.reply(jpeg(min(TILE, 2 ** tile[0])) if status == 200 else b"", "image/jpeg", status)

    def send_file(self, path):
        self.reply(path.read_bytes(), mimetypes.guess_type(path)[0], caching="max-age=600")

    def reply(self, body, media_type, status=200, caching="no-store"):
        """Only files are cached, so that the browser cannot hide a second download of a tile."""
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", caching)
        if status == 429:
            self.send_header("Retry-After", "60")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running_portal():
    with Portal() as portal:
        threading.Thread(target=portal.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield portal
        finally:
            portal.gate.set()
            portal.shutdown()
