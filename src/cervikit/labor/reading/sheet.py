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
from cervikit.labor.reading.mapped_headings import check_unit, decoded
from cervikit.labor.reading.times import Clock, DateOrder, Moment
from cervikit.labor.reading.values import Parser, parse_cell

Value = TypeVar("Value")


class Sheet:
    """`columns` hold each row's text, and `births` each row's id. Rows are given by their index in these.

    `mapped` are the columns that were found under the user's own headings.
    """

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
        self.columns = {name: self._decoded(name) for name in self.table.columns}
        # An accent may be one character or two, by the system that saved the table.
        self.births = [unicodedata.normalize("NFC", birth_id) for birth_id in self.table.columns["birth"]]
        self.columns["birth"] = self.births
        self.problems: list[Problem] = []
        self.notes = list(self.table.notes)
        self.mapped = {name for name in self.columns if any(heading.mapped for heading in self.table.headings(name))}
        if not self.births:
            raise CervikitError(f"{self.table.label}: there are no rows below the header")
        if not all(self.births):
            raise CervikitError(f"{self.table.place(self.births.index(''))}: the birth is empty")

    def report(self, index: int, reason: str, *, fatal: bool = True) -> None:
        """Record a problem with this row."""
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
        """None where the cell is empty or wrong. `per_hour` and `mark` are as for a `Clock`."""
        clock = replace(self.clock(name), per_hour=per_hour, decimal_mark=mark)
        return self._parsed(name, lambda text: clock.read(text) if text else None, None)

    def clock(self, name: str) -> Clock:
        """For this column. A day that is plain in another column of times settles the order of day and month too."""
        dated = set(self.columns[name])
        for other, texts in self.columns.items():
            if other.endswith("time"):
                dated.update(texts)
        try:
            return Clock.of(sorted(dated), self.charting.date_order or self._stated_order(), self.charting.timezone)
        except ValueError as error:
            raise CervikitError(f"{self.table.label}: {error}") from error

    def on_clock_of(self, birth: Birth, index: int, moment: Moment) -> bool:
        """Whether this row's time can be compared with the birth's exams. Reports it if not."""
        if moment.timestamped != birth.timestamped:
            self.report(index, "this birth has both timestamps and elapsed hours, which can't be compared")
            return False
        if moment.has_offset != birth.has_offset:
            self.report(index, "only some of this birth's times have a UTC offset; give --timezone for the others")
            return False
        return True

    def _decoded(self, name: str) -> list[str]:
        """The column's text, as each sheet's heading says that it is meant."""
        texts = list(self.table.columns[name])
        ends = [part.start for part in self.table.parts[1:]] + [len(texts)]
        for part, end in zip(self.table.parts, ends, strict=True):
            if heading := part.headings.get(name):
                rows = slice(part.start, end)
                check_unit(heading, texts[rows], self.table.label)
                texts[rows] = decoded(heading, texts[rows])
        return texts

    def _stated_order(self) -> DateOrder | None:
        """From a heading such as `Date (dd/mm/yyyy)`."""
        hints = [heading.hint for name in self.table.columns for heading in self.table.headings(name)]
        is_day_first = any(hint.startswith("ddmm") for hint in hints)
        is_month_first = any(hint.startswith("mmdd") for hint in hints)
        if is_day_first == is_month_first:
            return None
        return "dmy" if is_day_first else "mdy"

    def _parsed(self, name: str, parse: Callable[[str], Value], unknown: Value) -> list[Value]:
        """Each distinct text is parsed once. A row whose text can't be is reported, and gets `unknown`."""
        texts = self.columns[name]
        values = {}
        faults = {}
        for text in set(texts):
            try:
                values[text] = parse(text)
            except ValueError as error:
                values[text] = unknown
                faults[text] = f"{name} {text[:40]!r} {error}"
        if faults:
            for index, text in enumerate(texts):
                if text in faults:
                    self.report(index, faults[text])
        return [values[text] for text in texts]
