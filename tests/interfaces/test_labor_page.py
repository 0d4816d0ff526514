"""The labor page, in real Chromium."""

from browsing import type_cell, type_exams
from playwright.sync_api import expect


def test_loading_a_table_keeps_what_was_typed(server, page, tmp_path):
    page.goto(server.start().address + "#labor")
    page.locator("#model").select_option("rules")
    type_exams(page, ("0", "6"), ("3", "7"))
    dilations = page.locator("#verdicts td:nth-child(2)")
    expect(dilations).to_have_text(["6", "7"])

    for birth, dilation in (("a", "3"), ("b", "4")):
        (tmp_path / "exams.csv").write_text(f"birth,time,dilation\n{birth},0,{dilation}\n")
        page.locator("#table").set_input_files(tmp_path / "exams.csv")
        expect(dilations).to_have_text([dilation])
    expect(page.locator("#birth option")).to_have_text(["b", "This labor (typed here)"])
    page.locator("#birth").select_option(label="This labor (typed here)")
    expect(dilations).to_have_text(["6", "7"])


def test_a_removed_exam_stays_removed_after_a_look_at_another_view(server, page):
    page.goto(server.start().address + "#labor")
    page.locator("#model").select_option("rules")
    type_exams(page, ("0", "4"), ("2", "5"), ("4", "7"))
    page.get_by_title("Remove this exam").nth(1).click()
    dilations = page.locator("#verdicts td:nth-child(2)")
    expect(dilations).to_have_text(["4", "7"])

    page.get_by_role("link", name="Colposcopy").click()
    expect(page.locator(".drop")).to_be_visible()
    page.get_by_role("link", name="Labor").click()
    expect(dilations).to_have_text(["4", "7"])
    expect(page.locator(".exams tbody tr")).to_have_count(3)


def test_a_loaded_flowsheet_keeps_its_pause_in_oxytocin(server):
    rows = [f"{hours},{finding}" for hours in (0, 6) for finding in ("dilation,6", "ruptured,yes", "adequate,no")]
    rows += ["0,oxytocin,yes", "1,oxytocin,no", "5,oxytocin,yes"]
    flowsheet = "birth,hours,measure,value\n" + "".join(f"a,{row}\n" for row in rows)
    api = server.start().api
    (birth,) = api.post("/labor/table", params={"name": "exams.csv"}, content=flowsheet).json()["births"]
    answer = api.post("/labor/follow", json=birth | {"model": None, "parity": 10}).json()
    assert answer["rows"][-1]["acog"] == "missing: oxytocin"


def test_a_labor_is_typed_and_loaded(server, page, tmp_path):
    page.goto(server.start().address + "#labor")
    type_exams(page, ("0", "6 cm"), ("2", "6"), ("4", "6"), ("6", "6"))
    expect(page.locator(".answer")).to_contain_text("Choose a model")
    page.locator("#model").select_option("example")
    expect(page.locator("#verdicts tr").last).to_contain_text("slow")
    expect(page.locator("#verdicts tr").last.locator("td").nth(6)).to_have_text("alert")
    expect(page.locator(".answer")).to_contain_text("SIMULATED")
    assert page.locator(".chart").evaluate("image => image.decode().then(() => image.naturalWidth)")
    type_cell(page, 1, "dilation", "16")
    expect(page.locator(".answer")).to_have_text("exam 2: dilation '16' is outside 0 to 10 cm")

    (tmp_path / "exams.csv").write_text("birth,time,dilation\na,0,3\nb,0,4\nb,2,4-5\nb,5,complete\n")
    page.locator("#table").set_input_files(tmp_path / "exams.csv")
    page.locator("#birth").select_option(label="b")
    expect(page.locator("#verdicts td:nth-child(2)")).to_have_text(["4", "4.5", "10"])
