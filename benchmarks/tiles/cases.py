"""Sorting a slide's tiles by the work they take, and copying it so that none is ever cached."""

import asyncio
import math
import random
import shutil
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from foreslide.app.slides import SlideLibrary
from foreslide.app.slides.slide import Slide
from foreslide.app.slides.urls import TileAddress

PASSED_THROUGH, RE_ENCODED = "passed through", "re-encoded"
TILES_PER_ROUND = {PASSED_THROUGH: 1300, RE_ENCODED: 400}
WARM_UP_TILES = 16
MAX_COPIES_PER_ROUND = 20

Request = tuple[str, int, int]
"""A file's name, a column and a row."""


@dataclass(frozen=True)
class Case:
    slide: str
    work: str
    top_zoom: int
    below: int
    """Levels below full size."""
    warm_up: list[Request]
    rounds: list[list[Request]]

    @property
    def label(self) -> str:
        return f"{self.work}, {'half' if self.below else 'full'} size"


def make_cases(path: Path, folder: Path, rounds: int) -> list[Case]:
    """Take the full-size level, and the half-size one too if the file lacks it."""
    slide = asyncio.run(_open(path))
    top, size = slide.pyramid.top_zoom, slide.info.tile_size
    groups: dict[tuple[int, str], list[tuple[int, int]]] = {}
    for below in (0,) if top - 1 in slide.pyramid.stored_levels else (0, 1):
        width, height = slide.pyramid.size(top - below)
        for place in product(range(math.ceil(width / size)), range(math.ceil(height / size))):
            stored = slide.stored_tile(TileAddress("", (top - below, *place)))
            groups.setdefault((below, PASSED_THROUGH if stored else RE_ENCODED), []).append(place)
    cases = []
    for (below, work), places in groups.items():
        warm_up = _rounds(path, folder, places, WARM_UP_TILES, 1)[0]
        timed = _rounds(path, folder, places, TILES_PER_ROUND[work], rounds)
        cases.append(Case(path.name, work, top, below, warm_up, timed))
    return cases


async def _open(path: Path) -> Slide:
    with closing(SlideLibrary([path])) as library:
        return await library.open((await library.catalog.search("")).entries[0])


def _rounds(
    path: Path, folder: Path, places: list[tuple[int, int]], wanted: int, rounds: int
) -> list[list[Request]]:
    """Shuffle the tiles, so that a server which runs out of time has still had a fair sample."""
    rng = random.Random(0)
    if len(places) >= wanted * rounds:
        name = _copy(path, folder)
        requests = [(name, *place) for place in rng.sample(places, wanted * rounds)]
        return [requests[start::rounds] for start in range(rounds)]
    copies = min(math.ceil(wanted / len(places)), MAX_COPIES_PER_ROUND)
    return [
        [
            (name, *place)
            for name in [_copy(path, folder) for _ in range(copies)]
            for place in rng.sample(places, len(places))
        ]
        for _ in range(rounds)
    ]


def _copy(path: Path, folder: Path) -> str:
    name = f"{len(list(folder.iterdir()))}{path.suffix}"
    shutil.copyfile(path, folder / name)
    return name
