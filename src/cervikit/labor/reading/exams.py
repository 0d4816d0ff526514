"""The exams table, wide or long, as births whose exams are in order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cervikit.core.errors import CervikitError
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.headings import Heading
from cervikit.core.tables.reading import NoHeader, listed
from cervikit.labor.birth import Birth
from cervikit.labor.reading import one_labor
from cervikit.labor.reading.assembly import ParsedRows, TimedRow, assemble
from cervikit.labor.reading.columns import EXAM_COLUMNS, FIFTHS_HINT, THIRDS_HINT, TIME_COLUMNS, Charting
from cervikit.labor.reading.exam_times import read_exam_times
from cervikit.labor.reading.exam_values import read_exam_values
from cervikit.labor.reading.flowsheet import is_flowsheet, known_measures, widen
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.times import Moment
from cervikit.labor.reading.values import StationScale

_WHAT = "the exams table"
_LAYOUTS = [(time, *rest) for rest in (["dilation"], ["measure", "value"], ["sve"]) for time in TIME_COLUMNS]


class ExamsRead(NamedTuple):
    """`births` are those that have an exam. `moments` are by row, and `station` is the scale of a bare one."""

    births: list[Birth]
    parsed: ParsedRows
    moments: list[Moment | None]
    station: StationScale


def open_exams(source: TableLike, charting: Charting) -> Sheet:
    """A table without `birth` is one labor."""
    try:
        return Sheet(source, EXAM_COLUMNS, [("birth", *layout) for layout in _LAYOUTS], charting, _WHAT)
    except NoHeader as lacking:
        if "birth" in charting.columns:
            raise
        try:
            sheet = Sheet(source, EXAM_COLUMNS, _LAYOUTS, charting, _WHAT, only_birth=one_labor.id_of(source))
        except NoHeader:
            raise lacking from None
    one_labor.check_no_ids(source, sheet, EXAM_COLUMNS)
    return sheet


def read_exams(sheet: Sheet) -> ExamsRead:
    """Problems and notes are left on the sheet."""
    _check_sheets_agree(sheet)
    station_headings = sheet.table.headings("station")
    measures = None
    if is_flowsheet(sheet):
        labels = known_measures(sheet)
        measures = widen(sheet, labels)
        station_headings += [label for label in labels if label.column == "station"]
    station = _station_scale(sheet, station_headings)
    values = read_exam_values(sheet, station)
    times = read_exam_times(sheet, values["dilation"])
    parsed = ParsedRows(sheet, values, measures, written_times=sheet.columns[times.column])

    births: dict[str, Birth] = {}
    rows = defaultdict(list)
    for index, (birth_id, moment) in enumerate(zip(sheet.births, times.moments, strict=True)):
        if measures and not measures[index]:
            continue
        if moment is None:
            if not parsed.written_times[index]:
                sheet.report(index, "the time is empty", skippable=True)
            continue
        if birth_id not in births:
            in_minutes = times.column == "minutes"
            births[birth_id] = Birth(
                birth_id, [], moment.timestamped, moment.has_offset, in_minutes, times_of_day=moment.time_of_day
            )
        if sheet.on_clock_of(births[birth_id], index, moment):
            rows[birth_id].append(TimedRow(moment.hours, index))
    for birth in births.values():
        assemble(birth, rows[birth.id], parsed)
    examined = [birth for birth in births.values() if birth.exams]
    if measures is None and (between := sum(len({entry.hours for entry in birth.entries}) for birth in examined)):
        sheet.notes.append(f"Rows with no finding, which are no exams but count from their own time: {between}.")
    if not sheet.has_ids:
        one_labor.check_one_course(sheet, examined)
    _account_for_unexamined(sheet, set(sheet.births) - {birth.id for birth in examined})
    return ExamsRead(examined, parsed, times.moments, station)


def _account_for_unexamined(sheet: Sheet, ids: set[str]) -> None:
    """A birth whose every exam was unreadable is lost, whatever may be skipped."""
    sheet.problems = [
        problem._replace(skippable=False) if problem.birth in ids else problem for problem in sheet.problems
    ]
    if without_reason := ids - {problem.birth for problem in sheet.problems if problem.fatal}:
        sheet.notes.append(f"Births that have rows but no exam: {len(without_reason)}.")


def _check_sheets_agree(sheet: Sheet) -> None:
    """A workbook's sheets are read as one table, so they must give their times and dilations in the same columns."""
    first, *others = sheet.table.parts
    essential = {*TIME_COLUMNS, "dilation"}
    for other in others:
        if differing := sorted(essential & (first.headings.keys() ^ other.headings.keys())):
            raise CervikitError(
                f"{sheet.table.label}: only one of the sheets {first.sheet} and {other.sheet} has a column "
                f"{differing[0]}; give them the same columns, or hide one"
            )


def _station_scale(sheet: Sheet, headings: Sequence[Heading]) -> StationScale:
    """The one that the headings state, or else the option's."""
    scales: set[StationScale] = set()
    for heading in headings:
        if re.search(THIRDS_HINT, heading.hint):
            scales.add("thirds")
        elif re.search(FIFTHS_HINT, heading.hint):
            scales.add("fifths")
        else:
            scales.add(sheet.charting.station_scale)
    if len(scales) > 1:
        names = listed([heading.text for heading in headings])
        raise CervikitError(f"{sheet.table.label}: the stations are not all on one scale: {names}")
    return scales.pop() if scales else sheet.charting.station_scale
