"""The built-in slide: a gigapixel of computer-drawn tissue, made a tile at a time.

It imitates a section of bowel wall stained with H&E, and shows no real specimen.
"""

from functools import cache
from typing import TYPE_CHECKING

from ...reader import Box, Level, Pixels, Reader, SlideInfo

if TYPE_CHECKING:
    from .scene import Scene


class SyntheticReader(Reader):
    def __init__(self) -> None:
        self._scene = scene = _scene()
        self.info = SlideInfo(
            format="synthetic",
            levels=tuple(
                Level(scene.width // scale, scene.height // scale, scale) for scale in scene.scales
            ),
            microns_per_pixel=0.25,
            magnification=40.0,
            background=scene.glass,
        )

    def read(self, level: int, box: Box, channel: int) -> Pixels:
        return self._scene.draw(level, box)


@cache
def _scene() -> "Scene":
    from .scene import Scene  # It needs SciPy, which a server of real slides can start without.

    return Scene()
