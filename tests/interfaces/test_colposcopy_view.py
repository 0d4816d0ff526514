"""Comparing frames, drawing regions and correcting outlines, in real Chromium."""

import csv
import io
import re
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from browsing import assert_accessible, assert_fits_tablet, centre, downloaded, drag, on_picture
from colposcopy_scenes import SIZE, exam, save_frames
from helpers import ROOT, rows_of
from PIL import Image
from playwright.sync_api import expect

from cervikit import colposcopy
from cervikit.colposcopy import Correction

OPTIONS = {"interval": 10, "baseline": 1}
# Results folders, each for one test. Only `compared` has its inputs at hand.
FOLDERS = ("regions", "corrected", "tabs", "keyboard", "readers")
LESION_Y, LESION_X = np.argwhere(exam().lesion).mean(axis=0)
PLAIN_X, PLAIN_Y = 2 * np.argwhere(exam().cervix).mean(axis=0)[::-1] - (LESION_X, LESION_Y)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    photos = save_frames(folder / "exam", exam().frames)
    colposcopy.align(photos, folder / "aligned", **OPTIONS)
    for name in FOLDERS:
        shutil.copytree(folder / "aligned", folder / name)
    colposcopy.align(photos, folder / "readers", corrections=Correction(os=(200, 150)), reader="reader B", **OPTIONS)
    shutil.copytree(ROOT / "tests/stored/0.2.0/colposcopy/aligned", folder / "old")

    # The second frame is the first, moved and cut to another shape.
    first = exam(seed=4).frames[0]
    moved = cv2.warpAffine(first, np.float32([[1, 0, -70], [0, 1, 12]]), (304, 304), borderMode=cv2.BORDER_REPLICATE)
    colposcopy.align(save_frames(folder / "moved", [first, moved]), folder / "compared")
    return folder


@pytest.fixture(scope="module")
def served(shared_server, folder):
    results = [folder / name for name in (*FOLDERS, "old", "compared")]
    return shared_server.start(*results, "--inputs", folder / "moved", "--reader", "reader A")


def visit(page, server, title):
    (run,) = (run for run in server.api.get("/runs").json()["runs"] if run["title"] == title)
    page.goto(f"{server.address}#colposcopy/{run['id']}")
    expect(page.locator("#whose")).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def at(page, x, y):
    return on_picture(page, x, y, SIZE[0])


def outline(page, x, y, reach):
    corners = [(x - reach, y - reach), (x + reach, y - reach), (x + reach, y + reach), (x - reach, y + reach)]
    drag(page, *(at(page, *corner) for corner in corners))


def answer(page, accept):
    """Gives a list that will hold the next question."""
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept() if accept else dialog.dismiss()))
    return asked


def shown(page):
    """The middle of the picture as it is on the screen, in grey."""
    page.locator(".sheet img:not([hidden])").evaluate_all("all => Promise.all(all.map((image) => image.decode()))")
    picture = Image.open(io.BytesIO(page.screenshot(clip=page.locator(".sheet").bounding_box())))
    return np.array(picture.convert("L").resize(SIZE), np.float32)[80:220, 130:270]


def test_flicker_and_wipe_compare_with_the_reference_and_an_original_keeps_its_shape(page, served):
    visit(page, served, "compared")
    page.keyboard.press("ArrowDown")
    press(page, "Flicker")
    phases = []
    for time_ms, label in ((100, "Frame 1, aligned"), (600, "Reference: frame 0")):
        hold = "(stage, time) => stage.getAnimations().forEach((one) => { one.pause(); one.currentTime = time; })"
        page.locator(".stage").evaluate(hold, time_ms)
        expect(page.locator(".picture-label:visible")).to_have_text([label])
        assert page.locator("img.frame").is_visible() == (time_ms == 100)
        phases.append(shown(page))
    assert np.hypot(*cv2.phaseCorrelate(*phases)[0]) < 1 and abs(phases[0] - phases[1]).mean() < 3

    press(page, "Wipe")
    expect(page.locator(".picture-label:visible")).to_have_text(["Reference: frame 0", "Frame 1, aligned"])
    drag(page, at(page, 200, 150), at(page, 180, 100), at(page, 160, 160))
    assert centre(page.locator(".seam"))[0] == pytest.approx(at(page, 160, 0)[0], abs=5)
    assert abs(shown(page) - phases[1]).mean() < 4
    page.get_by_label("Seam").press("ArrowRight")
    expect(page.get_by_label("Seam")).to_have_value("41")
    assert_accessible(page)
    press(page, "Aligned")
    expect(page.locator("#regions tbody tr")).to_have_count(1)

    press(page, "Original")
    shown(page)
    screen = np.array(Image.open(io.BytesIO(page.screenshot(clip=page.locator(".sheet").bounding_box()))))
    middle_row = screen[len(screen) // 2, :, :3]
    pictured = np.flatnonzero((middle_row != middle_row[2]).any(axis=1)[2:-2])
    assert np.ptp(pictured) == pytest.approx(len(screen), abs=4)  # it is square


def test_regions_are_named_plotted_exported_and_kept(page, served):
    visit(page, served, "regions")
    outline(page, LESION_X, LESION_Y, 12)
    page.mouse.click(*at(page, PLAIN_X, PLAIN_Y))
    page.mouse.click(*at(page, PLAIN_X + 20, PLAIN_Y))
    expect(page.locator("#regions tbody tr")).to_have_count(4)
    page.get_by_label("Name of region 1").fill("=1+1 <b>")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name of =1+1 <b>")).to_be_focused()
    page.get_by_label("Name of region 2").fill("Cervix")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("named Cervix already")
    expect(page.get_by_label("Name of region 2")).to_have_value("region 2")
    page.get_by_label("Remove region 2").dblclick()
    expect(page.locator("#regions tbody tr")).to_have_count(3)
    page.keyboard.press("Control+z")
    expect(page.locator("#regions tbody tr")).to_have_count(4)
    page.keyboard.press("Control+y")
    expect(page.locator("#regions tbody tr")).to_have_count(3)

    page.reload()
    expect(page.locator(".name-of-region")).to_have_text(["=1+1 <b>", "region 3"])
    assert page.locator(".chart").get_attribute("src").count("polyline") == 3
    peaks = list(map(float, page.locator("#regions td:nth-child(2)").all_inner_texts()))
    assert peaks[1] == pytest.approx(max(exam().whitening), rel=0.15) and peaks[2] < 4
    with page.expect_download() as download:
        press(page, "Export the regions")
    assert re.fullmatch(r"exam_regions_\d{4}-\d\d-\d\d_\d{6}\.csv", download.value.suggested_filename)
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [row["region"] for row in rows] == 4 * ["cervix"] + 4 * ["'=1+1 <b>"] + 4 * ["region 3"]
    assert [float(row["peak"]) for row in rows[::4]] == pytest.approx(peaks, abs=0.051)
    assert max(float(row["whitening"]) for row in rows[4:8]) == pytest.approx(peaks[1], abs=0.051)
    assert [row["drawn_by"] for row in rows[::4]] == ["", "reader A", "reader A"]
    assert_accessible(page)
    assert_fits_tablet(page)


def test_corrections_reach_the_tables_without_the_inputs_and_are_undone(page, served, folder):
    def features():
        expect(page.locator("#saving")).to_be_empty()
        return rows_of(folder / "corrected/features.csv")[0]

    visit(page, served, "corrected")
    automatic = features()
    expect(page.get_by_role("button", name="Original")).to_have_count(0)
    expect(page.get_by_label("Legend")).to_have_text("CervixLesionOsYour region")
    assert centre(page.locator(".os")) == pytest.approx(at(page, *(float(automatic[f"os_{a}"]) for a in "xy")), abs=1)

    press(page, "Cut from cervix")
    expect(page.locator("#lesions tbody tr")).to_have_count(1)
    outline(page, 80, 150, 65)
    cut = features()
    assert float(cut["lesion_share"]) > 1.03 * float(automatic["lesion_share"])
    mask = zipfile.ZipFile(downloaded(page, "Export a training set")).read("masks/image00001.png")
    assert mask == (folder / "corrected/exam/cervix.png").read_bytes()
    press(page, "Add to cervix")
    outline(page, 80, 150, 65)
    assert float(features()["lesion_share"]) < float(automatic["lesion_share"])

    press(page, "Add lesion")
    outline(page, PLAIN_X, PLAIN_Y, 10)
    expect(page.locator(".name-of-lesion")).to_have_text(["1", "2"])
    press(page, "Erase lesion")
    page.mouse.click(*at(page, LESION_X, LESION_Y))
    press(page, "Os")
    page.mouse.click(*at(page, PLAIN_X, PLAIN_Y - 30))
    corrected = features()
    (lesion,) = rows_of(folder / "corrected/lesions.csv")
    assert float(lesion["clock_centre"]) == pytest.approx(6, abs=0.2) and float(lesion["peak"]) < 4
    assert (corrected["corrected"], corrected["reader"]) == ("cervix; os; lesions", "reader A")
    expect(page.locator("#whose")).to_contain_text("Corrected (cervix, os, lesions) by reader A")
    assert "Reader: reader A" in (folder / "corrected/report.html").read_text()
    assert_accessible(page)
    assert_fits_tablet(page)
    press(page, "Mark the os hidden")
    assert features()["os_x"] == ""

    asked = answer(page, accept=False)
    press(page, "Back to automatic")
    assert asked and features()["corrected"]
    answer(page, accept=True)
    press(page, "Back to automatic")
    unsigned = {"reader": "", "reviewed_at": ""}
    assert features() | unsigned == automatic
    for _ in range(7):
        page.keyboard.press("Control+z")
    page.keyboard.press("Control+Shift+z")
    assert features() | unsigned == cut | unsigned


def test_a_second_tab_does_not_overwrite_the_first(page, served, folder, browser):
    second = browser.new_page()
    for tab in (page, second):
        visit(tab, served, "tabs")
        press(tab, "Os")
    page.mouse.click(*at(page, 190, 150))
    expect(page.locator("#whose")).to_contain_text("Corrected")
    first_os = page.locator("#os").inner_text()

    second.mouse.click(*at(second, 220, 170))
    expect(second.locator("#message")).to_contain_text("was not saved")
    expect(second.locator("#os")).to_have_text(first_os)
    assert float(rows_of(folder / "tabs/features.csv")[0]["os_x"]) == pytest.approx(190, abs=1)

    for tab, x in ((page, 180), (second, 230)):
        press(tab, "Region")
        tab.mouse.click(*at(tab, x, 130))
        expect(tab.locator("circle.region")).to_have_count(1)
    assert float(second.locator("circle.region").get_attribute("cx")) == pytest.approx(180, abs=1)
    second.close()


def test_one_reader_does_not_overwrite_another(page, served, folder):
    (of_reader_b,) = (folder / "readers/reviews").iterdir()
    stored = of_reader_b.read_bytes()
    visit(page, served, "readers")
    expect(page.locator("#whose")).to_contain_text("by reader B")
    press(page, "Lesions")
    press(page, "Mark the os hidden")
    expect(page.locator(".reviews li")).to_have_text([re.compile("reader A.*final"), re.compile("reader B")])
    assert_accessible(page)

    asked = answer(page, accept=True)
    press(page, "Make this final")
    expect(page.locator("#os")).to_have_text("The os is at 200, 150.")
    assert "replaces your own" in asked[0] and of_reader_b.read_bytes() == stored


def test_a_lesion_is_drawn_by_keyboard_alone(page, served):
    visit(page, served, "keyboard")
    page.get_by_role("button", name="Add lesion").press("Enter")
    for _ in range(5):  # past the other tools, Undo and Redo
        page.keyboard.press("Tab")
    expect(page.locator(".stage")).to_be_focused()
    for key in ("Space", *4 * ["ArrowLeft"], *4 * ["ArrowDown"], *8 * ["ArrowRight"], "Space"):
        page.keyboard.press(key)
    expect(page.locator("#whose")).to_contain_text("Corrected (lesions)")


def test_an_earlier_releases_results_take_regions_and_say_why_they_take_no_correction(page, served):
    visit(page, served, "old")
    page.mouse.click(*on_picture(page, 90, 50, 160))
    expect(page.locator("#regions tbody tr").last.locator("td").first).to_have_text(re.compile(r"\d"))
    press(page, "Lesions")
    expect(page.locator(".panel")).to_contain_text("can't be corrected: an earlier release made these results")
    expect(page.get_by_role("button", name="Add lesion")).to_have_count(0)


def test_an_uploads_work_waits_for_its_own_reference(page, served, folder):
    page.goto(served.address + "#colposcopy")
    page.locator("input[name=baseline]").fill("1")
    page.locator("#files").set_input_files(sorted((folder / "exam").iterdir())[:2])
    expect(page.locator(".work .badge")).to_have_text(["reference", "aligned"])
    page.mouse.click(*at(page, LESION_X, LESION_Y))
    press(page, "Os")
    page.mouse.click(*at(page, 190, 150))
    expect(page.locator("#whose")).to_contain_text("Corrected (os)")

    page.locator(".work li").nth(1).click()
    asked = answer(page, accept=True)
    press(page, "Use as the reference")
    expect(page.locator(".work .badge")).to_have_text(["aligned", "reference"])
    assert "kept, but not used" in asked[0]
    expect(page.locator("#whose")).to_have_text("The automatic result.")
    expect(page.locator(".region")).to_have_count(0)
    for work in ("Corrections", "Your regions"):
        expect(page.locator(".panel")).to_contain_text(f"{work} on 1.png are kept")

    press(page, "Use as the reference")
    expect(page.locator("#whose")).to_contain_text("Corrected (os)")
    expect(page.locator(".region")).to_have_count(1)
