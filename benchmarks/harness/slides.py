"""Small made-up slides that tests and benchmarks write for themselves."""

import numpy as np
import tifffile
from PIL import Image


def picture(width, height, seed=0):
    """Smooth colours that differ everywhere: a misplaced tile shows, and JPEG loses little."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(30, 226, (height // 32 + 2, width // 32 + 2, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))


def shrink(pixels, step):
    """Average squares of pixels, dropping an odd edge as most scanners do."""
    height, width = pixels.shape[0] // step, pixels.shape[1] // step
    image = Image.fromarray(pixels[: height * step, : width * step])
    return np.asarray(image.reduce(step))


def write_slide(path, width=2048, height=1536, *, seed=0, step=2, tile=256, **options):
    """Write `picture(width, height, seed)` as a tiled JPEG pyramid at 0.5 µm per pixel."""
    pixels = picture(width, height, seed)
    options = {"compression": "jpeg", "photometric": "rgb", "metadata": None, **options}
    with tifffile.TiffWriter(path) as tiff:
        downsample = 1
        while True:
            tiff.write(
                pixels,
                tile=(tile, tile),
                subfiletype=int(downsample > 1),
                resolution=(20000 / downsample,) * 2,
                resolutionunit="centimeter",
                **options,
            )
            if max(pixels.shape[:2]) <= tile:
                return path
            pixels, downsample = shrink(pixels, step), downsample * step


def fluorescence(width, height):
    """Three 16-bit channels of very different brightness, with shape (3, height, width)."""
    glow = (picture(width, height, seed=1).transpose(2, 0, 1) / 255) ** 3
    return (100 + glow * np.array([4000, 900, 50000])[:, None, None]).astype(np.uint16)


def write_fluorescence(path, width=1024, height=768):
    """Write `fluorescence` as an OME-TIFF of DAPI, FITC and Cy5, with a level in SubIFDs."""
    planes = fluorescence(width, height)
    metadata = {
        "axes": "CYX",
        "PhysicalSizeX": 0.325,
        "PhysicalSizeY": 0.325,
        "Channel": {"Name": ["DAPI", "FITC", "Cy5"], "Color": [65535, 16711935, -16776961]},
    }
    options = {"tile": (256, 256), "photometric": "minisblack"}
    even = planes[:, : height // 2 * 2, : width // 2 * 2]
    halved = even.reshape(3, height // 2, 2, width // 2, 2).mean(axis=(2, 4)).astype(np.uint16)
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(planes, subifds=1, metadata=metadata, **options)
        tiff.write(halved, subfiletype=1, **options)
    return path
