"""A table of scales by file."""

from collections.abc import Mapping
from pathlib import Path

from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.image import Scale
from cervikit.core.matching import FILE_COLUMN, FileIndex
from cervikit.core.tables import Row, read_table

_SCALE_COLUMNS = {
    "mm_per_pixel": ("mm per px", "mm/pixel", "mm/px", "pixel size (mm)", "pixel spacing (mm)"),
    "mm_per_pixel_x": ("mm per px x",),
    "mm_per_pixel_y": ("mm per px y",),
}


def read_scales(table: TableLike, files: Mapping[str, Path]) -> tuple[dict[str, Scale], list[str]]:
    """The scale of each named file that the table lists, and the table's entries that match no file."""
    index = FileIndex(files, files)
    scales: dict[str, Scale] = {}
    unmatched = []
    rows = read_table(table, FILE_COLUMN, _SCALE_COLUMNS)
    if rows and not any(row.cells.keys() & _SCALE_COLUMNS.keys() for row in rows):
        raise CervikitError(f"{rows[0].place}: expected a column mm_per_pixel, or mm_per_pixel_x and mm_per_pixel_y")
    for row in rows:
        name = index.find(row.text("file"), row.place)
        if name is None:
            unmatched.append(row.text("file"))
        elif (scale := _scale(row)) and scales.setdefault(name, scale) != scale:
            raise CervikitError(f"{row.place}: {name} was given another scale in an earlier row")
    return scales, unmatched


def _scale(row: Row) -> Scale | None:
    both, x, y = (row.number(column, "mm") for column in _SCALE_COLUMNS)
    if both is None and x is None and y is None:
        return None
    x, y = (both if value is None else value for value in (x, y))
    if x is None or y is None or min(x, y) <= 0:
        raise CervikitError(f"{row.place}: expected a scale above 0 mm per pixel for both x and y, not {x} and {y}")
    return Scale(x, y, "table")
