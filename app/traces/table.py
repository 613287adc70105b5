"""Reads delimited tables of pointer events: plain ones, SapiMouse, Balabit and QuPath logs."""

import csv
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from ...filters.cursor.predictor import MAX_COORDINATE_PX
from . import mouse_log, qupath
from .cells import ButtonsColumn, LabelColumn, NumberColumn, TextColumn, TimeColumn
from .clock import check_resolution, infer_unit, to_ms
from .errors import RowError
from .events import Events, oldest_first
from .header import COMMENT, Header, find_header

_UNKNOWN_POSITION = 65535


def read_table(
    lines: Iterator[str], named: Mapping[str, str], time_unit: str | None
) -> Iterator[Events]:
    """Give one `Events` for each person and session in the table."""
    header, lines = find_header(lines, named)
    roles = header.columns
    is_qupath = roles.keys() >= qupath.REQUIRED and not named.keys() & {"x", "y"}
    is_mouse_log = roles.keys() >= mouse_log.REQUIRED and "buttons" not in roles

    time = TimeColumn(header.cells[roles["t"]], whole=is_qupath)
    numbers = _number_columns(header, is_qupath=is_qupath, is_mouse_log=is_mouse_log)
    texts: dict[str, TextColumn] = {
        role: LabelColumn(header.cells[roles[role]])
        for role in ("person", "session")
        if role in roles
    }
    if is_mouse_log:
        texts |= {role: TextColumn() for role in mouse_log.REQUIRED}
    _fill({"t": time, **numbers, **texts}, lines, header)

    values = {role: column.values() for role, column in {"t": time, **numbers}.items()}
    times = values["t"]
    sessions = [
        (person, session, rows[oldest_first(times[rows])])
        for person, session, rows in _sessions(texts, len(times))
    ]
    steps = np.concatenate([[], *(np.diff(times[rows]) for _, _, rows in sessions)])
    if time.has_dates or is_qupath:
        unit = "ms"
    else:
        usual = mouse_log.usual_unit(roles)
        unit = infer_unit(steps, stated=header.time_unit, usual=usual, given=time_unit)
    check_resolution(to_ms(steps, unit))
    actions = mouse_log.actions(texts["button"], texts["state"]) if is_mouse_log else None

    for person, session, rows in sessions:
        own = {role: column[rows] for role, column in values.items()}
        own["t"] = to_ms(own["t"], unit)
        if is_qupath:
            yield qupath.read_session(own, person, session)
            continue
        xy = np.column_stack([own["x"], own["y"]])
        known = np.any(xy != _UNKNOWN_POSITION, axis=1)
        buttons = np.nan_to_num(own.get("buttons", np.zeros(len(rows)))).astype(np.uint8)
        if actions is not None:
            buttons, is_pointer = mouse_log.held_buttons(actions[rows])
            known &= is_pointer
        yield Events(own["t"][known], xy[known], buttons[known], person, session)


def _number_columns(
    header: Header, *, is_qupath: bool, is_mouse_log: bool
) -> dict[str, NumberColumn]:
    required = {"x", "y"} | (qupath.REQUIRED if is_qupath else set())
    optional = qupath.OPTIONAL if is_qupath else set()
    whole = required if is_qupath or is_mouse_log else set()
    columns = {
        role: NumberColumn(
            header.cells[index], MAX_COORDINATE_PX, optional=role in optional, whole=role in whole
        )
        for role, index in header.columns.items()
        if role in required | optional
    }
    if "buttons" in header.columns and not is_qupath:
        columns["buttons"] = ButtonsColumn(header.cells[header.columns["buttons"]])
    return columns


def _fill(
    columns: Mapping[str, NumberColumn | TextColumn], lines: Iterator[str], header: Header
) -> None:
    adders = [(header.columns[role], column.add) for role, column in columns.items()]
    width, last_needed = len(header.cells), max(index for index, _ in adders)
    uncommented = ("" if text.startswith(COMMENT) else text for text in lines)
    rows = csv.reader(uncommented, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for row in rows:
            line = header.line + rows.line_num
            if not any(map(str.strip, row)) or row == header.cells or row[0].startswith(COMMENT):
                continue  # An empty row, the header again in joined files, or a quoted comment.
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
