"""Write tables that spreadsheets can't mistake for formulas."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cervikit.core.files import write_atomically
from cervikit.core.tables.rows import Cell, TableRow

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LARGE_NUMBER = 10_000
_MAX_EXACT_FLOAT = 2**53


class AsWritten(float):
    """A number that is written out with the digits that it came with, so that it still joins to its source."""

    def __init__(self, text: str) -> None:
        self.text = text


def write_rows(path: Path, kind: type[TableRow], rows: Iterable[TableRow]) -> None:
    """The columns are `kind`'s fields."""
    write_table(path, kind.columns(), (row.view() for row in rows))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """For a table whose columns depend on the data. Any other goes through `write_rows`."""
    write_atomically(path, table_text(columns, rows))


def table_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, map(row.get, columns)) for row in rows)
    return text.getvalue()


def line_text(cells: Iterable[Cell]) -> str:
    """One line of a table, with its line ending."""
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, cells))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, AsWritten):
        return value.text
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def _float_text(value: float) -> str:
    """Six significant digits, or three decimals for a large number: Unix seconds differ only in their last digits."""
    if not math.isfinite(value):
        return ""
    if _LARGE_NUMBER <= abs(value) < _MAX_EXACT_FLOAT:
        return f"{value:.3f}".rstrip("0").removesuffix(".")
    return f"{value:.6g}"
