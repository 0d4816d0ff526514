"""One birth's parsed rows, put together as its exams."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import isnan, nan
from typing import Any, NamedTuple

from cervikit.core.tables.numerals import doubtful_mark
from cervikit.core.tables.writing import AsWritten
from cervikit.labor.birth import AMOUNTS, CHARTED, COMPLETE, FINDINGS, Birth, Entry, Exam, Facts
from cervikit.labor.reading.between_exams import FOLLOWED, is_exam_row, with_entries
from cervikit.labor.reading.sheet import Sheet

MAX_EXAMS = 500
_SAME_EXAM_HOURS = 2 / 60 + 1e-6  # within which a flowsheet's different findings are one exam
MAX_GAP_HOURS = 72
_MAX_SECOND_STAGE_HOURS = 12
_MIN_FALL_FROM_COMPLETE_CM = 4
_MIN_FALL_AFTER_RESTART_CM = 3  # examiners differ by up to 2


class TimedRow(NamedTuple):
    hours: float
    row: int  # its index in the table


class Group(NamedTuple):
    """The rows that were charted at one time."""

    hours: float
    rows: list[int]


@dataclass(frozen=True)
class ParsedRows:
    """The exams table by row. `values` are by column. `measures` are a flowsheet's, and None for a wide table."""

    sheet: Sheet
    values: Mapping[str, list[float]]
    measures: list[str] | None
    written_times: list[str]

    def is_exam(self, rows: Sequence[int]) -> bool:
        """A flowsheet's rows are one if they have a finding. A wide table's may be one without."""
        if self.measures is not None:
            return any(self.measures[row] in FINDINGS for row in rows)
        return is_exam_row(partial(self.is_charted, rows=rows))

    def is_charted(self, name: str, rows: Iterable[int]) -> bool:
        """Whether anything is written for it, be that only "unknown"."""
        texts = self.sheet.columns.get(name)
        return texts is not None and any(texts[row] for row in rows)


def assemble(birth: Birth, rows: Sequence[TimedRow], parsed: ParsedRows) -> None:
    """Fill in the birth's exams, and report what can't be one labor."""
    groups = grouped(sorted(rows), parsed.measures)
    exam_groups = [group for group in groups if parsed.is_exam(group.rows)]
    if len(exam_groups) > MAX_EXAMS:
        reason = f"this birth has more than {MAX_EXAMS} exams; is its id really one birth's?"
        parsed.sheet.report(groups[0].rows[0], reason)
        return
    charted = [name for name in (*CHARTED, *AMOUNTS.values()) if name in parsed.sheet.columns]
    entries: list[Entry] = []
    for hours, members in groups:
        if not parsed.is_exam(members):
            names = [name for name in FOLLOWED if name in charted and parsed.is_charted(name, members)]
            entries += [Entry(hours, name, _value(name, members, parsed)) for name in names]
            continue
        values: dict[str, Any] = {name: _value(name, members, parsed) for name in charted}
        if entries:
            values = with_entries(values, entries, partial(parsed.is_charted, rows=members))
        time = _as_written(parsed.written_times[members[0]], birth)
        birth.exams.append(Exam(hours, time=time, entries=tuple(entries), **values))
        entries.clear()
    birth.last_entries = tuple(entries)
    birth.facts = Facts(
        parity=_first_known("parity", groups, parsed), simulated=_first_known("simulated", groups, parsed)
    )
    if exam_groups:
        _check_one_delivery(birth, exam_groups, parsed)
        _check_counts_rise(birth, exam_groups, parsed.sheet)


def second_delivery(before: Exam, after: Exam, restarts: bool = False) -> str:
    """Why these successive exams can't be of one labor, if they can't. `restarts`: elapsed time begins twice."""
    gap_hours = after.hours - before.hours
    fall_cm = before.dilation - after.dilation
    if gap_hours > MAX_GAP_HOURS:
        return f"{gap_hours:.0f} hours pass between exams"
    if before.dilation == COMPLETE and gap_hours > _MAX_SECOND_STAGE_HOURS and fall_cm >= _MIN_FALL_FROM_COMPLETE_CM:
        return f"{after.dilation:g} cm is found {gap_hours:.0f} hours after full dilation"
    if restarts and fall_cm >= _MIN_FALL_AFTER_RESTART_CM:
        return f"its time starts twice, and dilation falls by {fall_cm:g} cm"
    return ""


def grouped(rows: Iterable[TimedRow], measures: list[str] | None) -> list[Group]:
    """Rows at one time are one group. So are a flowsheet's different findings, typed one after the other."""
    groups: list[Group] = []
    last_exam = None
    for timed in rows:
        is_finding = measures is not None and measures[timed.row] in FINDINGS
        if measures and is_finding and last_exam and _completes(last_exam, timed, measures):
            last_exam.rows.append(timed.row)
            continue
        if not groups or timed.hours != groups[-1].hours:
            groups.append(Group(timed.hours, []))
        groups[-1].rows.append(timed.row)
        if is_finding:
            last_exam = groups[-1]
    return groups


def _completes(exam: Group, timed: TimedRow, measures: list[str]) -> bool:
    is_soon_after = timed.hours - exam.hours <= _SAME_EXAM_HOURS
    return is_soon_after and all(measures[row] != measures[timed.row] for row in exam.rows)


def _value(name: str, rows: list[int], parsed: ParsedRows) -> float:
    """What rows at one time say. Where they conflict it is unknown, and they are reported."""
    column = parsed.values[name]
    if len(rows) == 1:
        return column[rows[0]]
    first_row_with: dict[float, int] = {}
    for row in rows:
        if not isnan(column[row]):
            first_row_with.setdefault(column[row], row)
    if len(first_row_with) <= 1:
        return next(iter(first_row_with), nan)
    numbers = _listed(parsed.sheet.table.numbers[row] for row in first_row_with.values())
    reason = f"rows {numbers} conflict: {name} is {_listed(first_row_with)} at one time, so it counts as unknown"
    parsed.sheet.report(max(first_row_with.values()), reason, fatal=False)
    return nan


def _first_known(name: str, groups: Sequence[Group], parsed: ParsedRows) -> float:
    if name not in parsed.sheet.columns:
        return nan
    values = [_value(name, group.rows, parsed) for group in groups]  # all of them, so that each conflict is reported
    return next((value for value in values if not isnan(value)), nan)


def _as_written(text: str, birth: Birth) -> str | float:
    """An elapsed time stays a number for the user, where it plainly is one."""
    if birth.timestamped or birth.times_of_day or (birth.in_minutes and doubtful_mark(text)):
        return text
    try:
        return AsWritten(text)
    except ValueError:
        return text


def _listed(numbers: Iterable[float]) -> str:
    return " and ".join(f"{number:.10g}" for number in sorted(numbers))


def _check_one_delivery(birth: Birth, exam_groups: Sequence[Group], parsed: ParsedRows) -> None:
    first_dilations = [row for row in exam_groups[0].rows if not isnan(parsed.values["dilation"][row])]
    restarts = not birth.timestamped and len(first_dilations) > 1
    for (before, after), group in zip(pairwise(birth.exams), exam_groups[1:], strict=True):
        if reason := second_delivery(before, after, restarts):
            problem = f"birth {birth.id} seems to span two deliveries: {reason}. Give each its own id"
            parsed.sheet.report(group.rows[0], problem)
            return


def _check_counts_rise(birth: Birth, exam_groups: Sequence[Group], sheet: Sheet) -> None:
    """Counts that fall are of something else, so none of the birth's is used."""
    last_count = 0.0
    has_fallen = False
    for exam, group in zip(birth.exams, exam_groups, strict=True):
        if isnan(exam.contractions):
            continue
        if exam.contractions < last_count:
            reason = f"contractions fall from {last_count:g} to {exam.contractions:g}"
            reason += "; expected a count since the first exam"
            sheet.report(group.rows[0], reason, skippable=True, column="contractions")
            has_fallen = True
        last_count = exam.contractions
    if has_fallen:
        birth.exams = [exam._replace(contractions=nan) for exam in birth.exams]
