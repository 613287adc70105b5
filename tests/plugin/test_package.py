"""The packed plug-in, used as docs/plugin.md says, in a Vite build on another origin."""

import json
import re
import shutil
import subprocess
import tarfile
import tomllib

import pytest

from tests.plugin.driver import HEIGHT, TOKEN, WIDTH, Viewer, decode
from tests.plugin.portal import ROOT
from tests.support.browser import drag, open_page
from tests.support.programs import require
from tests.support.sockets import open_socket

MANUAL = (ROOT / "docs/plugin.md").read_text(encoding="utf-8")
MODULES = ROOT / "node_modules"
PAGE = """<!doctype html><link rel="icon" href="data:,">
<div id="viewer" style="position: fixed; inset: 0"></div>
<script type="module" src="main.js"></script>"""
ANNOTORIOUS = """<link rel="icon" href="data:,">
<link rel="stylesheet" href="/annotorious/annotorious-openseadragon.css">
<script src="/annotorious/annotorious-openseadragon.js"></script>"""


def example(language):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.S)[1]


def run(program, *arguments, cwd):
    command = [require(program), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    run("npm", "pack", ROOT / "static/plugin", "--offline", "--cache", folder / "cache", cwd=folder)
    (packed,) = folder.glob("*.tgz")
    assert packed.name in example("sh")
    with tarfile.open(packed) as archive:
        for member in archive:
            path = folder / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder / "package"


def project(folder, package):
    shutil.copytree(package, folder / "node_modules/foreslide")
    skipped = shutil.ignore_patterns("*.map", "images")
    shutil.copytree(
        MODULES / "openseadragon", folder / "node_modules/openseadragon", ignore=skipped
    )
    return folder


def test_the_manuals_example_builds_and_runs(package, browser, portal, service, tmp_path):
    folder = project(tmp_path, package)
    script = (
        example("js")
        .replace("https://tiles.example.org/slide.dzi", "/a.dzi")
        .replace('"https://foreslide.example.org"', f'"{service.url}", token: "{TOKEN}"')
    )
    (folder / "main.js").write_text(script + "window.handles = { viewer, foreslide };")
    (folder / "index.html").write_text(PAGE)
    run("node", MODULES / "vite/bin/vite.js", "build", "--base", "./", cwd=folder)
    portal.folders["app"] = folder / "dist"

    with open_page(browser, width=WIDTH, height=HEIGHT) as page:
        viewer, logged = Viewer(page), []
        page.on("console", lambda message: message.type == "log" and logged.append(message.text))
        page.goto(f"{portal.url}/app/index.html")
        viewer.until("handles.foreslide.stats().downloaded > 0")
        viewer.js("handles.viewer.viewport.zoomTo(40, null, true) && null")
        drag(page, (380, 150), (20, 150))

        def logs_a_prediction():
            page.mouse.move(30, 150)
            page.mouse.move(20, 150)
            return any(re.match(r"-?[\d.]+ [\d.]+$", line) for line in logged)

        viewer.until(logs_a_prediction)
        viewer.until("handles.foreslide.stats().prefetched > 0")
        still_open = {socket.url for socket in viewer.sockets if not socket.is_closed()}
        assert still_open == {f"{service.ws_url}/v1/predict"}


def test_the_script_tag_works_on_an_iiif_source_beside_annotorious(
    package, browser, portal, version, tmp_path
):
    page_text = (
        example("html")
        .replace("openseadragon.min.js", f"/osd{version}/openseadragon.min.js")
        .replace("https://tiles.example.org/iiif/slide", "/iiif/a")
    )
    (tmp_path / "index.html").write_text(f"<!doctype html>{page_text}{ANNOTORIOUS}")
    shutil.copy(package / "dist/foreslide.min.js", tmp_path)
    folder = f"tags{version}"
    portal.folders[folder] = tmp_path

    with open_page(browser, width=WIDTH, height=HEIGHT + 20) as page:
        page.goto(f"{portal.url}/{folder}/index.html")
        page.wait_for_function("viewer.world.getItemAt(0)?.getFullyLoaded()")
        page.evaluate("""() => {
            window.annotator = AnnotoriousOSD.createOSDAnnotator(viewer, { drawingEnabled: true });
            annotator.on("createAnnotation", (annotation) => (window.made = annotation));
            viewer.viewport.zoomTo(40, null, true);
        }""")
        page.mouse.click(100, 100)
        page.mouse.move(200, 180, steps=3)
        page.mouse.click(200, 180)
        width = page.wait_for_function("window.made?.target.selector.geometry.w").json_value()
        page.evaluate("annotator.cancelSelected(), annotator.setDrawingEnabled(false)")
        page.wait_for_function("foreslide.prefetchedTiles().some(({ ready }) => ready)")
        hits = page.evaluate("foreslide.stats().hits")
        drag(page, (380, 250), (20, 250))

        page.wait_for_function(f"foreslide.stats().hits > {hits}")
        assert width == pytest.approx(100, rel=0.1)


def test_importing_needs_no_browser_and_leaves_no_global(package, tmp_path):
    script = """
        const before = Reflect.ownKeys(globalThis).length;
        const names = Object.keys(await import("foreslide"));
        console.log(JSON.stringify([names, Reflect.ownKeys(globalThis).length - before]));
    """
    printed = run("node", "--input-type=module", "-e", script, cwd=project(tmp_path, package))

    assert json.loads(printed) == [["attach"], 0]


def test_the_types_take_the_example_and_refuse_mistakes(package, tmp_path):
    mistakes = """
        // @ts-expect-error
        attach(viewer, { memoryMb: "much" });
        // @ts-expect-error
        foreslide.addEventListener("tile", ({ detail }) => detail.prediction);
    """
    (project(tmp_path, package) / "main.mts").write_text(example("js") + mistakes)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2022,dom"]

    assert run("node", MODULES / "typescript/bin/tsc", *options, "main.mts", cwd=tmp_path) == ""


def test_the_package_has_the_projects_version_and_licence(package):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert json.loads((package / "package.json").read_text())["version"] == version
    assert (package / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_manuals_socket_messages_get_their_replies(server):
    with open_socket(server, "/v1/tiles") as socket:
        replies = []
        for line in example("json").splitlines():
            socket.send(line)
            replies.append(decode(socket.recv(30)))

    assert [(reply["type"], reply.get("id")) for reply in replies] == [("tile", 7), ("pong", None)]
