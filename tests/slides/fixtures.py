"""Fixtures that serve slides over real HTTP, from this process."""

import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from prometheus_client import CollectorRegistry

from foreslide.app.principal import ANYONE
from foreslide.app.service.access import PRINCIPAL
from foreslide.app.service.context import Context
from foreslide.app.service.problems import add_problem_handlers
from foreslide.app.service.slide_api.settings import SlideSettings
from foreslide.app.service.slide_api.wiring import add_slide_routes
from tests.slides.viewer import Site


class Switch:
    """Lets one uvicorn serve each test's own app, which spares a start and a stop for each."""

    app = None
    principal = ANYONE

    async def __call__(self, scope, receive, send):
        await self.app(scope | {PRINCIPAL: self.principal}, receive, send)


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
    """`show(*paths, **settings)` serves them, in place of whatever was served before.

    A test can set `site.switch.principal` to ask as someone else.
    """
    switch, http = slide_server
    with ExitStack() as resources:

        def show(*paths, root_path="", **settings):
            switch.app, switch.principal = FastAPI(root_path=root_path), ANYONE
            add_problem_handlers(switch.app)
            context = Context(resources, CollectorRegistry(), tile_processes=1, cores=2)
            chosen = SlideSettings(paths=list(map(str, paths)), **settings)
            site = Site(http, add_slide_routes(switch.app, chosen, context))
            site.switch, site.metric = switch, context.registry.get_sample_value
            return site

        yield show
