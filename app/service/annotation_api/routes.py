"""The HTTP routes that list, change, import and export a slide's annotations.

The access checks have already refused writes from unknown origins and through signed links.
"""

import gzip
import json
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from ...annotations.errors import AnnotationError, TooLargeError
from ...annotations.features import checked_feature
from ...annotations.geojson import MAX_FILE_BYTES, parse_json, read_features, write_features
from ...annotations.store import Annotation, AnnotationStore, Change
from ...slides import SlideLibrary
from ...slides.errors import SlideChangedError
from ..access import principal_of
from ..problems import Problem, ProblemError
from ..slide_api.paths import SLIDES_PATH
from .schemas import MAX_REVISION, AnnotationChanges, AnnotationList, ImportSummary, Revisions

GEOJSON = "application/geo+json"
READ_THREADS = 4
_LEAST_GZIP_BYTES = 2000

_Responses = dict[int | str, dict[str, Any]]
_READ_PROBLEMS: _Responses = {
    404: {"model": Problem, "description": "No such slide"},
    503: {"model": Problem, "description": "The store cannot be used; try again"},
}
_WRITE_PROBLEMS: _Responses = {
    **_READ_PROBLEMS,
    403: {"model": Problem, "description": "Writing is off, or not allowed from here"},
    413: {"model": Problem, "description": "Past a limit of size"},
    422: {"model": Problem, "description": "What is wrong with the body"},
}


def annotation_router(
    library: SlideLibrary, store: AnnotationStore, *, read_only: bool
) -> APIRouter:
    router = APIRouter(prefix=f"{SLIDES_PATH}/{{slide_id}}", tags=["annotations"])
    # Threads of their own, so that a locked database holds up nothing else. SQLite takes one
    # writer at a time anyway, and so only one file is parsed at a time.
    readers, writer = CapacityLimiter(READ_THREADS), CapacityLimiter(1)

    async def key_of(request: Request, slide_id: str) -> str:
        """With `?key=`, what was drawn on one scan cannot land on another that took its place."""
        key = (await library.open(slide_id, principal_of(request.scope))).key
        if request.query_params.get("key", key) != key:
            raise SlideChangedError
        return key

    async def begin_write(request: Request, slide_id: str) -> tuple[str, bytes, str | None]:
        if read_only:
            raise ProblemError(403, "read_only", "The service runs with --read-only.")
        key = await key_of(request, slide_id)
        return key, await _limited_body(request), principal_of(request.scope).user

    @router.get("/annotations", response_model=AnnotationList, responses=_READ_PROBLEMS)
    async def list_annotations(
        request: Request,
        slide_id: str,
        since: Annotated[int | None, Query(ge=0, le=MAX_REVISION)] = None,
    ) -> Response:
        """Give a slide's annotations or, given a revision, those changed or deleted since."""
        key = await key_of(request, slide_id)
        writable = not read_only and principal_of(request.scope).may_write

        def respond() -> Response:
            revision, annotations = store.since(key, since)
            head = json.dumps({"revision": revision, "writable": writable}).removesuffix("}")
            body = f'{head},"annotations":[{",".join(map(_record_json, annotations))}]}}'
            return _compressed(request, body.encode(), "application/json")

        return await to_thread.run_sync(respond, limiter=readers)

    @router.post(
        "/annotations",
        responses={**_WRITE_PROBLEMS, 409: {"model": Problem, "description": "A later revision"}},
        openapi_extra=_request_body("application/json", "{changes: [{id, revision, feature}]}"),
    )
    async def change_annotations(request: Request, slide_id: str) -> Revisions:
        """Add, replace and delete annotations: all of them, or none."""
        key, body, user = await begin_write(request, slide_id)
        revisions = await to_thread.run_sync(
            lambda: store.apply(key, _read_changes(body), user), limiter=writer
        )
        return Revisions(revisions=revisions)

    @router.get(
        "/annotations.geojson",
        response_class=Response,
        responses={200: {"content": {GEOJSON: {}}}, **_READ_PROBLEMS},
    )
    async def export_annotations(request: Request, slide_id: str) -> Response:
        """A FeatureCollection that QuPath reads."""
        key = await key_of(request, slide_id)

        def respond() -> Response:
            body = write_features(each.exported() for each in store.since(key, None)[1])
            response = _compressed(request, body, GEOJSON)
            response.headers["Content-Disposition"] = "attachment"
            return response

        return await to_thread.run_sync(respond, limiter=readers)

    @router.post(
        "/annotations.geojson",
        responses=_WRITE_PROBLEMS,
        openapi_extra=_request_body(GEOJSON, "A file that QuPath has exported."),
    )
    async def import_annotations(request: Request, slide_id: str) -> ImportSummary:
        """Add a file's features: all of them, or none. Nothing is overwritten."""
        key, body, user = await begin_write(request, slide_id)
        imported = await to_thread.run_sync(
            lambda: store.add(key, read_features(body), user), limiter=writer
        )
        return ImportSummary(**imported._asdict())

    return router


def _request_body(media_type: str, description: str) -> dict[str, Any]:
    """Declared by hand, since FastAPI would read a body of any size, on the event loop."""
    content = {media_type: {"schema": {"type": "object"}}}
    return {"requestBody": {"required": True, "description": description, "content": content}}


async def _limited_body(request: Request) -> bytes:
    too_large = TooLargeError(f"The file is larger than {MAX_FILE_BYTES / 1e6:g} MB.")
    if int(request.headers.get("content-length", 0)) > MAX_FILE_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise too_large
    return bytes(body)


def _read_changes(body: bytes) -> list[Change]:
    try:
        given = AnnotationChanges.model_validate(parse_json(body))
    except ValidationError as error:
        errors = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(errors) from error
    changes = []
    for change in given.changes:
        try:
            feature = None if change.feature is None else checked_feature(change.feature)
        except AnnotationError as error:
            raise AnnotationError(f"Annotation {change.id} cannot be stored: {error}.") from error
        changes.append(Change(change.id, change.revision, feature))
    return changes


def _record_json(annotation: Annotation) -> str:
    """Send the stored feature as it is: parsing and writing it again is most of the cost."""
    fields = annotation._asdict()
    feature = fields.pop("feature_json") or "null"
    return f'{json.dumps(fields).removesuffix("}")},"feature":{feature}}}'


def _compressed(request: Request, body: bytes, media_type: str) -> Response:
    """On a slow link, these bytes compete with the slide's first tiles."""
    headers = {"Cache-Control": "no-store", "Vary": "Accept-Encoding"}
    if len(body) >= _LEAST_GZIP_BYTES and "gzip" in request.headers.get("accept-encoding", ""):
        body = gzip.compress(body, 4)
        headers["Content-Encoding"] = "gzip"
    return Response(body, headers=headers, media_type=media_type)
