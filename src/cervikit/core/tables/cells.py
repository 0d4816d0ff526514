"""A table's file as grids of text: CSV with any separator, spreadsheets, Parquet, or rows in memory."""

import csv
import io
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MAX_CELLS, MAX_ROWS, MAX_TABLE_BYTES, check_limit

TableLike = Path | str | Iterable[Mapping[str, Any]]  # or a data frame, or a dictionary of columns
Rows = Iterator[Sequence[str]]

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_SPREADSHEETS, *_PARQUET)
_SEPARATORS = ",;\t|"
_ENCODINGS = ("utf-8", "cp1252")  # tried in this order, unless a byte order mark names another
_MAX_SPREADSHEET_INTEGER = 1e15  # a spreadsheet keeps 15 digits


@dataclass(frozen=True)
class Grid:
    """One way to see a table as cells. Its rows can be gone through once. Only a workbook's has a `sheet`."""

    rows: Rows
    sheet: str = ""
    hidden: bool = False

    def __iter__(self) -> Rows:
        return self.rows


def grids(table: TableLike) -> Iterator[Grid]:
    """Each way to see the table as cells: by sheet, or by separator."""
    if not isinstance(table, os.PathLike | str):
        yield Grid(_by_columns(_columns_in_memory(table)))
        return
    path = Path(table)
    try:
        check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes", path)
        if path.suffix.lower() in _SPREADSHEETS:
            yield from _sheets(path)
        elif path.suffix.lower() in _PARQUET:
            yield Grid(_parquet(path))
        else:
            text = _decoded(path.read_bytes())
            check_limit(max(text.count("\n"), text.count("\r")), MAX_ROWS, "rows", path)
            yield from (Grid(_separated(path, text, separator)) for separator in _SEPARATORS)
    except OSError as error:
        raise CervikitError(f"{path}: the table could not be read: {error.strerror or error}") from error


def as_text(value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if _MAX_SPREADSHEET_INTEGER <= abs(value) < math.inf:
        return f"{value:.16e}"  # written as a whole number, it would pass for an id with all its digits
    return str(value).removesuffix(".0")


def _decoded(content: bytes) -> str:
    from bs4 import UnicodeDammit

    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def _separated(path: Path, text: str, separator: str) -> Rows:
    try:
        yield from csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise CervikitError(f"{path}: the table could not be read: {error}") from error


def _sheets(path: Path) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible != SheetVisibleEnum.Visible:
                    yield Grid(iter(()), sheet.name, hidden=True)
                elif sheet.typ == SheetTypeEnum.WorkSheet:
                    yield Grid(_sheet(book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)), sheet.name)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CervikitError(f"{path}: the spreadsheet could not be read: {error}") from error


def _check_archive(path: Path) -> None:
    """A small file can unpack to gigabytes, or have one cell so far out that the sheet's rectangle fills the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_limit(sum(part.file_size for part in archive.infolist()), MAX_TABLE_BYTES, "bytes once unpacked", path)
        for sheet in (archive.read(name) for name in archive.namelist() if re.match(r"xl/worksheets/[^/]+$", name)):
            letters = max(re.findall(rb' r="([A-Z]{2,3})', sheet), key=lambda name: (len(name), name), default=b"Z")
            last = re.search(rb' r="([0-9]{1,9})"', sheet[sheet.rfind(b"<row ") :][:100])
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            check_limit(columns * int(last[1] if last else 0), MAX_CELLS, "cells in a sheet's rectangle", path)


def _sheet(rows: list[list[Any]]) -> Rows:
    """A timestamp at midnight is read as a bare date, so it gets its time back where its column has times."""
    timed = [index for index, column in enumerate(zip(*rows, strict=True)) if datetime in map(type, column)]
    for row in rows:
        for index in (index for index in timed if type(row[index]) is date):
            row[index] = datetime.combine(row[index], time())
        yield list(map(as_text, row))


def _parquet(path: Path) -> Rows:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            table = parquet.ParquetFile(file)
            check_limit(table.metadata.num_rows, MAX_ROWS, "rows", path)
            check_limit(table.metadata.num_rows * table.metadata.num_columns, MAX_CELLS, "cells", path)
            return _by_columns(table.read().to_pydict())
    except ArrowException as error:
        raise CervikitError(f"{path}: the Parquet file could not be read: {error}") from error


def _columns_in_memory(table: Any) -> Mapping[Any, Sequence[Any]]:
    if hasattr(table, "to_dicts"):  # Polars
        table = table.to_dicts()
    elif hasattr(table, "to_pylist"):  # Arrow
        table = table.to_pylist()
    elif hasattr(table, "to_dict") and hasattr(table, "columns"):  # pandas
        is_index_a_column = any(name is not None and name not in table.columns for name in table.index.names)
        return table.reset_index(drop=not is_index_a_column).to_dict("list")
    elif fields := getattr(getattr(table, "dtype", None), "names", None):  # a NumPy array of records
        table = {name: table[name] for name in fields}
    if isinstance(table, Mapping):
        return _equal_columns(table)
    records = list(table) if isinstance(table, Iterable) else [table]
    records = [record._asdict() if hasattr(record, "_asdict") else record for record in records]
    if not all(isinstance(record, Mapping) for record in records):
        raise CervikitError(
            "expected a table as one path, a data frame, a list of dictionaries or a dictionary of columns, "
            f"not this {type(table).__name__}"
        )
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _equal_columns(table: Mapping[Any, Any]) -> dict[Any, list[Any]]:
    columns = {}
    for name, column in table.items():
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            raise CervikitError(f"expected a list of values for the table's column {name!r}, not a single one")
        columns[name] = list(column.values() if isinstance(column, Mapping) else column)
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} {len(column)}" for name, column in columns.items())
        raise CervikitError(f"expected the table's columns to be equally long, not {lengths}")
    return columns


def _by_columns(columns: Mapping[Any, Sequence[Any]]) -> Rows:
    yield list(map(str, columns))
    yield from zip(*(map(as_text, column) for column in columns.values()), strict=True)
