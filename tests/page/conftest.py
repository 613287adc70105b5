import numpy as np
import pytest
import tifffile
from PIL import Image

from benchmarks.harness.server import serve
from benchmarks.harness.slides import picture, write_fluorescence, write_slide
from tests.page.viewer import LONG_NAME, ODD_NAME, visit
from tests.slides.writers import write_svs
from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def write_awkward_slides(folder):
    folder.mkdir(parents=True)
    # A white square of 200 µm on black, in pixels that are twice as tall as they are wide.
    pixels = np.zeros((600, 1600, 3), np.uint8)
    pixels[200:400, 600:1000] = 255
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 1.0}
    tifffile.imwrite(folder / "tall-pixels.ome.tif", pixels, tile=(256, 256), metadata=sizes)
    # Each plane is brighter than the one before.
    planes = np.stack([np.full((512, 512, 3), 40 * plane, np.uint8) for plane in range(1, 6)])
    metadata = {"axes": "ZYXS", "PhysicalSizeZ": 1.5}
    tifffile.imwrite(folder / "stack.ome.tif", planes, photometric="rgb", metadata=metadata)
    for stain in ["HE", "Ki67"]:
        write_svs(folder / f"{LONG_NAME} {stain}.svs", picture(512, 512))
    cut = write_slide(folder / "cut-short.tiff", 1024, 1024)
    with tifffile.TiffFile(cut) as tiff:
        end = tiff.pages[1].offset
    cut.write_bytes(cut.read_bytes()[:end])
    (folder / "other.isyntax").write_bytes(b"a format that no open library reads")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A service over a folder with one slide of each kind that the page treats differently."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "lung").mkdir()
    whole = write_slide(folder / "lung" / "biopsy.tiff", 4096, 3072)
    (folder / "broken.svs").write_bytes(whole.read_bytes()[:100])
    write_fluorescence(folder / "glow.ome.tiff")
    Image.fromarray(picture(900, 600)).save(folder / "photo.png")
    glass = Image.new("RGB", (4800, 1200), "white")
    glass.paste(Image.fromarray(picture(400, 400)), (3800, 200))
    glass.save(folder / "speck.jpg")
    write_awkward_slides(folder / "transplant" / "kidney")
    write_slide(folder / "transplant" / "donor.tiff", 64, 64)
    # Windows allows no < or > in a file's name.
    try:
        write_slide(folder / ODD_NAME, 512, 512)
    except OSError:
        write_slide(folder / ODD_NAME.removeprefix("<b>"), 512, 512)
    with serve(folder, "--show-labels", "--workers", 1) as server:
        server.folder = folder
        yield server


@pytest.fixture
def page(browser, lab):
    with visit(browser, lab) as opened:
        yield opened
