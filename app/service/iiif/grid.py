"""Recognises an IIIF request for exactly one Deep Zoom tile, so that it can be served as one."""

from typing import NamedTuple

from .request import ImageRequest, Size


class TileGrid(NamedTuple):
    """Of one version of a slide whose tiles do not overlap."""

    version: str
    size: Size
    side: int

    def place_of(self, request: ImageRequest) -> tuple[int, int, int] | None:
        """Give the level, column and row of the tile that is this image, if there is one."""
        if not request.is_plain:
            return None
        left, top, right, bottom = request.region
        width, height = request.region.size
        top_zoom = (max(self.size) - 1).bit_length()
        for halvings in range(halvings_to_one_tile(request.region.size, self.side), top_zoom + 1):
            span = self.side << halvings
            if left % span or top % span:
                break
            ends = min(left + span, self.size[0]), min(top + span, self.size[1])
            scaled = -(-width >> halvings), -(-height >> halvings)
            if (right, bottom) == ends and request.size == scaled:
                return top_zoom - halvings, left // span, top // span
        return None


def halvings_to_one_tile(size: Size, side: int) -> int:
    return ((max(size) - 1) // side).bit_length()
