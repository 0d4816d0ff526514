"""One of the user's tables while it is parsed: its columns as numbers, and the problems found on the way."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import TypeVar

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Columns, Heading, Vocabulary, plain
from cervikit.core.tables.numerals import DecimalMark, as_number
from cervikit.core.tables.reading import read_columns
from cervikit.labor.birth import Birth, Problem
from cervikit.labor.reading.columns import HINTS, Charting
from cervikit.labor.reading.mapped_headings import check_unit, decoded
from cervikit.labor.reading.mapping.terms import translations, value_key
from cervikit.labor.reading.times import Clock, DateOrder, Moment
from cervikit.labor.reading.values import NOT_ASSESSED, Parser, parse_cell

Value = TypeVar("Value")

# Where this many of a column's numbers can't be read, it is on another scale, and the rest can't be trusted either.
_MIN_CELLS_OFF_SCALE = 10
_MIN_SHARE_OFF_SCALE = 0.1


class Sheet:
    """`columns` hold each row's text, and `births` each row's id. Rows are given by their index in these.

    `mapped` are the user's own headings and measures that were found. `translated` has the births in which each value
    of the mapping was met, by its heading, text and meaning. `unread` counts the cells that could not be read, by
    column and text. `faults` has the rows with a fatal problem, and the text of each cell that is to blame, by column;
    the column is empty where none is. A table without the column `birth` is all of the birth `only_birth`.
    """

    def __init__(
        self,
        source: TableLike,
        columns: Columns,
        layouts: Sequence[Sequence[str]],
        charting: Charting,
        what: str,
        foreign: Vocabulary | None = None,
        only_birth: str = "",
    ) -> None:
        self.table = read_columns(
            source, columns, layouts, mapping=charting.terms.headings, what=what, hints=HINTS, foreign=foreign
        )
        self.charting = charting
        self.has_ids = "birth" in self.table.columns
        ids = self.table.columns.get("birth", [only_birth] * len(self.table.numbers))
        # An accent may be one character or two, by the system that saved the table.
        self.births = [unicodedata.normalize("NFC", birth_id) for birth_id in ids]
        self.translated: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self.columns = {name: self._column_as_meant(name) for name in self.table.columns if name != "birth"}
        self.columns["birth"] = self.births
        self.problems: list[Problem] = []
        self.faults: dict[int, dict[str, str]] = {}
        self.unread: Counter[tuple[str, str]] = Counter()
        self.notes = list(self.table.notes)
        self.mapped = [
            heading for name in self.table.columns for heading in self.table.headings(name) if heading.mapped
        ]
        self.date_order: DateOrder | None = None  # once its times have been read
        if not self.births:
            raise CervikitError(f"{self.table.label}: there are no rows below the header")
        if not all(self.births):
            raise CervikitError(f"{self.table.place(self.births.index(''))}: the birth is empty")

    def report(self, index: int, reason: str, *, fatal: bool = True, skippable: bool = False, column: str = "") -> None:
        """Record a problem with this row, or its cell in `column`. A `skippable` one's value must be made unknown."""
        if fatal:
            self.faults.setdefault(index, {})[column] = self.columns[column][index] if column else ""
        source = self.table.source(index)
        self.problems.append(Problem(self.births[index], source, self.table.numbers[index], reason, fatal, skippable))

    def as_meant(self, heading: Heading, rows: Sequence[int], column: Sequence[str]) -> list[str]:
        """The texts of these rows, with what the mapping or else their heading says that they stand for."""
        texts = [column[index] for index in rows]
        check_unit(heading, texts, self.table.label)
        meant = decoded(heading, texts)
        meanings = translations(texts, self.charting.terms.meanings(heading.column, heading.text))
        if not meanings:
            return meant
        met = {index: (column[index], meanings[column[index]]) for index in rows if column[index] in meanings}
        self.note_translations(heading.text, met)
        return [meanings.get(text, otherwise) for text, otherwise in zip(texts, meant, strict=True)]

    def note_translations(self, under: str, met: Mapping[int, tuple[str, str]]) -> None:
        """`met` has a text and its meaning, by row."""
        for index, (text, means) in met.items():
            self.translated[plain(under), value_key(text), means].add(self.births[index])

    def heading(self, name: str) -> str:
        """The column's heading as the user wrote it."""
        return next((heading.text.strip() for heading in self.table.headings(name)), name)

    def numbers(self, name: str, parser: Parser) -> list[float]:
        """NaN where the cell is empty or wrong, or the column absent."""
        if name not in self.columns:
            return [nan] * len(self.births)
        return self.parsed(name, lambda text: parse_cell(parser, text), nan)

    def moments(
        self, name: str, per_hour: int | None = None, mark: DecimalMark | None = None, *, may_be_unknown: bool = False
    ) -> list[Moment | None]:
        """None where the cell is empty or wrong, or says "unknown" and `may_be_unknown`. See `Clock` for the rest."""
        clock = replace(self.clock(name), per_hour=per_hour, decimal_mark=mark)
        self.date_order = self.date_order or clock.date_order
        blanks = {"", *NOT_ASSESSED} if may_be_unknown else {""}
        return self.parsed(name, lambda text: None if text.casefold() in blanks else clock.read(text), None)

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
        if moment.time_of_day != birth.times_of_day:
            self.report(index, "this birth has both times of day and elapsed hours, which can't be compared")
            return False
        if moment.has_offset != birth.has_offset:
            self.report(index, "only some of this birth's times have a UTC offset; give --timezone for the others")
            return False
        return True

    def _column_as_meant(self, name: str) -> list[str]:
        """Each of a workbook's sheets has its own heading."""
        texts = list(self.table.columns[name])
        ends = [part.start for part in self.table.parts[1:]] + [len(texts)]
        for part, end in zip(self.table.parts, ends, strict=True):
            if heading := part.headings.get(name):
                texts[part.start : end] = self.as_meant(heading, range(part.start, end), texts)
        return texts

    def _stated_order(self) -> DateOrder | None:
        """From a heading such as `Date (dd/mm/yyyy)`."""
        hints = [heading.hint for name in self.table.columns for heading in self.table.headings(name)]
        is_day_first = any(hint.startswith("ddmm") for hint in hints)
        is_month_first = any(hint.startswith("mmdd") for hint in hints)
        if is_day_first == is_month_first:
            return None
        return "dmy" if is_day_first else "mdy"

    def parsed(self, name: str, parse: Callable[[str], Value], unknown: Value) -> list[Value]:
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
            for text in _on_another_scale(texts, faults):
                values[text] = unknown
                faults[text] = f"{name} {text!r} stands among numbers that are on another scale"
            for index, text in enumerate(texts):
                if text in faults:
                    self.report(index, faults[text], skippable=True, column=name)
                    self.unread[name, text] += 1
        return [values[text] for text in texts]


def _on_another_scale(texts: Sequence[str], faults: Mapping[str, str]) -> list[str]:
    """The numbers that were read only by chance: a dilation of 10 among millimetres, or a 1 among the codes 1 and 2."""
    numbers = {text: count for text, count in Counter(texts).items() if as_number(text) is not None}
    read = [text for text in numbers if text not in faults]
    unread_cells = sum(count for text, count in numbers.items() if text in faults)
    is_common = unread_cells >= max(_MIN_CELLS_OFF_SCALE, _MIN_SHARE_OFF_SCALE * sum(numbers.values()))
    return read if is_common and len(read) <= len(numbers) / 2 else []
