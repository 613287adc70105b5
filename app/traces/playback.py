"""Reading what the recorder wrote."""

from array import array
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from .errors import NotATraceError, RowError, TraceError
from .events import MAX_COORDINATE_PX, Events
from .recording import FORMAT, VERSION

_Coordinate = Annotated[FiniteFloat, Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]
_MAX_TIME_MS = 1e15  # Beyond it a float no longer counts in ticks.


class _Header(BaseModel):
    format: str
    version: int
    session: str = ""


class _Label(BaseModel):
    type: Literal["label"]
    person: str | None = None


class _Sample(BaseModel):
    type: Literal["sample"]
    t: FiniteFloat
    x: _Coordinate
    y: _Coordinate
    buttons: int = Field(0, ge=0)
    path: list[tuple[FiniteFloat, _Coordinate, _Coordinate]] = []


_ENTRY: TypeAdapter[_Label | _Sample] = TypeAdapter(
    Annotated[_Label | _Sample, Field(discriminator="type")]
)


class _Track:
    """The pointer events behind one person's samples, as rows of t, x, y and buttons."""

    def __init__(self) -> None:
        self._rows = array("d")

    def add(self, sample: _Sample) -> None:
        buttons = sample.buttons & 0xFF
        # Only a sample tells the buttons, so the events before it keep the earlier ones.
        earlier_buttons = self._rows[-1] if self._rows else buttons
        for t, x, y in sample.path:
            self._rows.extend((min(t, sample.t), x, y, earlier_buttons))
        if self._rows[-3:].tolist() != [sample.x, sample.y, buttons]:
            self._rows.extend((sample.t, sample.x, sample.y, buttons))

    def events(self, person: str) -> Events:
        rows = np.frombuffer(self._rows).reshape(-1, 4)
        rows = rows[np.abs(rows[:, 0]) < _MAX_TIME_MS]
        return Events(rows[:, 0].copy(), rows[:, 1:3].copy(), rows[:, 3].astype(np.uint8), person)


def read_recording(lines: Iterator[str]) -> Iterator[Events]:
    """Give one `Events` per person. A session with no label counts as a person of its own."""
    numbered = ((line, text) for line, text in enumerate(lines, start=1) if text.strip())
    header = _read_header(next(numbered)[1])
    track = _Track()
    tracks: dict[str, _Track] = {}
    for line, text in numbered:
        try:
            entry = _ENTRY.validate_json(text)
        except ValidationError as error:
            if not text.endswith(("\n", "\r")):
                break  # The server was killed in mid-write.
            problem = error.errors()[0]
            field = ".".join(map(str, problem["loc"][1:]))
            raise RowError(line, f"{field} {problem['msg']}".strip()) from None
        if isinstance(entry, _Sample):
            track.add(entry)
        elif entry.person:  # The first label also covers the samples before it.
            track = tracks.setdefault(entry.person, _Track() if tracks else track)
    for person, track_of_person in (tracks or {header.session: track}).items():
        yield track_of_person.events(person)


def _read_header(text: str) -> _Header:
    try:
        header = _Header.model_validate_json(text)
    except ValidationError:
        header = None
    if header is None or header.format != FORMAT:
        raise NotATraceError("it is JSON, but not a Foreslide recording")
    if header.version != VERSION:
        raise TraceError(
            f"it is a version {header.version} recording, and this Foreslide reads version "
            f"{VERSION}. Upgrade Foreslide"
        )
    return header
