"""The labor page, in real Chromium."""

from playwright.sync_api import expect


def test_loading_a_table_keeps_what_was_typed(server, page, tmp_path):
    page.goto(server.start().address + "#labor")
    page.locator("#model").select_option("rules")
    for row, cells in enumerate((("0", "6"), ("3", "7"))):
        for name, text in zip(("time", "dilation"), cells, strict=True):
            page.locator(f"input[name={name}]").nth(row).fill(text)
            page.keyboard.press("Tab")
    dilations = page.locator("#verdicts td:nth-child(2)")
    expect(dilations).to_have_text(["6", "7"])

    for birth, dilation in (("a", "3"), ("b", "4")):
        (tmp_path / "exams.csv").write_text(f"birth,time,dilation\n{birth},0,{dilation}\n")
        page.locator("#table").set_input_files(tmp_path / "exams.csv")
        expect(dilations).to_have_text([dilation])
    expect(page.locator("#birth option")).to_have_text(["b", "This labor (typed here)"])
    page.locator("#birth").select_option(label="This labor (typed here)")
    expect(dilations).to_have_text(["6", "7"])


def test_a_loaded_flowsheet_keeps_its_pause_in_oxytocin(server):
    rows = [f"{hours},{finding}" for hours in (0, 6) for finding in ("dilation,6", "ruptured,yes", "adequate,no")]
    rows += ["0,oxytocin,yes", "1,oxytocin,no", "5,oxytocin,yes"]
    flowsheet = "birth,hours,measure,value\n" + "".join(f"a,{row}\n" for row in rows)
    api = server.start().api
    (birth,) = api.post("/labor/table", params={"name": "exams.csv"}, content=flowsheet).json()["births"]
    answer = api.post("/labor/follow", json=birth | {"model": None, "parity": 10}).json()
    assert answer["rows"][-1]["acog"] == "missing: oxytocin"
