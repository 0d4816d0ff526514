"""Which of the exams table's columns hold the time, where it is spread over several."""

import re
from collections.abc import Sequence

from cervikit.core.errors import CervikitError
from cervikit.core.tables.headings import plain
from cervikit.core.tables.numerals import as_number
from cervikit.labor.reading.columns import TIME_COLUMNS
from cervikit.labor.reading.sheet import Sheet
from cervikit.labor.reading.time_order import courses_of, most_start_at_zero
from cervikit.labor.reading.times import Clock, time_of_day

_HAS_TIME_OF_DAY = re.compile(r"[0-9]:[0-9]{2}")
_MIDNIGHT = re.compile(r"[ T:]00[:.]00(?:[:.]00(?:\.0+)?)?$| 12[:.]00(?:[:.]00(?:\.0+)?)? ?AM$", re.IGNORECASE)
_PLACEHOLDER_DATE = re.compile(r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[ T]")  # what programs give a bare time
_HAS_DATE = re.compile(
    r"[0-9][/-][0-9]+[/-][0-9]|\.[0-9]{2,4} +[0-9]|[0-9]{8}[ T]|[a-z]{3}.*[0-9].*[:.][0-9]", re.IGNORECASE
)
AM_OR_PM = re.compile(r"[ap]\.?m\b", re.IGNORECASE)
_MIN_TELLING_BIRTHS = 3


def chosen_column(sheet: Sheet) -> str:
    """The one that the user mapped, or else the first that the table has."""
    present = [name for name in TIME_COLUMNS if name in sheet.columns]
    return next((name for name in present if name in sheet.charting.columns and name != "date"), present[0])


def join_hours_and_minutes(sheet: Sheet) -> list[str]:
    """Whole hours beside the minutes past them are one time. Returns the columns that were joined to another."""
    columns = sheet.columns
    if not columns.keys() >= {"hours", "minutes"}:
        return []
    pairs = list(zip(columns["hours"], columns["minutes"], strict=True))
    if not all(hour.isdecimal() and minute.isdecimal() and int(minute) < 60 for hour, minute in pairs if hour):
        return []
    columns["hours"] = [f"{hour}:{minute:0>2}" if hour else "" for hour, minute in pairs]
    del columns["minutes"]
    return ["minutes"]


def join_date(sheet: Sheet, dilations: Sequence[float]) -> list[str]:
    """Put each date and its time of day together as `time`. Returns the columns that were joined."""
    columns = sheet.columns
    if "date" not in columns:
        return []
    column = chosen_column(sheet)
    if column in ("date", "minutes") or not _are_times_of_day(sheet, column, dilations):
        return []
    columns["time"] = [_joined(day, time) for day, time in zip(columns["date"], columns[column], strict=True)]
    if column != "time":
        del columns[column]
    return ["date", column]


def _joined(day: str, time: str) -> str:
    time = _PLACEHOLDER_DATE.sub("", time)
    if not day or _HAS_DATE.search(time):
        return time
    day = _MIDNIGHT.sub("", day)
    return f"{day} {time_of_day(time) or time}" if time else day


def _are_times_of_day(sheet: Sheet, column: str, dilations: Sequence[float]) -> bool:
    """Whether the times beside a date are the clock's, and not elapsed."""
    days = sheet.columns["date"]
    texts = sheet.columns[column]
    written = set(texts) - {""}
    heading = plain(sheet.heading(column))
    if column == "time" and not all(as_number(text) is not None for text in written):
        return True
    if "elapsed" in heading or any(_HAS_TIME_OF_DAY.search(_MIDNIGHT.sub("", day)) for day in set(days)):
        return False
    if any(AM_OR_PM.search(text) for text in written):
        return True
    if not all(map(time_of_day, written)):
        return False
    courses = courses_of(sheet.births, list(map(_hours_since_midnight, texts)), dilations)
    if most_start_at_zero(courses):
        return False
    if any(re.match("0[0-9]|[0-9]{3}", text) for text in written):
        return True
    overnight = [sorted(course) for course in courses.values() if len({days[point.row] for point in course}) > 1]
    clock = sheet.clock("date") if overnight else Clock()
    if any(_dates_fall([days[point.row] for point in course], clock) for course in overnight):
        return True
    # On the clock, each of those births would have a day or more between two exams.
    if len(overnight) >= _MIN_TELLING_BIRTHS:
        return False
    is_headed_as_clock = column == "time" or not heading.startswith(("hours", "time"))
    if overnight and not is_headed_as_clock:
        raise CervikitError(
            f"{sheet.table.label}: {sheet.heading(column)} could be the time of day or elapsed hours; "
            "head the column `time` for the one, or `elapsed hours` for the other"
        )
    return is_headed_as_clock


def _dates_fall(days: Sequence[str], clock: Clock) -> bool:
    """Whether a later one of these dates is earlier. In the order of elapsed hours, none can be."""
    try:
        noons = [clock.read(_joined(day, "12")).hours for day in days]
    except ValueError:
        return True  # so that the dates are read, and the wrong one is reported
    return noons != sorted(noons)


def _hours_since_midnight(text: str) -> float | None:
    if (clock := time_of_day(text)) is None:
        return None
    hour, minute = clock.split(":")[:2]
    return int(hour) + int(minute) / 60
