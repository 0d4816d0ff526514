"""Parquet, read by Apache Arrow's Rust library, which is a sixth of pyarrow's size."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from arro3.core import ChunkedArray, DataType, Table
from arro3.io import read_parquet

from cervikit.core.errors import CervikitError
from cervikit.core.limits import MAX_CELLS, MAX_ROWS, check_limit
from cervikit.core.tables.sources.grid import Grid, rows_of_columns

_SIGNATURE = b"PAR1"
_UUID_TYPE = DataType.binary(16)


def grid(path: Path) -> Grid:
    with path.open("rb") as file:
        # The library would notice too, but by a panic, which it prints.
        if not _ends_in_signature(file):
            raise CervikitError(f"{path}: the Parquet file could not be read: it is truncated, encrypted or no Parquet")
        try:
            table = _read_within_limits(file, path)
            columns = {name: _values(table[name]) for name in table.column_names}
        except (CervikitError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Rust is no Exception, and its class can't be imported
            raise CervikitError(f"{path}: the Parquet file could not be read: {error}") from error
    return Grid(rows_of_columns(columns))


def _ends_in_signature(file: BinaryIO) -> bool:
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - len(_SIGNATURE), 0))
    return file.read() == _SIGNATURE


def _read_within_limits(file: BinaryIO, path: Path) -> Table:
    """Rows are counted as their batches are unpacked, before any cell becomes a Python object."""
    reader = read_parquet(file)
    schema = reader.schema
    batches = []
    row_count = 0
    for batch in reader:
        row_count += batch.num_rows
        check_limit(row_count, MAX_ROWS, "rows", path)
        check_limit(row_count * batch.num_columns, MAX_CELLS, "cells", path)
        batches.append(batch)
    return Table.from_batches(batches, schema=schema)


def _values(column: ChunkedArray) -> Sequence[object]:
    if DataType.is_interval(column.type):
        # The library drops an interval's months. This text is refused wherever a number or a time is expected.
        return ["an SQL interval"] * len(column)
    values = column.to_pylist()
    if column.type == _UUID_TYPE:
        return [None if value is None else UUID(bytes=value) for value in values]
    return values
