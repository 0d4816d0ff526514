"""One of the user's tables while it is parsed: its columns as numbers, and the problems found on the way."""

from collections.abc import Callable, Sequence
from math import nan
from typing import TypeVar

from cervikit.core.cells import TableLike
from cervikit.core.errors import CervikitError
from cervikit.core.tables import Columns, read_columns
from cervikit.labor.charting import Parser, parse_cell
from cervikit.labor.columns import Charting
from cervikit.labor.exam import Birth, Problem
from cervikit.labor.times import Clock, Moment

Value = TypeVar("Value")


class Sheet:
    def __init__(
        self, source: TableLike, columns: Columns, layouts: Sequence[Sequence[str]], charting: Charting, what: str
    ) -> None:
        self.table = read_columns(source, columns, layouts, mapping=charting.columns, what=what)
        self.columns, self.charting, self.births = self.table.columns, charting, self.table.columns["birth"]
        self.problems: list[Problem] = []
        if not self.births:
            raise CervikitError(f"{self.table.label}: there are no rows below the header")
        if not all(self.births):
            raise CervikitError(f"{self.table.place(self.births.index(''))}: the birth is empty")

    def report(self, index: int, reason: str, *, fatal: bool = True) -> None:
        self.problems.append(Problem(self.births[index], self.table.label, self.table.numbers[index], reason, fatal))

    def numbers(self, name: str, parser: Parser) -> list[float]:
        """NaN where the cell is empty or wrong, or the column absent."""
        if name not in self.columns:
            return [nan] * len(self.births)
        return self._parsed(name, lambda text: parse_cell(parser, text), nan)

    def moments(self, name: str, per_hour: int | None = None) -> list[Moment | None]:
        # A day that is plain in one column settles the order for the others.
        dated = {text for other, texts in self.columns.items() if other.endswith("time") for text in texts}
        try:
            clock = Clock.of(sorted(dated), self.charting.date_order, self.charting.timezone, per_hour)
        except ValueError as error:
            raise CervikitError(f"{self.table.label}: {error}") from error
        return self._parsed(name, lambda text: clock.read(text) if text else None, None)

    def on_clock_of(self, birth: Birth, index: int, moment: Moment) -> bool:
        """Whether this row's time can be compared with the birth's exams. Reports it if not."""
        if moment.timestamped != birth.timestamped:
            self.report(index, "this birth has both timestamps and elapsed hours, which can't be compared")
        elif moment.has_offset != birth.has_offset:
            self.report(index, "only some of this birth's times have a UTC offset; give --timezone for the others")
        return moment[1:] == (birth.timestamped, birth.has_offset)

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
