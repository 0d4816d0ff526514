"""A typed row's fields are its table's columns."""

from dataclasses import dataclass, field

from cervikit.core.tables.rows import NOT_A_COLUMN, TableRow, prefixed
from cervikit.core.tables.writing import write_rows


@dataclass(frozen=True)
class Point(TableRow):
    x: float | None = None
    y: float | None = None


@dataclass(frozen=True)
class Line(TableRow):
    name: str
    start: Point
    end: Point | None = field(metadata=prefixed("end_"))
    note: str = field(default="", metadata=NOT_A_COLUMN)


def test_nested_rows_are_flattened_in_place_and_come_back(tmp_path):
    lines = [Line("=a", Point(1, 2), Point(3.5, None)), Line("b", Point(), None)]
    write_rows(tmp_path / "lines.csv", Line, lines)
    assert (tmp_path / "lines.csv").read_text().split() == ["name,x,y,end_x,end_y", "'=a,1,2,3.5,", "b,,,,"]
    assert [Line.from_view(line.view() | {"other": 1}) for line in lines] == lines
