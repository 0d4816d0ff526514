"""One of the user's tables while it is parsed: its columns as numbers, and the problems found on the way."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import nan
from typing import TypeVar

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Columns, Vocabulary
from cervikit.core.tables.numerals import DecimalMark
from cervikit.core.tables.reading import read_columns
from cervikit.labor.birth import Birth, Problem
from cervikit.labor.reading.columns import HINTS, Charting
from cervikit.labor.reading.times import Clock, DateOrder, Moment
from cervikit.labor.reading.values import Parser, parse_cell

Value = TypeVar("Value")


class Sheet:
    """`mapped` are the columns that were found under the user's own headings."""

    def __init__(
        self,
        source: TableLike,
        columns: Columns,
        layouts: Sequence[Sequence[str]],
        charting: Charting,
        what: str,
        foreign: Vocabulary | None = None,
    ) -> None:
        self.table = read_columns(
            source, columns, layouts, mapping=charting.columns, what=what, hints=HINTS, foreign=foreign
        )
        self.charting = charting
        self.columns = dict(self.table.columns)
        # An accent may be one character or two, by the system that saved the table.
        self.births = self.columns["birth"] = [unicodedata.normalize("NFC", name) for name in self.columns["birth"]]
        self.problems: list[Problem] = []
        self.notes = list(self.table.notes)
        self.mapped = {name for name in self.columns if any(heading.mapped for heading in self.table.headings(name))}
        if not self.births:
            raise CervikitError(f"{self.table.label}: there are no rows below the header")
        if not all(self.births):
            raise CervikitError(f"{self.table.place(self.births.index(''))}: the birth is empty")

    def report(self, index: int, reason: str, *, fatal: bool = True) -> None:
        source = self.table.source(index)
        self.problems.append(Problem(self.births[index], source, self.table.numbers[index], reason, fatal))

    def heading(self, name: str) -> str:
        """The column's heading as the user wrote it."""
        return next((heading.text.strip() for heading in self.table.headings(name)), name)

    def numbers(self, name: str, parser: Parser) -> list[float]:
        """NaN where the cell is empty or wrong, or the column absent."""
        if name not in self.columns:
            return [nan] * len(self.births)
        return self._parsed(name, lambda text: parse_cell(parser, text), nan)

    def moments(self, name: str, per_hour: int | None = None, mark: DecimalMark | None = None) -> list[Moment | None]:
        clock = replace(self.clock(name), per_hour=per_hour, decimal_mark=mark)
        return self._parsed(name, lambda text: clock.read(text) if text else None, None)

    def clock(self, name: str) -> Clock:
        """For this column. A day that is plain in another column of times settles the order of day and month too."""
        others = [other for other in self.columns if other.endswith("time")]
        dated = {text for column in (name, *others) for text in self.columns[column]}
        try:
            return Clock.of(sorted(dated), self.charting.date_order or self._stated_order(), self.charting.timezone)
        except ValueError as error:
            raise CervikitError(f"{self.table.label}: {error}") from error

    def on_clock_of(self, birth: Birth, index: int, moment: Moment) -> bool:
        """Whether this row's time can be compared with the birth's exams. Reports it if not."""
        if moment.timestamped != birth.timestamped:
            self.report(index, "this birth has both timestamps and elapsed hours, which can't be compared")
        elif moment.has_offset != birth.has_offset:
            self.report(index, "only some of this birth's times have a UTC offset; give --timezone for the others")
        return moment[1:] == (birth.timestamped, birth.has_offset)

    def _stated_order(self) -> DateOrder | None:
        """From a heading such as `Date (dd/mm/yyyy)`."""
        starts = {heading.hint[:4] for part in self.table.parts for heading in part.headings.values()}
        if ("ddmm" in starts) == ("mmdd" in starts):
            return None
        return "dmy" if "ddmm" in starts else "mdy"

    def _parsed(self, name: str, parse: Callable[[str], Value], unknown: Value) -> list[Value]:
        texts, values, faults = self.columns[name], {}, {}
        for text in set(texts):
            try:
                values[text] = parse(text)
            except ValueError as error:
                values[text], faults[text] = unknown, f"{name} {text[:40]!r} {error}"
        for index, text in enumerate(texts if faults else ()):
            if text in faults:
                self.report(index, faults[text])
        return [values[text] for text in texts]
