"""Finding a slide, and what the page says when there is none to show."""

import re

import tifffile
from playwright.sync_api import expect

from benchmarks.harness.server import serve, wait_until
from benchmarks.harness.slides import write_slide
from tests.page.viewer import (
    ODD_NAME,
    button,
    choose,
    hover_until_live,
    visit,
    wait_until_sharp,
)


def test_a_name_stays_text(page, lab):
    name = next(lab.folder.glob(f"*{ODD_NAME[3:]}")).name
    expect(page.locator("#message")).to_contain_text("Choose a slide")
    page.get_by_role("searchbox").fill("<i>日本")
    expect(page.locator("#slide-count")).to_have_text("No slide matches “<i>日本”.")
    page.get_by_role("searchbox").fill("🔬 #%")
    expect(page.get_by_role("option")).to_have_text([name])
    wait_until(lambda: page.locator("[role=option] img").evaluate("(img) => img.naturalWidth"))

    page.keyboard.press("Enter")
    wait_until_sharp(page)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page).to_have_title(f"{name} – Foreslide")
    assert page.locator("b, i").count() == 0
    for notice in ["#synthetic", "#recording", "#prediction", "#missing-tiles", "#offline"]:
        expect(page.locator(notice)).to_be_hidden()


def test_a_broken_slide_gives_its_reason_and_the_rest_work(page):
    choose(page, "biopsy")
    wait_until_sharp(page)
    with page.expect_response(re.compile(r"/v1/slides/\w+$")) as reply:
        choose(page, "broken")
    expect(page.locator("#message-title")).to_have_text("This slide cannot be opened")
    expect(page.locator("#message-text")).to_have_text(reply.value.json()["detail"])
    expect(page.get_by_role("heading", level=1)).not_to_contain_text("biopsy")

    page.go_back()
    wait_until_sharp(page)
    expect(page.get_by_role("option", selected=True)).to_contain_text("biopsy")
    page.evaluate("location.hash = 'slide=gone'")
    expect(page.locator("#message-title")).to_have_text("This slide is not here")


def test_a_slow_answer_never_replaces_a_later_choice(page):
    held = []
    page.route(re.compile(r"/v1/slides/\w+$"), lambda route: held.append(route), times=1)
    choose(page, "glow")
    wait_until(lambda: page.evaluate("true") and held)
    choose(page, "biopsy")
    wait_until_sharp(page)
    with page.expect_request_finished(lambda request: request.url == held[0].request.url):
        held[0].continue_()
    page.evaluate("fetch('v1/status').then((reply) => reply.json())")
    assert page.get_by_role("heading", level=1).text_content() == "biopsy.tiff"


def test_ten_thousand_slides_take_a_screenful_of_rows(browser, tmp_path):
    slide = write_slide(tmp_path / "case-00000.tiff", 16, 16, tile=16).read_bytes()
    for number in range(1, 10_000):
        (tmp_path / f"case-{number:05}.tiff").write_bytes(slide)
    with serve(tmp_path, "--predictor", "still") as server, visit(browser, server) as page:
        expect(page.locator("#slide-count")).to_have_text("10,000 slides")
        page.get_by_role("listbox").press("End")
        expect(page.get_by_role("option").last).to_have_text("case-09999.tiff")
        assert page.get_by_role("option").count() < 15
        page.keyboard.press("ArrowUp")
        page.keyboard.press("Enter")
        heading = page.get_by_role("heading", level=1)
        expect(heading).to_have_text("case-09998.tiff")
        assert page.evaluate("performance.getEntriesByType('resource').length") < 150

        page.reload()
        wait_until_sharp(page)
        page.keyboard.press("n")
        expect(heading).to_have_text("case-09999.tiff")
        page.keyboard.press("/")
        page.keyboard.type("04321\n")
        expect(heading).to_have_text("case-04321.tiff")


def test_a_guarded_site_from_an_empty_folder_to_a_lost_service(browser, tmp_path):
    folder = tmp_path / "slides"
    folder.mkdir()
    slide = write_slide(tmp_path / "first.tiff", 2048, 2048)
    with tifffile.TiffFile(slide) as tiff, slide.open("r+b") as file:
        offset, length = tiff.pages[0].dataoffsets[27], tiff.pages[0].databytecounts[27]
        file.seek(offset)
        file.write(bytes(length))
    token = "a-token-for-this-test"
    options = ["--token", token, "--path-prefix", "/pathology", "--record", tmp_path / "record"]

    with serve(folder, *options) as server, visit(browser, server) as page:
        assert server.url.endswith("/pathology")
        page.get_by_label("Access token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#message-title")).to_have_text("No slides here yet")
        expect(page.locator("#recording")).to_be_visible()

        slide.rename(folder / slide.name)
        wait_until_sharp(page)
        button(page, "Prediction").click()
        hover_until_live(page)
        button(page, "20×").click()
        expect(page.get_by_text("Part of this slide failed to load")).to_be_visible()

        page.context.clear_cookies()
        page.evaluate("location.hash = 'slide=another'")
        button(page, "Sign in").click()
        page.get_by_label("Access token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#message-title")).to_have_text("This slide is not here")

        server.process.kill()
        server.process.wait()
        button(page, "Try again").click()
        expect(page.locator("#message-title")).to_have_text("The service cannot be reached")
        expect(page.locator("#offline")).to_have_text("Offline: reconnecting…")
