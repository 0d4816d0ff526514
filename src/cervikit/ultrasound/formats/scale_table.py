"""A table of scales by file."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Scale, ScaleLike
from cervikit.core.runs.matching import FILE_COLUMN, FileIndex
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.numerals import as_number
from cervikit.core.tables.reading import Row, read_table

ScalesLike = TableLike | Mapping[str, ScaleLike] | Mapping[Path, ScaleLike]

_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "um": 0.001}
_SPELLINGS = {"mm": ("mm",), "cm": ("cm",), "um": ("um", "µm", "microns")}
_PER_PIXEL = ("{} per pixel", "{} per px", "{}/pixel", "{}/px")
_HEADINGS = (
    *_PER_PIXEL,
    *(f"{quantity} ({unit})" for quantity in ("scale", "pixel size", "pixel spacing") for unit in _PER_PIXEL),
    "pixel size ({})",
    "pixel spacing ({})",
)
_AXES = ("", "_x", "_y")
_SCALE_COLUMNS = {
    f"{unit}_per_pixel{axis}": [heading.format(spelling) + axis for heading in _HEADINGS for spelling in spellings]
    for unit, spellings in _SPELLINGS.items()
    for axis in _AXES
}
_UNIT_IN_CELL = re.compile(r"[(\[]?(mm|cm|um|μm|microns?)(?: ?(?:/|per) ?(?:px|pixel))?[)\]]?$")
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class _Entry:
    place: str  # for messages
    file: str
    scale: Scale | None


def read_scales(table: ScalesLike, files: Mapping[str, Path]) -> tuple[dict[str, Scale], list[str]]:
    """The scale of each named file that the table or dictionary lists, and the entries that match no file."""
    index = FileIndex(files, files)
    scales: dict[str, Scale] = {}
    unmatched = []
    for entry in _from_dictionary(table) if isinstance(table, Mapping) else _from_table(table):
        name = index.find(entry.file, entry.place)
        if name is None:
            unmatched.append(entry.file)
        elif entry.scale and scales.setdefault(name, entry.scale) != entry.scale:
            raise CervikitError(f"{entry.place}: {name} was given another scale in an earlier row")
    return scales, unmatched


def _from_dictionary(scales: Mapping[str, ScaleLike] | Mapping[Path, ScaleLike]) -> Iterator[_Entry]:
    if "file" in scales:  # a table, by its columns
        columns = [np.asarray(column, object).ravel().tolist() for column in scales.values()]
        if len(set(map(len, columns))) > 1:
            raise CervikitError("the columns of the scale table differ in length")
        yield from _from_table([dict(zip(map(str, scales), row, strict=True)) for row in zip(*columns, strict=True)])
        return
    for file, value in scales.items():
        place = f"the scale of {file}"
        try:
            yield _Entry(place, str(file), None if value is None else Scale.of(value, "table"))
        except CervikitError as error:
            raise CervikitError(f"{place}: {error}") from error


def _from_table(table: TableLike) -> Iterator[_Entry]:
    if not isinstance(table, str | os.PathLike) and not hasattr(table, "columns"):
        table = list(table) if isinstance(table, Iterable) else [table]
        if not all(isinstance(row, Mapping) for row in table):
            raise CervikitError("expected scales as a table, or as a dictionary from each file's name to its scale")
    rows = read_table(table, FILE_COLUMN, _SCALE_COLUMNS)
    if rows and not any(row.cells.keys() & _SCALE_COLUMNS.keys() for row in rows):
        raise CervikitError(f"{rows[0].place}: expected a column mm_per_pixel, or mm_per_pixel_x and mm_per_pixel_y")
    for row in rows:
        scale = _scale(row)
        if scale or row.text("file"):
            yield _Entry(row.place, row.text("file"), scale)


def _scale(row: Row) -> Scale | None:
    both, x, y = (_millimetres(row, axis) for axis in _AXES)
    if both is None and x is None and y is None:
        return None
    x, y = (both if value is None else value for value in (x, y))
    if x is None or y is None or min(x, y) <= 0:
        raise CervikitError(f"{row.place}: expected a scale above 0 mm per pixel for both x and y, not {x} and {y}")
    return Scale(x, y, "table")


def _millimetres(row: Row, axis: str) -> float | None:
    """From whichever unit's column is filled in."""
    found = {_cell_in_mm(row, f"{unit}_per_pixel{axis}", unit) for unit in _MM_PER_UNIT} - {None}
    if len(found) > 1:
        raise CervikitError(f"{row.place}: the columns in different units give different scales")
    return found.pop() if found else None


def _cell_in_mm(row: Row, column: str, unit: str) -> float | None:
    """None for an empty cell, and in a row of units below the header."""
    text = row.text(column)
    number = text.casefold()
    if stated := _UNIT_IN_CELL.search(number):
        if (stated[1] if stated[1] in _MM_PER_UNIT else "um") != unit:
            raise CervikitError(f"{row.place}: {column} is {text!r}, which is in another unit than its heading")
        number = number[: stated.start()].strip()
    if not number:
        return None
    if _MAYBE_THOUSANDS.fullmatch(number):
        raise CervikitError(f"{row.place}: the comma in {text!r} could mark decimals or thousands; write it without")
    if (value := as_number(number)) is None:
        raise CervikitError(f"{row.place}: {column} is {text!r}, which is not a number")
    return value if unit == "mm" else round(value * _MM_PER_UNIT[unit], 12)
