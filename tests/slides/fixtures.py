import socket
import threading
from contextlib import ExitStack, closing

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

from foreslide.app.service.slide_api.routes import slide_router
from foreslide.app.service.slide_api.tiles import TileShortcut
from foreslide.app.slides import SlideLibrary
from tests.slides.viewer import Site


class Switch:
    """Lets one uvicorn serve each test's own app, which spares a start and a stop for each."""

    app = None

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


@pytest.fixture(scope="session")
def slide_server():
    switch = Switch()
    server = uvicorn.Server(uvicorn.Config(switch, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            yield switch, http
        server.should_exit = True
        thread.join()


@pytest.fixture
def show(slide_server):
    """`show(*paths)` serves them, in place of whatever was served before."""
    switch, http = slide_server
    with ExitStack() as libraries:

        def show(*paths, cache_mb=512, root_path="", shortcut=True):
            library = libraries.enter_context(closing(SlideLibrary(paths, cache_mb)))
            switch.app = FastAPI(root_path=root_path)
            switch.app.include_router(slide_router(library))
            if shortcut:
                switch.app.add_middleware(TileShortcut, library)
            return Site(http, library)

        yield show
