"""Read tables as people save them, and write tables that spreadsheets can't mistake for formulas."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cervikit.core.cells import Grid, TableLike, grids
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_atomically

Columns = Mapping[str, Sequence[str]]  # our name for each column, and others that it may go by

_HEADER_SEARCH_ROWS = 50
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LARGE_NUMBER = 10_000
_MAX_EXACT_FLOAT = 2**53


class AsWritten(float):
    """A number that is written out with the digits that it came with, so that it still joins to its source."""

    def __init__(self, text: str) -> None:
        self.text = text


@dataclass(frozen=True)
class Row:
    place: str  # the file and row, for messages
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """Empty if the cell is missing, however that is spelled."""
        return self.cells.get(column, "")

    def number(self, column: str, unit: str = "") -> float | None:
        text = self.text(column)
        if text.strip("()[]") in ("", unit):  # a row of units may stand below the header
            return None
        if (value := as_number(text, unit)) is None:
            raise CervikitError(f"{self.place}: {column} is {text!r}, which is not a number")
        return value


@dataclass(frozen=True)
class Table:
    """The known columns' text, without empty rows. `numbers` are the rows' own, as a spreadsheet shows them."""

    label: str
    numbers: list[int]
    columns: dict[str, list[str]]

    def place(self, index: int) -> str:
        return f"{self.label}, row {self.numbers[index]}"


def as_number(text: str, unit: str = "") -> float | None:
    """None if it is no number. A comma is a decimal mark: nothing that we read runs into thousands."""
    match = re.fullmatch(rf"([+-]?[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?)\s*(?:{unit})?", text, re.IGNORECASE)
    return value if match and math.isfinite(value := float(match[1].replace(",", "."))) else None


def read_table(table: TableLike, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows below the first one that names every `required` column, whatever the separator, order or letter case."""
    found = read_columns(table, {**required, **(optional or {})}, [list(required)])
    return [
        Row(found.place(index), dict(zip(found.columns, cells, strict=True)))
        for index, cells in enumerate(zip(*found.columns.values(), strict=True))
    ]


def read_columns(
    table: TableLike,
    columns: Columns,
    layouts: Sequence[Sequence[str]],
    *,
    mapping: Mapping[str, str] | None = None,
    what: str = "the table",
) -> Table:
    """The header is the first row that names all the columns of one of the `layouts`.

    `mapping` gives the user's heading for a column, which then wins over any other that could be it.
    """
    label = str(table) if isinstance(table, Path | str) else what
    chosen = {plain(heading): name for name, heading in (mapping or {}).items() if name in columns}
    known = {plain(alias): name for name, aliases in columns.items() for alias in (name, *aliases)}
    for grid in grids(table):
        for number, cells in enumerate(islice(grid, _HEADER_SEARCH_ROWS), 1):
            header = [chosen.get(plain(cell), "") for cell in cells]
            others = (known.get(plain(cell), "") for cell in cells)
            header = [name or other * (other not in header) for name, other in zip(header, others, strict=True)]
            if any(set(header) >= set(layout) for layout in layouts):
                return _collect(label, header, cells, grid, number + 1)
    raise CervikitError(f"{label}: no header row with the columns {', '.join(layouts[0])} was found")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    write_atomically(path, table_text(columns, rows))


def table_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, map(row.get, columns)) for row in rows)
    return text.getvalue()


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def cleaned(cell: str) -> str:
    """Empty if the cell is missing, however that is spelled."""
    cell = cell.strip()
    if cell.casefold() in _MISSING:
        return ""
    # Undo `write_table`'s guard, so that our own tables can be read back.
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def _cell(value: Any) -> Any:
    if isinstance(value, AsWritten):
        return value.text
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _float_text(value: float) -> str:
    """Six significant digits, or three decimals for a large number: Unix seconds differ only in their last digits."""
    if not math.isfinite(value):
        return ""
    if _LARGE_NUMBER <= abs(value) < _MAX_EXACT_FLOAT:
        return f"{value:.3f}".rstrip("0").removesuffix(".")
    return f"{value:.6g}"


class _Cleaned(dict[str, str]):
    """Most cells repeat, so each is cleaned, and kept in memory, once."""

    def __missing__(self, cell: str) -> str:
        self[cell] = cleaned(cell)
        return self[cell]


def _collect(label: str, header: list[str], headings: Sequence[str], grid: Grid, first_number: int) -> Table:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise CervikitError(f"{label}: more than one column could be {repeated[0]}; rename or remove the others")
    width, wanted = len(header), [index for index, name in enumerate(header) if name]
    clean, numbers, rows = _Cleaned(), [], []
    repeated_header = [clean[headings[index]] for index in wanted]  # exports are often joined end to end
    for number, cells in enumerate(grid, first_number):
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise CervikitError(f"{label}, row {number}: there are more cells than columns; is a comma unquoted?")
            cells = [*cells, *[""] * width]
        row = [clean[cells[index]] for index in wanted]
        if any(row) and row != repeated_header:
            numbers.append(number)
            rows += row
    return Table(label, numbers, {header[index]: rows[order :: len(wanted)] for order, index in enumerate(wanted)})
