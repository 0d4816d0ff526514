"""Timestamps and elapsed hours, as hours on one clock. Nothing is guessed: not the day's place, a date or a zone."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import MAXYEAR, MINYEAR, datetime, timedelta, timezone
from functools import cache
from typing import Literal, NamedTuple, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cervikit.core.errors import CervikitError
from cervikit.core.tables.numerals import DecimalMark, as_number

DateOrder = Literal["dmy", "mdy"]

EPOCH = datetime(1970, 1, 1)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
HL7_TIMESTAMP = re.compile(  # 202603142200, perhaps with seconds and an offset
    r"(?P<year>(?:19|20)[0-9]{2})(?P<month>0[1-9]|1[0-2])(?P<day>[0-3][0-9])"
    r"(?P<hour>[0-2][0-9])(?P<minute>[0-5][0-9])(?P<second>[0-5][0-9](?:\.[0-9]+)?)?(?P<offset>Z|[+-][0-9]{4})?"
)
_ISO_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}")
_NUMERIC_DATE = re.compile(
    r"(?<![0-9:/.-])(?P<first>[0-9]{1,2})[/.-](?P<second>[0-9]{1,2})[/.-](?P<year>[0-9]{4}|[0-9]{2})(?![0-9:])"
)
# SAS writes 14MAR2026:20:00:00, and Oracle 14-MAR-26 08.00.00.000000 PM.
_DATABASE_DATE = re.compile(
    rf"(?P<day>[0-9]{{1,2}})-?(?P<month>{'|'.join(MONTHS)})-?(?P<year>[0-9]{{4}}|[0-9]{{2}})[ :]+", re.IGNORECASE
)
_DATE_IN_DIGITS = r"(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{2,4})"
_DOTTED_TIME = re.compile(  # 20.30 or 20h30
    rf"{_DATE_IN_DIGITS}[ T,-]+"
    r"(?P<hour>[0-9]{1,2})[.h](?P<minute>[0-5][0-9])(?:\.(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?(?![0-9])"
)
_PACKED_TIME = re.compile(rf"{_DATE_IN_DIGITS}[ T,]+(?P<hour>[0-2][0-9])(?P<minute>[0-5][0-9])(?![0-9])")  # 2030
_HAS_TIME_OF_DAY = re.compile(
    r"[0-9]:[0-9]{2}|[0-9]\s*[ap]\.?m|[ T][0-9]{4}(?:[0-9]{2})?(?:Z|[+-][0-9:]+)?$", re.IGNORECASE
)
_END_OF_DAY = re.compile(r"(?<=[ T])24:?00")
_DURATION = re.compile(r"(?:([0-9]+) days?,? )?([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_REGION = re.compile(r" ([A-Za-z]+/[A-Za-z_/-]+)$")
_ZONE_ABBREVIATION = re.compile(r" \(?([A-Z]{2,4}T|UTC)\)?$")
_OFFSET_HOURS = {
    "UTC": 0,
    "GMT": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
# As zones, these never change their clocks, though most who name them mean a place that does.
_PLACE_OR_FIXED_ZONE = {
    "EST": "America/New_York or Etc/GMT+5",
    "MST": "America/Denver or America/Phoenix",
    "GMT": "Europe/London or UTC",
}
_MAX_ELAPSED_HOURS = 10_000  # a spreadsheet's number for a date is larger
_MAX_TEXT_LENGTH = 64


class Moment(NamedTuple):
    """Hours since 1970 if it is `timestamped` (in UTC if it `has_offset`), and otherwise elapsed hours.

    A `time_of_day` had no date, and is in hours since the midnight before its labor's first row.
    """

    hours: float
    timestamped: bool
    has_offset: bool
    time_of_day: bool = False


@dataclass(frozen=True)
class Clock:
    """How to read one column of times."""

    date_order: DateOrder | None = None
    zone: ZoneInfo | None = None
    per_hour: int | None = None  # 1 or 60, where the heading says that the times are elapsed hours or minutes
    decimal_mark: DecimalMark | None = None

    @classmethod
    def of(
        cls, texts: Iterable[str], date_order: DateOrder | None, timezone: str | None, per_hour: int | None = None
    ) -> Self:
        """Raises CervikitError for a wrong option, and ValueError if nothing settles the order of day and month."""
        if date_order not in (None, "dmy", "mdy"):
            raise CervikitError(f"expected --date-order dmy or mdy, not {date_order!r}")
        if timezone and (meant := _PLACE_OR_FIXED_ZONE.get(timezone.upper())):
            raise CervikitError(f"expected --timezone like {meant}: {timezone!r} leaves open whether the clocks change")
        try:
            zone = ZoneInfo(timezone) if timezone else None
        except (OSError, ValueError, ZoneInfoNotFoundError) as error:
            raise CervikitError(f"expected --timezone like Europe/Paris, not {timezone!r}") from error
        return cls(date_order or _date_order_of(texts), zone, per_hour)

    def read(self, text: str) -> Moment:
        """Raises ValueError with the end of a sentence about the text."""
        if len(text) > _MAX_TEXT_LENGTH:
            raise ValueError("is not a time")
        elapsed = self._elapsed(text)
        if elapsed is not None:
            if abs(elapsed) >= _MAX_ELAPSED_HOURS:
                raise ValueError("is too large for elapsed hours; if it is a date, format it as one")
            return Moment(elapsed, timestamped=False, has_offset=False)
        when = self._zoned_timestamp(text)
        if when.year in (MINYEAR, MAXYEAR):
            raise ValueError("is what databases write for no date")
        if when.tzinfo is None:
            return Moment((when - EPOCH).total_seconds() / 3600, timestamped=True, has_offset=False)
        return Moment(when.timestamp() / 3600, timestamped=True, has_offset=True)

    def as_written(self, text: str) -> datetime:
        """A timestamp, with a UTC offset only if the text itself gives one. Raises ValueError like `read`."""
        with suppress(ValueError):  # only this clock's zone may know the text's abbreviation
            local = replace(self, zone=None)._zoned_timestamp(text)
            if local.tzinfo is None:
                return local
        return self._zoned_timestamp(text)

    def wall_hours(self, hours: float) -> float:
        """A timestamp's hours as the clock on the wall showed them."""
        offset = datetime.fromtimestamp(hours * 3600, self.zone).utcoffset() if self.zone else None
        return hours + offset.total_seconds() / 3600 if offset else hours

    def _elapsed(self, text: str) -> float | None:
        if _ISO_TIMESTAMP.match(text) or HL7_TIMESTAMP.fullmatch(text):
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

    def _zoned_timestamp(self, text: str) -> datetime:
        """In the zone that the text names, or else in this clock's if it has one."""
        zone = self.zone
        if text[-1:].isalpha() or text.endswith(")"):
            if abbreviation := _ZONE_ABBREVIATION.search(text):
                return self._in_abbreviated_zone(self._timestamp(text[: abbreviation.start()]), abbreviation[1])
            if region := _REGION.search(text):
                zone = _zone_named(region[1])
                text = text[: region.start()]
        when = self._timestamp(text)
        if when.tzinfo is None and zone:
            when = when.replace(tzinfo=zone)
            if when.utcoffset() != when.replace(fold=1).utcoffset():
                raise ValueError(f"came twice or never in {zone}, as the clocks changed; add its UTC offset")
        return when

    def _in_abbreviated_zone(self, when: datetime, abbreviation: str) -> datetime:
        """This clock's zone is asked first, because CST is China's as well as Chicago's."""
        if when.tzinfo:
            return when
        if self.zone:
            for fold in (0, 1):
                local = when.replace(tzinfo=self.zone, fold=fold)
                if local.tzname() == abbreviation:
                    return local
        if abbreviation not in _OFFSET_HOURS:
            raise ValueError(f"is in {abbreviation}, which is not known; give the --timezone that it belongs to")
        return when.replace(tzinfo=timezone(timedelta(hours=_OFFSET_HOURS[abbreviation])))

    def _timestamp(self, text: str) -> datetime:
        if not _ISO_TIMESTAMP.match(text):
            text = self._with_iso_date(_usual_spelling(text))
        if not _HAS_TIME_OF_DAY.search(text):
            raise ValueError("is neither elapsed hours nor a date with a time of day")
        if "m" in text.casefold():
            return _parse_freely(text)  # fromisoformat passes over a PM that stands before an offset
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return _parse_freely(text)

    def _with_iso_date(self, text: str) -> str:
        date = _NUMERIC_DATE.search(text)
        if date is None:
            return text
        if self.date_order == "mdy":
            month, day = date.group("first", "second")
        else:
            day, month = date.group("first", "second")
        rest = (text[: date.start()] + text[date.end() :]).strip(" ,").removeprefix("T")
        return f"{_full_year(date['year'])}-{month:0>2}-{day:0>2} {rest}".strip()


def iso_text(when: datetime) -> str:
    """Such as `2026-03-14 20:30`, with any seconds and UTC offset."""
    return when.isoformat(" ", "auto" if when.second or when.microsecond else "minutes")


def _date_order_of(texts: Iterable[str]) -> DateOrder | None:
    """From the dates that can be read only one way. None if no date needs an order."""
    dates = {}
    for text in texts:
        if not _ISO_TIMESTAMP.match(text) and (date := _NUMERIC_DATE.search(_usual_spelling(text))):
            dates[int(date["first"]), int(date["second"])] = date[0]
    day_first = [text for (first, second), text in dates.items() if first > 12 >= second]
    month_first = [text for (first, second), text in dates.items() if second > 12 >= first]
    if day_first and month_first:
        raise ValueError(f"{day_first[0]} has the day first but {month_first[0]} has the month first")
    if day_first:
        return "dmy"
    if month_first:
        return "mdy"
    if unclear := [text for (first, second), text in dates.items() if first != second]:
        raise ValueError(f"{unclear[0]} is ambiguous: is the day or the month first? Give --date-order dmy or mdy")
    return None


def _usual_spelling(text: str) -> str:
    """With a database's date in ISO order, and colons in the time of day."""
    if hl7 := HL7_TIMESTAMP.fullmatch(text):
        day = f"{hl7['year']}-{hl7['month']}-{hl7['day']}"
        return f"{day} {hl7['hour']}:{hl7['minute']}:{hl7['second'] or '00'}{hl7['offset'] or ''}"
    if date := _DATABASE_DATE.match(text):
        month = MONTHS.index(date["month"].lower()) + 1
        text = f"{_full_year(date['year'])}-{month:02}-{date['day']:0>2} {text[date.end() :]}"
    if time := _DOTTED_TIME.match(text) or _PACKED_TIME.match(text):
        second = time.groupdict().get("second") or "00"
        text = f"{time['date']} {time['hour']:0>2}:{time['minute']}:{second}{text[time.end() :]}"
    return text


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"20{year}"


@cache
def _zone_named(name: str) -> ZoneInfo:
    """Oracle writes a region in capitals."""
    for known in available_timezones():
        if known.casefold() == name.casefold():
            return ZoneInfo(known)
    raise ValueError("names a time zone that is not known")


def _parse_freely(text: str) -> datetime:
    """With dateutil, which is slow, and which must be kept from guessing."""
    from dateutil import parser

    text = re.sub(r"(?:UTC|GMT)(?=[+-])", "", text)  # dateutil reads "UTC+2" the POSIX way, as two hours behind
    is_end_of_day = _END_OF_DAY.search(text) is not None
    text = _END_OF_DAY.sub("00:00", text)
    try:
        # Whatever the text leaves out comes from the default, so two defaults expose it.
        when = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_offset_seconds)
        with_other_default = parser.parse(text, default=datetime(2004, 3, 2), tzinfos=_offset_seconds)
    except (ValueError, OverflowError) as error:
        raise ValueError("is not a date and time that could be understood") from error
    if when != with_other_default:
        raise ValueError("lacks a full date; add one, or head the column `hours` if it is elapsed time")
    return when + timedelta(days=1) if is_end_of_day else when


def _offset_seconds(name: str | None, seconds: int | None) -> int | None:
    """For dateutil, which would otherwise drop a zone that it does not know."""
    if not name or seconds is not None:
        return seconds
    if name not in _OFFSET_HOURS:
        raise ValueError(name)
    return _OFFSET_HOURS[name] * 3600
