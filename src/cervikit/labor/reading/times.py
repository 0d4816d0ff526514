"""Timestamps and elapsed hours, as hours on one clock. Nothing is guessed: not the day's place, a date or a zone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cervikit.core.errors import CervikitError
from cervikit.core.tables.numerals import DecimalMark, as_number

DateOrder = Literal["dmy", "mdy"]

_NUMERIC_DATE = re.compile(r"(?<![0-9:/.-])([0-9]{1,2})[/.-]([0-9]{1,2})[/.-]([0-9]{4}|[0-9]{2})(?![0-9:])")
_TIME_OF_DAY = re.compile(
    r"[0-9]:[0-9]{2}|[0-9]\s*[ap]\.?m|[ T][0-9]{4}(?:[0-9]{2})?(?:Z|[+-][0-9:]+)?$", re.IGNORECASE
)
_DURATION = re.compile(r"(?:([0-9]+) days?,? )?([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}")
# SAS writes 14MAR2026:20:00:00, and Oracle 14-MAR-26 08.00.00.000000 PM.
_DATABASE_DATE = re.compile(rf"([0-9]{{1,2}})-?({'|'.join(_MONTHS)})-?([0-9]{{4}}|[0-9]{{2}})[ :]+", re.IGNORECASE)
_DOTTED_TIME = re.compile(
    r"(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{2,4})[ T,-]+"
    r"(?P<hour>[0-9]{1,2})[.h](?P<minute>[0-5][0-9])(?:\.(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?(?![0-9])"
)
_REGION = re.compile(r" ([A-Za-z]+/[A-Za-z_/-]+)$")
_BARE_TIME_OF_DAY = re.compile(
    r"(?P<hour>[0-9]{1,2})(?:h|[:.,h](?P<minute>[0-5][0-9])(?:[:.](?P<second>[0-5][0-9]))?)?"
    r"|(?P<packed_hour>[0-9]{1,2})(?P<packed_minute>[0-5][0-9])"
)
_ZONES = {"GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5}
_ZONES |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_CHANGING_CLOCKS = ("America/New_York", "Europe/Berlin", "Australia/Sydney")
_CLOCKS_THAT_GO_BACK = (*_CHANGING_CLOCKS, "Europe/London", "Europe/Helsinki", "Pacific/Auckland")
_LATEST_CLOCK_CHANGE = 4  # o'clock
_EPOCH = datetime(1970, 1, 1)
_MAX_HOURS = 10_000


class Moment(NamedTuple):
    hours: float
    timestamped: bool
    has_offset: bool


@dataclass(frozen=True)
class Clock:
    date_order: DateOrder | None = None
    zone: ZoneInfo | None = None
    per_hour: int | None = None  # 1, 60 or 3600 where the heading says that the times are elapsed
    decimal_mark: DecimalMark | None = None

    @classmethod
    def of(
        cls, texts: Iterable[str], date_order: DateOrder | None, timezone: str | None, per_hour: int | None = None
    ) -> Self:
        """The order of day and month is taken from the dates that can be read only one way."""
        if date_order not in (None, "dmy", "mdy"):
            raise CervikitError(f"expected --date-order dmy or mdy, not {date_order!r}")
        try:
            zone = ZoneInfo(timezone) if timezone else None
        except (OSError, ValueError, ZoneInfoNotFoundError) as error:
            raise CervikitError(f"expected --timezone like Europe/Paris, not {timezone!r}") from error
        matches = (_NUMERIC_DATE.search(_usual_spelling(text)) for text in texts if not _ISO_TIMESTAMP.match(text))
        dates = {(int(match[1]), int(match[2])): match[0] for match in matches if match}
        if dates and not date_order:
            day_first = [text for (first, second), text in dates.items() if first > 12 >= second]
            month_first = [text for (first, second), text in dates.items() if second > 12 >= first]
            if day_first and month_first:
                raise ValueError(f"{day_first[0]} has the day first but {month_first[0]} has the month first")
            date_order = "dmy" if day_first else "mdy" if month_first else None
            if not date_order and (unclear := [text for (first, second), text in dates.items() if first != second]):
                raise ValueError(
                    f"{unclear[0]} is ambiguous: is the day or the month first? Give --date-order dmy or mdy"
                )
        return cls(date_order, zone, per_hour)

    def read(self, text: str) -> Moment:
        """Raises ValueError with the end of a sentence about the text."""
        if len(text) > 64:
            raise ValueError("is not a time")
        if (elapsed := self._elapsed(text)) is not None:
            if abs(elapsed) >= _MAX_HOURS:
                raise ValueError("is too large for elapsed hours; if it is a date, format it as one")
            return Moment(elapsed, False, False)
        zone = self.zone
        if region := _REGION.search(text):
            zone = _zone_named(region[1])
            text = text[: region.start()]
        when = self._timestamp(text)
        if when.tzinfo is None and zone:
            when = when.replace(tzinfo=zone)
            if when.utcoffset() != when.replace(fold=1).utcoffset():
                raise ValueError(f"came twice or never in {zone}, as the clocks changed; add its UTC offset")
        if when.tzinfo is None:
            return Moment((when - _EPOCH).total_seconds() / 3600, True, False)
        return Moment(when.timestamp() / 3600, True, True)

    def wall_hours(self, hours: float) -> float:
        """A timestamp's hours as the clock on the wall showed them."""
        offset = datetime.fromtimestamp(hours * 3600, self.zone).utcoffset() if self.zone else None
        return hours + offset.total_seconds() / 3600 if offset else hours

    def _elapsed(self, text: str) -> float | None:
        if ":" in text and _ISO_TIMESTAMP.match(text):
            return None
        if (number := as_number(text, mark=self.decimal_mark)) is not None:
            return number / (self.per_hour or 1)
        if (number := as_number(text, "h|hrs?|hours?")) is not None:
            return number
        if (number := as_number(text, "mins?|minutes?", self.decimal_mark)) is not None and "," not in text:
            return number / 60
        if (self.per_hour == 1 or "day" in text) and (match := _DURATION.fullmatch(text)):
            days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
            return 24 * days + hours + minutes / 60 + seconds / 3600
        return None

    def _timestamp(self, text: str) -> datetime:
        if not _ISO_TIMESTAMP.match(text):
            text = _usual_spelling(text)
        if match := _NUMERIC_DATE.search(text):
            day, month = (match[2], match[1]) if self.date_order == "mdy" else (match[1], match[2])
            year = match[3] if len(match[3]) == 4 else f"20{match[3]}"
            text = f"{year}-{month:0>2}-{day:0>2} {(text[: match.start()] + text[match.end() :]).strip(' ,T')}".strip()
        if not _TIME_OF_DAY.search(text):
            raise ValueError("is neither elapsed hours nor a date with a time of day")
        if "m" in text.casefold():
            return _spelled_out(text)  # fromisoformat passes over a PM that stands before an offset
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return _spelled_out(text)


def time_of_day(text: str) -> str | None:
    """20:30 for each of `20:30`, `20.30`, `20h30` and `2030`. None for `20.3`, which could be 20:18 as well."""
    match = _BARE_TIME_OF_DAY.fullmatch(text)
    if match is None:
        return None
    hour = int(match["hour"] or match["packed_hour"])
    minute = int(match["minute"] or match["packed_minute"] or 0)
    if (hour, minute) > (24, 0):
        return None
    return f"{hour:02}:{minute:02}:{match['second']}" if match["second"] else f"{hour:02}:{minute:02}"


def _usual_spelling(text: str) -> str:
    """With a database's date in ISO order, and colons in the time of day."""
    if match := _DATABASE_DATE.match(text):
        year = match[3] if len(match[3]) == 4 else f"20{match[3]}"
        text = f"{year}-{_MONTHS.index(match[2].lower()) + 1:02}-{match[1]:0>2} {text[match.end() :]}"
    if match := _DOTTED_TIME.match(text):
        text = f"{match['date']} {match['hour']:0>2}:{match['minute']}:{match['second'] or '00'}{text[match.end() :]}"
    return text


@cache
def _zone_named(name: str) -> ZoneInfo:
    """Oracle writes a region in capitals."""
    for known in available_timezones():
        if known.casefold() == name.casefold():
            return ZoneInfo(known)
    raise ValueError("names a time zone that is not known")


def _spelled_out(text: str) -> datetime:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None and name not in _ZONES:
            raise ValueError(name)
        return _ZONES[name] * 3600 if name and seconds is None else seconds

    # dateutil reads "UTC+2" the POSIX way, as two hours behind.
    text, next_day = re.subn(r"(?<=[ T])24:00", "00:00", re.sub(r"(?:UTC|GMT)(?=[+-])", "", text))
    try:
        # Whatever the text leaves out comes from the default, so two defaults expose it.
        first, second = (
            parser.parse(text, default=datetime(2000 + 4 * step, 1 + 2 * step, 1 + step), tzinfos=offset)
            for step in (0, 1)
        )
    except (ValueError, OverflowError) as error:
        raise ValueError("is not a date and time that could be understood") from error
    if first != second:
        raise ValueError("lacks a full date; add one, or head the column `hours` if it is elapsed time")
    return first + timedelta(days=next_day)


def may_span_clock_change(first: float, last: float) -> bool:
    """Whether the clocks change between these local times in North America, Europe or Australia."""
    start, end = _local(first), _local(last)
    return any(zone.utcoffset(start) != zone.utcoffset(end) for zone in map(ZoneInfo, _CHANGING_CLOCKS))


def is_repeated_hour(first: float, last: float) -> bool:
    """Whether both local times lie in an hour that comes twice somewhere, as the clocks go back."""
    if last % 24 >= _LATEST_CLOCK_CHANGE:
        return False
    times = (_local(first), _local(last))
    return any(
        all(when.replace(tzinfo=zone).dst() and not when.replace(tzinfo=zone, fold=1).dst() for when in times)
        for zone in map(ZoneInfo, _CLOCKS_THAT_GO_BACK)
    )


def _local(hours: float) -> datetime:
    return _EPOCH + timedelta(hours=hours)
