"""The table of lengths that sonographers measured."""

from dataclasses import dataclass

from cervikit.core.errors import CervikitError
from cervikit.core.runs.matching import FILE_COLUMN
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.reading import Row, read_table

_MM_PER_CM = 10
_OPTIONAL_COLUMNS = {
    "length_mm": ("cervical length mm", "cl mm", "sonographer mm"),
    "length_cm": ("cervical length cm", "cl cm", "sonographer cm"),
    "frame": (),
}


@dataclass(frozen=True)
class Reading:
    """One row of the table."""

    file: str  # as it was typed
    frame: float | None
    length_mm: float | None
    place: str  # the table and row, for errors


def read_readings(table: TableLike) -> list[Reading]:
    """Raises CervikitError if the table has no column of lengths, or a cell can't be read."""
    rows = read_table(table, FILE_COLUMN, _OPTIONAL_COLUMNS)
    if not any("length_mm" in row.cells or "length_cm" in row.cells for row in rows):
        place = rows[0].place if rows else table
        raise CervikitError(f"{place}: expected lengths in a column length_mm or length_cm")
    return [Reading(row.text("file"), row.number("frame"), _length_mm(row), row.place) for row in rows]


def _length_mm(row: Row) -> float | None:
    millimetres = row.number("length_mm", "mm")
    if millimetres is not None:
        return millimetres
    centimetres = row.number("length_cm", "cm")
    return None if centimetres is None else centimetres * _MM_PER_CM
