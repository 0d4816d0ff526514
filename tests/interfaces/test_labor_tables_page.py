"""Loading tables of labors into the page, in real Chromium."""

import pytest
from browsing import assert_accessible, assert_fits_tablet, type_cell, type_exams
from playwright.sync_api import expect

from cervikit import labor
from cervikit.core.tables.writing import table_text

OWN_HEADINGS = {"birth": "CSN", "dilation": "Cx"}
MAPPING = "kind,under,text,means\nheading,,CSN,birth\nheading,,Cx,dilation\nvalue,Cx,stretchy,7\n"


@pytest.fixture(scope="module")
def served(shared_server, tmp_path_factory):
    """With a model that keeps a hospital's own headings."""
    folder = tmp_path_factory.mktemp("models") / "ward"
    exams = [{OWN_HEADINGS.get(name, name): cell for name, cell in exam.items()} for exam in labor.simulate(25).exams]
    labor.fit(exams, folder, preselected=True, charting=labor.Charting(columns=OWN_HEADINGS))
    return shared_server.start("--labor-model", folder)


@pytest.fixture
def view(served, page):
    page.goto(served.address + "#labor")
    page.locator("#model").select_option("rules")
    return page


def load(page, text, name="exams.csv", button="#table"):
    page.locator(button).set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def column(page, number):
    return page.locator(f"#verdicts td:nth-child({number})")


def test_loading_a_table_keeps_what_was_typed(view):
    type_exams(view, ("0", "6"), ("3", "7"))
    for birth, dilation in (("a", "3"), ("b", "4-5")):
        load(view, f"birth,time,dilation\n{birth},0,{dilation}\n")
        expect(view.get_by_label("Name")).to_have_value(birth)
    expect(column(view, 2)).to_have_text(["4.5"])
    expect(view.locator("#birth option")).to_have_text(["b", "This labor (typed here)"])
    view.locator("#birth").select_option(label="This labor (typed here)")
    expect(column(view, 2)).to_have_text(["6", "7"])


def test_loaded_times_stay_on_the_clock_so_that_an_exam_can_be_added(view):
    load(view, "birth,date,time,dilation,Pitocin\nb,03/04/2026,2030,6,4\nb,03/04/2026,2200,,off\n")
    expect(view.locator(".table-report")).to_contain_text("is the day or the month first? Choose the “Date order”")
    view.get_by_label("Date order").select_option("dmy")
    expect(view.get_by_label("Time, exam 1")).to_have_value("2026-04-03 20:30")
    expect(view.get_by_label("Rate, exam 1")).to_have_value("4")
    expect(view.get_by_label("Rate, exam 2")).to_have_value("0")
    type_cell(view, 2, "time", "02:00")
    type_cell(view, 2, "dilation", "6")
    expect(view.locator("#limits")).to_contain_text("5.5 h at 6 cm")


def test_a_birth_gets_the_numbers_of_predict_with_its_births_table(view):
    cohort = labor.simulate(3, seed=4)
    predicted = labor.predict(cohort.exams, births=cohort.births, model="example")
    view.locator("#model").select_option("example")
    load(view, table_text(list(cohort.exams[0]), cohort.exams))
    view.locator("#birth").select_option(label="sim00002")
    expect(view.locator(".answer")).to_contain_text("SIMULATED")
    with view.expect_response(lambda reply: "follow" in reply.url and "delivery" in reply.request.post_data) as reply:
        load(view, table_text(list(cohort.births[0]), cohort.births), "births.csv", "#births-table")
    answer = reply.value.json()
    assert answer["rows"][1:] == [row for row in predicted.rows if row["birth"] == "sim00002"]
    assert answer["forecasts"] == [row for row in predicted.forecasts if row["birth"] == "sim00002"]
    expect(view.get_by_label("Time of birth")).to_have_value(cohort.births[1]["delivery_time"])

    view.get_by_role("button", name="Put births.csv away").click()
    expect(view.get_by_label("Time of birth")).to_have_value("")


def test_births_with_bad_rows_are_named_counted_and_mended(view):
    load(view, "birth,time,dilation\na,0,3\nb,0,4\nb,2,16\n<b>c,soon,4\n", "ward.csv")
    expect(view.locator("#counts")).to_have_text("3 births, of which 2 have problems to mend")
    expect(view.locator("#birth option")).to_have_text(["a", "<b>c (has a problem)", "b (has a problem)"])
    expect(view.locator("#left-out")).to_contain_text("ward.csv, row 4: dilation '16' is outside 0 to 10 cm")
    view.get_by_role("button", name="Open b").click()
    expect(view.get_by_label("Dilation, exam 2")).to_have_attribute("aria-invalid", "true")
    expect(view.locator("#verdicts")).to_have_count(0)
    assert_accessible(view)
    assert_fits_tablet(view)
    type_cell(view, 1, "dilation", "6")
    expect(column(view, 2)).to_have_text(["4", "6"])

    view.locator("#model").select_option("example")  # the table is read again
    expect(view.locator("#forecast")).to_be_visible()
    expect(view.locator("#birth option:checked")).to_have_text("b (changed here)")


def test_a_hospitals_headings_are_read_by_its_model_or_a_mapping(view):
    load(view, "CSN,time,Cx\n71,0,4\n71,2,stretchy\n")
    expect(view.locator(".table-report")).to_contain_text("add a mapping, or choose a model that keeps one")
    view.locator("#model").select_option("1. ward")
    expect(view.locator("#left-out")).to_contain_text("dilation 'stretchy' could not be understood")
    assert "--" not in view.locator(".labor").inner_text()
    view.locator("#model").select_option("rules")
    expect(view.locator("#birth option")).to_have_text(["This labor"])
    load(view, MAPPING, "mapping.csv", "#mapping")
    expect(column(view, 2)).to_have_text(["4", "7"])


def test_a_loaded_flowsheet_keeps_its_pause_in_oxytocin_and_leaves_no_file(served):
    rows = [f"{hours},{finding}" for hours in (0, 6) for finding in ("dilation,6", "ruptured,yes", "adequate,no")]
    rows += ["0,oxytocin,yes", "1,oxytocin,no", "5,oxytocin,yes"]
    flowsheet = "birth,hours,measure,value\n" + "".join(f"a,{row}\n" for row in rows)
    (birth,) = served.api.post("/labor/table", params={"name": "exams.csv"}, content=flowsheet).json()["births"]
    answer = served.api.post("/labor/follow", json=birth | {"model": None, "parity": 10}).json()
    assert answer["rows"][-1]["acog"] == "no arrest"
    assert not list(served.workspace.rglob("*.csv"))


def test_skipped_cells_are_unknown(served):
    table = "time,dilation,contractions\n0,4,9\n1,16,3\nsoon,5,\n"
    reply = served.api.post("/labor/table", params={"name": "Ward 4.csv", "skip_invalid": True}, content=table)
    (birth,) = reply.json()["births"]
    assert birth["birth"] == "Ward 4"
    assert birth["exams"] == [
        {"time": "0 h", "dilation": "4", "contractions": "unknown"},
        {"time": "1 h", "dilation": "unknown", "contractions": "unknown"},
    ]
