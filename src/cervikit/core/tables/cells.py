"""A table as grids of text, whichever form it comes in: separated text, a spreadsheet, Parquet, or rows in memory."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MAX_TABLE_BYTES, check_limit
from cervikit.core.tables.sources import in_memory, separated
from cervikit.core.tables.sources.grid import Grid, as_text

__all__ = ["TABLE_SUFFIXES", "Grid", "TableLike", "as_text", "grids"]

TableLike = Path | str | Iterable[Mapping[str, Any]]  # or a data frame, or a dictionary of columns

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_SPREADSHEET_SUFFIXES, *_PARQUET_SUFFIXES)


def grids(table: TableLike) -> Iterator[Grid]:
    """Each way to see the table as cells: by sheet, or by separator.

    Raises CervikitError, here or while a grid's rows are read, for a table that is damaged or past a limit.
    """
    if not isinstance(table, os.PathLike | str):
        yield in_memory.grid(table)
        return
    path = Path(table)
    try:
        yield from _grids_of_file(path)
    except OSError as error:
        raise CervikitError(f"{path}: the table could not be read: {error.strerror or error}") from error


def _grids_of_file(path: Path) -> Iterator[Grid]:
    """The readers of binary formats are imported late, because most tables are text."""
    check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes", path)
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEET_SUFFIXES:
        from cervikit.core.tables.sources import spreadsheet

        yield from spreadsheet.grids(path)
    elif suffix in _PARQUET_SUFFIXES:
        from cervikit.core.tables.sources import parquet

        yield parquet.grid(path)
    else:
        yield from separated.grids(path)
