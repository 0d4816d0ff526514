from pathlib import Path

import openpyxl
import pytest
from helpers import rows_of

from cervikit import CervikitError
from cervikit.core.images.image import Scale
from cervikit.core.tables.numerals import as_number
from cervikit.core.tables.reading import read_table
from cervikit.core.tables.writing import table_text, write_table
from cervikit.ultrasound.formats.scale_table import read_scales


def below(folder, *names):
    return {name: Path(folder) / name for name in names}


FILES = below("data", "site/a.png", "b.png")
EXPECTED = {"site/a.png": Scale(0.15, 0.15, "table"), "b.png": Scale(0.2, 0.2, "table")}


def scales(tmp_path, text, files=FILES):
    (tmp_path / "scales.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_scales(tmp_path / "scales.csv", files)


@pytest.mark.parametrize(
    "text",
    [
        "file,mm_per_pixel\nsite/a.png,0.15\nb.png,0.2\n",
        "\ufeffFile;MM per pixel\r\nsite\\A.PNG;0,15\r\n\r\n;\r\nb.png;0,2\r\n",
        "Scales, March\n\nmm/pixel\tnote\tFilename\n.15\tx\ta\n0.2 mm\t\t b.png \n",
        'file,mm_per_pixel_x,mm_per_pixel_y\nC:\\data\\site\\a.png,"0,15",0.15\n./b.png,2e-1,0.2\nb.png,0.2,0.2',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert scales(tmp_path, text) == (EXPECTED, [])


def test_rows_in_memory():
    assert (
        read_scales([{"file": "a.png", "mm_per_pixel": 0.15}, {"file": "b", "mm_per_pixel": 0.2}], FILES)[0] == EXPECTED
    )


def test_rows_that_match_nothing_are_returned(tmp_path):
    assert scales(tmp_path, "file,mm_per_pixel\nother/a.png,0.1\nb.jpg,0.1\nb.png,\n") == ({}, ["other/a.png", "b.jpg"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,mm_per_pixel\nb.png,0,2\n", "row 2.*more cells"),
        ("file,mm_per_pixel\nb.png,wide\n", "row 2.*'wide'"),
        ("file,mm_per_pixel\nb.png,0\n", "row 2.*above 0"),
        ("file,mm_per_pixel\nb.png,0.1\nb.png,0.2\n", "row 3.*another scale"),
        ("file,mm_per_pixel_x\nb.png,0.1\n", "both x and y"),
        ("file,inches_per_pixel\nb.png,0.02\n", "expected a column mm_per_pixel"),
        ("file,mm_per_pixel,mm per px\nb.png,0.1,0.2\n", "more than one column"),
        ("b.png,0.2\n", "no header"),
        ("file,mm_per_pixel\n1.23457E+11,0.2\n", "row 2.*rounded"),
    ],
)
def test_faults_name_the_file_and_cause(tmp_path, text, message):
    with pytest.raises(CervikitError, match=rf"scales\.csv.*{message}"):
        scales(tmp_path, text)


def test_a_name_that_fits_two_files_is_not_guessed(tmp_path):
    with pytest.raises(CervikitError, match=r"could be x/a\.png or y/a\.png"):
        scales(tmp_path, "file,mm_per_pixel\na.png,0.1\n", below("data", "x/a.png", "y/a.png"))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(
        tmp_path / "t.csv", ["name", "value", "flag"], [{"name": "=1+1", "value": -1.5, "flag": True}, {"name": "b"}]
    )
    assert rows_of(tmp_path / "t.csv") == [
        {"name": "'=1+1", "value": "-1.5", "flag": "true"},
        {"name": "b", "value": "", "flag": ""},
    ]
    assert read_table(tmp_path / "t.csv", {"name": ()})[0].text("name") == "=1+1"


def test_a_row_for_another_folders_file_of_the_same_name_does_not_match(tmp_path):
    table = "file,mm_per_pixel\nleft/a.png,0.1\nright/a.png,0.2\n"
    assert scales(tmp_path, table, below("right", "a.png")) == (
        {"a.png": Scale(0.2, 0.2, "table")},
        ["left/a.png"],
    )


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1_772_400_150.0, "1772400150"),
        (1_772_400_150.25, "1772400150.25"),
        (-86_400.125, "-86400.125"),
        (100_000.0, "100000"),
        (26.123456789, "26.1235"),
        (0.1 + 0.2, "0.3"),
    ],
)
def test_large_numbers_keep_their_digits_and_small_ones_stay_short(value, text):
    assert table_text(["value"], [{"value": value}]).split() == ["value", text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["Müller-7", "é", "Œuvre – 5 µm", "ÅÄÖ"])
def test_text_as_excel_encodes_it(tmp_path, encoding, name):
    (tmp_path / "t.txt").write_bytes(f"name\tvalue\r\n{name}\t1\r\n".encode(encoding))
    assert [row.text("name") for row in read_table(tmp_path / "t.txt", {"name": (), "value": ()})] == [name]


def test_every_visible_sheet_is_read_and_the_others_are_named(tmp_path, caplog):
    book = openpyxl.Workbook()
    sheets = {
        "Old": [("name", "value"), ("old", 0)],
        "March": [("name", "value"), ("a", 1)],
        "Legend": [("Lengths are in mm",)],
        "April": [("Ward 4",), ("remark", "Name"), ("seen twice", "b")],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    rows = read_table(tmp_path / "t.xlsx", {"name": ()}, {"value": ()})
    assert [(row.text("name"), row.number("value")) for row in rows] == [("a", 1), ("b", None)]
    assert rows[1].place.endswith("t.xlsx, sheet April, row 3")
    assert caplog.messages == [
        "Sheets of t.xlsx that were not read (1): Legend.",
        "Hidden sheets of t.xlsx that were not read (1): Old.",
        "Columns of t.xlsx that were not read (1): remark.",
    ]
    with pytest.raises(CervikitError, match="Hidden sheets are not read: Old"):
        read_table(tmp_path / "t.xlsx", {"other": ()})


@pytest.mark.parametrize("patient", ["1.23457E+11", "1,23457E+11", 123457000000.0, 1234567890123456.0])
def test_a_rounded_id_is_refused(patient):
    with pytest.raises(CervikitError, match=r"row 3: patient .* rounded"):
        read_table([{"patient": "7"}, {"patient": patient}], {"patient": ()})


def test_long_ids_that_are_whole_are_kept():
    ids = [123456789012.0, 123457000000, "1E5", "12e34"]
    found = [row.text("patient") for row in read_table({"patient": ids}, {"patient": ()})]
    assert found == ["123456789012", "123457000000", "1E5", "12e34"]


@pytest.mark.parametrize(
    ("heading", "kept", "withdrawn"),
    [
        ("RESULT_STATUS", "Auth (Verified)", "In Error"),
        ("Status", "final", "entered-in-error"),
        ("status", "Modified", "Deleted"),
        ("status", "Final", "Withdrawn"),
        ("Result status", "F", "W"),
        ("is_voided", "0.0", "1.0"),
        ("is_deleted", "0", "1"),
        ("In error?", "N", "Y"),
        ("valid", "yes", "no"),
        ("comment", "no error found", "Charted in error."),
        ("bladder", "void", "wrong patient"),
        ("value", "4", "In Error"),
    ],
)
def test_withdrawn_rows_are_left_out_and_counted(caplog, heading, kept, withdrawn):
    rows = read_table({"name": ["a", "b"], heading: [kept, withdrawn]}, {"name": ()}, {"value": ()})
    assert [row.text("name") for row in rows] == ["a"]
    assert caplog.messages[0] == f"Rows of the table that are marked as in error under {heading}, and were left out: 1."


def test_an_unknown_status_is_named(caplog):
    rows = read_table({"name": ["a", "b", "c"], "Status": ["Final", "On hold", "NULL"]}, {"name": ()})
    assert len(rows) == 3
    assert caplog.messages == ["Rows of the table were used whose Status is not a known one: On hold."]


@pytest.mark.parametrize("heading", ["Voided", "Voided (y/n)", "Removed?"])
def test_a_flag_that_may_be_about_the_patient_deletes_no_row(heading):
    with pytest.raises(CervikitError, match=r"row 3: a yes under .* may withdraw this row, or be about the patient"):
        read_table({"name": ["a", "b"], heading: ["no", "yes"]}, {"name": ()})


@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        ({"Voided": [10, 250]}, 2),
        ({"Bladder voided": ["no", "yes"]}, 2),
        ({"voided": [0, 1], "void_reason": ["", "duplicate"]}, 1),
    ],
)
def test_voided_is_read_where_its_meaning_is_plain(columns, kept):
    assert len(read_table({"name": ["a", "b"]} | columns, {"name": ()})) == kept


@pytest.mark.parametrize(
    ("written", "read"), [(["1001", "1001.0"], ["1001", "1001"]), (["1001.0", "1001.1"], ["1001.0", "1001.1"])]
)
def test_an_id_that_became_a_float_is_the_same_id(written, read):
    assert [row.text("patient") for row in read_table({"patient": written}, {"patient": ()})] == read


@pytest.mark.parametrize("cell", [".", ".A", "\\N"])
def test_missing_values_as_statistics_programs_write_them(cell):
    assert read_table([{"name": "a", "value": cell}], {"name": (), "value": ()})[0].number("value") is None


def test_a_status_that_is_not_known_whole_is_refused():
    with pytest.raises(CervikitError, match=r"row 2: the status 'Error corrected' may or may not"):
        read_table([{"name": "a", "status": "Error corrected"}], {"name": ()})


@pytest.mark.parametrize("text", ["1,080.5", "1.080,5", "1 080,5", "1'080.5", "1080,5"])
def test_thousands_that_are_plain(text):
    assert as_number(text) == 1080.5


@pytest.mark.parametrize(
    ("column", "value"),
    [(["1,080", "2.5"], 1080), (["1,080", "2,5"], 1.08), (["1.080", "2,5"], 1080), (["1.080"], 1.08)],
)
def test_a_columns_decimal_mark_settles_its_thousands(column, value):
    assert read_table({"value": column}, {"value": ()})[0].number("value") == value


def test_a_comma_that_nothing_settles_is_refused():
    with pytest.raises(CervikitError, match="thousands or decimals"):
        read_table({"value": ["1,080", "900"]}, {"value": ()})[0].number("value")
