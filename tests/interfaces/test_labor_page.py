"""Typing a labor into the page, in real Chromium."""

import re

import pytest
from browsing import assert_accessible, assert_fits_tablet, centre, downloaded, type_cell, type_exams
from playwright.sync_api import expect

from cervikit import labor

STALL = (("2026-05-01 18:00", "4"), ("20:30", "6"), ("23:30", "6 cm"), ("03:30", "6"))


@pytest.fixture(scope="module")
def served(shared_server):
    return shared_server.start()


@pytest.fixture
def view(served, page):
    page.goto(served.address + "#labor")
    page.locator("#model").select_option("example")
    return page


def column(page, number):
    return page.locator(f"#verdicts td:nth-child({number})")


def test_a_time_of_day_follows_a_date_across_midnight_or_is_refused(view):
    type_exams(view, *STALL)
    expect(column(view, 1)).to_have_text(
        ["2026-05-01 18:00", "2026-05-01 20:30", "2026-05-01 23:30", "2026-05-02 03:30"]
    )
    type_cell(view, 3, "time", "12:30")
    expect(view.locator(".answer")).to_have_text(
        "exam 4: time '12:30' could be before or after the exam above, at 2026-05-01 23:30. "
        "Type its date too, in that form and on a 24-hour clock"
    )
    expect(view.get_by_label("Time, exam 4")).to_have_attribute("aria-invalid", "true")
    assert_accessible(view)


def test_removing_a_dated_exam_does_not_move_the_next_to_another_day(view):
    type_exams(view, ("2026-03-14 08:00", "5"), ("2026-03-15 09:00", "5"), ("11:00", "6"))
    view.get_by_role("button", name="Remove exam 2").click()
    expect(view.locator(".answer")).to_contain_text("'11:00 ?' is in doubt")
    expect(view.locator(".undo")).to_contain_text("type that exam's date")
    view.get_by_role("button", name="Undo").click()
    expect(column(view, 1).last).to_have_text("2026-03-15 11:00")


@pytest.mark.parametrize("removed", [(2, 2), (3, 2)])
def test_removing_two_undated_exams_does_not_move_the_next_to_another_day(view, removed):
    type_exams(view, ("2026-03-14 20:00", "3"), ("04:00", "4"), ("12:00", "5"), ("21:00", "6"))
    for number in removed:
        view.get_by_role("button", name=f"Remove exam {number}").press("Enter")
    expect(view.locator(".answer")).to_contain_text("'21:00 ?' is in doubt")
    for _ in removed:
        view.get_by_role("button", name="Undo").click()
    expect(column(view, 1).last).to_have_text("2026-03-15 21:00")


def test_each_typed_labor_keeps_the_settings_that_it_was_typed_under(view):
    view.get_by_label("Time zone").fill("Europe/Paris")
    type_exams(view, ("2026-03-28 23:00", "6"), ("04:30", "6"))
    expect(view.locator("#limits")).to_contain_text("No time limit")
    view.get_by_role("button", name="New labor").click()
    expect(view.get_by_label("Time zone")).to_have_value("Europe/Paris")
    view.get_by_label("Time zone").fill("America/Chicago")
    view.get_by_label("Station in").select_option("thirds")
    type_exams(view, ("2026-03-28 23:00", "6"), ("04:30", "6"))
    expect(view.locator("#limits")).to_contain_text("5.5 h at 6 cm")

    view.reload()
    expect(view.get_by_label("Station in")).to_have_value("thirds")
    view.locator("#birth").select_option(index=0)
    expect(view.locator("#limits")).to_contain_text("No time limit")
    expect(view.get_by_label("Time zone")).to_have_value("Europe/Paris")
    expect(view.get_by_label("Station in")).to_have_value("")


def test_two_findings_at_one_time_leave_the_limit_unknown(view):
    type_exams(view, ("2026-03-14 08:00", "7"), ("12:00", "7"), ("12:00", "8"))
    expect(view.locator("#limits h2")).to_contain_text("No time limit is known to be met")
    expect(view.locator("#limits")).to_contain_text("At the last exam, WHO's rule needs dilation")


def test_the_time_zone_keeps_a_clock_change_from_making_an_alert(view):
    type_exams(view, ("2026-03-28 23:00", "6"), ("04:30", "6"))
    expect(view.locator("#limits")).to_contain_text("5.5 h at 6 cm")
    expect(view.locator(".answer")).to_contain_text("the hours may be out by one. Give the “Time zone”")
    view.get_by_label("Time zone").fill("Europe/Paris")
    expect(view.locator("#limits")).to_contain_text("No time limit")
    expect(column(view, 3)).to_have_text(["no alert", "no alert"])


def test_a_stall_is_unmistakable_and_in_words(view):
    view.locator("#model").select_option("")
    type_exams(view, *STALL)
    expect(view.locator(".answer")).to_contain_text("Choose a model")
    expect(view.locator("#limits h2")).to_contain_text("ALERT: a time limit is met")
    expect(view.locator("#limits .met")).to_have_text(["7 h at 6 cm; WHO's limit is 5 h"])
    expect(view.locator("#limits")).to_contain_text("ACOG's rule needs rupture, adequacy, oxytocin")
    expect(view.locator("#gist")).to_contain_text("7 h at 6 cm")
    expect(view.locator("#gist")).to_be_in_viewport(ratio=0.9)
    expect(column(view, 3).last).to_have_text(re.compile(r"⚠.*ALERT7 h at 6 cm"))

    view.locator("#model").select_option("example")
    view.get_by_label("Parity").fill("G1P0")
    expect(view.locator("#limits")).to_contain_text("at least 7 h; Zhang's 95th percentile is 2.2 h")
    expect(view.locator(".slow").last).to_have_text(re.compile(r"Slow: no progress for 7 h is \w+ percentile \d"))
    expect(view.locator("#forecast")).to_contain_text(re.compile("ended in a caesarean.*no reason to intervene"))
    for text in ("SIMULATED", "about 1 exam in 10 is marked slow"):
        expect(view.locator(".answer")).to_contain_text(text)
    assert_accessible(view)
    assert_fits_tablet(view)

    # At a tablet's width, a chart is no smaller than it was drawn.
    for width in (768, 1024):
        view.set_viewport_size({"width": width, "height": 900})
        widths = view.locator(".chart").evaluate_all("all => Promise.all(all.map(c => c.decode().then(() => c.width)))")
        assert len(widths) == 2 and min(widths) >= 640

    type_cell(view, 4, "time", "05:00")
    type_cell(view, 4, "dilation", "10")
    expect(view.locator("#limits h2")).to_contain_text("was met earlier")
    view.get_by_label("Pushing began").fill("05:30")
    view.get_by_label("Time of birth").fill("08:45")
    expect(view.locator("#limits .met").last).to_have_text("3.2 h of pushing; WHO's limit is 3 h")


def test_an_answer_never_stays_beside_other_input(view):
    type_exams(view, ("0", "4"), ("2", "5"))
    expect(column(view, 2)).to_have_text(["4", "5"])
    held = []
    view.route("**/labor/follow*", lambda route: held.append(route), times=1)
    with view.expect_request("**/labor/follow*"):
        view.get_by_label("Dilation, exam 2").fill("6")  # the focus stays in the box
        assert view.locator("#verdicts, .chart, #limits, #gist:not(:empty)").count() == 0
    view.get_by_label("Dilation, exam 2").fill("16")
    refusal = "exam 2: dilation '16' is outside 0 to 10 cm"
    expect(view.locator(".answer")).to_have_text(refusal)
    with view.expect_event("requestfinished"):
        held[0].continue_()
    view.evaluate("new Promise(requestAnimationFrame)")
    expect(view.locator(".answer")).to_have_text(refusal)


def test_a_double_click_removes_one_exam_and_that_is_undone(view):
    type_exams(view, ("0", "4"), ("2", "5"), ("4", "7"), ("5", "8"))
    view.mouse.dblclick(*centre(view.get_by_role("button", name="Remove exam 2")))
    expect(column(view, 2)).to_have_text(["4", "7", "8"])
    view.get_by_role("button", name="Undo").click()
    expect(column(view, 2)).to_have_text(["4", "5", "7", "8"])

    view.get_by_role("button", name="Remove exam 1").click()
    view.get_by_role("link", name="Colposcopy").click()
    expect(view.locator(".drop")).to_be_visible()
    view.get_by_role("link", name="Labor").click()
    expect(column(view, 2)).to_have_text(["5", "7", "8"])


def test_exams_are_typed_removed_and_restored_by_keyboard(view):
    view.get_by_label("Time, new exam").focus()
    for key in ("0", "Tab", "4", "Enter", "2", "Tab", "6", "Enter"):
        view.keyboard.press(key)
    expect(column(view, 2)).to_have_text(["4", "6"])
    for key in ("Shift+Tab", "Enter", "Enter"):
        view.keyboard.press(key)
    expect(column(view, 2)).to_have_text(["4"])
    view.keyboard.press("Control+z")
    expect(column(view, 2)).to_have_text(["4", "6"])
    expect(view.get_by_role("button", name="Remove exam 2")).to_be_focused()


def test_a_saved_labor_is_read_back_with_no_setting(view, tmp_path):
    view.get_by_label("Time zone").fill("Europe/Paris")
    view.get_by_label("Station in").select_option("thirds")
    view.get_by_label("Parity").fill("0")
    type_exams(view, ("28/03/2026 23:00", "6"), ("04:30", "6"))
    type_cell(view, 0, "station", "-2")
    expect(column(view, 1)).to_have_text(["28/03/2026 23:00", "2026-03-29 04:30"])
    cells = view.locator("#verdicts td:not(:first-child)")
    before = cells.all_inner_texts()
    saved = tmp_path / "saved.csv"
    saved.write_bytes(downloaded(view, "Save as CSV").read_bytes())
    expect(view.locator("#saved")).to_contain_text(re.compile(r"This_labor_exams_\d{4}-\d\d-\d\d_\d+\.csv"))

    (row,) = labor.predict(saved, model="example").predictions
    assert (row.hours, row.who) == (4.5, "no alert")
    assert before[-1].startswith(f"{row.station_mean:.1f} ")
    view.get_by_label("Time zone").fill("")
    view.get_by_label("Station in").select_option("")
    view.locator("#table").set_input_files(saved)
    expect(column(view, 1).last).to_have_text("2026-03-29 04:30+02:00")
    assert cells.all_inner_texts() == before

    view.get_by_label("Rupture at").fill("2026-03-29 01:00+01:00")
    with view.expect_download(lambda download: "births_table" in download.suggested_filename) as births:
        view.get_by_role("button", name="Save as CSV").click()
    assert "2026-03-29 01:00+01:00" in births.value.path().read_text()
    expect(view.locator("#saved")).to_contain_text("give both")


def test_a_labor_outlives_a_reload_in_its_tab_alone_until_it_is_cleared(view):
    view.get_by_label("Name").fill("Room 4")
    type_exams(view, ("0", "4"))
    view.get_by_label("Time, new exam").fill("2")
    view.get_by_label("Dilation, exam 2").fill("6")  # the focus stays in the box
    view.reload()
    expect(column(view, 2)).to_have_text(["4", "6"])
    expect(view.locator("#model")).to_have_value("example")
    expect(view.locator(".labor")).to_contain_text("This browser tab keeps the labors that you typed")
    assert view.context.storage_state() == {"cookies": [], "origins": []}

    view.once("dialog", lambda dialog: dialog.accept())
    view.get_by_role("button", name="Clear all").click()
    expect(view.locator(".answer")).to_contain_text("Type the first exam")
    assert "Room 4" not in view.evaluate("JSON.stringify(sessionStorage)")
    view.reload()
    expect(view.locator("#birth option")).to_have_text(["This labor"])
    assert_accessible(view)


def test_a_print_has_the_partogram_and_no_controls(view):
    type_exams(view, *STALL)
    view.evaluate("() => { window.print = () => { window.printed = document.querySelector('#limits').textContent } }")
    view.get_by_role("button", name="Print").click()
    assert "7 h at 6 cm" in view.evaluate("new Promise(r => setInterval(() => window.printed && r(printed), 10))")
    view.emulate_media(media="print")
    view.set_viewport_size({"width": 718, "height": 1000})  # A4, within its margins
    expect(view.get_by_alt_text("Partogram")).to_be_visible()
    expect(view.get_by_role("button")).to_have_count(0)
    clipped = "all => all.filter(e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1).length"
    assert view.locator("main").evaluate_all(clipped) == 0


@pytest.mark.parametrize(
    ("times", "cells"),
    [
        (["11:00", "1:00"], {}),
        (["20:00", "19:00"], {}),
        (["0", "2", "22:30"], {}),
        (["0", "30", "60"], {}),
        (["20", "23", "2"], {}),
        (["03/04/2026 20:00"], {}),
        (["2026-05-01 20:00+02:00", "2026-05-01 22:00"], {}),
        (["2026-05-01 20:00 NZDT"], {}),
        (["2026-05-01 20:00", "2026-05-01 02:00", "2026-05-01 03:00"], {}),
        (["0", ""], {}),
        (["0"], {"timezone": "Paris"}),
        (["0"], {"details": {"pushing_time": "22:30"}}),
    ],
)
def test_no_refusal_speaks_of_options_columns_or_tables(served, times, cells):
    exams = [{"time": time, "dilation": 4 + number} for number, time in enumerate(times)]
    refusal = served.api.post("/labor/follow", json={"model": "example", "exams": exams} | cells)
    assert refusal.status_code == 422
    assert not re.search(r"--|column|\btable|`|\w_\w", refusal.json()["detail"])
