"""The real service behind a token, with one small slide."""

from contextlib import contextmanager

import httpx
import tifffile

from benchmarks.harness.server import serve, wait_until
from benchmarks.harness.slides import write_slide


@contextmanager
def serve_slide(folder, token, *arguments):
    """The slide has 16 by 16 tiles at level 12, of which the first is corrupt."""
    slide = write_slide(folder / "slide.tiff", 4096, 4096)
    with tifffile.TiffFile(slide) as tiff:
        offset, size = tiff.pages[0].dataoffsets[0], tiff.pages[0].databytecounts[0]
    with slide.open("r+b") as file:
        file.seek(offset)
        file.write(b"\x55" * size)
    with serve(slide, "--token", token, *arguments) as server:
        server.headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(headers=server.headers, timeout=30, trust_env=False) as http:
            (listed,) = wait_until(lambda: http.get(f"{server.url}/v1/slides").json()["slides"])
        server.dzi = listed["dzi"]
        yield server
