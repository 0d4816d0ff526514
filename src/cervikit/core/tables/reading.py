"""Read tables as people save them."""

import logging
import os
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import Grid, TableLike, grids
from cervikit.core.tables.headings import Columns, Heading, Hints, Vocabulary
from cervikit.core.tables.numerals import DecimalMark, as_number, decimal_mark, doubtful_mark
from cervikit.core.tables.withdrawn import Withdrawals, says_in_error
from cervikit.core.tables.writing import FORMULA_STARTS

_ID_COLUMNS = ("birth", "patient", "file", "record")
_ID_WITH_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?e\+[0-9]{2,3}", re.IGNORECASE)
_MIN_ROUNDED_ID_DIGITS = 12  # Excel shows a number this long, and saves it to CSV, with only its first digits
_ROUNDED_ID_DIGITS = 6
_MAX_LISTED = 12
_IN_ERROR = "In Error"
_HEADER_SEARCH_ROWS = 50
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>"}
_INVISIBLE = "\0\u200b\u200e\u200f\ufeff"  # padding, zero-width spaces and marks, which would split an id in two


@dataclass(frozen=True)
class Row:
    place: str  # the file and row, for messages
    cells: Mapping[str, str]
    decimal_marks: Mapping[str, DecimalMark | None] = field(default_factory=dict)  # by column

    def text(self, column: str) -> str:
        """Empty if the cell is missing, however that is spelled."""
        return self.cells.get(column, "")

    def number(self, column: str, unit: str = "") -> float | None:
        text = self.text(column)
        if text.strip("()[]") in ("", unit):  # a row of units may stand below the header
            return None
        mark = self.decimal_marks.get(column)
        if mark is None and doubtful_mark(text) == ",":
            raise CervikitError(
                f"{self.place}: {column} is {text!r}, whose comma could mark thousands or decimals; "
                "write it without the comma, or with a decimal point"
            )
        if (value := as_number(text, unit, mark)) is None:
            raise CervikitError(f"{self.place}: {column} is {text!r}, which is not a number")
        return value


@dataclass(frozen=True)
class Part:
    """The rows of a table that come from one sheet, from the index `start` on."""

    sheet: str
    start: int
    headings: dict[str, Heading]  # by column


@dataclass(frozen=True)
class Table:
    """The known columns' text, without empty or withdrawn rows, from every sheet that has them.

    `numbers` are the rows' own, as a spreadsheet shows them. `notes` say what was not read.
    """

    label: str
    numbers: list[int]
    columns: dict[str, list[str]]
    parts: list[Part]
    notes: list[str]

    def place(self, index: int) -> str:
        return f"{self.source(index)}, row {self.numbers[index]}"

    def source(self, index: int) -> str:
        """The file, and the sheet if it is a workbook."""
        return _with_sheet(self.label, self.part(index).sheet)

    def part(self, index: int) -> Part:
        return self.parts[bisect_right(self.parts, index, key=lambda part: part.start) - 1]

    def headings(self, column: str) -> list[Heading]:
        """The column's heading in each sheet that has it."""
        return [part.headings[column] for part in self.parts if column in part.headings]


@dataclass(frozen=True)
class _Header:
    """A header row, with the grid that goes on below it."""

    grid: Grid
    number: int
    cells: Sequence[str]
    headings: dict[int, Heading]  # by position


def read_table(table: TableLike, required: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows below the first one that names every `required` column, whatever the separator, order or letter case.

    What was not read is logged as a warning.
    """
    found = read_columns(table, {**required, **(optional or {})}, [list(required)])
    for note in found.notes:
        logging.getLogger(__name__).warning(note)
    marks = {column: decimal_mark(set(texts)) for column, texts in found.columns.items()}
    return [
        Row(found.place(index), dict(zip(found.columns, cells, strict=True)), marks)
        for index, cells in enumerate(zip(*found.columns.values(), strict=True))
    ]


def read_columns(
    table: TableLike,
    columns: Columns,
    layouts: Sequence[Sequence[str]],
    *,
    mapping: Mapping[str, str] | None = None,
    what: str = "the table",
    hints: Hints | None = None,
    foreign: Vocabulary | None = None,
) -> Table:
    """In each visible sheet, the header is the first row that names all the columns of one of the `layouts`.

    `mapping` gives the user's heading for a column, which then wins over any other that could be it.
    A sheet with a `foreign` heading is another table of the same workbook, and is read only if no other matches.
    """
    is_file = isinstance(table, os.PathLike | str)
    label = os.fspath(table) if isinstance(table, os.PathLike | str) else what
    search = _HeaderSearch(Vocabulary(columns, mapping, hints), layouts)
    for grid in grids(table):
        search.look_in(grid)
        if search.headers and not grid.sheet:
            break  # the other grids are the same text, cut at other separators
    if not search.headers:
        raise CervikitError(f"{label}: {search.failure()}")
    if foreign:
        search.set_aside(foreign)
    found, withdrawn = _joined(label, search.headers)
    _check_ids(found)
    name = Path(label).name if is_file else what
    if withdrawn:
        found.notes.append(f"Rows of {name} that are marked as in error, and were left out: {withdrawn}.")
    for kind, names in search.unread().items():
        if names:
            found.notes.append(f"{kind} of {name} that were not read ({len(names)}): {listed(names)}.")
    return found


def listed(names: Sequence[str]) -> str:
    """The first few, for a message."""
    shown = ", ".join(" ".join(name.split())[:60] for name in names[:_MAX_LISTED])
    return f"{shown}, ..." if len(names) > _MAX_LISTED else shown


def cleaned(cell: str) -> str:
    """Empty if the cell is missing, however that is spelled."""
    cell = cell.strip().strip(_INVISIBLE).strip()
    if cell.casefold() in _MISSING:
        return ""
    # Undo `write_table`'s guard, so that our own tables can be read back.
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


class _HeaderSearch:
    """Looks for the header in each grid, and remembers what it passes over."""

    def __init__(self, vocabulary: Vocabulary, layouts: Sequence[Sequence[str]]) -> None:
        self.headers: list[_Header] = []
        self._vocabulary = vocabulary
        self._layouts = layouts
        self._hidden_sheets: list[str] = []
        self._other_sheets: list[str] = []
        self._nearest_row: Sequence[str] = ()
        self._nearest_count = 0

    def look_in(self, grid: Grid) -> None:
        is_empty = True
        for number, cells in enumerate(islice(grid, _HEADER_SEARCH_ROWS), 1):
            is_empty = is_empty and not any(cells)
            headings = self._vocabulary.header(cells)
            columns = {heading.column for heading in headings.values()}
            if any(columns >= set(layout) for layout in self._layouts):
                self.headers.append(_Header(grid, number, cells, headings))
                return
            if len(columns) > self._nearest_count:
                self._nearest_row = cells
                self._nearest_count = len(columns)
        if grid.hidden:
            self._hidden_sheets.append(grid.sheet)
        elif grid.sheet and (not is_empty or any(map(any, grid))):
            self._other_sheets.append(grid.sheet)

    def set_aside(self, foreign: Vocabulary) -> None:
        own = [header for header in self.headers if not foreign.header(header.cells)]
        if own:
            self._other_sheets += [header.grid.sheet for header in self.headers if header not in own]
            self.headers = own

    def unread(self) -> dict[str, list[str]]:
        headings = []
        for header in self.headers:
            used = header.headings.keys() | Withdrawals(header.cells, header.headings).positions
            headings += [cell for position, cell in enumerate(header.cells) if position not in used and cell.strip()]
        return {
            "Sheets": self._other_sheets,
            "Hidden sheets": self._hidden_sheets,
            "Columns": list(dict.fromkeys(headings)),
        }

    def failure(self) -> str:
        reasons = [f"no header row with the columns {', '.join(self._layouts[0])} was found"]
        if self._nearest_row:
            found = {heading.column for heading in self._vocabulary.header(self._nearest_row).values()}
            reasons.append(f"The nearest has {listed([cell for cell in self._nearest_row if cell])}")
            for column, heading in self._vocabulary.mapping.items():
                if column in self._layouts[0] and column not in found:
                    reasons.append(f"It lacks {heading!r}, which --columns gives for {column}")
        if self._hidden_sheets:
            reasons.append(f"Hidden sheets are not read: {listed(self._hidden_sheets)}")
        return ". ".join(reasons)


class _Cleaned(dict[str, str]):
    """Most cells repeat, so each is cleaned, and kept in memory, once."""

    def __missing__(self, cell: str) -> str:
        self[cell] = _IN_ERROR if not cell[-1:].isdigit() and says_in_error(cell) else cleaned(cell)
        return self[cell]


def _with_sheet(label: str, sheet: str) -> str:
    return f"{label}, sheet {sheet}" if sheet else label


def _joined(label: str, headers: list[_Header]) -> tuple[Table, int]:
    """The sheets' rows end to end, and how many were withdrawn. A column is empty where a sheet lacks it."""
    columns: dict[str, list[str]] = {heading.column: [] for header in headers for heading in header.headings.values()}
    table = Table(label, [], columns, [], [])
    withdrawn = 0
    for header in headers:
        headings = {heading.column: heading for heading in header.headings.values()}
        table.parts.append(Part(header.grid.sheet, len(table.numbers), headings))
        withdrawn += _append_rows(table, header)
        for texts in columns.values():
            texts += [""] * (len(table.numbers) - len(texts))
    return table, withdrawn


def _append_rows(table: Table, header: _Header) -> int:
    """Returns how many rows were withdrawn."""
    label = _with_sheet(table.label, header.grid.sheet)
    names = [heading.column for heading in header.headings.values()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CervikitError(f"{label}: more than one column could be {repeated[0]}; rename or remove the others")
    width = len(header.cells)
    positions = list(header.headings)
    clean = _Cleaned()
    repeated_header = [clean[header.cells[position]] for position in positions]  # exports are often joined end to end
    withdrawals = Withdrawals(header.cells, positions) or None
    texts: list[str] = []
    withdrawn = 0
    for number, cells in enumerate(header.grid, header.number + 1):
        if len(cells) != width:
            if any(cell.strip() for cell in cells[width:]):
                raise CervikitError(f"{label}, row {number}: there are more cells than columns; is a comma unquoted?")
            cells = [*cells, *[""] * width]
        row = [clean[cells[position]] for position in positions]
        if not any(row) or row == repeated_header:
            continue
        try:
            is_withdrawn = _IN_ERROR in row or (withdrawals is not None and withdrawals.include(cells))
        except ValueError as error:
            raise CervikitError(f"{label}, row {number}: {error}") from error
        if is_withdrawn:
            withdrawn += 1
        else:
            table.numbers.append(number)
            texts += row
    for order, name in enumerate(names):
        table.columns[name] += texts[order :: len(names)]
    return withdrawn


def _check_ids(table: Table) -> None:
    """Ids that a spreadsheet took for numbers and rounded would merge patients."""
    for column in (column for column in _ID_COLUMNS if column in table.columns):
        ids = dict.fromkeys(table.columns[column])
        rounded = [text for text in ids if _ID_WITH_EXPONENT.fullmatch(text)]
        long_ids = [text for text in ids if text.isdigit() and len(text) >= _MIN_ROUNDED_ID_DIGITS]
        # Opened once more, 1.23457E+11 becomes 123457000000.
        if all(1 < len(text.rstrip("0")) <= _ROUNDED_ID_DIGITS for text in long_ids):
            rounded += long_ids
        if rounded:
            raise CervikitError(
                f"{table.place(table.columns[column].index(rounded[0]))}: {column} is {rounded[0]!r}, an id that a "
                "spreadsheet has rounded, so that several may now be one. Export the table again with its ids as text"
            )
