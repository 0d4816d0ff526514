"""Slips at the keyboard, second tabs and failed saves on the ultrasound page, in real Chromium."""

import cv2
import numpy as np
import pytest
from browsing import box_of, centre, on_picture
from helpers import dicom, rows_of, save, video, whole
from playwright.sync_api import expect

from cervikit import ultrasound


@pytest.fixture
def out(tmp_path, scanned):
    for number in range(3):
        save(tmp_path / f"in/{number}.png", np.roll(scanned.pixels, number, axis=1))
    ultrasound.measure(tmp_path / "in", tmp_path / "out", mm_per_pixel=0.18)
    return tmp_path / "out"


def reviews(out):
    return {row["file"]: (row["review"], row["reviewed_caliper_mm"]) for row in rows_of(out / "reviews/reviews.csv")}


def draw_by_hand(page, *xs):
    page.get_by_role("button", name="By hand").click()
    for x in xs:
        page.mouse.click(*on_picture(page, x, 200, 544))


def test_a_key_during_a_drag_touches_no_other_image(server, page, out):
    page.goto(server.start(out).address)
    file = page.locator(".panel h2").inner_text()
    x, y = centre(page.locator(".external"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 60, y, steps=3)
    for key in ("a", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("Let go")
    page.mouse.up()
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    assert {name: review for name, (review, _) in reviews(out).items()} == {file: "corrected"}


def test_accepting_before_done_accepts_what_was_drawn(server, page, out):
    page.goto(server.start(out).address)
    file = page.locator(".panel h2").inner_text()
    draw_by_hand(page, 200)
    page.keyboard.press("a")
    expect(page.locator("#message")).to_contain_text("Finish with Done")
    page.mouse.click(*on_picture(page, 300, 200, 544))
    page.keyboard.press("a")
    expect(page.locator(".work .badge.accepted")).to_have_count(1)
    assert float(reviews(out)[file][1]) == pytest.approx(18, abs=0.2)


def test_a_second_tab_is_told_and_shown_what_the_first_saved(server, page, browser, out):
    page.goto(server.start(out).address)
    expect(page.locator("#length")).to_be_visible()
    other = browser.new_page(viewport=page.viewport_size)
    other.goto(server.address)
    draw_by_hand(other, 200, 300)
    other.keyboard.press("Enter")
    expect(other.locator(".panel .badge.corrected")).to_be_visible()
    length = other.locator("#length").inner_text()
    other.close()
    page.keyboard.press("r")
    expect(page.locator(".panel .alert")).to_contain_text("Not saved")
    expect(page.locator("#length")).to_have_text(length)
    assert [review for review, _ in reviews(out).values()] == ["corrected"]


def test_a_failed_save_is_shown_and_the_image_stays(server, page, out):
    page.goto(server.start(out).address)
    file = page.locator(".panel h2").inner_text()
    server.kill()
    page.keyboard.press("a")
    expect(page.locator(".panel .alert")).to_contain_text("Not saved")
    expect(page.locator("#message")).to_be_visible()
    expect(page.locator(".panel h2")).to_have_text(file)


def test_a_cines_frame_is_the_same_after_a_reload(server, page, scanned, tmp_path):
    frames = [np.roll(scanned.pixels, shift, axis=1) for shift in range(4)]
    ultrasound.measure(video(tmp_path / "cine.mp4", frames), tmp_path / "out", mm_per_pixel=0.18)
    page.goto(server.start(tmp_path / "out").address)
    page.get_by_label("Frame").fill("0")
    expect(page.locator(".cine")).to_contain_text("Frame 0")
    page.get_by_role("button", name="Leave out this frame").click()
    expect(page.locator(".cine")).not_to_contain_text("Frame 0")
    page.get_by_label("Frame").fill("3")
    expect(page.locator(".cine")).to_contain_text("Frame 3")
    page.keyboard.press("a")
    expect(page.locator(".work .badge")).to_have_text("accepted")
    page.reload()
    expect(page.locator(".cine")).to_contain_text("Frame 3")
    assert rows_of(tmp_path / "out/cines.csv")[0]["frame"] == "3"


def test_a_verdict_pressed_while_the_next_image_loads_is_dropped_aloud(server, page, out):
    page.goto(server.start(out).address)
    first = page.locator(".panel h2").inner_text()
    # In one turn of the page's event loop, so that no answer can come between the two.
    press_twice = """() => {
        for (const key of ["a", "r"]) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    }"""
    page.evaluate(press_twice)
    expect(page.locator("#message")).to_contain_text("that verdict was not saved")
    expect(page.locator(".panel h2")).not_to_have_text(first)
    expect(page.locator(".work .badge.accepted")).to_have_count(1)  # the next image is shown before the save ends
    assert {name: review for name, (review, _) in reviews(out).items()} == {first: "accepted"}


def test_two_badges_stay_within_the_panel(server, page, out):
    page.goto(server.start(out).address)
    draw_by_hand(page, 200, 300)
    page.keyboard.press("Enter")
    badges = page.locator(".panel .badge")
    expect(badges).to_have_text(["short", "corrected"])
    heading = box_of(page.locator(".panel h2"))
    badge = box_of(badges.last)
    assert badge["x"] + badge["width"] <= heading["x"] + heading["width"]


def test_wide_pixels_are_shown_in_their_true_shape_and_clicked_in_the_files_own(server, page, scanned, tmp_path):
    pixels = cv2.resize(scanned.pixels, (272, 368), interpolation=cv2.INTER_AREA)
    ultrasound.measure(dicom(tmp_path / "wide.dcm", pixels, whole(pixels, 0.36, 0.18)), tmp_path / "out")
    page.goto(server.start(tmp_path / "out").address)
    expect(page.locator(".external")).to_be_visible()
    picture = page.get_by_alt_text("Scan").bounding_box()
    assert picture["width"] / picture["height"] == pytest.approx(544 / 368, rel=0.01)
    handle = box_of(page.locator(".external"))
    assert handle["width"] == pytest.approx(handle["height"], abs=1)

    page.get_by_role("button", name="By hand").click()
    for x, y in ((100, 150), (160, 240)):
        page.mouse.click(*on_picture(page, x, y, 272, pixel_aspect=2))
    page.keyboard.press("Enter")
    expect(page.locator(".panel .badge.corrected")).to_be_visible()
    assert centre(page.locator(".external")) == pytest.approx(on_picture(page, 160, 240, 272, pixel_aspect=2), abs=2)
    (row,) = rows_of(tmp_path / "out/reviews/reviews.csv")
    external_os = (float(row["reviewed_external_os_x"]), float(row["reviewed_external_os_y"]))
    assert external_os == pytest.approx((160, 240), abs=1)
    assert float(row["reviewed_length_mm"]) == pytest.approx(27, abs=0.3)
