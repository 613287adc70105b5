"""Finds a table's header row and separator, and which column holds the time, x, y and so on."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from textwrap import shorten

from . import qupath
from .clock import split_unit
from .errors import NotATraceError, RowError, TraceError

COMMENT = "# "

_SEPARATORS = ",;\t| "
_MAX_TITLE_LINES = 100
_MAX_HEADER_CHARS = 10_000
_NUMBER = re.compile(r"[-+]?[\d.,]+")

_REQUIRED = ("t", "x", "y")
_USER_ROLES = (*_REQUIRED, "person", "session", "buttons")
_TIME_NAMES = ("client timestamp", "t", "time", "timestamp")
# Columns whose role is their name: our own, SapiMouse's and Balabit's, then QuPath's.
_PLAIN_ROLES = (
    *("x", "y", "person", "session", "buttons"),
    *("button", "state", "record timestamp", "client timestamp"),
    *("width", "height", "canvas width", "canvas height"),
    *("downsample factor", "rotation", "cursor x", "cursor y"),
)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]
    """The index of the column that plays each role."""
    time_unit: str | None
    """The unit, if the time column's name gives one."""


def parse_columns(text: str) -> dict[str, str]:
    """Read `--columns`: `role=name` pairs, or bare names in the order t, x, y, person."""
    columns = {}
    for position, item in enumerate(_split(text, ",")):
        role, named, name = item.partition("=")
        if not named and position < len(_USER_ROLES):
            role, name = _USER_ROLES[position], item
        role = role.strip().lower()
        if role not in _USER_ROLES or role in columns or not name.strip():
            raise TraceError(
                f"--columns cannot use {item!r}. Write it like t=Time,x=PosX,y=PosY,person=Subject "
                f"with each of {', '.join(_USER_ROLES)} at most once"
            )
        columns[role] = name.strip()
    return columns


def find_header(lines: Iterator[str], named: Mapping[str, str]) -> tuple[Header, Iterator[str]]:
    """Give the header and the lines below it.

    A title can name time, x and y too, so the header is the last such line above the data.
    """
    top = list(islice(lines, _MAX_TITLE_LINES))
    header = None
    for line, text in enumerate(top, start=1):
        if header and _is_data(text, header):
            break
        header = _as_header(text, line, named) or header
    if header is None:
        raise NotATraceError(_why_no_header(top, named))
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in header.cells)
    if header.columns.keys() >= qupath.REQUIRED and numbers >= len(qupath.REQUIRED):
        raise NotATraceError(qupath.ONE_LINE_EXPORT)
    _check_columns(header, named)
    return header, chain(top[header.line :], lines)


def _as_header(text: str, line: int, named: Mapping[str, str]) -> Header | None:
    for separator in _SEPARATORS:
        cells = _split(text.removeprefix(COMMENT), separator)  # As NumPy's savetxt writes it.
        names = [_normalise(cell) for cell in cells]
        columns = _assign_roles(names, named)
        if all(role in columns for role in _REQUIRED):
            return Header(line, separator, cells, columns, split_unit(names[columns["t"]])[1])
    return None


def _is_data(text: str, header: Header) -> bool:
    cells = dict(enumerate(_split(text, header.separator)))
    return all(re.search(r"\d", cells.get(header.columns[role], "")) for role in _REQUIRED)


def _why_no_header(top: list[str], named: Mapping[str, str]) -> str:
    rows = (_split(text, separator) for text in top for separator in _SEPARATORS.strip(" "))
    widest = max(([cell for cell in row if cell] for row in rows), key=len)
    if len(widest) > 1 and all(map(_NUMBER.fullmatch, widest)):
        return "it has no header row. Add a first line that names the columns, such as t,x,y"
    wanted = ", ".join(named.get(role, role) for role in _REQUIRED)
    found = f" (found {shorten(', '.join(map(repr, widest)), 200)})" if len(widest) > 1 else ""
    return (
        f"no header row names the columns {wanted}{found}. "
        "Add one, or give their names: --columns t=NAME,x=NAME,y=NAME"
    )


def _split(text: str, separator: str) -> list[str]:
    line = text[:_MAX_HEADER_CHARS].splitlines()
    return next(csv.reader(line, delimiter=separator, skipinitialspace=True), [])


def _normalise(name: str) -> str:
    """Drop case, punctuation and a pixel unit: "Cursor_X (px)" is "cursor x"."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold())).removesuffix(" px")


def _assign_roles(names: list[str], named: Mapping[str, str]) -> dict[str, int]:
    columns = {role: names.index(role) for role in _PLAIN_ROLES if role in names}
    bare = [split_unit(name)[0] for name in names]
    # QuPath's T is the image's time point, beside its Z plane.
    preferred = ("timestamp",) if columns.keys() >= qupath.REQUIRED else ()
    if time := next((name for name in (*preferred, *_TIME_NAMES) if name in bare), None):
        columns["t"] = bare.index(time)
    for role, name in named.items():
        if _normalise(name) in names:
            columns[role] = names.index(_normalise(name))
    return columns


def _check_columns(header: Header, named: Mapping[str, str]) -> None:
    names = [_normalise(cell) for cell in header.cells]
    for role, name in named.items():
        if _normalise(name) not in names:
            raise RowError(header.line, f"the header has no column {name!r} (--columns {role}=)")
    for index in header.columns.values():
        if names.count(names[index]) > 1:
            raise RowError(header.line, f"two columns are called {names[index]!r}; rename one")
