"""Foreslide as an ASGI app, to mount in your own app or to run under any ASGI server."""

import os
from typing import Any

from .service.app import Service
from .service.processes.roster import Roster
from .service.settings import Settings

__all__ = ["create_app"]

_SERVER_OPTIONS = ("host", "port", "workers", "log_level", "log_format")


def create_app(*paths: str | os.PathLike[str], **options: Any) -> Service:
    """Serve `paths`, with the options of `foreslide serve`: `cache_mb=256` for `--cache-mb 256`.

    Any Host is allowed unless `allow_host` is given. Raises `ValueError` for a bad option, path or
    model, and `OSError` for a folder that cannot be written.
    """
    if given := options.keys() & _SERVER_OPTIONS:
        raise ValueError(f"{', '.join(sorted(given))}: set that on the server that runs the app")
    ours = {"paths": [os.fspath(path) for path in paths], "workers": 1}
    settings = Settings(**{"allow_host": ["*"], **options, **ours})
    return Service(settings, Roster.plan(settings, cores=os.cpu_count() or 1))
