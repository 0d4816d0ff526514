"""Typed rows. A frozen dataclass's fields are its table's columns, in their order.

    @dataclass(frozen=True, kw_only=True)
    class Visit(TableRow):
        study: int
        lengths: Lengths | None = None                              # another TableRow: its columns stand here
        reviewed: Lengths | None = field(metadata=prefixed("reviewed_"))
        trace: Array = field(metadata=NOT_A_COLUMN)

Column names are part of the manual, and records keep values under them, so a field that is a column is never renamed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self, get_args, get_type_hints

Cell = str | int | float | bool | None
RowView = dict[str, Cell]  # a row by column name, as `pandas.DataFrame` takes it

NOT_A_COLUMN = {"column": False}


def prefixed(prefix: str) -> Mapping[str, str]:
    """Field metadata for a nested row whose columns' names all start with `prefix`."""
    return {"prefix": prefix}


@dataclass(frozen=True)
class TableRow:
    """The base of every row that cervikit writes."""

    @classmethod
    def columns(cls) -> tuple[str, ...]:
        return tuple(column for slot in _slots(cls) for column in slot.columns)

    @classmethod
    def from_view(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Other keys are ignored, and a missing one leaves its field's default. A nested row with no value is None."""
        given = {}
        for slot in _slots(cls):
            if slot.nested is None:
                if prefix + slot.name in values:
                    given[slot.name] = values[prefix + slot.name]
            elif slot.is_optional and all(values.get(prefix + column) is None for column in slot.columns):
                given[slot.name] = None
            else:
                given[slot.name] = slot.nested.from_view(values, prefix + slot.prefix)
        return cls(**given)

    def view(self) -> RowView:
        """Every column's value by its name."""
        kind = type(self)
        slots = _slots(kind)
        # Most rows are flat, and a cohort has many. The count leaves out a row that has cached a property.
        if kind in _FLAT and len(vars(self)) == len(slots):
            return vars(self).copy()
        row: RowView = {}
        for slot in slots:
            value = getattr(self, slot.name)
            if slot.nested is None:
                row[slot.name] = value
            elif value is None:
                row.update(dict.fromkeys(slot.columns))
            else:
                row.update(zip(slot.columns, value.view().values(), strict=True))
        return row


def views(rows: Iterable[TableRow]) -> list[RowView]:
    return [row.view() for row in rows]


@dataclass(frozen=True)
class _Slot:
    """One field, and the columns that it fills."""

    name: str
    columns: tuple[str, ...]
    nested: type[TableRow] | None = None
    prefix: str = ""
    is_optional: bool = False


_SLOTS: dict[type, tuple[_Slot, ...]] = {}
_FLAT: set[type] = set()  # rows whose every field is one column


def _slots(kind: type[TableRow]) -> tuple[_Slot, ...]:
    if kind not in _SLOTS:
        slots = _find_slots(kind)
        if len(slots) == len(fields(kind)) and not any(slot.nested for slot in slots):
            _FLAT.add(kind)
        _SLOTS[kind] = slots
    return _SLOTS[kind]


def _find_slots(kind: type[TableRow]) -> tuple[_Slot, ...]:
    hints = get_type_hints(kind)
    slots = []
    for field in fields(kind):
        if not field.metadata.get("column", True):
            continue
        choices = get_args(hints[field.name]) or (hints[field.name],)
        nested = next((choice for choice in choices if isinstance(choice, type) and issubclass(choice, TableRow)), None)
        if nested is None:
            slots.append(_Slot(field.name, (field.name,)))
            continue
        prefix = field.metadata.get("prefix", "")
        columns = tuple(prefix + column for column in nested.columns())
        slots.append(_Slot(field.name, columns, nested, prefix, type(None) in choices))
    return tuple(slots)
