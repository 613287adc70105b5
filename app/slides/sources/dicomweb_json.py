"""Reading the JSON in which a DICOMweb server describes a series or an instance."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from pydicom.datadict import keyword_for_tag, tag_for_keyword

from ..formats.metadata import parse_number


class Series(NamedTuple):
    study: str
    uid: str


class Attributes:
    """Forgives what is absent or of the wrong type.

    pydicom's own data sets would convert every element first, and a slide can have a million.
    """

    def __init__(self, elements: object) -> None:
        self._elements: dict[str, Any] = elements if isinstance(elements, dict) else {}

    def element(self, keyword: str) -> dict[str, Any]:
        element = self._elements.get(_tag(keyword))
        return element if isinstance(element, dict) else {}

    def values(self, keyword: str) -> list[Any]:
        values = self.element(keyword).get("Value")
        return [value for value in values if value is not None] if isinstance(values, list) else []

    def text(self, keyword: str) -> str:
        values = self.values(keyword)
        return str(values[0]).strip().encode(errors="replace").decode() if values else ""

    def number(self, keyword: str) -> int:
        """Give a positive whole number, or else 0."""
        return int(parse_number(self.text(keyword)) or 0)

    def items(self, keyword: str) -> list["Attributes"]:
        return list(map(Attributes, self.values(keyword)))

    def within(self, *keywords: str) -> "Attributes":
        """Go into the first item of each sequence in turn."""
        found = self
        for keyword in keywords:
            found = Attributes(next(iter(found.values(keyword)), None))
        return found

    def texts(self) -> Iterator[tuple[str, str]]:
        """Give each standard attribute that is text or numbers, by its keyword."""
        for tag in self._elements:
            keyword = keyword_for_tag(int(tag, 16))
            if keyword and self.element(keyword).get("vr") != "SQ":
                values = [
                    v.get("Alphabetic") if isinstance(v, dict) else v for v in self.values(keyword)
                ]
                if values:
                    yield keyword, ", ".join(map(str, values))


@cache
def _tag(keyword: str) -> str:
    return f"{tag_for_keyword(keyword):08X}"
