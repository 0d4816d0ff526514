"""One birth of the user's tables, written out in cervikit's own columns and words, so that it can be edited.

A cell's meaning may rest on its heading, the mapping or the other births. A transcript's cells need none of those,
and give the same birth when they are read on their own.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import isfinite, isinf, isnan

from cervikit.labor.birth import AMOUNTS, FINDINGS, STATES, Birth
from cervikit.labor.reading.assembly import TimedRow, grouped
from cervikit.labor.reading.between_exams import FOLLOWED, is_exam_row
from cervikit.labor.reading.columns import EVENT_COLUMNS
from cervikit.labor.reading.exams import ExamsRead
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.times import EPOCH, Clock, iso_text

Cells = dict[str, str]  # by column

VALUE_COLUMNS = (*FINDINGS, "contractions", *STATES, "oxytocin", "oxytocin_rate", "adequate", "montevideo_units")
DOUBT_MARK = " ?"  # after a cell with a problem, which on its own might be read as if it had none
_MAX_DOUBTED_LENGTH = 70  # longer than any value, and a whole nursing note would not fit a box
_UNKNOWN = "unknown"
_NEVER = "no"
_YES_NO_FACTS = ("induced", "vaginal", "singleton", "vertex", "simulated")
_YES_NO = (*STATES, *AMOUNTS, *_YES_NO_FACTS)
_DETAIL_COLUMNS = (*EVENT_COLUMNS, *_YES_NO_FACTS, "gestational_age", "parity")


@dataclass(frozen=True)
class Transcript:
    """`exams` are rows of a wide exams table. `details` is a row of the births table, but for the parity."""

    birth: str
    parity: int | str | None  # text only where it has a problem
    exams: list[Cells]
    details: Cells


class Transcriber:
    """`invalid` are the ids of the births that were left out. Their problems' cells end in `DOUBT_MARK`."""

    def __init__(self, exams: ExamsRead, births_sheet: Sheet | None, invalid: Collection[str]) -> None:
        self._exams = exams
        self._parsed = exams.parsed
        self._sheet = exams.parsed.sheet
        self._births_sheet = births_sheet
        self._invalid = invalid

    @property
    def births(self) -> list[Birth]:
        """All that have an exam, be they left out."""
        return self._exams.births

    @property
    def station(self) -> str:
        """The scale in which the table's bare stations were read."""
        return self._exams.station

    @property
    def date_order(self) -> str | None:
        return self._sheet.date_order

    def of(self, birth_id: str, *, with_offsets: bool = False) -> Transcript:
        """With `with_offsets`, the times need no time zone beside them."""
        birth = self._births.get(birth_id)
        rows = self._rows_by_birth[birth_id] if self._sheet.has_ids else list(range(len(self._sheet.births)))
        faults = {row: self._sheet.faults[row] for row in rows if row in self._sheet.faults}
        if birth_id not in self._invalid:
            faults = {}  # they were skipped
        exams = []
        for group in self._groups(rows, faults):
            exams += self._wide_rows(group, faults, with_offsets=with_offsets)
        if birth and not faults and all(isnan(exam.contractions) for exam in birth.exams):
            exams = [cells | {"contractions": _UNKNOWN} if "contractions" in cells else cells for cells in exams]

        details = self._details(birth, rows, with_offsets=with_offsets) if birth else {}
        details |= self._doubted_details(birth_id)
        for cells in faults.values():
            details |= {name: _doubted(text) for name, text in cells.items() if name in ("parity", "simulated")}
        parity = int(birth.facts.parity) if birth and not isnan(birth.facts.parity) else None
        return Transcript(birth_id, details.pop("parity", parity), exams, details)

    @cached_property
    def _births(self) -> dict[str, Birth]:
        return {birth.id: birth for birth in self.births}

    @cached_property
    def _rows_by_birth(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, birth_id in enumerate(self._sheet.births):
            rows[birth_id].append(row)
        return rows

    @cached_property
    def _clock(self) -> Clock:
        return Clock.of((), self._sheet.date_order, self._sheet.charting.timezone)

    def _groups(self, rows: Sequence[int], faults: dict[int, Cells]) -> list[list[int]]:
        """The rows that were charted together, oldest first. Where a time is in doubt, they keep the table's order."""
        measures = self._parsed.measures
        read = [row for row in rows if measures is None or measures[row]]
        timed = [TimedRow(moment.hours, row) for row in read if (moment := self._exams.moments[row])]
        groups = [group.rows for group in grouped(sorted(timed), measures)]
        if not any(map(_blames_time, faults.values())):
            return groups
        return sorted(groups + [[row] for row in read if self._exams.moments[row] is None], key=min)

    def _wide_rows(self, group: list[int], faults: dict[int, Cells], *, with_offsets: bool) -> list[Cells]:
        """One row, unless the group has two values for one column."""
        wide: list[Cells] = [{}]
        for row in group:
            doubted = {name: _doubted(text) for name, text in faults.get(row, {}).items() if name in VALUE_COLUMNS}
            cells = self._values(row) | doubted
            if any(wide[-1].get(name, text) != text for name, text in cells.items()):
                wide.append({})
            wide[-1] |= cells

        if not self._parsed.is_exam(group):
            # A flowsheet's count between exams is not used, and in a wide table it would make an exam.
            wide = [
                {name: text for name, text in cells.items() if _is_kept_between_exams(name, text)} for cells in wide
            ]
            wide = list(filter(None, wide))
        elif not is_exam_row(lambda name: any(name in cells for cells in wide)):
            wide[0]["dilation"] = _UNKNOWN
        time = self._time(group[0], with_offsets=with_offsets)
        if any(_blames_time(faults[row]) for row in group if row in faults):
            time = _doubted(time)
        return [{"time": time} | cells for cells in wide]

    def _values(self, row: int) -> Cells:
        cells = {}
        for name in VALUE_COLUMNS:
            if self._parsed.is_charted(name, [row]):
                cells[name] = self._spelt(name, self._parsed.values[name][row])
        for state, amount in AMOUNTS.items():
            if cells.get(amount, _UNKNOWN) == _UNKNOWN:
                continue
            if cells.pop(state) == _UNKNOWN:  # a range such as 180-220, which says neither yes nor no
                cells[amount] = self._sheet.columns[amount][row]
        return cells

    def _spelt(self, name: str, value: float) -> str:
        if isnan(value):
            return _UNKNOWN
        if name in _YES_NO:
            return "yes" if value else "no"
        if name == "station":
            return _station_text(value, in_thirds=self.station == "thirds")
        return f"{value:.10g}{'%' if name == 'effacement' else ''}"

    def _time(self, row: int, *, with_offsets: bool) -> str:
        moment = self._exams.moments[row]
        text = self._parsed.written_times[row]
        if moment is None:
            return text
        if not moment.timestamped:
            return _clock_text(moment.hours) if moment.time_of_day else _elapsed_text(moment.hours)
        when = self._clock.as_written(text)
        return iso_text(when.replace(tzinfo=when.tzinfo or self._clock.zone) if with_offsets else when)

    def _details(self, birth: Birth, rows: Sequence[int], *, with_offsets: bool) -> Cells:
        stated = [name for name in (*_YES_NO_FACTS, "gestational_age") if not isnan(birth.fact(name))]
        details = {name: self._spelt(name, birth.fact(name)) for name in stated}
        if birth.facts.is_over:
            details["delivery_time"] = _UNKNOWN
        for event in EVENT_COLUMNS:
            hours = birth.fact(event)
            if isinf(hours):
                details[event] = _NEVER
            elif isfinite(hours):
                details[event] = self._event_time(birth, hours, rows, with_offsets=with_offsets)
        return details

    def _event_time(self, birth: Birth, hours: float, rows: Sequence[int], *, with_offsets: bool) -> str:
        """Written like the exams' times."""
        if not birth.timestamped:
            return _clock_text(hours) if birth.times_of_day else _elapsed_text(hours)
        when = EPOCH + timedelta(seconds=round(3600 * hours))
        if not birth.has_offset:
            return iso_text(when)
        dated = next(row for row in rows if (moment := self._exams.moments[row]) and moment.timestamped)
        written_zone = self._clock.as_written(self._parsed.written_times[dated]).tzinfo
        when = when.replace(tzinfo=UTC).astimezone(written_zone or self._clock.zone)
        needs_offset = with_offsets or written_zone or _comes_twice(when)
        return iso_text(when if needs_offset else when.replace(tzinfo=None))

    def _doubted_details(self, birth_id: str) -> Cells:
        """The births table's cells that cost the birth its place."""
        sheet = self._births_sheet
        if sheet is None or birth_id not in self._invalid:
            return {}
        faults = [cells for row, cells in sheet.faults.items() if sheet.births[row] == birth_id]
        return {name: _doubted(text) for cells in faults for name, text in cells.items() if name in _DETAIL_COLUMNS}


def is_doubted(text: str) -> bool:
    """A question mark on its own says that a finding is unknown."""
    return re.search(r"\S\s+\?$", text) is not None


def _doubted(text: str) -> str:
    return text if not text or is_doubted(text) else text[:_MAX_DOUBTED_LENGTH] + DOUBT_MARK


def _blames_time(faults: Cells) -> bool:
    """A problem that no value is to blame for lies in the row's time or its place among the others."""
    return not faults.keys() <= {*VALUE_COLUMNS, "parity", "simulated"}


def _is_kept_between_exams(name: str, text: str) -> bool:
    return name in FOLLOWED or is_doubted(text)


def _station_text(fifths: float, *, in_thirds: bool) -> str:
    if fifths == 0:
        return "0"
    thirds = round(fifths * 3 / 5, 1)
    if in_thirds and round(thirds * 5 / 3, 2) == fifths:
        return f"{thirds:+g}/3"
    return f"{fifths:+g}/5"


def _elapsed_text(hours: float) -> str:
    """With its unit, so that it can't be taken for a time of day."""
    if float(f"{hours:g}") == hours:
        return f"{hours:g} h"
    minutes = round(60 * hours)
    return f"{minutes} min" if minutes / 60 == hours else f"{hours:.12g} h"


def _clock_text(hours: float) -> str:
    when = EPOCH + timedelta(seconds=round(3600 * hours))
    return f"{when:%H:%M:%S}".removesuffix(":00")


def _comes_twice(when: datetime) -> bool:
    return when.replace(fold=0).utcoffset() != when.replace(fold=1).utcoffset()
