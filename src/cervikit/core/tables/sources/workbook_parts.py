"""What calamine does not tell of a zipped workbook: how large it is, and which formulas were never calculated."""

import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MAX_CELLS, MAX_TABLE_BYTES, check_limit

HOW_TO_CALCULATE = "Open the file in a spreadsheet program, recalculate it and save it"

_WORKBOOK = "xl/workbook.xml"
_RELATIONSHIPS = "xl/_rels/workbook.xml.rels"
_ODS_CONTENT = "content.xml"
_SHEET_PART = re.compile(r"xl/worksheets/[^/]+$")
_LETTERS = 26

_FORMULA_START = re.compile(rb"[<:]f[ >/]")
_FORMULA_CELL = re.compile(
    rb"""
    <(?:\w+:)?c \s (?P<attributes>[^>]*) > \s*
    <(?:\w+:)?f \b [^>]*? (?: /> | >[^<]*</(?:\w+:)?f> ) \s*
    (?: <(?:\w+:)?v \b [^>/]* > (?P<result>[^<]*) )?
    """,
    re.VERBOSE,
)
_CELL_REFERENCE = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,9})"')
_TEXT_RESULT = re.compile(rb'\bt="(?:str|inlineStr)"')
_RECALCULATE_ON_OPENING = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_ODS_FORMULA_WITHOUT_RESULT = re.compile(rb"<table:table-cell (?![^>]*office:[a-z-]*value=)[^>]*table:formula=[^>]*/>")


class CellIndex(NamedTuple):
    """Both count from 0."""

    row: int
    column: int


def check_limits(archive: zipfile.ZipFile, path: Path) -> None:
    """A small file can unpack to gigabytes, or have one cell so far out that the sheet's rectangle fills the memory."""
    unpacked_bytes = sum(part.file_size for part in archive.infolist())
    check_limit(unpacked_bytes, MAX_TABLE_BYTES, "bytes once unpacked", path)
    for name in archive.namelist():
        if _SHEET_PART.match(name):
            sheet = archive.read(name)
            check_limit(_column_count(sheet) * _row_count(sheet), MAX_CELLS, "cells in a sheet's rectangle", path)


def _column_count(sheet: bytes) -> int:
    """At least 26: looking only for longer names than Z is much faster."""
    names = set(re.findall(rb' r="([A-Z]{2,3})', sheet))
    return max(map(_column_number, names), default=_LETTERS)


def _row_count(sheet: bytes) -> int:
    last_row_tag = sheet[sheet.rfind(b"<row ") :][:100]
    number = re.search(rb' r="([0-9]{1,9})"', last_row_tag)
    return int(number[1]) if number else 0


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = number * _LETTERS + letter - ord("A") + 1
    return number


def uncalculated_cells(archive: zipfile.ZipFile, path: Path) -> dict[str, list[CellIndex]]:
    """By sheet, the formulas that have no result, as programs that write a workbook without calculating leave them.

    Raises CervikitError for such a formula whose place the file does not state.
    """
    names = archive.namelist()
    if _ODS_CONTENT in names and _ODS_FORMULA_WITHOUT_RESULT.search(archive.read(_ODS_CONTENT)):
        raise _uncalculated_somewhere(path)
    if _WORKBOOK not in names:
        return {}
    # XlsxWriter stores 0 for every result, and asks the program that opens the file to calculate them.
    is_zero_a_placeholder = bool(_RECALCULATE_ON_OPENING.search(archive.read(_WORKBOOK)))
    found = {}
    for sheet, part in _sheet_parts(archive).items():
        found[sheet] = _uncalculated_in_sheet(archive.read(part), is_zero_a_placeholder, path)
    return found


def _uncalculated_in_sheet(sheet: bytes, is_zero_a_placeholder: bool, path: Path) -> list[CellIndex]:
    if not _FORMULA_START.search(sheet):
        return []
    cells = []
    for cell in _FORMULA_CELL.finditer(sheet):
        is_missing = not cell["result"] and not _TEXT_RESULT.search(cell["attributes"])  # a text may well be empty
        is_placeholder = is_zero_a_placeholder and cell["result"] == b"0"
        if is_missing or is_placeholder:
            reference = _CELL_REFERENCE.search(cell["attributes"])
            if not reference:
                raise _uncalculated_somewhere(path)
            cells.append(CellIndex(row=int(reference[2]) - 1, column=_column_number(reference[1]) - 1))
    return cells


def _uncalculated_somewhere(path: Path) -> CervikitError:
    return CervikitError(f"{path}: the spreadsheet has formulas that were never calculated. {HOW_TO_CALCULATE}")


def _sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each worksheet's file in the archive, by the sheet's name."""
    parts_by_id = {}
    for relationship in ElementTree.fromstring(archive.read(_RELATIONSHIPS)):
        part = str(PurePosixPath("/xl", relationship.get("Target", ""))).lstrip("/")
        if part in archive.namelist():
            parts_by_id[relationship.get("Id")] = part
    parts = {}
    for sheet in ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind("{*}sheets/{*}sheet"):
        for attribute, value in sheet.items():
            if attribute.endswith("}id") and value in parts_by_id:
                parts[sheet.get("name", "")] = parts_by_id[value]
    return parts
