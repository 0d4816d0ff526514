"""What every source of a table gives: rows of text."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Rows = Iterator[Sequence[str]]

_MAX_SPREADSHEET_INTEGER = 1e15  # a spreadsheet keeps 15 digits


@dataclass(frozen=True)
class Grid:
    """One way to see a table as cells. Its rows can be gone through once. Only a workbook's has a `sheet`."""

    rows: Rows
    sheet: str = ""
    hidden: bool = False

    def __iter__(self) -> Rows:
        return self.rows


def as_text(value: object) -> str:
    """A cell's value as a CSV file would hold it."""
    if value is None:
        return ""
    if not isinstance(value, float):
        return str(value)
    if _MAX_SPREADSHEET_INTEGER <= abs(value) < math.inf:
        return f"{value:.16e}"  # written as a whole number, it would pass for an id with all its digits
    return str(value).removesuffix(".0")


def rows_of_columns(columns: Mapping[Any, Iterable[object]]) -> Rows:
    """The columns' names, and then their values row by row."""
    yield [str(name) for name in columns]
    texts = [map(as_text, column) for column in columns.values()]
    yield from zip(*texts, strict=True)
