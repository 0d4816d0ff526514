"""Each flow of the page, in real Chromium."""

import csv
import zipfile

import numpy as np
import pytest
from browsing import centre, downloaded, drag, on_picture
from helpers import PLANTED, dicom, save, video, whole
from playwright.sync_api import expect

from cervikit import ultrasound
from cervikit.core.images.image import encode_png


def millimetres(text):
    return float(text.removesuffix(" mm"))


def test_a_correction_changes_the_length_and_survives_a_kill(server, page, scanned, tmp_path):
    image = dicom(tmp_path / "<img src=x onerror=alert(1)>.dcm", scanned.pixels, whole(scanned.pixels, 0.18))
    shadowed = scanned.pixels.copy()
    shadowed[90:, 330:430] = 0  # over the external os
    page.goto(server.start().address)
    expect(page.locator("code")).to_have_text(str(server.workspace))
    page.locator("#files").set_input_files([image, save(tmp_path / "shadowed.png", shadowed)])

    # The refused image comes first. It is measured by hand, and given a scale.
    expect(page.locator(".panel")).to_contain_text("Refused")
    for x in (100, 300):
        page.mouse.click(*on_picture(page, x, 200, 544))
    page.keyboard.press("Enter")
    expect(page.locator("#length")).to_have_text("200 px")
    page.get_by_role("button", name="Scale", exact=True).click()
    for y in (100, 200):
        page.mouse.click(*on_picture(page, 50, y, 544))
    page.keyboard.type("10\n")
    expect(page.locator("#length")).to_have_text("20.0 mm")
    page.keyboard.press("a")

    expect(page.locator(".panel h2")).to_have_text(image.name)
    automatic = page.locator("#length").inner_text()
    external_os = np.array(centre(page.locator(".external")))
    internal_os = np.array(centre(page.locator(".internal")))
    drag(page, external_os, external_os + 0.3 * (internal_os - external_os))
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    corrected = page.locator("#length").inner_text()
    assert millimetres(corrected) == pytest.approx(0.7 * millimetres(automatic), abs=1)
    page.keyboard.press("o")
    expect(page.locator(".external")).to_be_hidden()

    page.goto(server.start().address)
    page.locator(".runs a").click()
    page.locator(".work li", has_text="onerror").click()
    expect(page.locator("#length")).to_have_text(corrected)
    rows = list(csv.DictReader(downloaded(page, "Export the table").read_text().splitlines()))
    assert [(row["review"], f"{float(row['reviewed_caliper_mm']):.1f} mm") for row in rows] == [
        ("corrected", corrected),
        ("accepted", "20.0 mm"),
    ]
    assert f"{float(rows[0]['caliper_mm']):.1f} mm" == automatic
    assert "dicom/cervix_sr.dcm" in zipfile.ZipFile(downloaded(page, "DICOM, FHIR")).namelist()
    page.keyboard.press("a")
    page.get_by_role("button", name="Export a training set").click()
    assert "masks/image00001.png" in zipfile.ZipFile(downloaded(page, "Download")).namelist()
    assert PLANTED[0] not in page.content()

    page.get_by_role("link", name="Ultrasound").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator(".runs")).to_have_count(0)
    assert not list(server.workspace.glob("*/uploads"))


def test_a_command_lines_cine_is_stepped_through_painted_and_rejected(server, page, scanned, tmp_path):
    ultrasound.measure(video(tmp_path / "cine.mp4", [scanned.pixels] * 4), tmp_path / "out", mm_per_pixel=0.18)
    page.goto(server.start(tmp_path / "out").address)
    page.get_by_label("Frame").fill("1")
    expect(page.locator(".cine")).to_contain_text("Frame 1 at 0.10 s")
    before = page.locator("#length").inner_text()
    x, y = centre(page.locator(".external"))
    page.get_by_role("button", name="Paint").click()
    page.get_by_label("Class").select_option("0")
    page.get_by_label("Brush size").fill("25")
    drag(page, (x, y - 150), (x, y + 150))
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    assert millimetres(page.locator("#length").inner_text()) < millimetres(before) - 2
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Back to automatic").click()
    expect(page.locator("#length")).to_have_text(before)
    page.keyboard.press("r")
    expect(page.locator(".work .badge")).to_have_text("rejected")
    assert [row["review"] for row in ultrasound.Results(tmp_path / "out").rows()] == [None, "rejected", None, None]


def test_dropped_files_start_a_job_that_is_cancelled_and_continued(server, page, scanned):
    page.goto(server.start().address)
    drop = """(zone, bytes) => {
        const dataTransfer = new DataTransfer();
        const content = new Uint8Array(bytes);
        for (let n = 0; n < 100; n++) dataTransfer.items.add(new File([content], `${n}.png`));
        zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.locator(".drop").evaluate(drop, list(encode_png(scanned.pixels[::2, ::2].copy())))
    page.locator("section > .status").get_by_role("button", name="Cancel").click()
    expect(page.locator(".note")).to_contain_text("not finished")
    page.get_by_role("button", name="Continue").click()
    # This waits for the whole job, which on a busy machine takes longer than the page is otherwise given.
    expect(page.locator(".side")).to_contain_text("0 of 100 reviewed", timeout=180_000)
