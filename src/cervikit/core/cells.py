"""A table's file as grids of text: CSV with any separator, spreadsheets, Parquet, or rows in memory."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MOST_CELLS, MOST_ROWS, MOST_TABLE_BYTES, check_limit

TableLike = Path | str | Iterable[Mapping[str, Any]]  # or a data frame
Grid = Iterator[Sequence[str]]

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_SPREADSHEETS, *_PARQUET)
_SEPARATORS = ",;\t|"


def grids(table: TableLike) -> Iterator[Grid]:
    """Each way to see the table as cells: by sheet, or by separator."""
    if not isinstance(table, Path | str):
        yield _in_memory(table)
        return
    path = Path(table)
    try:
        check_limit(path.stat().st_size, MOST_TABLE_BYTES, "bytes", path)
        if path.suffix.lower() in _SPREADSHEETS:
            yield from _sheets(path)
        elif path.suffix.lower() in _PARQUET:
            yield _parquet(path)
        else:
            text = path.read_text(encoding="utf-8-sig")
            check_limit(text.count("\n"), MOST_ROWS, "rows", path)
            yield from (_separated(path, text, separator) for separator in _SEPARATORS)
    except UnicodeDecodeError as error:
        raise CervikitError(f"{path}: the text is not UTF-8; save the table as CSV UTF-8 or as .xlsx") from error
    except OSError as error:
        raise CervikitError(f"{path}: the table could not be read: {error.strerror or error}") from error


def as_text(value: Any) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _separated(path: Path, text: str, separator: str) -> Grid:
    try:
        yield from csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise CervikitError(f"{path}: the table could not be read: {error}") from error


def _sheets(path: Path) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise CervikitError(f"{path}: the spreadsheet could not be read: {error}") from error
    return map(_sheet, sheets)


def _check_archive(path: Path) -> None:
    """A small file can unpack to gigabytes, or have one cell so far out that the sheet's rectangle fills the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_limit(sum(part.file_size for part in archive.infolist()), MOST_TABLE_BYTES, "bytes once unpacked", path)
        for sheet in (archive.read(name) for name in archive.namelist() if re.match(r"xl/worksheets/[^/]+$", name)):
            letters = max(re.findall(rb' r="([A-Z]{2,3})', sheet), key=lambda name: (len(name), name), default=b"Z")
            last = re.search(rb' r="([0-9]{1,9})"', sheet[sheet.rfind(b"<row ") :][:100])
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            check_limit(columns * int(last[1] if last else 0), MOST_CELLS, "cells in a sheet's rectangle", path)


def _sheet(rows: list[list[Any]]) -> Grid:
    """A timestamp at midnight is read as a bare date, so it gets its time back where its column has times."""
    timed = [index for index, column in enumerate(zip(*rows, strict=True)) if datetime in map(type, column)]
    for row in rows:
        for index in (index for index in timed if type(row[index]) is date):
            row[index] = datetime.combine(row[index], time())
        yield list(map(as_text, row))


def _parquet(path: Path) -> Grid:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            table = parquet.ParquetFile(file)
            check_limit(table.metadata.num_rows, MOST_ROWS, "rows", path)
            check_limit(table.metadata.num_rows * table.metadata.num_columns, MOST_CELLS, "cells", path)
            return _by_columns(table.read().to_pydict())
    except ArrowException as error:
        raise CervikitError(f"{path}: the Parquet file could not be read: {error}") from error


def _in_memory(table: Any) -> Grid:
    if hasattr(table, "to_dicts"):  # Polars
        table = table.to_dicts()
    elif hasattr(table, "to_dict"):  # pandas
        return _by_columns(table.reset_index(drop=table.index.names == [None]).to_dict("list"))
    records = list(table)
    names = dict.fromkeys(name for record in records for name in record)
    return _by_columns({name: [record.get(name) for record in records] for name in names})


def _by_columns(columns: Mapping[Any, Sequence[Any]]) -> Grid:
    yield list(map(str, columns))
    yield from zip(*(map(as_text, column) for column in columns.values()), strict=True)
