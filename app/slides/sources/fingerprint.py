"""Hashes a few pieces of a slide's files into a fingerprint of its content, for its key.

Annotations and links are stored under the result, so what is hashed must never change.
"""

from ..errors import UnreadableTileError
from ..files import SlideFile
from ..reader import Box, Patch, Reader
from .names import ZARR_FILES, split
from .source import fingerprint_of

END_BYTES = 2**15
"""A TIFF has its description and the lengths of its tiles at one end or the other."""
SAMPLES = 6
SAMPLE_BYTES = 2**12


def sampled_ranges(size: int) -> list[tuple[int, int]]:
    """Give the (offset, length) of each piece of a file that is hashed."""
    if size <= 4 * END_BYTES:
        return [(0, size)]
    inside = [(size * step // (SAMPLES + 1), SAMPLE_BYTES) for step in range(1, SAMPLES + 1)]
    return [(0, END_BYTES), *inside, (size - END_BYTES, END_BYTES)]


def fingerprint(file: SlideFile, reader: Reader) -> str:
    """`file` is the slide's main file or, of a DICOM series, the largest."""
    pieces = _samples(file)
    suffix = split(file.name)[1]
    if suffix == ".mrxs" and (data := file.sibling(f"{file.name[:-5]}/Data0000.dat")):
        pieces += _samples(data)
    elif suffix == ".dzi" or file.name in ZARR_FILES:  # Slides of one size share such a file.
        pieces += _middle_tiles(reader)
    return fingerprint_of(*pieces)


def _samples(file: SlideFile) -> list[bytes]:
    file.expect(ranges := sampled_ranges(file.size))
    return [b"%d:" % file.size, *(file.read(*piece) for piece in ranges)]


def _middle_tiles(reader: Reader) -> list[bytes]:
    """Take the middle tile of the finest level, and of the first that shows most of the slide."""
    levels, side = reader.info.levels, reader.info.tile_size
    small = (index for index, level in enumerate(levels) if max(level[:2]) <= 2 * side)
    boxes = {}
    for index in sorted({0, next(small, len(levels) - 1)}):
        width, height = levels[index][:2]
        left, top = ((length - 1) // 2 // side * side for length in (width, height))
        boxes[index] = Box(left, top, min(left + side, width), min(top + side, height))
    if reader.is_remote:
        reader.expect(Patch(index, box, 0) for index, box in boxes.items())
    tiles = []
    for index, box in boxes.items():
        try:
            tiles.append(reader.stored_tile(index, box) or reader.read(index, box, 0).tobytes())
        except UnreadableTileError:
            tiles.append(b"damaged")
    return tiles
