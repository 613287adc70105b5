"""One reader for each family of formats, and the choice between them."""

from collections.abc import Callable
from pathlib import Path

import openslide

from ..cache import SlideCache
from ..errors import SlideError
from ..reader import Reader
from .deepzoom import DeepZoomReader
from .dicom import DicomReader
from .picture import PICTURE_SUFFIXES, PictureReader
from .scanner import ScannerReader
from .tiff.layout import OtherReaderError
from .tiff.reader import TiffReader
from .unsupported import UNSUPPORTED

__all__ = ["PLAIN_SUFFIXES", "SLIDE_SUFFIXES", "UNSUPPORTED", "Readers"]

_TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff", ".svs"}
_SCANNER_SUFFIXES = {".avs", ".bif", ".czi", ".mrxs", ".ndpi", ".scn", ".svslide", ".vms", ".vmu"}

PLAIN_SUFFIXES = {*PICTURE_SUFFIXES, ".dzi", ".tif", ".tiff"}
"""Formats that also hold pictures which are no slide, such as an exported label."""
SLIDE_SUFFIXES = PLAIN_SUFFIXES | _TIFF_SUFFIXES | _SCANNER_SUFFIXES

_PLAIN_TIFF_VENDORS = {None, "aperio", "generic-tiff"}
"""Their tiles lie on a plain grid, so they can be passed through, and read without OpenSlide."""


class Readers:
    def __init__(self, openslide_cache_bytes: int, is_served: Callable[[str], bool]) -> None:
        self._openslide_cache = openslide.OpenSlideCache(openslide_cache_bytes)
        self._is_served = is_served

    def open(self, path: Path, cache: SlideCache) -> Reader:
        reader = self._choose(path, cache)
        # A slide that is served by its own name brings along the parts that lie beside it.
        folder = path.parent.resolve()
        for part in reader.info.parts:
            if not (Path(part).resolve().is_relative_to(folder) or self._is_served(part)):
                raise SlideError(f"its part {Path(part).name} lies outside the served paths")
        return reader

    def _choose(self, path: Path, cache: SlideCache) -> Reader:
        suffix = path.suffix.lower()
        with path.open("rb") as file:
            signature = file.read(4)
        if not signature:
            raise SlideError("the file is empty")
        if suffix == ".dzi":
            return DeepZoomReader(path)
        vendor = openslide.OpenSlide.detect_format(path)
        if vendor == "dicom":
            return DicomReader(path, self._openslide_cache, cache)
        if vendor in _PLAIN_TIFF_VENDORS and signature[:2] in (b"II", b"MM"):
            try:
                return TiffReader(path, cache, self._is_served)
            except OtherReaderError:
                if vendor is None:
                    return PictureReader(path, cache)
            except Exception as error:  # OpenSlide may yet open what tifffile trips over.
                if vendor is None or isinstance(error, SlideError):
                    raise
        if vendor:
            return ScannerReader(path, self._openslide_cache)
        if suffix in PLAIN_SUFFIXES:
            return PictureReader(path, cache)
        raise SlideError(f"its content is not that of a {suffix} slide, or a part of it is missing")
