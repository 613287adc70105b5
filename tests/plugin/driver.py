"""A viewer in a browser, and its traffic as the browser reports it."""

import json
import re
import struct
import time
from functools import cached_property

from tests.support.browser import TIMEOUT_MS

WIDTH, HEIGHT = 400, 300
TOKEN = "a-token/that+needs?encoding~>>>"
FAR_SIGHTED = {"link": {"rttMs": 200, "mbitPerSecond": 50}, "zoom": 0.6}
"""A link on which it pays to fetch well ahead, and tiles so small that this outreaches the ring."""
FROZEN = {"animationTime": 1e6}
"""Springs this slow keep the picture where it is, so only the plan can fetch the destination."""
TILE_URL = re.compile(r"_files/(\d+)/(\d+)_(\d+)\.")


def tile_of(url):
    return tuple(map(int, TILE_URL.search(url).groups()))


def decode(reply):
    """Read a reply of the tile socket."""
    if isinstance(reply, str):
        return json.loads(reply)
    request_id, length = struct.unpack_from(">IB", reply)
    media_type, data = reply[5 : 5 + length].decode(), reply[5 + length :]
    return {"type": "tile", "id": request_id, "media_type": media_type, "data": data}


class Viewer:
    def __init__(self, page):
        self.page = page
        self.js = page.evaluate
        self.sockets = []
        self.samples = []
        self.socket_tiles = []
        self.http_tiles = []
        page.on("websocket", self._watch)
        page.on("request", self._note_request)

    def leave(self):
        """Make the page fit for another test."""
        self.page.remove_listener("websocket", self._watch)
        self.page.remove_listener("request", self._note_request)
        self.js("window.foreslide?.detach()")
        self.page.mouse.up()
        self.page.mouse.move(-1, -1)
        self.js("window.viewer?.destroy()")

    def _watch(self, socket):
        self.sockets.append(socket)
        socket.on("framesent", lambda text: self._note_message(json.loads(text)))

    def _note_message(self, message):
        if message["type"] == "sample":
            self.samples.append(message)
        self.socket_tiles += [tile_of(request["url"]) for request in message.get("get", [])]

    def _note_request(self, request):
        if TILE_URL.search(request.url):
            self.http_tiles.append(tile_of(request.url))

    def settle(self, **options):
        self.js("options => settled(options)", options)

    def until(self, condition):
        """Wait for a JavaScript expression or a Python function while events come in."""
        if isinstance(condition, str):
            self.page.wait_for_function(condition)
            return
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not condition():
            assert time.monotonic() < deadline, "the condition never held"
            self.page.wait_for_timeout(10)

    def frames(self, count):
        self.js("async n => { while (n--) await new Promise(requestAnimationFrame) }", count)

    def pan(self, dx, dy=0, *, immediately=True):
        self.js("args => panBy(...args)", [dx, dy, immediately])

    def last_sample(self, **fields):
        """Wait until the last sample has these fields."""
        self.until(lambda: self.samples and fields.items() <= self.samples[-1].items())
        return self.samples[-1]

    def scan_right(self):
        """Drag twice to the left, and bring the hand back for a third."""
        mouse, is_sampled = self.page.mouse, self.stats()["predictor"] != "off"

        # Left to chance, one sample may span a drag's end and the way back, and skew the forecast.
        def wait_for_sample(x, gesture):
            if is_sampled:
                self.last_sample(x=x, gesture=gesture)

        mouse.move(380, 150)
        wait_for_sample(380, "hover")
        for _ in range(2):
            mouse.down()
            wait_for_sample(380, "canvas")
            mouse.move(99, 150, steps=8)
            wait_for_sample(99, "canvas")
            mouse.up()
            wait_for_sample(99, "hover")
            mouse.move(380, 150, steps=4)
            wait_for_sample(380, "hover")
        self.rest()

    def stats(self):
        return self.js("foreslide.stats()")

    def drawn(self, image=0):
        return set(map(tuple, self.js("drawn", image)))

    def events(self, state, *tiers):
        """List the tiles of the plug-in's "tile" events."""
        return [
            (event["level"], event["x"], event["y"])
            for event in self.js("tiles")
            if event["state"] == state and (not tiers or event["tier"] in tiers)
        ]

    def rest(self):
        self.js("rested()")

    def touch(self, phase, *fingers):
        """Send a real touch event: Start, Move, End or Cancel, with the fingers that stay down."""
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
        self._devtools.send(
            "Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": points}
        )

    @cached_property
    def _devtools(self):
        return self.page.context.new_cdp_session(self.page)

    def set_pixel_ratio(self, ratio):
        metrics = {"width": WIDTH, "height": HEIGHT, "mobile": False, "deviceScaleFactor": ratio}
        self._devtools.send("Emulation.setDeviceMetricsOverride", metrics)
        self.until(f"devicePixelRatio == {ratio}")
        self.js("dispatchEvent(new Event('resize'))")
