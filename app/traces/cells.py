"""Parses the cells of a table into columns of numbers, times, buttons or text."""

import math
import re
from array import array
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from ...filters.trace import Floats
from .errors import RowError
from .events import tidy_label

_COULD_BE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?P<group>[.,'\s])\d{3}(?:(?P=group)\d{3})*"
    r"(?:(?!(?P=group))(?P<decimal>[.,])\d+)?"
)
_NO_MARK = ""
# Some locales have their own minus and decimal signs, or put direction marks beside them.
_LOCAL_SIGNS = str.maketrans("\u2212\uff0d\u066b\uff0e", "--,.", "\u200e\u200f\u061c")
_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d[T ]")
_TIME_OF_DAY = re.compile(r"\s*\d\d:\d\d:\d\d")
_MAX_TIME = 1e19  # nanoseconds since 1970
_MAX_BUTTONS = 255
_TRUTHS = {"false": 0.0, "true": 1.0}


class NumberColumn:
    """Numbers with a decimal point or comma. Empty cells are NaN if the column is optional.

    `whole` says that the layout writes whole numbers here, so that "1,020" is not taken for 1.02.
    """

    _EXPECTED = "a plain number such as 1234.5"

    def __init__(
        self, name: str, limit: float, *, optional: bool = False, whole: bool = False
    ) -> None:
        self._name = name.strip()
        self._limit = limit
        self._optional = optional
        self._values = array("d")
        self._sure_marks = {_NO_MARK} if whole else set()
        self._doubtful: dict[str, tuple[int, str]] = {}

    def add(self, cell: str, line: int) -> None:
        if cell.isdecimal():
            value = float(cell)
            self._sure_marks.add(_NO_MARK)
        elif self._optional and cell.strip().lower() in ("", "nan"):
            self._values.append(math.nan)
            return
        else:
            value = self._parse(cell if cell.isascii() else cell.translate(_LOCAL_SIGNS), line)
        if not abs(value) <= self._limit:
            raise self._error(cell, line, f"not a number within ±{self._limit:g}")
        self._values.append(value)

    def values(self) -> Floats:
        """Refuse "1,020" beside "981" or "9.5", unless some cell shows the comma to be decimal."""
        for mark, (line, cell) in self._doubtful.items():
            if self._sure_marks and mark not in self._sure_marks:
                problem = "which could be a decimal or thousands; save without digit grouping"
                raise self._error(cell, line, problem)
        return np.frombuffer(self._values)

    def _parse(self, cell: str, line: int) -> float:
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            return self._parse_grouped(cell, line)
        mark = "." if "." in cell else "," if "," in cell else _NO_MARK
        if mark not in self._sure_marks:
            if _COULD_BE_THOUSANDS.fullmatch(cell):
                self._doubtful.setdefault(mark, (line, cell))
            else:
                self._sure_marks.add(mark)
        return value

    def _parse_grouped(self, cell: str, line: int) -> float:
        """Read 1,234.5, 1.234,5 or 1 234, whose marks leave no doubt."""
        match = _GROUPED.fullmatch(cell.strip())
        if not match:
            raise self._error(cell, line, f"not {self._EXPECTED}")
        self._sure_marks.add(match["decimal"] or _NO_MARK)
        return float(match[0].replace(match["group"], "").replace(",", "."))

    def _error(self, cell: str, line: int, problem: str) -> RowError:
        found = f"{cell[:40]!r}, {problem}" if cell.strip() else "empty"
        return RowError(line, f"{self._name} is {found}")


class TimeColumn(NumberColumn):
    """Numbers in any unit, or ISO 8601 dates or times of day, which are read as milliseconds."""

    _EXPECTED = "a plain number, or a time such as 2026-01-31 14:05:09.250"

    def __init__(self, name: str, *, whole: bool) -> None:
        super().__init__(name, _MAX_TIME, whole=whole)
        self.has_dates = False

    def _parse(self, cell: str, line: int) -> float:
        day = "1970-01-01T" if _TIME_OF_DAY.match(cell) else ""
        if not day and not _DATE.match(cell):
            return super()._parse(cell, line)
        try:
            moment = datetime.fromisoformat(day + cell.strip())
        except ValueError:
            raise self._error(cell, line, f"not {self._EXPECTED}") from None
        self.has_dates = True
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000


class ButtonsColumn(NumberColumn):
    _EXPECTED = "true, false or a whole number as in PointerEvent.buttons"

    def __init__(self, name: str) -> None:
        super().__init__(name, _MAX_BUTTONS, optional=True)

    def _parse(self, cell: str, line: int) -> float:
        word = cell.strip().lower()
        value = _TRUTHS[word] if word in _TRUTHS else super()._parse(cell, line)
        if value < 0 or not value.is_integer():
            raise self._error(cell, line, f"not {self._EXPECTED}")
        return value


class TextColumn:
    """Texts, stored as one small number a row."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._codes_as_written: dict[str, int] = {}
        self._values = array("i")

    def add(self, cell: str, line: int) -> None:
        if (code := self._codes_as_written.get(cell)) is None:
            code = self._codes.setdefault(tidy_label(cell), len(self._codes))
            self._codes_as_written[cell] = code
        self._values.append(code)

    def labels(self) -> list[str]:
        return list(self._codes)

    def codes(self) -> NDArray[np.intc]:
        """Index each row's label in `labels()`."""
        return np.frombuffer(self._values, dtype=np.intc)

    def translate(self, meanings: dict[str, int], default: int) -> NDArray[np.uint8]:
        table = [meanings.get(label.lower(), default) for label in self._codes]
        return np.array(table, dtype=np.uint8)[self.codes()]


class LabelColumn(TextColumn):
    """A person or session. An empty cell is refused: it could be a merged cell or a lost value."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name.strip()
        self._first_gap = 0

    def add(self, cell: str, line: int) -> None:
        super().add(cell, line)
        if "" in self._codes:
            self._first_gap = self._first_gap or line
            if len(self._codes) > 1:
                raise RowError(self._first_gap, f"{self._name} is empty; fill it in on every row")
