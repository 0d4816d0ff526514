"""The exams table's times, in the reading that its rows bear out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NoReturn

from cervikit.core.errors import CervikitError
from cervikit.core.tables.headings import plain
from cervikit.core.tables.numerals import DecimalMark, as_number, decimal_mark, doubtful_mark
from cervikit.labor.reading.columns import ELAPSED, TIME_COLUMNS
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.time_columns import AM_OR_PM, chosen_column, join_date, join_hours_and_minutes
from cervikit.labor.reading.time_order import (
    Courses,
    Doubt,
    Point,
    Rival,
    courses_of,
    disorder,
    find_doubts,
    most_start_at_zero,
)
from cervikit.labor.reading.times import Clock, Moment, is_repeated_hour, time_of_day

_DAY = 24
_HALF_DAY = 12
_ONE_O_CLOCK = 100  # as HHMM without its leading zero
_NOON = 1200
_MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
_MAX_USUAL_GAP_HOURS = 15  # as the median between a table's exams
_MAX_USUAL_CM_AN_HOUR = 15  # a labor that is timed in days seems to make 24
_MIN_FRACTIONS_BELOW_60 = 6  # so many decimal hours would rarely all end below .60
_ADD_THE_DATE = (
    "may be a time of day. If so, add a column `date`, and write times as 20:30. "
    "If it is elapsed time, head the column `hours` or `minutes`, with each birth from 0"
)


@dataclass(frozen=True)
class ExamTimes:
    """`moments` are by row, and None where the time is empty or wrong. `column` is the one that they came from."""

    column: str
    moments: list[Moment | None]
    notes: list[str]


def read_exam_times(sheet: Sheet, dilations: Sequence[float]) -> ExamTimes:
    """A doubt about the whole column is an error. One about a single birth is reported as its problem."""
    present = [name for name in TIME_COLUMNS if name in sheet.columns]
    joined = join_hours_and_minutes(sheet) + join_date(sheet, dilations)
    column = chosen_column(sheet)
    moments = sheet.moments(column, ELAPSED.get(column), _decimal_mark(sheet, column, dilations))
    hours = [None if moment is None else moment.hours for moment in moments]
    _check_elapsed(sheet, column, courses_of(sheet.births, _only(hours, moments, timestamped=False), dilations))
    _check_timestamps(
        sheet, column, moments, courses_of(sheet.births, _only(hours, moments, timestamped=True), dilations)
    )
    unused = [sheet.heading(name) for name in present if name != column and name not in joined]
    notes = [f"Times were read from {sheet.heading(column)}, not from {' or '.join(unused)}."] if unused else []
    return ExamTimes(column, moments, notes)


def _decimal_mark(sheet: Sheet, column: str, dilations: Sequence[float]) -> DecimalMark | None:
    """Whether `1,080` minutes are over a thousand or just over one. No labor lasts a thousand hours."""
    texts = sheet.columns[column]
    doubtful = next((text for text in dict.fromkeys(texts) if doubtful_mark(text)), None)
    if column != "minutes" or doubtful is None:
        return None
    if mark := decimal_mark(set(texts)):
        return mark
    as_point, as_comma = (
        disorder(courses_of(sheet.births, [as_number(text, mark=mark) for text in texts], dilations)) for mark in _MARKS
    )
    if as_point == as_comma:
        _refuse(
            sheet, column, texts.index(doubtful), "could have thousands or decimals; write it without the separator"
        )
    return "." if as_point < as_comma else ","


def _check_elapsed(sheet: Sheet, column: str, courses: Courses) -> None:
    """Times of day without their date are numbers too, and so are minutes or days under the heading `time`."""
    if not courses:
        return
    texts = sheet.columns[column]
    points = [point for course in courses.values() for point in course]
    rivals: list[Rival] = []
    if column != "minutes" and not most_start_at_zero(courses):
        if clock_like := _written_like_a_clock(sheet, column, [texts[point.row] for point in points]):
            _refuse(sheet, column, texts.index(clock_like), _ADD_THE_DATE)
        hours = [point.hours for point in points]
        if min(hours) >= 0 and max(hours) <= _DAY:
            rivals.append(Rival(lambda before, after: before.hours - after.hours >= _DAY / 2, _ADD_THE_DATE))
        if min(hours) >= 1 and max(hours) < _HALF_DAY + 1:
            rivals.append(Rival(lambda before, after: before.hours - after.hours >= _HALF_DAY / 2, _ADD_THE_DATE))
        if (
            all(texts[point.row].isdecimal() and time_of_day(texts[point.row]) for point in points)
            and max(hours) >= _ONE_O_CLOCK
        ):
            rivals.append(Rival(lambda before, after: before.hours - after.hours >= _NOON, _ADD_THE_DATE))
    for doubt in find_doubts(courses, rivals, bare=True):
        if doubt.rival:
            _refuse(sheet, column, doubt.row, f"makes the labor run backwards, so it {doubt.rival.advice}")
        _report_backwards(sheet, column, doubt, "Elapsed time must count up")
    _check_pace(sheet, column, courses)


def _written_like_a_clock(sheet: Sheet, column: str, texts: list[str]) -> str:
    """A cell that shows the column to hold times of day such as 0830 or 14.45, if there is one."""
    numbers = {text: number for text in texts if (number := as_number(text)) is not None}
    if not numbers or not all(time_of_day(text) or time_of_day(f"{number:.2f}") for text, number in numbers.items()):
        return ""
    if padded := [text for text in numbers if re.match("0[0-9]", text)]:
        return padded[0]
    if column == "hours" and plain(sheet.heading(column)) != "hour":
        return ""
    if all(re.fullmatch("[0-9]{3,4}", text) for text in numbers):
        return texts[0]
    # Halves and quarters are as usual in decimal hours as on a clock.
    telling = [text for text, number in numbers.items() if round(100 * number) % 25]
    has_two_decimals = all(re.search("[.,][0-9]{2}$", text) for text in numbers)
    return telling[0] if len(telling) >= (1 if has_two_decimals else _MIN_FRACTIONS_BELOW_60) else ""


def _check_pace(sheet: Sheet, column: str, courses: Courses) -> None:
    """Under a wrong unit, the rows are in order but the labors absurdly slow or fast."""
    texts = sheet.columns[column]
    steps = [step for course in courses.values() for step in pairwise(sorted(course)) if step[0].hours < step[1].hours]
    if len(steps) < 2 or not all(as_number(texts[after.row]) is not None for _, after in steps):
        return
    gap = median(after.hours - before.hours for before, after in steps)
    speed = median((after.dilation - before.dilation) / (after.hours - before.hours) for before, after in steps)
    is_unit_stated = column != "time" and most_start_at_zero(courses)
    if (gap >= _MAX_USUAL_GAP_HOURS and not is_unit_stated) or speed > _MAX_USUAL_CM_AN_HOUR:
        unit = "minutes" if column == "minutes" else "hours"
        reason = f"would, in elapsed {unit}, put exams {gap:.2g} hours apart as a rule, so it {_ADD_THE_DATE}"
        _refuse(sheet, column, steps[0][1].row, reason)


def _check_timestamps(sheet: Sheet, column: str, moments: Sequence[Moment | None], courses: Courses) -> None:
    local = {row for row, moment in enumerate(moments) if moment and not moment.has_offset}
    texts = sheet.columns[column]

    def is_same_date(before: Point, after: Point) -> bool:
        return wall[before.row] // _DAY == wall[after.row] // _DAY

    def lacks_next_date(before: Point, after: Point) -> bool:
        return before.hours - after.hours >= _DAY / 2 and is_same_date(before, after)

    def lacks_pm(before: Point, after: Point) -> bool:
        return _HALF_DAY / 2 <= before.hours - after.hours < _HALF_DAY

    def repeats_an_hour(before: Point, after: Point) -> bool:
        return 0 < before.hours - after.hours < 1 and after.row in local and is_repeated_hour(after.hours, before.hours)

    clock = Clock.of((), None, sheet.charting.timezone)
    wall = {point.row: clock.wall_hours(point.hours) for course in courses.values() for point in course}
    if len(set(wall.values())) > 1 and all(hours % _DAY == 0 for hours in wall.values()):
        _refuse(sheet, column, min(wall), "is at midnight, like every other, so the times of day have been lost")
    rivals = [
        Rival(repeats_an_hour, "The clocks may have gone back that night: add the UTC offsets"),
        Rival(lacks_next_date, "Midnight may have passed: give each row its own date"),
    ]
    is_twelve_hour_clock = all(1 <= hours % _DAY < _HALF_DAY + 1 for hours in wall.values())
    if is_twelve_hour_clock and not any(AM_OR_PM.search(texts[row]) for row in wall):
        rivals.append(Rival(lacks_pm, "The clock may have 12 hours: add AM and PM"))
    for doubt in find_doubts(courses, rivals, bare=False):
        _report_backwards(sheet, column, doubt, doubt.rival.advice if doubt.rival else "Check its date")


def _only(hours: Sequence[float | None], moments: Sequence[Moment | None], *, timestamped: bool) -> list[float | None]:
    pairs = zip(hours, moments, strict=True)
    return [value if moment and moment.timestamped == timestamped else None for value, moment in pairs]


def _report_backwards(sheet: Sheet, column: str, doubt: Doubt, advice: str) -> None:
    if doubt.in_dilation:
        reason = f"puts the end of the labor before its start. {advice}"
    else:
        reason = f"runs backwards, though the dilations are in order. {advice}, or sort the rows by time if it is right"
    sheet.report(doubt.row, f"{sheet.heading(column)} {sheet.columns[column][doubt.row][:40]!r} {reason}")


def _refuse(sheet: Sheet, column: str, row: int, reason: str) -> NoReturn:
    raise CervikitError(
        f"{sheet.table.place(row)}: {sheet.heading(column)} {sheet.columns[column][row][:40]!r} {reason}"
    )
