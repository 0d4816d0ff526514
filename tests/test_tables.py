from pathlib import Path

import pytest
from helpers import rows_of

from cervikit import CervikitError
from cervikit.core.image import Scale
from cervikit.core.scale_table import read_scales
from cervikit.core.tables import read_table, table_text, write_table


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
        ("file,cm_per_pixel\nb.png,0.02\n", "expected a column mm_per_pixel"),
        ("file,mm_per_pixel,mm per px\nb.png,0.1,0.2\n", "more than one column"),
        ("b.png,0.2\n", "no header"),
        ("file,mm_per_pixel\né.png,0.2\n".encode("cp1252"), "not UTF-8"),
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
