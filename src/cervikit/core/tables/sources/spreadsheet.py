"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cervikit.core.errors import CervikitError
from cervikit.core.tables.sources.grid import Grid, Rows, as_text
from cervikit.core.tables.sources.workbook_parts import HOW_TO_CALCULATE, CellIndex, check_limits, uncalculated_cells


class _RowWithUncalculated(Sequence[str]):
    """A row that refuses to give a formula that was never calculated, when asked for the cell at that position.

    So such a formula does no harm where nothing is read: on another sheet, above the header or beside the table's end.
    Going through the whole row, as the search for a header does, gives it as empty.
    """

    def __init__(self, cells: Sequence[str], uncalculated: Collection[int], place: str) -> None:
        self._cells = ["" if position in uncalculated else cell for position, cell in enumerate(cells)]
        self._uncalculated = uncalculated
        self._place = place

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, int) and position in self._uncalculated:
            raise CervikitError(
                f"{self._place}: column {position + 1} holds a formula that was never calculated. {HOW_TO_CALCULATE}"
            )
        return self._cells[position]


def grids(path: Path) -> Iterator[Grid]:
    """One for each worksheet. A hidden sheet's has no rows."""
    try:
        uncalculated = {}
        if zipfile.is_zipfile(path):  # all but .xls
            with zipfile.ZipFile(path) as archive:
                check_limits(archive, path)
                uncalculated = uncalculated_cells(archive, path)
        with CalamineWorkbook.from_path(path) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible != SheetVisibleEnum.Visible:
                    yield Grid(iter(()), sheet.name, hidden=True)
                elif sheet.typ == SheetTypeEnum.WorkSheet:
                    rows = _as_texts(book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False))
                    if uncalculated.get(sheet.name):
                        rows = _guarded(rows, uncalculated[sheet.name], f"{path}, sheet {sheet.name}")
                    yield Grid(rows, sheet.name)
    except (CalamineError, KeyError, ParseError, zipfile.BadZipFile, zlib.error) as error:
        raise CervikitError(f"{path}: the spreadsheet could not be read: {error}") from error


def _as_texts(rows: list[list[Any]]) -> Rows:
    """A timestamp at midnight is read as a bare date, so it gets its time back where its column has times."""
    columns = zip(*rows, strict=True)
    timed_columns = [index for index, column in enumerate(columns) if datetime in map(type, column)]
    for row in rows:
        for index in timed_columns:
            if type(row[index]) is date:
                row[index] = datetime.combine(row[index], time())
        yield list(map(as_text, row))


def _guarded(rows: Rows, uncalculated: Iterable[CellIndex], sheet_label: str) -> Rows:
    """The rows, made to refuse their uncalculated cells. calamine leaves out last rows that hold nothing else."""
    columns_by_row = defaultdict(set)
    for cell in uncalculated:
        columns_by_row[cell.row].add(cell.column)
    cells: Sequence[str] = ()
    for index in range(max(columns_by_row) + 1):
        cells = next(rows, [""] * len(cells))
        if index in columns_by_row:
            yield _RowWithUncalculated(cells, columns_by_row[index], f"{sheet_label}, row {index + 1}")
        else:
            yield cells
    yield from rows
