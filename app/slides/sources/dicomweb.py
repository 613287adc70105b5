"""Whole-slide images behind a DICOMweb server, such as a PACS. Each series is one slide."""

import re
from collections.abc import Callable, Hashable, Iterator

from ..cache import SlideCache
from ..errors import SlideError, SlideNotFoundError
from ..formats.limits import check_levels
from .dicomweb_json import Attributes, Series
from .dicomweb_reader import DicomWebReader
from .source import Entry, Opened, Source, fingerprint_of

_UID = r"[0-9]+(?:\.[0-9]+)*"
_PATH = re.compile(f"({_UID})/({_UID})")
_MAX_PATH_CHARACTERS = 2 * 64 + 1


class DicomWebSource(Source):
    def __init__(self, address: str) -> None:
        """`address` is the service's base URL, with or without `dicomweb+` before it."""
        try:
            from .dicomweb_server import Server
        except ModuleNotFoundError as error:
            raise SlideError(
                "reading from DICOMweb needs an extra: pip install 'foreslide[dicomweb]'"
            ) from error
        self._server = Server(address.removeprefix("dicomweb+"))
        self.name = self._server.host
        self.address = f"dicomweb+{self._server.url}"

    def scan(self) -> Iterator[Entry]:
        return filter(None, map(_entry, self._server.slides()))

    def find(self, path: str) -> Entry | None:
        if series := _series(path):
            entries = map(_entry, self._server.slides(series))
            return next((entry for entry in entries if entry and entry.path == path), None)
        return None

    def open(self, entry: Entry, cache_for: Callable[[Hashable], SlideCache]) -> Opened:
        series = Series(*entry.path.split("/"))
        instances = self._server.metadata(series)
        stamp = _stamp(instances)
        reader = DicomWebReader(self._server, series, instances, cache_for(stamp))
        check_levels(reader.info)
        return Opened(
            reader,
            lambda: _stamp(self._server.instances(series)),
            stamp,
            fingerprint_of(series.uid),
        )


def _series(path: str) -> Series | None:
    """Only UIDs go into a request's path, whether a viewer or the server supplied them."""
    match = _PATH.fullmatch(path) if len(path) <= _MAX_PATH_CHARACTERS else None
    return Series(match[1], match[2]) if match else None


def _entry(found: Attributes) -> Entry | None:
    """Name a slide by its case and description, and never by its patient."""
    path = f"{found.text('StudyInstanceUID')}/{found.text('SeriesInstanceUID')}"
    if not (series := _series(path)) or found.text("Modality") not in ("SM", ""):
        return None
    case = found.text("AccessionNumber") or found.text("StudyID") or series.study
    words = found.text("SeriesNumber"), found.text("SeriesDescription")
    slide = " ".join(filter(None, words)) if words[1] else series.uid
    return Entry(path, "/".join(part.replace("/", "-") for part in (case, slide)))


def _stamp(instances: list[Attributes]) -> tuple[str, ...]:
    """DICOM gives changed pixels a new UID, so a series' UIDs are its version."""
    if not instances:
        raise SlideNotFoundError("the DICOMweb server no longer has this slide")
    return tuple(sorted({instance.text("SOPInstanceUID") for instance in instances}))
