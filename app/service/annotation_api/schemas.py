"""The JSON that the annotation routes take and send."""

from typing import Any

from pydantic import BaseModel, Field

from ...annotations.geojson import MAX_ANNOTATIONS
from ...annotations.store import ID_PATTERN

MAX_REVISION = 2**53


class StoredAnnotation(BaseModel):
    id: str
    revision: int
    author: str | None = Field(description="Who made or imported it, if a proxy names users.")
    created: str = Field(examples=["2026-03-14T09:26:53Z"])
    editor: str | None = Field(description="Who last changed it.")
    modified: str
    feature: dict[str, Any] | None = Field(description="A GeoJSON Feature; null if deleted.")


class AnnotationList(BaseModel):
    revision: int = Field(description="Send it as `since` to get later changes alone.")
    writable: bool = Field(description="Whether whoever asked may change annotations.")
    annotations: list[StoredAnnotation]


class AnnotationChange(BaseModel):
    id: str = Field(pattern=ID_PATTERN, description="A UUID in lower case, chosen by the writer.")
    revision: int = Field(0, ge=0, le=MAX_REVISION, description="The one last seen; 0 if new.")
    feature: dict[str, Any] | None = Field(description="A GeoJSON Feature; null deletes it.")


class AnnotationChanges(BaseModel):
    changes: list[AnnotationChange] = Field(max_length=MAX_ANNOTATIONS, fail_fast=True)


class Revisions(BaseModel):
    revisions: list[int] = Field(description="Each changed annotation's, in the order sent.")


class ImportSummary(BaseModel):
    added: list[str] = Field(description="The ids of the new annotations.")
    already_here: int = Field(description="How many features were on the slide as they are.")
    copies: int = Field(description="How many added ones differ from another with the same id.")
