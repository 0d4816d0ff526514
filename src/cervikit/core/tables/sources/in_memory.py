"""Tables that a Python caller holds: data frames, lists of dictionaries and dictionaries of columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.tables.sources.grid import Grid, rows_of_columns

Columns = Mapping[Any, list[object]]


def grid(table: Any) -> Grid:
    return Grid(rows_of_columns(_columns(table)))


def _columns(table: Any) -> Columns:
    """Libraries are told apart by their methods, so that none has to be imported."""
    if hasattr(table, "to_dicts"):  # Polars
        return _columns_of_records(table.to_dicts())
    if hasattr(table, "to_pylist"):  # Arrow
        return _columns_of_records(table.to_pylist())
    if hasattr(table, "to_dict") and hasattr(table, "columns"):  # pandas
        is_index_a_column = any(name is not None and name not in table.columns for name in table.index.names)
        return table.reset_index(drop=not is_index_a_column).to_dict("list")
    if hasattr(table, "dtype") and getattr(table.dtype, "names", None):  # a NumPy array of records
        return _equal_columns({name: table[name] for name in table.dtype.names})
    if isinstance(table, Mapping):
        return _equal_columns(table)
    return _columns_of_records(table)


def _columns_of_records(table: Any) -> Columns:
    """From dictionaries or named tuples. A column is empty where a record lacks it."""
    given = table if isinstance(table, Iterable) else [table]
    records = [record._asdict() if hasattr(record, "_asdict") else record for record in given]
    if not all(isinstance(record, Mapping) for record in records):
        raise CervikitError(
            "expected a table as one path, a data frame, a list of dictionaries or a dictionary of columns, "
            f"not this {type(table).__name__}"
        )
    names = dict.fromkeys(name for record in records for name in record)
    columns = {}
    for name in names:
        columns[name] = [record.get(name) for record in records]
    return columns


def _equal_columns(table: Mapping[Any, object]) -> Columns:
    columns = {}
    for name, column in table.items():
        if isinstance(column, str | bytes) or not isinstance(column, Iterable):
            raise CervikitError(f"expected a list of values for the table's column {name!r}, not a single one")
        columns[name] = list(column.values() if isinstance(column, Mapping) else column)
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} {len(column)}" for name, column in columns.items())
        raise CervikitError(f"expected the table's columns to be equally long, not {lengths}")
    return columns
