"""TIFF in its plain dialects: Aperio, generic pyramids, OME, QPTIFF, ImageJ, flat and stripped."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from tifffile import EXTRASAMPLE, TiffFile

from ...cache import SlideCache
from ...errors import SlideError
from ...reader import (
    BLACK,
    CAMERA_STAINS,
    WHITE,
    Box,
    Level,
    Pixels,
    Reader,
    SlideInfo,
    Stain,
    tile_size_for,
)
from ..limits import check_coarsest_level
from .layout import find_layout, is_color
from .metadata import read_metadata
from .page import PageBlocks


class TiffReader(Reader):
    def __init__(self, path: Path, cache: SlideCache, is_served: Callable[[str], bool]) -> None:
        with TiffFile(path) as tiff:
            layout = find_layout(tiff)
            metadata = read_metadata(tiff, layout)
            first = layout.series.keyframe
            alpha = [kind for kind in first.extrasamples if kind != EXTRASAMPLE.UNSPECIFIED]
            self._samples = 3 if is_color(first) else first.samplesperpixel - len(alpha)
            self._planar = first.planarconfig == 2
            self._alpha = alpha[0] if alpha else None
            count = len(layout.levels[0]) * self._samples
            is_plain_grey = count == 1 and metadata.format == "generic-tiff"
            self._color = first.dtype == np.uint8 and (is_color(first) or is_plain_grey)
            self._levels = [
                [PageBlocks(page, cache, color=self._color) for page in pages]
                for pages in layout.levels
            ]
            icc_profile = first.iccprofile
        files = {page.path for pages in self._levels for page in pages}
        if not all(map(is_served, files)):
            raise SlideError("some of its channels are in a file outside the served paths")
        grids = [pages[0].grid for pages in self._levels]
        check_coarsest_level(grids[-1].width, grids[-1].height)
        full_span = grids[0].width + grids[0].height
        stains = CAMERA_STAINS if is_color(first) else metadata.stains
        self.info = SlideInfo(
            format=metadata.format,
            levels=tuple(Level(w, h, full_span / (w + h)) for w, h, _, _ in grids),
            tile_size=tile_size_for(grids[0].block_size),
            microns_per_pixel=metadata.microns_per_pixel,
            magnification=metadata.magnification,
            background=WHITE if self._color else BLACK,
            icc_profile=icc_profile,
            stains=() if self._color else stains if len(stains) == count else (Stain(),) * count,
            camera_rgb=is_color(first) and not self._color,
            parts=tuple(sorted(files - {str(path.resolve())})),
        )

    def stores_tile(self, level: int, box: Box) -> bool:
        return self._color and self._levels[level][0].jpeg_block(box) is not None

    def stored_tile(self, level: int, box: Box, *, wait: bool = True) -> bytes | None:
        return self._levels[level][0].jpeg(box, wait=wait) if self._color else None

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        if self._color:
            return self._read_color(self._levels[level][0], box)
        page, sample = divmod(channel, self._samples)
        return self._levels[level][page].read(box, sample)[..., 0 if self._planar else sample]

    def _read_color(self, page: PageBlocks, box: Box) -> Pixels:
        if self._planar:
            count = self._samples + (self._alpha is not None)
            samples = np.concatenate([page.read(box, sample) for sample in range(count)], axis=-1)
        else:
            samples = page.read(box, 0)
        color = samples[..., : self._samples]
        if self._alpha is not None:
            alpha = samples[..., self._samples, None].astype(np.uint16)
            covered = (
                color if self._alpha == EXTRASAMPLE.ASSOCALPHA else (color * alpha + 127) // 255
            )
            color = np.minimum(covered + (255 - alpha), 255).astype(np.uint8)
        return color if self._samples == 3 else color.repeat(3, axis=-1)
