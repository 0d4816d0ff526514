"""Headings, free text and arguments are understood whole, or refused."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.reading.delivery_mode import is_vaginal

EXAMS = {"birth": ["a", "a"], "hours": [0, 2], "dilation": [4, 6]}


def facts(column, *cells):
    """The first birth's, in a births table with these cells."""
    export = read_export(EXAMS, {"birth": ["a", "b", "c"][: len(cells)], column: cells})
    export.check("")
    return export.births[0].facts


@pytest.mark.parametrize(
    "text",
    [
        "Cesarean after failed vaginal delivery",
        "C-Section after attempted vaginal",
        "Failed VBAC",
        "Failed forceps",
        "Failed TOLAC",
        "C-Section, Low Transverse",
        "C-section, vacuum assisted",
        "Emergency LSCS for failure to progress",
        "Repeat c/s",
        "1° LTCS",
        "Failed vacuum, caesarean section",
        "Caesarean after previous caesarean",
    ],
)
def test_caesareans(text):
    assert is_vaginal(text) == 0


@pytest.mark.parametrize(
    "text",
    [
        "Vaginal after cesarean",
        "Vaginal birth after previous C-section (VBAC)",
        "Vaginal, Vacuum (Extractor)",
        "Normal spontaneous vaginal delivery",
        "VBAC, Spontaneous",
        "Forceps after failed vacuum",
        "Low forceps",
        "Vaginal, previous cesarean",
        "SVD with hx of C-section",
        "Assisted breech",
    ],
)
def test_vaginal_births(text):
    assert is_vaginal(text) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Spontaneous abortion",
        "not vaginal",
        "Vaginal?",
        "Planned vaginal",
        "Attempted VBAC",
        "Failed vacuum",
        "Previous caesarean",
        "Twin A vaginal, twin B caesarean",
        "Vaginal / C-section",
        "Breech",
        "2",
    ],
)
def test_modes_that_are_not_plain_are_refused(text):
    with pytest.raises(CervikitError, match="row 2: delivery_mode"):
        facts("delivery_mode", text)


@pytest.mark.parametrize(
    ("cells", "parity"),
    [
        (["0010"], 0),
        (["1102"], 2),
        (["2-0-1-2"], 2),
        ([101], 1),
        ([10, 1001], 0),
        ([10, 2], 10),
        (["10 births"], 10),
        ([0], 0),
    ],
)
def test_parity(cells, parity):
    assert facts("parity", *cells).parity == parity


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("parity", [10, 0]),
        ("parity", [10, 1, 1001]),
        ("parity", [999]),
        ("parity", [1.5]),
        ("parity", ["0001"]),
        ("induced", ["yes?"]),
        ("induced", ["spontaneous then induced"]),
        ("presentation", ["?vertex"]),
        ("presentation", ["T"]),
        ("gestational_age", ["39 days"]),
        ("gestational_age", ["39 wrong"]),
    ],
)
def test_facts_that_are_not_plain_are_refused(column, cells):
    with pytest.raises(CervikitError, match="row 2"):
        facts(column, *cells)


@pytest.mark.parametrize(("column", "cell"), [("ruptured", "?SROM"), ("dilation", "<complete"), ("dilation", "4? may")])
def test_a_sign_of_doubt_is_not_dropped(column, cell):
    assert f"row 3: {column}" in str(read_export(EXAMS | {column: ["", cell]}).problems[0])


@pytest.mark.parametrize("cell", ["6 1/2", "6½", "6 ½ cm"])
def test_half_a_centimetre(cell):
    assert read_export(EXAMS | {"dilation": [4, cell]}).births[0].exams[1].dilation == 6.5


@pytest.mark.parametrize("cell", ["39 2/7 wks", "39+2 weeks", "39 weeks and 2 days"])
def test_weeks_and_days(cell):
    assert facts("gestational_age", cell).gestational_age == pytest.approx(39 + 2 / 7)


@pytest.mark.parametrize(
    ("cell", "vertex"),
    [("LOA", 1), ("OP", 1), ("Vertex, R.O.T.", 1), ("Left occiput anterior", 1), ("LSA", 0), ("mento-posterior", 0)],
)
def test_a_position_gives_the_presentation(cell, vertex):
    assert facts("presentation", cell).vertex == vertex


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("ruptured (0=yes, 1=no)", [1, 0]),
        ("Waters (1 = intact; 2 = ruptured)", [1, 2]),
        ("Waters yes=0 no=1", [1, 0]),
        ("waters_1no_2yes", [1, 2]),
        ("Waters (1=yes)", [0, 1]),
    ],
)
def test_a_mapped_headings_coding_is_used(heading, cells):
    flowsheet = {
        "birth": ["a"] * 4,
        "hours": [0, 2, 0, 2],
        "measure": ["dilation", "dilation", heading, heading],
        "value": [4, 6, *cells],
    }
    for exams in (EXAMS | {heading: cells}, flowsheet):
        (birth,) = read_export(exams, charting={"columns": {"ruptured": heading}}).births
        assert [exam.ruptured for exam in birth.exams] == [0, 1]


def test_a_code_that_the_heading_does_not_give_is_refused():
    export = read_export(EXAMS | {"Waters (0=yes)": [1, 0]}, charting={"columns": {"ruptured": "Waters (0=yes)"}})
    assert "not among the heading's codes" in export.problems[0].reason


@pytest.mark.parametrize(
    ("column", "heading"),
    [
        ("time", "Time (days)"),
        ("hours", "Minutes since admission"),
        ("minutes", "elapsed_s"),
        ("dilation", "Os (mm)"),
        ("effacement", "Cervical length"),
        ("station", "Descent (0-10)"),
        ("contractions", "Contractions per 10 min"),
    ],
)
def test_a_mapped_heading_in_another_unit_is_refused(column, heading):
    with pytest.raises(CervikitError, match=f"is mapped to {column}"):
        read_export(EXAMS | {heading: [0, 1]}, charting={"columns": {column: heading}})


def test_two_columns_that_contradict_each_other_are_refused():
    export = read_export(EXAMS, [{"birth": "a", "vaginal": "yes", "delivery_mode": "C-section"}])
    assert "delivery_mode contradicts" in str(export.problems[0])


@pytest.mark.parametrize(
    ("heading", "station"),
    [("Station (-3 to +3)", -5), ("station [thirds]", -5), ("Station −3/+3", -5), ("Station (-5 to +5)", -3)],
)
def test_hints_in_headings_and_in_a_flowsheets_measures(heading, station):
    wide = EXAMS | {heading: [-3, 0], "Epidural (y/n)": ["y", "y"]}
    long = {"birth": ["a"] * 3, "hours": [0] * 3, "measure": ["Dilation (0-10 cm)", heading, "Epidural (y/n)"]}
    for exams in (wide, long | {"value": [4, -3, "y"]}):
        export = read_export(exams)
        first = export.births[0].exams[0]
        assert (first.dilation, first.station, first.epidural, export.notes) == (4, station, 1, [])


def test_a_hint_that_could_change_the_meaning_is_not_passed_over():
    export = read_export(EXAMS | {"Epidural (0=yes, 1=no)": [1, 1], "Midwife": ["x", "y"]})
    assert export.notes == ["Columns of the exams table that were not read (2): Epidural (0=yes, 1=no), Midwife."]
    with pytest.raises(CervikitError, match=r"no header row.*Dilation \(mm\)"):
        read_export({"birth": ["a"], "hours": [0], "Dilation (mm)": [8]})


@pytest.mark.parametrize("column", ["station", "dilation", "birth", "delivery_mode"])
def test_a_mistyped_mapping_is_an_error(column):
    with pytest.raises(CervikitError, match=f"'Statoin' for {column}"):
        read_export(EXAMS, [{"birth": "a", "parity": 0}], charting={"columns": {column: "Statoin"}})


def test_a_mapping_needs_only_one_of_the_tables():
    charting = labor.Charting(columns={"parity": "Earlier births", "delivery_mode": "How"})
    assert read_export(EXAMS | {"Earlier births": [1, 1]}, charting=charting).births[0].fact("parity") == 1
    births = [{"birth": "a", "Earlier births": 2, "How": "SVD"}]
    assert read_export(EXAMS, births, charting=charting).births[0].fact("parity") == 2


def test_an_id_is_the_same_however_its_letters_are_stored():
    exams = EXAMS | {"birth": ["Mu\u0308ller", "Müller\0"], "\uff53tation": [-1, 0]}
    (birth,) = read_export(exams, [{"birth": "\u200bMüller", "parity": 1}]).births
    assert (birth.id, birth.fact("parity"), [exam.station for exam in birth.exams]) == ("Müller", 1, [-1, 0])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_one_workbook_holds_months_of_exams_and_the_births(tmp_path):
    header = ("birth", "hours", "dilation", "induced")
    path = workbook(
        tmp_path / "ward.xlsx",
        March=[header, ("a", 0, 4, "n")],
        April=[header, ("a", 2, 6, "n"), ("b", 0, 14, "n")],
        Events=[("birth", "epidural_time"), ("a", 1)],
        Outcomes=[("birth", "delivery_mode"), ("a", "SVD")],
    )
    export = read_export(path, path)
    (birth,) = export.births
    assert [(exam.dilation, exam.epidural) for exam in birth.exams] == [(4, 0), (6, 1)]
    assert birth.fact("vaginal") == 1
    assert [(row.table, row.row) for row in export.problem_rows()] == [("ward.xlsx, sheet April", 3)]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (("birth", "minutes", "dilation", "station"), "same columns"),
        (("birth", "hours", "dilation", "station (thirds)"), "one scale"),
    ],
)
def test_sheets_that_chart_differently_are_refused(tmp_path, header, message):
    first = [("birth", "hours", "dilation", "station"), ("a", 0, 4, -1)]
    with pytest.raises(CervikitError, match=message):
        read_export(workbook(tmp_path / "ward.xlsx", March=first, April=[header, ("b", 0, 4, -1)]))


def test_tables_and_options_as_python_has_them():
    frame = pd.DataFrame(EXAMS)
    model = labor.Model("example")
    expected = labor.predict(frame, model=model).rows
    tables = (
        {name: np.array(column) for name, column in EXAMS.items()},
        frame.to_dict(),
        frame.to_records(index=False),
        frame.set_index("birth", drop=False),
        frame.itertuples(index=False),
        pyarrow.table(EXAMS),
    )
    for exams in tables:
        assert labor.predict(exams, model=model.folder.path, charting={"timezone": ZoneInfo("UTC")}).rows == expected
    monitor = labor.Monitor(model.folder.path, birth="a", charting={"station": "fifths"})
    monitor.add(np.int64(0), dilation=np.float32(4))
    assert monitor.add(timedelta(hours=2), dilation=np.int8(6))["dilation_mean"] == expected[0]["dilation_mean"]


def test_numpy_scalars_reach_the_models_card(tmp_path):
    cohort = labor.simulate(np.int64(40), tmp_path / "cohort", parous=np.float32(0.25), seed=np.uint8(1))
    model = labor.fit(
        cohort.exams,
        tmp_path / "model",
        births=cohort.births,
        skip_rules="nulliparous",
        seed=np.int64(2),
        preselected=np.False_,
    )
    assert model.folder.card["seed"] == 2
    assert model.folder.card["cohort"]["rules_not_applied"]["nulliparous"] == "skipped on request"


@pytest.mark.parametrize(
    "call",
    [
        lambda: labor.guidelines(None),
        lambda: labor.guidelines(["a.csv", "b.csv"]),
        lambda: labor.guidelines(np.zeros((2, 3))),
        lambda: labor.guidelines(pd.Series([1, 2])),
        lambda: labor.guidelines({"birth": "a", "hours": 0, "dilation": 4}),
        lambda: labor.guidelines(EXAMS | {"station": [0]}),
        lambda: labor.guidelines(EXAMS, charting={"birth": "CSN"}),
        lambda: labor.guidelines(EXAMS, out=True),
        lambda: labor.Charting(columns=["birth=CSN"]),
        lambda: labor.Charting(timezone=2),
        lambda: labor.predict(EXAMS, model=None),
        lambda: labor.predict(EXAMS, model={"name": "example"}),
        lambda: labor.fit(EXAMS, None, preselected=True),
        lambda: labor.evaluate(EXAMS, "unused", folds=2.5),
        lambda: labor.simulate("many"),
        lambda: labor.Monitor("example").add("0830", dilation=4),
    ],
)
def test_a_wrong_argument_is_named(call):
    with pytest.raises(CervikitError):
        call()


def test_training_births_are_not_scored_as_held_out(tmp_path, monkeypatch):
    monkeypatch.setattr("cervikit.labor.evaluation.plots.draw_plots", lambda *_: None)  # most of the time otherwise
    exams = pd.DataFrame(labor.simulate(60).exams)
    copies = exams.assign(birth=exams.birth + "-copy", time=pd.to_datetime(exams.time).dt.strftime("%d %b %Y %H:%M"))
    options = {"preselected": True, "folds": 3}
    with pytest.raises(CervikitError, match="also in the cohort"):
        labor.evaluate(exams, tmp_path, external=copies.drop(columns="epidural"), **options)
    long_enough = copies.groupby("birth").filter(lambda birth: len(birth) >= 4)
    notes = labor.evaluate(pd.concat([exams, long_enough]), tmp_path, **options).notes
    assert notes[-1].endswith(f"under a second id: {long_enough.birth.nunique()}.")
