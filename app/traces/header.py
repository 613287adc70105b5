"""Finding a table's header row and separator, and what each column holds."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from .clock import split_unit
from .errors import NotATraceError, TraceError

_SEPARATORS = ",;\t| "
_MAX_TITLE_LINES = 100
_MAX_HEADER_CHARS = 10_000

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


def find_header(lines: Iterable[str], named: Mapping[str, str]) -> Header:
    """Consume `lines` up to the first that, split by some separator, names time, x and y."""
    widest: list[str] = []
    for line, text in enumerate(islice(lines, _MAX_TITLE_LINES), start=1):
        for separator in _SEPARATORS:
            cells = _split(text, separator)
            names = [_normalise(cell) for cell in cells]
            columns = _assign_roles(names, named)
            if all(role in columns for role in _REQUIRED):
                _check_columns(names, columns, named, line)
                return Header(line, separator, cells, columns, split_unit(names[columns["t"]])[1])
            if separator != " " and sum(map(bool, cells)) > len(widest):
                widest = cells
    wanted = ", ".join(named.get(role, role) for role in _REQUIRED)
    found = f" (found {', '.join(map(repr, widest))[:200]})" if len(widest) > 1 else ""
    raise NotATraceError(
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
    if time := next((name for name in _TIME_NAMES if name in bare), None):
        columns["t"] = bare.index(time)
    for role, name in named.items():
        if _normalise(name) in names:
            columns[role] = names.index(_normalise(name))
    return columns


def _check_columns(
    names: list[str], columns: Mapping[str, int], named: Mapping[str, str], line: int
) -> None:
    for role, name in named.items():
        if _normalise(name) not in names:
            raise TraceError(f"line {line}: the header has no column {name!r} (--columns {role}=)")
    for index in columns.values():
        if names.count(names[index]) > 1:
            raise TraceError(f"line {line}: two columns are called {names[index]!r}; rename one")
