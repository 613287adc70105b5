import pytest
from PIL import Image

from benchmarks.harness.server import serve
from benchmarks.harness.slides import picture, write_fluorescence, write_slide
from tests.page.viewer import ODD_NAME, visit
from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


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
    # Windows allows no < or > in a file's name.
    try:
        write_slide(folder / ODD_NAME, 512, 512)
    except OSError:
        write_slide(folder / ODD_NAME.removeprefix("<b>"), 512, 512)
    with serve(folder) as server:
        server.folder = folder
        yield server


@pytest.fixture
def page(browser, lab):
    with visit(browser, lab) as opened:
        yield opened
