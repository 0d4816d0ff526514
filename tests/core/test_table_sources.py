"""Each form of table gives its cells as they were written, or is refused by name."""

import zipfile
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from cervikit import CervikitError
from cervikit.core.tables.cells import grids
from cervikit.core.tables.reading import read_table
from cervikit.core.tables.sources import parquet as parquet_source

COLUMNS = {"birth": (), "hours": (), "dilation": ()}
HEADER = "birth,hours,dilation,note\n"


def dilations(path):
    return [row.text("dilation") for row in read_table(path, COLUMNS)]


def text_table(tmp_path, text, separator):
    path = tmp_path / "exams.csv"
    path.write_text(text.replace(",", separator))
    return path


UNCLOSED = {
    "to the end": HEADER + 'A,0,4,ok\nA,1,5,"said\nA,5,6,ok\n',
    "in the last row": HEADER + 'A,0,4,ok\nA,1,"5,ok',
    "to another quote": HEADER + 'A,0,4,ok\nA,1,5,"feels pressure\nB,0,4,ok\nB,3,6,pt says "ok"\nB,5,8,ok\n',
    "to a quoted cell": HEADER + 'A,0,4,ok\nA,1,5,"feels pressure\nB,3,6,"fine"\nB,5,8,ok\n',
    "to an inch mark": HEADER + 'A,0,4,ok\nA,1,5,"feels pressure\nB,3,6,tear of 1"\nB,5,8,ok\n',
    "two ditto marks": HEADER + 'A,0,4,ok\nA,1,5,"\nA,3,6,"\nA,5,8,ok\n',
    "in the first column": 'note,birth,hours,dilation\nok,A,0,4\n"said,A,1,5\n1",B,3,6\n',
    "over a long file": HEADER + 'A,0,4,ok\nA,1,5,"said\n' + "B,5,6,ok\n" * 20_000,
    "after a cell of two lines": HEADER + 'A,0,4,"calm\nasleep"\nA,1,5,"said\nA,5,6,ok\n',
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("case", UNCLOSED)
def test_an_unclosed_quote_is_refused_by_its_row(tmp_path, case, separator):
    with pytest.raises(CervikitError, match=r"exams\.csv, row 3: a cell starts with a quote"):
        dilations(text_table(tmp_path, UNCLOSED[case], separator))


SOUND = {
    "two lines": HEADER + 'A,0,4,"calm\nasleep"\nA,1,5,ok\n',
    "lines with separators": HEADER + 'A,0,4,"pain, nausea\nBP 120, HR 80, T 37, calm"\nA,1,5,ok\n',
    "doubled quotes": HEADER + 'A,0,4,"says ""ok""\n\nthen slept" \nA,1,5,ok\n',
    "inch marks": HEADER + 'A,0,4,tear of 1"\nA,1,5,5\' 4" tall\n',
    "a quotation": HEADER + 'A,0,4,"ok" she said\nA,1,5,ok\n',
    "all quoted": '"note","birth","hours","dilation"\n"calm\nasleep","A","0","4"\n"ok\n","A","1","5"',
    "a line break at the end": HEADER + 'A,0,4,"calm\n"\nA,1,5,"ok"\n',
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("case", SOUND)
def test_other_quotes_lose_no_row(tmp_path, case, separator):
    assert dilations(text_table(tmp_path, SOUND[case], separator)) == ["4", "5"]


def workbook(path, rows, replacements=()):
    """openpyxl calculates nothing. `replacements` edit the file into what other programs write."""
    book = openpyxl.Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("Exams")
    for row in [[*COLUMNS, "note"], *rows]:
        sheet.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode().replace("<v></v>", "<v />") for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in replacements:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("row", "replacements", "column"),
    [
        (["A", 5, "=C2+1"], [], 3),
        (["=A2", "=B2+1", "=C2+1"], [], 1),
        (["A", 5, "=C2+1"], [("<v />", "")], 3),
        (["A", 5, "=C2+1"], [("<v />", "<v>0</v>")], 3),  # as XlsxWriter does
    ],
)
def test_a_formula_that_was_never_calculated_is_refused(tmp_path, row, replacements, column):
    path = workbook(tmp_path / "exams.xlsx", [["A", 0, 6], row], replacements)
    with pytest.raises(CervikitError, match=rf"exams\.xlsx, sheet Exams, row 3: column {column} .* never calculated"):
        dilations(path)


@pytest.mark.parametrize(
    ("replacements", "expected"),
    [
        ([("<v />", "<v>7</v>")], "7"),
        ([("<v />", "<v>0</v>"), ('fullCalcOnLoad="1"', "")], "0"),
        ([('<c r="C3">', '<c r="C3" t="str">')], ""),
    ],
)
def test_a_calculated_formula_gives_its_result(tmp_path, replacements, expected):
    path = workbook(tmp_path / "exams.xlsx", [["A", 0, 6], ["A", 5, "=C2+1"]], replacements)
    assert dilations(path) == ["6", expected]


def test_an_uncalculated_formula_outside_the_table_does_no_harm(tmp_path):
    path = workbook(tmp_path / "exams.xlsx", [["A", 0, 6], ["A", 5, 7], [None, None, None, "=SUM(C2:C3)"]])
    assert dilations(path) == ["6", "7"]


def test_an_uncalculated_formula_in_opendocument_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "exams.ods", "w") as archive:
        archive.writestr("content.xml", '<table:table-cell table:formula="of:=[.C2]+1"/>')
    with pytest.raises(CervikitError, match="never calculated"):
        dilations(tmp_path / "exams.ods")


MOMENT = datetime(2024, 7, 1, 3, 30)
BIRTH_UUID = UUID("2c1dcb86-851a-4ec1-8de5-b276a3087fb5")
PARQUET_CELLS = {
    "é": pyarrow.array(["é", None]),
    "coded": pyarrow.array(["coded", None]).dictionary_encode(),
    "1152921504606846977": pyarrow.array([2**60 + 1, None]),
    "4": pyarrow.array([4.0, None]),
    "-4.50": pyarrow.array([Decimal("-4.50"), None]),
    "True": pyarrow.array([True, None]),
    "2024-07-01": pyarrow.array([date(2024, 7, 1), None]),
    "2024-07-01 03:30:00": pyarrow.array([MOMENT, None], pyarrow.timestamp("ns")),
    "2024-07-01 03:30:00+02:00": pyarrow.array([MOMENT.replace(tzinfo=ZoneInfo("Europe/Berlin")), None]),
    "2024-07-01 03:30:00-05:00": pyarrow.array([MOMENT.replace(tzinfo=timezone(timedelta(hours=-5))), None]),
    "1 day, 1:30:00": pyarrow.array([timedelta(hours=25.5), None]),
    str(BIRTH_UUID): pyarrow.array([BIRTH_UUID.bytes, None], pyarrow.binary(16)),
}


def parquet_rows(path):
    (grid,) = grids(path)
    return [list(row) for row in grid]


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])
def test_parquet_keeps_every_kind_of_value(tmp_path, compression):
    """Each column is named by the text that its first cell should give."""
    parquet.write_table(pyarrow.table(PARQUET_CELLS), tmp_path / "a.parquet", compression=compression, row_group_size=1)
    names, values, missing = parquet_rows(tmp_path / "a.parquet")
    assert names == values == list(PARQUET_CELLS)
    assert set(missing) == {""}


def test_parquet_with_sparks_timestamps(tmp_path):
    parquet.write_table(pyarrow.table({"time": [MOMENT]}), tmp_path / "a.parquet", flavor="spark", store_schema=False)
    assert parquet_rows(tmp_path / "a.parquet") == [["time"], ["2024-07-01 03:30:00"]]


def test_parquet_with_too_many_cells_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_source, "MAX_CELLS", 20)
    parquet.write_table(pyarrow.table(PARQUET_CELLS), tmp_path / "a.parquet")
    with pytest.raises(CervikitError, match="more than 20 cells"):
        parquet_rows(tmp_path / "a.parquet")


def test_a_cut_parquet_file_is_refused_by_name(tmp_path, capfd):
    path = tmp_path / "a.parquet"
    parquet.write_table(pyarrow.table(PARQUET_CELLS), path)
    content = path.read_bytes()
    for size in range(0, len(content), 199):
        path.write_bytes(content[:size])
        with pytest.raises(CervikitError, match=r"a\.parquet: the Parquet file could not be read"):
            parquet_rows(path)
    assert capfd.readouterr().err == ""


def test_a_parquet_file_that_makes_the_library_panic_is_refused_by_name(tmp_path):
    (tmp_path / "a.parquet").write_bytes(b"PAR1" + b"\xff" * 40 + b"PAR1")
    with pytest.raises(CervikitError, match=r"a\.parquet: the Parquet file could not be read"):
        parquet_rows(tmp_path / "a.parquet")
