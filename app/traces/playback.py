"""Reading what the recorder wrote."""

from array import array
from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from ...filters.cursor.predictor import MAX_COORDINATE_PX
from .errors import NotATraceError, RowError, TraceError
from .events import Events
from .recording import FORMAT, VERSION

_Coordinate = Annotated[FiniteFloat, Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]
_MAX_TIME_MS = 1e15  # Beyond it a float no longer counts in ticks.


class _Header(BaseModel):
    format: str = Field(pattern=f"^{FORMAT}$")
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

    def events(self, person: str, session: str) -> Events:
        rows = np.frombuffer(self._rows).reshape(-1, 4)
        rows = rows[np.abs(rows[:, 0]) < _MAX_TIME_MS]
        t, xy, buttons = rows[:, 0].copy(), rows[:, 1:3].copy(), rows[:, 3].astype(np.uint8)
        return Events(t, xy, buttons, person, session)


class _Session:
    """With no label, it counts as a person of its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._track = _Track()
        self._people: dict[str, _Track] = {}

    def add(self, entry: _Label | _Sample) -> None:
        if isinstance(entry, _Sample):
            self._track.add(entry)
        elif entry.person:  # The first label also covers the samples before it.
            unclaimed = _Track() if self._people else self._track
            self._track = self._people.setdefault(entry.person, unclaimed)

    def events(self) -> list[Events]:
        if not self._people:
            return [self._track.events(self._name, "")]
        return [track.events(person, self._name) for person, track in self._people.items()]


def read_recording(lines: Iterator[str]) -> Iterator[Events]:
    """Give one `Events` per session and person. Files that were joined hold several sessions."""
    numbered = ((line, text) for line, text in enumerate(lines, start=1) if text.strip())
    header = _read_header(next(numbered)[1])
    if header is None:
        raise NotATraceError("it is JSON, but its first line is not a Foreslide recording's")
    session = _Session(header.session)
    for line, text in numbered:
        try:
            session.add(_ENTRY.validate_json(text))
        except ValidationError as error:
            if header := _read_header(text):
                yield from session.events()
                session = _Session(header.session)
            elif text.endswith(("\n", "\r")):  # Otherwise the server was killed in mid-write.
                problem = error.errors()[0]
                field = ".".join(map(str, problem["loc"][1:]))
                raise RowError(line, ": ".join(filter(None, [field, problem["msg"]]))) from None
    yield from session.events()


def _read_header(text: str) -> _Header | None:
    try:
        header = _Header.model_validate_json(text)
    except ValidationError:
        return None
    if header.version != VERSION:
        raise TraceError(
            f"it is a version {header.version} recording, and this Foreslide reads version "
            f"{VERSION}. Upgrade Foreslide"
        )
    return header
