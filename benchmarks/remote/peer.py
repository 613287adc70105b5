"""Times tiffslide on first views: `peer.py WIDTH HEIGHT OPTIONS ADDRESS...` prints JSON.

It runs in an environment of its own. The first address only warms up imports and connections.
"""

import json
import sys
import time

import tiffslide


def first_view(address: str, size: tuple[int, int], options: dict) -> float:
    """Give the seconds until it has the pixels of the level that fills a screen of this size."""
    started = time.perf_counter()
    with tiffslide.TiffSlide(address, storage_options=options) as slide:
        scale = max(full / shown for full, shown in zip(slide.dimensions, size, strict=True))
        level = slide.get_best_level_for_downsample(scale)
        slide.read_region((0, 0), level, slide.level_dimensions[level], as_array=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    width, height, options, *addresses = sys.argv[1:]
    times = [first_view(each, (int(width), int(height)), json.loads(options)) for each in addresses]
    print(json.dumps(times[1:]))
