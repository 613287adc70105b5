"""Delimited tables of pointer events: plain, SapiMouse, Balabit and QuPath."""

import csv
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from . import mouse_log, qupath
from .cells import NumberColumn, TextColumn, TimeColumn
from .clock import infer_unit, to_ms
from .errors import RowError
from .events import MAX_COORDINATE_PX, Events, oldest_first
from .header import Header, find_header

_UNKNOWN_POSITION = 65535
_MAX_BUTTONS = 255


def read_table(
    lines: Iterator[str], named: Mapping[str, str], time_unit: str | None
) -> Iterator[Events]:
    """Give one `Events` for each person and session in the table."""
    header = find_header(lines, named)
    roles = header.columns
    is_qupath = roles.keys() >= qupath.REQUIRED and not named.keys() & {"x", "y"}
    is_mouse_log = roles.keys() >= mouse_log.REQUIRED and "buttons" not in roles

    time = TimeColumn(header.cells[roles["t"]])
    numbers = _number_columns(header, is_qupath=is_qupath)
    text_roles = {"person", "session"} | (mouse_log.REQUIRED if is_mouse_log else set())
    texts = {role: TextColumn() for role in text_roles & roles.keys()}
    _fill({"t": time, **numbers, **texts}, lines, header)

    values = {role: column.values() for role, column in {"t": time, **numbers}.items()}
    times = values["t"]
    sessions = [
        (person, session, rows[oldest_first(times[rows])])
        for person, session, rows in _sessions(texts, len(times))
    ]
    if time.has_dates or is_qupath:
        unit = "ms"
    else:
        steps = np.concatenate([[], *(np.diff(times[rows]) for _, _, rows in sessions)])
        usual = mouse_log.usual_unit(roles)
        unit = infer_unit(steps, stated=header.time_unit, usual=usual, given=time_unit)
    actions = mouse_log.actions(texts["button"], texts["state"]) if is_mouse_log else None

    for person, session, rows in sessions:
        own = {role: column[rows] for role, column in values.items()}
        if is_qupath:
            xy, buttons, known = qupath.screen_track(own)
        else:
            xy = np.column_stack([own["x"], own["y"]])
            known = np.any(xy != _UNKNOWN_POSITION, axis=1)
            buttons = np.nan_to_num(own.get("buttons", np.zeros(len(rows)))).astype(np.uint8)
            if actions is not None:
                buttons, is_pointer = mouse_log.held_buttons(actions[rows])
                known &= is_pointer
        yield Events(to_ms(own["t"][known], unit), xy[known], buttons[known], person, session)


def _number_columns(header: Header, *, is_qupath: bool) -> dict[str, NumberColumn]:
    required = {"x", "y"} | (qupath.REQUIRED if is_qupath else set())
    optional = qupath.OPTIONAL if is_qupath else {"buttons"}
    return {
        role: NumberColumn(
            header.cells[index],
            _MAX_BUTTONS if role == "buttons" else MAX_COORDINATE_PX,
            optional=role in optional,
        )
        for role, index in header.columns.items()
        if role in required | optional
    }


def _fill(
    columns: Mapping[str, NumberColumn | TextColumn], lines: Iterator[str], header: Header
) -> None:
    adders = [(header.columns[role], column.add) for role, column in columns.items()]
    width, last_needed = len(header.cells), max(index for index, _ in adders)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for row in rows:
            line = header.line + rows.line_num
            if not any(map(str.strip, row)) or row == header.cells or row[0][:2] == "# ":
                continue  # An empty row, the header again in joined files, or a comment.
            if len(row) != width:
                _check_width(row, header, line, last_needed)
            for index, add in adders:
                add(row[index], line)
    except csv.Error as error:
        raise RowError(line + 1, f"the row cannot be split into cells ({error})") from None


def _check_width(row: list[str], header: Header, line: int, last_needed: int) -> None:
    """Let a row differ from the header only by cells that are empty or unused."""
    width = len(header.cells)
    problem = f"the row has {len(row)} cells and the header has {width}"
    if any(map(str.strip, row[width:])):
        hint = "; decimal commas need quotes or another separator"
        raise RowError(line, problem + (hint if header.separator == "," else ""))
    if len(row) <= last_needed:
        raise RowError(line, problem)


def _sessions(
    texts: Mapping[str, TextColumn], count: int
) -> Iterator[tuple[str, str, NDArray[np.intp]]]:
    """Group the row numbers by person and session. A label is empty if the table has none."""
    (people, person_codes), (sessions, session_codes) = (
        (texts[role].labels(), texts[role].codes())
        if role in texts
        else ([""], np.zeros(count, dtype=np.intc))
        for role in ("person", "session")
    )
    keys = person_codes.astype(np.int64) * len(sessions) + session_codes
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(rows):
            yield people[person_codes[rows[0]]], sessions[session_codes[rows[0]]], rows
