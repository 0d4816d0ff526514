"""One labor that is charted by the clock alone, so that midnight has to be found in the order of its rows."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from math import isnan
from typing import NoReturn

from cervikit.core.errors import CervikitError
from cervikit.labor.birth import Birth
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.time_of_day import AM_OR_PM, PLACEHOLDER_DATE, with_colons
from cervikit.labor.reading.times import Moment

_DAY = 24
_HALF_DAY = 12
_MAX_FALL_CM = 2  # examiners differ by up to this
MAX_HOURS_OUTSIDE_EXAMS = 6  # for an event's time of day to be taken as on their day
_PLAINLY_A_CLOCK = re.compile(r"[0-9][:h][0-9]{2}|[0-9] ?[ap]\.?m|^0[0-9][.,]?[0-9]{2}$", re.IGNORECASE)
_WITH_HALF_OF_DAY = re.compile(r"(?P<clock>[0-9:.]+) ?(?P<half>[ap])\.?m\.?", re.IGNORECASE)


def hour_of_day(text: str) -> float | None:
    """20.5 for each of `20:30`, `2030` and `8:30 PM`. None for any other text."""
    text = PLACEHOLDER_DATE.sub("", text)
    twelve_hour = _WITH_HALF_OF_DAY.fullmatch(text)
    clock = with_colons(twelve_hour["clock"] if twelve_hour else text)
    if clock is None:
        return None
    hour, minute, *second = map(int, clock.split(":"))
    if twelve_hour:
        if not 1 <= hour <= _HALF_DAY:
            return None
        hour = hour % _HALF_DAY + (_HALF_DAY if twelve_hour["half"].lower() == "p" else 0)
    return hour % _DAY + minute / 60 + sum(second) / 3600


def is_one_labor_by_the_clock(sheet: Sheet, column: str) -> bool:
    if column != "time" or "date" in sheet.columns or len(set(sheet.births)) > 1:
        return False
    numeric = [text for text in set(sheet.columns[column]) if re.match("[0-9]", text)]
    on_a_clock = [text for text in numeric if _clock_hours(text) is not None]
    return len(on_a_clock) > len(numeric) / 2 and any(map(_PLAINLY_A_CLOCK.search, on_a_clock))


def read_clock_times(sheet: Sheet, dilations: Sequence[float]) -> list[Moment | None]:
    """In hours since the midnight before the first. Raises CervikitError where the rows don't show the day."""
    hours = sheet.parsed("time", _read, None)
    timed = [(row, hour) for row, hour in enumerate(hours) if hour is not None]
    found = [dilations[row] for row, _ in timed if not isnan(dilations[row])]
    if found and found[-1] < found[0] and not _is_oldest_first([hour for _, hour in timed], found):
        timed.reverse()
        found.reverse()
    texts = sheet.columns["time"]
    may_lack_pm = all(1 <= hour < _HALF_DAY + 1 and not AM_OR_PM.search(texts[row]) for row, hour in timed)
    moments: list[Moment | None] = [None] * len(hours)
    day = 0
    for (_, before), (row, hour) in pairwise([timed[0], *timed]):
        if hour < before:
            if may_lack_pm:
                _refuse(sheet, row, "may be after noon or after midnight")
            if before - hour < _HALF_DAY or _is_sorted_by_measure(sheet):
                _refuse(sheet, row, "runs backwards, and may or may not be on the next day")
            day += 1
        moments[row] = Moment(day * _DAY + hour, timestamped=False, has_offset=False, time_of_day=True)
    _check_long_gaps(sheet, [(row, moment.hours) for row, _ in timed if (moment := moments[row])], dilations)
    return moments


def place_event(text: str, birth: Birth) -> Moment:
    """The one time near the exams at which the clock showed this. Raises ValueError with the end of a sentence."""
    hour = _read(text)
    first = birth.exams[0].hours - MAX_HOURS_OUTSIDE_EXAMS
    last = birth.exams[-1].hours + MAX_HOURS_OUTSIDE_EXAMS
    candidates = [] if hour is None else [day * _DAY + hour for day in range(-1, int(last // _DAY) + 1)]
    near = [hours for hours in candidates if first <= hours <= last]
    if len(near) != 1:
        raise ValueError("could be on more than one day; give the exams and the event their dates")
    return Moment(near[0], timestamped=False, has_offset=False, time_of_day=True)


def _clock_hours(text: str) -> float | None:
    """A bare `8` is left out, because it may be elapsed hours."""
    return None if re.fullmatch("[0-9]{1,2}", text) else hour_of_day(text)


def _read(text: str) -> float | None:
    if text and _clock_hours(text) is None:
        raise ValueError("is not a time of day, as this labor's times are")
    return _clock_hours(text)


def _is_oldest_first(hours: Sequence[float], dilations: Sequence[float]) -> bool:
    """Whether the rows are oldest first, though the last dilation is below the first.

    A little less is an examiner's error. So is any, where the times can't be read as newest first.
    """
    is_forward = all((after - before) % _DAY < _HALF_DAY for before, after in pairwise(hours))
    rises_within_a_day = any(after > before for before, after in pairwise(hours))
    return is_forward and (rises_within_a_day or dilations[0] - dilations[-1] <= _MAX_FALL_CM)


def _is_sorted_by_measure(sheet: Sheet) -> bool:
    """Then the clock starts again with each measure."""
    runs = [measure for measure, _ in groupby(sheet.columns.get("measure", ()))]
    return len(runs) == len(set(runs)) > 1


def _check_long_gaps(sheet: Sheet, timed: Sequence[tuple[int, float]], dilations: Sequence[float]) -> None:
    """Rows that are out of order look like half a day without a row, or like a cervix that closes."""
    for (earlier, before), (row, after) in pairwise(timed):
        if after - before > _HALF_DAY and not dilations[row] > dilations[earlier]:
            _refuse(sheet, row, "may be before or after the row next to it")
    highest = 0.0
    for row, _ in timed:
        if dilations[row] < highest - _MAX_FALL_CM:
            raise CervikitError(
                f"{sheet.table.place(row)}: dilation {dilations[row]:g} cm follows {highest:g} cm. Correct the one "
                "that is mistyped, or add a column `date` if the rows are out of order"
            )
        highest = max(highest, dilations[row])


def _refuse(sheet: Sheet, row: int, reason: str) -> NoReturn:
    time = f"{sheet.heading('time')} {sheet.columns['time'][row]!r}"
    raise CervikitError(
        f"{sheet.table.place(row)}: {time} {reason}. Add a column `date`, or put the rows in order on a 24-hour clock"
    )
