"""Read tables as people save them, and write tables that spreadsheets can't mistake for formulas."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically

Columns = Mapping[str, Sequence[str]]  # our name for each column, and others that it may go by
TableLike = Path | str | Iterable[Mapping[str, Any]]  # or a data frame

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    place: str  # the file and row, for messages
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """Empty if the cell is missing, however that is spelled."""
        value = self.cells.get(column, "")
        if value.casefold() in _MISSING:
            return ""
        # Undo `write_table`'s guard, so that our own tables can be read back.
        return value[1:] if value.startswith("'") and value[1:].startswith(_FORMULA_STARTS) else value

    def number(self, column: str, unit: str = "") -> float | None:
        """None if missing. A comma is a decimal mark: nothing that we read runs into thousands."""
        text = self.text(column)
        if text.strip("()[]") in ("", unit):  # a row of units may stand below the header
            return None
        match = re.fullmatch(rf"([+-]?[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?)\s*(?:{unit})?", text, re.IGNORECASE)
        if not match or not math.isfinite(value := float(match[1].replace(",", "."))):
            raise CervikitError(f"{self.place}: {column} is {text!r}, which is not a number")
        return value


def read_table(table: TableLike, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows below the first one that names every `required` column, whatever the separator, order or letter case."""
    label = str(table) if isinstance(table, Path | str) else "the table"
    known = {
        _plain(alias): name for name, aliases in {**required, **(optional or {})}.items() for alias in (name, *aliases)
    }
    for grid in _grids(table):
        for number, cells in enumerate(grid[:_HEADER_SEARCH_ROWS], 1):
            header = [known.get(_plain(cell), "") for cell in cells]
            if set(header) >= set(required):
                return _rows(label, header, grid[number:], number + 1)
    raise CervikitError(f"{label}: no header row with the columns {', '.join(required)} was found")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_atomically(path, text.getvalue())


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else None
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _grids(table: TableLike) -> Iterable[list[list[str]]]:
    """Each way to see the table as cells: by sheet, or by separator."""
    if not isinstance(table, Path | str):
        records = table.to_dict("records") if hasattr(table, "to_dict") else list(table)
        columns = list(dict.fromkeys(name for record in records for name in record))
        yield [list(map(str, columns)), *([_text(record.get(name)) for name in columns] for record in records)]
        return
    path = Path(table)
    try:
        if path.suffix.lower() in _SPREADSHEETS:
            yield from _sheets(path)
            return
        text = path.read_text(encoding="utf-8-sig")
        for separator in _SEPARATORS:
            yield list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except UnicodeDecodeError as error:
        raise CervikitError(f"{path}: the text is not UTF-8; save the table as CSV UTF-8 or as .xlsx") from error
    except (OSError, csv.Error) as error:
        raise CervikitError(f"{path}: the table could not be read: {getattr(error, 'strerror', error)}") from error


def _sheets(path: Path) -> Iterable[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names]
    except CalamineError as error:
        raise CervikitError(f"{path}: the spreadsheet could not be read: {error}") from error
    return ([list(map(_text, row)) for row in sheet] for sheet in sheets)


def _text(value: Any) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _rows(label: str, header: list[str], grid: list[list[str]], first_number: int) -> list[Row]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise CervikitError(f"{label}: more than one column could be {repeated[0]}; rename or remove the others")
    rows = []
    for number, cells in enumerate(grid, first_number):
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise CervikitError(f"{label}, row {number}: there are more cells than columns; is a comma unquoted?")
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if any(named.values()):
            rows.append(Row(f"{label}, row {number}", named))
    return rows
