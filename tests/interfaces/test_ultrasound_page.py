"""Undo, scales, the work list, exports and blind readers on the ultrasound page, in real Chromium."""

import json
import re
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from browsing import assert_accessible, assert_fits_tablet, centre, downloaded, drag, on_picture
from helpers import dicom, rows_of, save, video, whole
from playwright.sync_api import expect
from simulated_archive import fetal_head

from cervikit import ultrasound
from cervikit.core.images.image import encode_png
from cervikit.ultrasound.simulation.calipers import draw_calipers
from cervikit.ultrasound.simulation.scan import scan

LONG_NAME = "a very long name that all the files of one export share before the part that differs"


@pytest.fixture(scope="module")
def archive(tmp_path_factory, scanned):
    """Two visits, a picture of the fetus and a damaged file, measured once."""
    folder = tmp_path_factory.mktemp("archive")
    short = scan(replace(scanned.phantom, length=18), seed=5).pixels
    ends = ultrasound.measure_image(scanned.pixels, 0.18).trace[[0, -1]] + [[4, 0], [-4, 0]]
    images = {
        "a/fetus.dcm": ("1", fetal_head()),
        f"a/{LONG_NAME} 1.dcm": ("1", draw_calipers(np.dstack([scanned.pixels] * 3), ends)),
        f"a/{LONG_NAME} 2.dcm": ("1", np.roll(scanned.pixels, 9, axis=1)),
        "b/short.dcm": ("2", short),
        "b/normal.dcm": ("2", np.roll(scanned.pixels, -9, axis=1)),
    }
    for name, (patient, pixels) in images.items():
        kind = "RGB" if pixels.ndim == 3 else "MONOCHROME2"
        dicom(
            folder / "in" / name, pixels, whole(pixels, 0.18), kind, PatientID=patient, StudyInstanceUID=f"1.{patient}"
        )
    (folder / "in/cut.png").write_bytes(encode_png(scanned.pixels)[:300])
    ultrasound.measure(folder / "in", folder / "out")
    return folder


@pytest.fixture
def out(archive, tmp_path):
    return shutil.copytree(archive / "out", tmp_path / "out")


def open_file(page, name):
    page.locator(".work .entry", has_text=name).click()
    expect(page.locator(".panel h2")).to_contain_text(name)


def erase_at_external_os(page):
    x, y = centre(page.locator(".external"))
    page.get_by_role("button", name="Paint").click()
    page.get_by_label("Class").select_option("0")
    page.get_by_label("Brush size").fill("12")
    drag(page, (x, y - 150), (x, y + 150))


def mark_ruler(page):
    """100 pixels long."""
    page.get_by_role("button", name="Scale", exact=True).click()
    for y in (100, 200):
        page.mouse.click(*on_picture(page, 50, y, 544))


def draw(page, millimetres):
    for x in (150, 150 + millimetres / 0.18):
        page.mouse.click(*on_picture(page, x, 200, 544))


def row_of(out, name):
    return next(row for row in rows_of(out / "measurements.csv") if name in row["file"])


def test_the_list_goes_by_visit_and_can_be_finished_filtered_and_searched(server, page, out):
    page.goto(server.start(out).address)
    expect(page.locator(".work .heading")).to_have_text(
        ["Patient 2, visit 1", "Patient 1, visit 1", "No review needed"]
    )
    names = page.locator(".work .file")
    assert [name.split("/")[0] for name in names.all_inner_texts()] == ["b", "b", "a", "a", "a", "cut.png"]
    assert names.nth(2).evaluate("name => name.scrollWidth <= name.clientWidth")
    assert_accessible(page)
    assert_fits_tablet(page)

    page.keyboard.press("a")
    expect(page.locator(".work li", has_text="short.dcm").locator(".badge")).to_have_text(["short", "accepted"])
    page.reload()
    expect(page.locator(".panel h2")).to_have_text("b/normal.dcm")
    for done in (2, 3, 4):
        page.keyboard.press("a")
        expect(page.locator("#progress")).to_have_text(f"{done} of 4 reviewed; 1 with no cervix; 1 failed")
        expect(page.locator(".panel .badge.accepted")).to_have_count(1 if done == 4 else 0)

    page.get_by_label("Show").select_option("short")
    expect(names).to_have_text(["b/short.dcm"])
    page.get_by_label("Show").select_option("all")
    page.get_by_label("Search").fill("DIFFERS 1.dcm")
    page.keyboard.press("Enter")
    expect(names).to_have_count(1)
    theirs = f"Sonographer{float(row_of(out, '1.dcm')['sonographer_mm']):.1f} mm"
    expect(page.locator(".panel")).to_contain_text(theirs)
    expect(page.locator(".sheet .calipers")).to_have_count(2)
    expect(page.locator(".visit")).to_contain_text("Patient 1, visit 1")


def test_every_edit_is_undone_and_redone_and_going_back_asks_first(server, page, out):
    page.goto(server.start(out).address)
    open_file(page, "normal")
    length = page.locator("#length")
    lengths = [length.inner_text()]

    def note_change():
        expect(length).not_to_have_text(lengths[-1])
        lengths.append(length.inner_text())

    mark_ruler(page)
    page.keyboard.type("20\n")
    note_change()
    x, y = centre(page.locator(".internal"))
    erase_at_external_os(page)
    note_change()
    page.get_by_role("button", name="Trace", exact=True).click()
    drag(page, (x, y), (x + 40, y))
    note_change()
    page.keyboard.press("a")
    expect(page.locator(".panel h2")).not_to_have_text("b/normal.dcm")

    page.keyboard.press("Control+z")
    expect(page.locator(".panel h2")).to_have_text("b/normal.dcm")
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    for earlier in lengths[-2::-1]:
        page.keyboard.press("Control+z")
        expect(length).to_have_text(earlier)
    assert not list(out.glob("reviews/*.json"))
    for key, later in zip(("Control+y", "Control+Shift+z"), lengths[1:], strict=False):
        page.keyboard.press(key)
        expect(length).to_have_text(later)

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Back to automatic").click()
    assert f"{float(row_of(out, 'normal')['final_caliper_mm']):.1f} mm" == lengths[2]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Back to automatic").click()
    expect(length).to_have_text(lengths[0])
    page.get_by_role("button", name="Undo").click()
    expect(length).to_have_text(lengths[2])


def test_the_scale_is_set_on_the_original_from_an_empty_box_and_is_checked(server, page, out, archive):
    page.goto(server.start(out, "--inputs", archive / "in").address)
    open_file(page, "normal")
    mark_ruler(page)
    expect(page.get_by_alt_text("Original scan")).to_be_visible()
    page.keyboard.type("520\n")
    expect(page.locator(".panel .alert")).to_contain_text("check the scale")
    expect(page.get_by_label("Distance in mm")).to_be_focused()
    page.keyboard.type("17,5\n")
    expect(page.locator(".panel")).to_contain_text(re.compile(r"0\.17[45]\d? mm/pixel"))
    expect(page.get_by_alt_text("Original scan")).to_have_count(0)
    mark_ruler(page)
    expect(page.get_by_label("Distance in mm")).to_have_value("")
    row = row_of(out, "normal")
    assert (float(row["final_mm_per_pixel_y"]), row["final_scale_source"]) == (
        pytest.approx(0.175, abs=0.002),
        "reviewer",
    )

    page.get_by_label("Brightness").fill("150")
    expect(page.locator(".layer").first).to_have_css("filter", "brightness(1.5) contrast(1)")
    expect(page.locator(".legend")).to_contain_text("posterior")


def test_a_scale_is_set_for_a_cine_and_for_an_upload_whose_images_it_had_refused(server, page, scanned, tmp_path):
    cine = video(tmp_path / "cine.mp4", [scanned.pixels] * 2)
    still = save(tmp_path / "still.png", scanned.pixels)
    run = server.start().upload(
        "ultrasound", {path.name: path.read_bytes() for path in (cine, still)}, mm_per_pixel=1.8
    )
    server.finished(run)
    page.goto(f"{server.address}#ultrasound/{run.rpartition('/')[2]}")
    a_length = re.compile(r"3[1-4]\.\d mm")
    open_file(page, "cine")
    expect(page.locator(".panel")).to_contain_text("check the scale")
    mark_ruler(page)
    page.keyboard.type("18\n")
    expect(page.locator("#length")).to_have_text(a_length)
    page.get_by_label("Frame").fill("1")
    expect(page.locator(".cine")).to_contain_text("Frame 1 at")
    expect(page.locator("#length")).to_have_text(a_length)

    open_file(page, "still")
    mark_ruler(page)
    page.get_by_label("Distance in mm").fill("18")
    page.get_by_label("The scale is").select_option("unscaled")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Set scale").click()
    expect(page.locator(".work li", has_text="still")).to_contain_text(a_length)
    (results,) = server.workspace.glob("*/results")
    assert {row["status"] for row in rows_of(results / "measurements.csv")} == {"measured"}


def test_a_training_set_is_described_first_and_holds_no_stray_strokes(server, page, out):
    page.goto(server.start(out).address)
    expect(page.locator("#length")).to_be_visible()
    page.keyboard.press("a")
    expect(page.locator(".panel h2")).to_have_text("b/normal.dcm")
    erase_at_external_os(page)
    page.get_by_role("button", name="Export a training set").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("1 accepted image")
    expect(dialog).to_contain_text("1: corrected, but not accepted")
    assert_accessible(page)
    members = zipfile.ZipFile(downloaded(page, "Download")).namelist()
    assert [name for name in members if name.startswith("masks")] == ["masks/image00001.png"]


def test_a_length_is_drawn_and_accepted_by_keyboard_alone(server, page, out):
    page.goto(server.start(out).address)
    page.get_by_role("button", name="By hand").press("Enter")
    while not page.locator(".crosshair").is_visible():
        page.keyboard.press("Tab")
    for key in ["Space", *["ArrowRight"] * 15, "Space", "a"]:
        page.keyboard.press(key)
    expect(page.locator(".work .badge.accepted")).to_be_visible()
    pixels = 150 * 544 / page.locator(".sheet").bounding_box()["width"]
    assert float(row_of(out, "short")["final_length_px"]) == pytest.approx(pixels, abs=1)


def test_a_verdict_is_not_saved_after_an_edit_that_failed(server, page, out):
    page.goto(server.start(out).address)
    expect(page.locator(".external")).to_be_visible()
    held = []
    page.route("**/review?*", lambda route: held.append(route), times=1)
    x, y = centre(page.locator(".external"))
    drag(page, (x, y), (x + 30, y))
    page.keyboard.press("a")
    expect(page.locator(".panel h2")).to_have_text("b/normal.dcm")  # the next image does not wait for the save
    held[0].abort()
    expect(page.locator("#message")).to_contain_text("neither was the verdict")
    expect(page.locator(".panel h2")).to_have_text("b/short.dcm")
    assert not list(out.glob("reviews/*.json"))


def test_a_drag_builds_on_the_one_before_while_that_is_still_being_saved(server, page, out):
    page.goto(server.start(out).address)
    internal_os = np.array(centre(page.locator(".internal")))
    external_os = np.array(centre(page.locator(".external")))
    automatic = row_of(out, "short")["final_length_mm"]
    outwards = 0.25 * (external_os - internal_os)
    held = []
    page.route("**/review?*", lambda route: held.append(route), times=1)
    drag(page, external_os, external_os + outwards)
    page.mouse.move(*internal_os)
    page.mouse.down()
    page.mouse.move(*(internal_os - outwards), steps=3)

    # The first save is answered while the second handle is held still.
    held[0].continue_()
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    assert centre(page.locator(".internal")) == pytest.approx(internal_os - outwards, abs=1)
    assert centre(page.locator(".external")) == pytest.approx(external_os + outwards, abs=1)
    with page.expect_response("**/review?*"):
        page.mouse.up()
    assert float(row_of(out, "short")["final_length_mm"]) == pytest.approx(1.5 * float(automatic), rel=0.03)


def numbers_in(value):
    if isinstance(value, dict | list):
        return {
            number for item in (value.values() if isinstance(value, dict) else value) for number in numbers_in(item)
        }
    return {round(value, 2)} if isinstance(value, float) else set()


def test_a_blind_readers_traffic_holds_no_other_answer_and_her_disagreement_is_settled(server, page, out, archive):
    first = ultrasound.Results(out, "reader A", blind=True)
    for file in filter(first.chosen, first.summaries):
        record = first.chosen(file)
        first.save(
            record, first.own_finding(record).with_trace([(101.37, 151.19), (271.91, 151.19)]).with_verdict("accepted")
        )
    rows = rows_of(out / "measurements.csv")
    columns = [name for name in rows[0] if re.search("(length|straight|caliper|sonographer)_(mm|px)|os_[xy]", name)]
    answers = {round(float(row[name]), 2) for row in rows for name in columns if row[name]} - {0}
    scans = {path.read_bytes() for path in out.glob("scan-areas/*")}

    replies = []
    page.on("requestfinished", lambda request: "/api/" in request.url and replies.append(request.response()))
    page.goto(server.start(out, "--inputs", archive / "in", "--reader", "reader B", "--blind").address)
    entries = server.api.get(f"/runs/{(run := server.api.get('/runs').json()['runs'][0]['id'])}/images").json()[
        "images"
    ]
    for number in range(1, len(entries) + 1):
        expect(page.locator(".panel h2")).to_have_text(f"Image {number}")
        expect(page.locator(".sheet .overlay > *, .sheet svg .overlay")).to_have_count(0)
        draw(page, 20)
        page.keyboard.press("a")
    expect(page.locator("#progress")).to_have_text(f"{len(entries)} of {len(entries)} reviewed")
    assert_accessible(page)
    for reply in replies:
        if reply.headers["content-type"] == "image/png":
            assert reply.body() in scans
            continue
        sent = reply.json()
        if isinstance(sent.get("finding"), dict):
            sent["finding"].pop("trace")  # her own, whose hundred points may meet any number by chance
        assert not numbers_in(sent) & answers
        assert not re.search("reader A|sonographer|dcm|cervix|doubt|refused|disputed", json.dumps(sent))
    image = f"/runs/{run}/images/{entries[0]['key']}"
    hidden = [
        f"{image}/original.png",
        f"{image}/standard.zip",
        f"/runs/{run}/measurements.csv",
        f"/runs/{run}/dataset.zip",
    ]
    assert {server.api.get(path).status_code for path in hidden} == {404}
    assert server.api.get(f"{server.origin}/results/{run}/report.html").status_code == 404

    page.goto(server.start(out, "--reader", "reader C").address)
    page.get_by_label("Show").select_option("disputed")
    open_file(page, "normal")
    expect(page.locator("#final")).to_contain_text("readers disagree on whether it is short")
    expect(page.locator(".sheet .other-trace")).to_have_count(2)
    assert_accessible(page)
    assert_fits_tablet(page)
    page.get_by_role("button", name="by reader A").click()
    expect(page.locator("#final")).to_have_text("Final length: 30.7 mm")
    assert (row_of(out, "normal")["reader"], row_of(out, "normal")["readers"]) == ("reader C", "3")
    page.keyboard.press("Control+z")
    expect(page.locator("#final")).to_contain_text("No final length")


def test_a_blind_reader_is_told_nothing_that_depends_on_anothers_verdict(server, archive, tmp_path):
    out = ultrasound.measure(archive / "in/b/normal.dcm", tmp_path / "out", dicom=True).folder
    api = server.start(out, "--reader", "reader B", "--blind").api
    images = f"/runs/{api.get('/runs').json()['runs'][0]['id']}/images"
    review = f"{images}/{api.get(images).json()['images'][0]['key']}/review"
    assert api.post(review, json={"verdict": "rejected"}).json()["problems"] == []
    # The DICOM output went with the rejection, and this server has no file to write it from.
    accepted = {"trace": [[100, 150], [270, 150]], "verdict": "accepted"}
    assert api.post(review, json=accepted).json()["problems"] == []
    assert "DICOM output needs the source file" in (out / "report.html").read_text()


def test_each_blind_reader_has_an_order_of_her_own_that_holds(server, out):
    def order(reader):
        api = server.start(out, "--reader", reader, "--blind").api
        run = api.get("/runs").json()["runs"][0]["id"]
        return [entry["key"] for entry in api.get(f"/runs/{run}/images").json()["images"]]

    first = order("reader A")
    assert first == order("READER a") != (other := order("reader B")) and sorted(first) == sorted(other)
