"""The URLs of slides and tiles, for HTTP and for the tile socket alike."""

import re
from urllib.parse import parse_qsl

from ...slides.address import TileAddress
from ...slides.errors import InvalidRequestError, TileNotFoundError
from ...slides.ids import MAX_ID_LENGTH

SLIDES_PATH = "/v1/slides"
DESCRIPTOR_NAME = "slide.dzi"
TILES_FOLDER = "slide_files"
THUMBNAIL_NAME = "thumbnail.jpeg"

_TILE_PATH = re.compile(
    rf"{SLIDES_PATH}/(\w{{1,{MAX_ID_LENGTH}}})/{TILES_FOLDER}/(\d{{1,2}})/(\d{{1,9}})_(\d{{1,9}})"
    r"\.(jpe?g|png|webp)\Z",
    re.ASCII,
)
_PLANE = re.compile(r"[0-9]{1,9}")


def parse_tile_url(url: str) -> TileAddress:
    """Read a tile's path and query; an origin or prefix before the path is passed over."""
    path, _, query = url.partition("?")
    if not (match := _TILE_PATH.search(path)):
        raise TileNotFoundError(
            f"a tile's URL is {SLIDES_PATH}/ID/{TILES_FOLDER}/LEVEL/COLUMN_ROW.jpeg"
        )
    fields = dict(parse_qsl(query, keep_blank_values=True)) if query else {}
    if (plane := fields.get("plane")) is not None and not _PLANE.fullmatch(plane):
        raise InvalidRequestError("plane must be a whole number, counted from 0")
    return TileAddress(
        match[1],
        (int(match[2]), int(match[3]), int(match[4])),
        fields.get("channels"),
        fields.get("v"),
        None if plane is None else int(plane),
        match[5],
    )
