"""The mapping file: drafted on a failure, filled in once, and kept by the model."""

import csv
import subprocess
import sys
from types import SimpleNamespace

import pytest
from messy_flowsheet import ANSWERS, NAME, write_export

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_in(path, answers):
    """As a spreadsheet in Europe saves it."""
    answers = {text.casefold(): means for text, means in answers.items()}
    rows = rows_of(path)
    for row in rows:
        row["means"] = answers.get(row["text"].lstrip("'").casefold(), row["means"])
    with path.open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    planted = write_export(folder, 300)
    command = [sys.executable, "-m", "cervikit", "labor", "fit", "flowsheet.csv", "--births", "deliveries.csv"]
    first = subprocess.run([*command, "--out", "model"], cwd=folder, capture_output=True, text=True)
    fill_in(folder / "model-mapping.csv", ANSWERS | {"Membrane Status": "Ruptured"})
    second = subprocess.run(
        [*command, "--out", "model", "--mapping", "model-mapping.csv"], cwd=folder, capture_output=True, text=True
    )
    return SimpleNamespace(folder=folder, planted=planted, first=first, second=second)


def test_a_messy_flowsheet_is_fitted_on_the_second_command(hospital):
    assert hospital.first.returncode == 2
    flowsheet = (hospital.folder / "flowsheet.csv").read_text()
    for expected in ("PAT_ENC_CSN_ID", f"'Leaking clear' ({flowsheet.count('Leaking clear')})", "model-mapping.csv"):
        assert expected in hospital.first.stderr
    assert hospital.second.returncode == 0, hospital.second.stderr

    cohort = labor.Model(hospital.folder / "model").card.cohort
    twins = sum(birth.twins for birth in hospital.planted.values())
    caesareans = sum(birth.caesarean and not birth.twins for birth in hospital.planted.values())
    removed = {rule: count for rule, count in cohort.births_removed.items() if count}
    assert removed == {"singleton": twins, "vaginal": caesareans}
    assert cohort.births == 300 - twins - caesareans


def test_every_value_is_the_one_that_was_planted(hospital):
    folder = hospital.folder
    charting = labor.Charting(mapping=folder / "model-mapping.csv")
    export = read_export(folder / "flowsheet.csv", folder / "deliveries.csv", charting=charting)
    assert not export.problems and [birth.id for birth in export.births] == list(hospital.planted)
    for birth in export.births:
        planted = hospital.planted[birth.id]
        start = birth.exams[0].hours
        found = [(round(60 * (e.hours - start)), e.dilation, e.effacement, e.station) for e in birth.exams]
        assert found == planted.exams
        entries = [
            (entry.name, round(60 * (entry.hours - start)), entry.value) for e in birth.exams for entry in e.entries
        ]
        assert [entry[1:] for entry in entries if entry[0] == "oxytocin_rate"] == planted.rates
        assert [entry[1:] for entry in entries if entry[0] == "montevideo_units"] == planted.montevideo_units
        assert [exam.oxytocin for exam in birth.exams[1:] if planted.rates] == [rate > 0 for _, rate in planted.rates]
        assert [exam.ruptured for exam in birth.exams] == planted.ruptured
        facts = birth.facts
        assert (facts.parity, facts.singleton, facts.vaginal) == (0, not planted.twins, not planted.caesarean)
        assert facts.delivery_time - birth.exams[-1].hours == pytest.approx(1)


def test_the_model_holds_no_names_or_ids(hospital):
    files = [path for path in (hospital.folder / "model").rglob("*") if path.is_file()]
    content = b"".join(path.read_bytes().lower() for path in files)
    for private in (NAME, "PAT_NAME", *hospital.planted):
        assert private.lower().encode() not in content
    assert "does not keep" in hospital.second.stderr


def test_predict_reads_the_hospitals_export_and_a_standard_table(hospital):
    model = labor.Model(hospital.folder / "model")
    today = [
        {"PAT_ENC_CSN_ID": 5, "RECORDED_TIME": time, "FLO_MEAS_NAME": "SVE", "MEAS_VALUE": cell}
        for time, cell in (("03/04/2027 11:00 PM", "4/80/OOP"), ("03/05/2027 01:00 AM", "stretchy 5/90/-1"))
    ]
    result = labor.predict(today, model=model)
    assert [(row["hours"], row["dilation"], row["station"]) for row in result.rows] == [(2, 5, -1)]
    assert any("--date-order mdy" in note for note in result.notes)

    standard = {"birth": [1, 1], "time": ["03/04/2027 23:00", "04/04/2027 01:00"], "dilation": [4, 5]}
    with pytest.raises(CervikitError, match="--date-order"):
        labor.predict(standard, model=model)
    assert labor.predict(standard, model=model, charting={"date_order": "dmy"}).rows[0]["hours"] == 2
    assert labor.Monitor(model).add(0, dilation="stretchy 5")["dilation"] == 5


def test_a_models_scale_and_codes_are_only_for_its_own_export():
    rows = [{"CSN": k, "hours": 0, "dilation": 4, "station": -3, "ruptured": 1} for k in range(3)]
    mapping = [
        {"kind": "heading", "text": "CSN", "means": "birth"},
        {"kind": "value", "under": "ruptured", "text": "1", "means": "no"},
        {"kind": "setting", "text": "station", "means": "Thirds"},
    ]
    kept = read_export(rows, charting={"mapping": mapping}).terms

    def first_exam(table, **charting):
        exam = read_export(table, charting=charting, remembered=kept).births[0].exams[0]
        return exam.station, exam.ruptured

    assert first_exam(rows) == (-5, 0)
    assert first_exam(rows, station="fifths") == (-3, 0)
    assert first_exam([{"birth": row.pop("CSN")} | row for row in rows]) == (-3, 1)


def test_what_a_model_says_of_standard_headings_leaves_a_standard_table_alone():
    rows = [{"CSN": 1, "time": minutes, "dilation": "x", "Cx": 4} for minutes in (0, 120)]
    meanings = {"CSN": "birth", "time": "minutes", "dilation": "ignore", "Cx": "dilation"}
    mapping = [{"kind": "heading", "text": text, "means": means} for text, means in meanings.items()]
    kept = read_export(rows, charting={"mapping": mapping}).terms
    standard = read_export({"birth": [1, 1], "time": [0, 2], "dilation": [4, 4]}, remembered=kept)
    for export in (read_export(rows, remembered=kept), standard):
        assert [(exam.hours, exam.dilation) for exam in export.births[0].exams] == [(0, 4), (2, 4)]
    assert "read without that" in standard.notes[0]


def test_a_file_that_was_filled_in_is_never_overwritten_or_typed_again(tmp_path):
    rows = [{"Ref": k, "hours": hour, "Opening": cell} for k in "ab" for hour, cell in enumerate(["4", "odd", "6-9"])]
    draft = tmp_path / "out-mapping.csv"
    for _ in range(2):
        with pytest.raises(CervikitError, match=r"'6-9' \(2\), 'odd' \(2\)"):
            labor.predict(rows, tmp_path / "out", model="example")
    assert list(tmp_path.iterdir()) == [draft]
    assert "'6-9" in [row["text"] for row in rows_of(draft)]  # or Excel would make a date of it

    fill_in(draft, {"Ref": "birth", "Opening": "dilation", "odd": "5", "6-9": "seven"})
    filled = draft.read_bytes()
    with pytest.raises(CervikitError, match=r"out-mapping-2\.csv"):
        labor.predict(rows, tmp_path / "out", model="example", charting={"mapping": draft})
    assert draft.read_bytes() == filled
    fill_in(tmp_path / "out-mapping-2.csv", {"6-9": "7"})
    result = labor.predict(
        rows, tmp_path / "out", model="example", charting={"mapping": tmp_path / "out-mapping-2.csv"}
    )
    assert [row["dilation"] for row in result.rows] == [5, 7, 5, 7]
    assert "odd" not in (tmp_path / "out/run.json").read_text()


def test_only_what_is_safe_is_suggested(tmp_path):
    exams = [
        {"MRN": k, "hours": 0, "Admission dilation": 4, "Cx effacement": 80, "Waters": 1 + k % 2} for k in range(9)
    ]
    with pytest.raises(CervikitError):
        labor.fit(exams, tmp_path / "m", births=[{"MRN": 1, "Prior delivery type": "SVD"}])
    rows = rows_of(tmp_path / "m-mapping.csv")
    assert {row["text"]: row["means"] for row in rows if row["means"]} == {
        "hours": "hours",
        "Cx effacement": "effacement",
    }
    assert {row["text"] for row in rows if row["under"] == "Waters"} == {"'1", "'2"}


def test_a_flowsheet_is_found_under_headings_that_say_nothing(tmp_path):
    cells = {"301": ["3", "4", "6", "8", "odd"], "302": ["50", "60", "80", "90", "100"]}
    rows = [{"A": "x", "hours": k, "C": code, "D": cell} for code in cells for k, cell in enumerate(cells[code])]
    with pytest.raises(CervikitError):
        labor.predict(rows, tmp_path / "out", model="example")
    answers = {"A": "birth", "C": "measure", "D": "value", "301": "dilation", "302": "effacement", "odd": "9"}
    fill_in(tmp_path / "out-mapping.csv", answers)
    (birth,) = read_export(rows, charting={"mapping": tmp_path / "out-mapping.csv"}).births
    assert [(exam.dilation, exam.effacement) for exam in birth.exams] == [(3, 50), (4, 60), (6, 80), (8, 90), (9, 100)]


def test_columns_win_over_the_file_and_a_heading_can_be_ignored():
    rows = [{"birth": "a", "hours": 0, "First": 4, "Second": 5, "station": "bed 2"}]
    mapping = [
        {"kind": "heading", "text": text, "means": means}
        for text, means in (("First", "dilation"), ("station", "ignore"))
    ]
    assert read_export(rows, charting={"mapping": mapping}).births[0].exams[0].dilation == 4
    charting = labor.Charting(mapping=mapping, columns={"dilation": "Second"})
    assert read_export(rows, charting=charting).births[0].exams[0].dilation == 5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("heading", "", "SVE", "dilaton")], "no column 'dilaton'"),
        ([("value", "", "odd", "5")], "row 2: expected"),
        ([("value", "SVE", "odd", "5"), ("value", "sve", "Odd", "6")], "row 3: 'odd' means '6' here"),
        ([("setting", "", "station", "quarters")], "fifths or thirds"),
    ],
)
def test_a_faulty_mapping_is_refused(rows, message):
    with pytest.raises(CervikitError, match=message):
        labor.Charting(mapping=[dict(zip(("kind", "under", "text", "means"), row, strict=True)) for row in rows])
