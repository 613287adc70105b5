"""One reader for each family of formats, and the choice between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

import openslide

from ..cache import SlideCache
from ..errors import SlideError
from ..files import SlideFile
from ..reader import Reader
from .deepzoom import DeepZoomReader
from .dicom import DicomReader, may_be_dicom
from .limits import check_levels
from .notices import DAMAGED_METADATA
from .picture import PICTURE_SUFFIXES, open_picture
from .scanner import ScannerReader
from .tiff.files import ScannerTiffError
from .tiff.reader import open_tiff
from .unsupported import UNSUPPORTED

__all__ = ["PLAIN_SUFFIXES", "SLIDE_SUFFIXES", "UNSUPPORTED", "Readers"]

_PLAIN_TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf2", ".tf8"}
_VENDOR_TIFF_SUFFIXES = {".qptiff", ".svs"}
_SCANNER_SUFFIXES = {".avs", ".bif", ".czi", ".mrxs", ".ndpi", ".scn", ".svslide", ".vms", ".vmu"}

PLAIN_SUFFIXES = {*PICTURE_SUFFIXES, ".dzi", *_PLAIN_TIFF_SUFFIXES}
"""Formats that also hold pictures which are no slide, such as an exported label."""
SLIDE_SUFFIXES = PLAIN_SUFFIXES | _VENDOR_TIFF_SUFFIXES | _SCANNER_SUFFIXES

_PLAIN_TIFF_VENDORS = {None, "aperio", "generic-tiff"}
"""Their tiles lie on a plain grid, so they can be passed through, and read without OpenSlide."""


class Readers:
    def __init__(self, openslide_cache_bytes: int) -> None:
        self._openslide_cache = openslide.OpenSlideCache(openslide_cache_bytes)

    def open(self, file: SlideFile, cache: SlideCache) -> Reader:
        reader = self._choose(file, cache)
        check_levels(reader.info)
        return reader

    def _choose(self, file: SlideFile, cache: SlideCache) -> Reader:
        suffix = PurePosixPath(file.name).suffix.lower()
        if suffix in UNSUPPORTED:
            raise SlideError(UNSUPPORTED[suffix])
        if not file.size:
            raise SlideError("the file is empty")
        if file.name in ("zarr.json", ".zattrs"):
            with _extra("zarr", "OME-Zarr"):
                from .zarr.reader import open_ome_zarr
            return open_ome_zarr(file, cache)
        if suffix == ".dzi":
            return DeepZoomReader(file)
        if file.path is None and (suffix in _SCANNER_SUFFIXES or may_be_dicom(file.name)):
            return self._by_openslide(file.local_path(), suffix, cache)
        vendor = openslide.OpenSlide.detect_format(file.path) if file.path else None
        if vendor in _PLAIN_TIFF_VENDORS and file.read(0, min(file.size, 2)) in (b"II", b"MM"):
            return self._tiff(file, suffix, cache, openslide_knows_it=vendor is not None)
        if vendor is None and suffix in PLAIN_SUFFIXES:
            return open_picture(file, cache)
        if file.path is None:
            raise _other_content(suffix)
        return self._by_openslide(file.path, suffix, cache)

    def _tiff(
        self, file: SlideFile, suffix: str, cache: SlideCache, *, openslide_knows_it: bool
    ) -> Reader:
        try:
            return open_tiff(file, cache)
        except ScannerTiffError:
            return self._by_openslide(file.local_path(), suffix, cache)
        except (OSError, SlideError):
            raise
        except Exception:  # OpenSlide may yet open what tifffile trips over.
            if not openslide_knows_it:
                raise
        reader = self._by_openslide(file.local_path(), suffix, cache)
        reader.info = replace(reader.info, notices=(*reader.info.notices, DAMAGED_METADATA))
        return reader

    def _by_openslide(self, path: Path, suffix: str, cache: SlideCache) -> Reader:
        vendor = openslide.OpenSlide.detect_format(path)
        if vendor == "dicom":
            return DicomReader(path, self._openslide_cache, cache)
        if vendor is None:
            raise _other_content(suffix)
        try:
            return ScannerReader(path, self._openslide_cache)
        except openslide.OpenSlideError:
            if vendor != "zeiss":
                raise
        with _extra("czi", "a CZI file of fluorescence, or with JPEG XR,"):
            from .czi import CziReader
        return CziReader(path, cache)


@contextmanager
def _extra(name: str, what: str) -> Iterator[None]:
    """Import a reader whose library is optional, and say how to get the library if it is absent."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SlideError(
            f"reading {what} needs an extra: pip install 'foreslide[{name}]'"
        ) from error


def _other_content(suffix: str) -> SlideError:
    return SlideError(f"its content is not that of a {suffix} slide, or a part of it is missing")
