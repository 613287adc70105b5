"""The HTTP routes for slides, thumbnails and Deep Zoom tiles."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.routing import APIRoute

from ...slides.errors import SlideError
from ...slides.reader import Rgb
from ...slides.rendering.contrast import Channel
from ...slides.service import SlideLibrary, Tile
from ...slides.slide import Slide
from ...slides.sources.folder import Entry
from .schemas import ChannelDetail, SlideDetail, SlideList, SlideProblem, SlideSummary
from .tiles import (
    CACHE_BRIEFLY,
    CACHE_REVALIDATED,
    cacheable_response,
    problem_response,
    tile_response,
)
from .urls import DESCRIPTOR_NAME, SLIDES_PATH, THUMBNAIL_NAME, TILES_FOLDER

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    404: {"model": SlideProblem, "description": "No such slide or tile"},
    422: {"model": SlideProblem, "description": "The slide or tile cannot be read, and why"},
    503: {"model": SlideProblem, "description": "A passing fault; try again"},
}
_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}, **_PROBLEMS}

# Declared by hand, since the tile socket and this route share one parser of tile URLs.
_TILE_PARAMETERS = [
    {"name": "slide_id", "in": "path", "required": True, "schema": {"type": "string"}},
    {"name": "level", "in": "path", "required": True, "schema": {"type": "integer"}},
    {
        "name": "tile",
        "in": "path",
        "required": True,
        "schema": {"type": "string"},
        "description": "COLUMN_ROW.jpeg",
    },
    {
        "name": "channels",
        "in": "query",
        "schema": {"type": "string"},
        "description": "INDEX:RRGGBB:LOW:HIGH for each channel to show, joined by commas.",
    },
    {
        "name": "v",
        "in": "query",
        "schema": {"type": "string"},
        "description": "The slide's version, from its `dzi` URL; lets the tile be cached longer.",
    },
]


class _SlideRoute(APIRoute):
    """Answers a `SlideError` with its status, code and reason."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except SlideError as error:
                return problem_response(error)

        return handle_or_explain


def slide_router(library: SlideLibrary) -> APIRouter:
    router = APIRouter(prefix=SLIDES_PATH, tags=["slides"], route_class=_SlideRoute)

    @router.get(
        f"/{{slide_id}}/{TILES_FOLDER}/{{level}}/{{tile}}",
        response_class=Response,
        responses={**_JPEG, 400: {"model": SlideProblem, "description": "Invalid `channels`"}},
        openapi_extra={"parameters": _TILE_PARAMETERS},
    )
    async def get_tile(request: Request) -> Response:
        """A Deep Zoom tile. With a `Priority` header of `u=4` to `u=7`, it waits for others."""
        return await tile_response(library, request.scope, request.receive)

    @router.get("")
    async def list_slides(
        request: Request,
        response: Response,
        q: Annotated[str, Query(max_length=500, description="Words that names must hold.")] = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=0, le=1000)] = 100,
    ) -> SlideList:
        """List slides in order of name, without opening them."""
        entries, scanning = await library.catalog.search(q)
        response.headers["Cache-Control"] = CACHE_REVALIDATED
        slides = [_summary(request, entry) for entry in entries[offset : offset + limit]]
        return SlideList(total=len(entries), scanning=scanning, slides=slides)

    @router.get("/{slide_id}", responses=_PROBLEMS)
    async def get_slide(request: Request, response: Response, slide_id: str) -> SlideDetail:
        """Give a slide's size, scale and channels, or say why it cannot be opened."""
        entry = await library.catalog.find(slide_id)
        response.headers["Cache-Control"] = CACHE_REVALIDATED
        return _detail(_summary(request, entry), await library.open(entry))

    @router.get(
        f"/{{slide_id}}/{DESCRIPTOR_NAME}",
        response_class=Response,
        responses={200: {"content": {"application/xml": {}}}, **_PROBLEMS},
    )
    async def get_descriptor(request: Request, slide_id: str) -> Response:
        """The standard Deep Zoom descriptor."""
        slide = await library.open(await library.catalog.find(slide_id))
        body = Tile(_descriptor(slide).encode(), slide.version)
        return cacheable_response(request.headers, body, "application/xml", CACHE_REVALIDATED)

    @router.get(f"/{{slide_id}}/{THUMBNAIL_NAME}", response_class=Response, responses=_JPEG)
    async def get_thumbnail(request: Request, slide_id: str) -> Response:
        """The whole slide, small. Never its label or macro image."""
        thumbnail = await library.thumbnail(await library.catalog.find(slide_id))
        return cacheable_response(request.headers, thumbnail, thumbnail.media_type, CACHE_BRIEFLY)

    return router


def _summary(request: Request, entry: Entry) -> SlideSummary:
    base = f"{request.scope.get('root_path', '')}{SLIDES_PATH}/{entry.id}"
    return SlideSummary(
        id=entry.id,
        name=entry.name,
        dzi=f"{base}/{DESCRIPTOR_NAME}",
        thumbnail=f"{base}/{THUMBNAIL_NAME}",
        synthetic=not entry.files,
    )


def _detail(summary: SlideSummary, slide: Slide) -> SlideDetail:
    return SlideDetail(
        **summary.model_dump(exclude={"dzi"}),
        dzi=f"{summary.dzi}?v={slide.version}",
        format=slide.info.format,
        width=slide.pyramid.width,
        height=slide.pyramid.height,
        tile_size=slide.info.tile_size,
        microns_per_pixel=slide.microns_per_pixel,
        magnification=slide.magnification,
        background=_hex(slide.info.background),
        channels=[_channel_detail(channel) for channel in slide.channels],
    )


def _channel_detail(channel: Channel) -> ChannelDetail:
    index, color, low, high = channel.setting
    return ChannelDetail(
        index=index,
        name=channel.name,
        color=_hex(color),
        low=low,
        high=high,
        minimum=channel.minimum,
        maximum=channel.maximum,
        visible=channel.visible,
    )


def _hex(color: Rgb) -> str:
    return f"#{bytes(color).hex()}"


def _descriptor(slide: Slide) -> str:
    info, pyramid = slide.info, slide.pyramid
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<Image xmlns="http://schemas.microsoft.com/deepzoom/2008" '
        f'Format="{info.tile_suffix}" Overlap="{info.tile_overlap}" TileSize="{info.tile_size}">'
        f'<Size Width="{pyramid.width}" Height="{pyramid.height}"/></Image>\n'
    )
