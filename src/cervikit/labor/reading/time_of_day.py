"""Times of day that stand apart from their date.

A bare number can be read only with the others in its column: `15` is 15:00 among `8` and `22`, but 00:15 among `1945`.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

AM_OR_PM = re.compile(r"[ap]\.?m\b", re.IGNORECASE)
BARE_NUMBER = re.compile(r"(?P<whole>[0-9]*)(?:[.,](?P<decimals>[0-9]+))?(?<=[0-9])")
PLACEHOLDER_DATE = re.compile(r"^(?:1899-12-3[01]|1900-01-01|1970-01-01)[ T]")  # what programs give a bare time
_WRITTEN_TIME = re.compile(
    r"(?P<hour>[0-9]{1,2})(?:h|[:.,h](?P<minute>[0-5][0-9])(?:[:.](?P<second>[0-5][0-9]))?)?"
    r"|(?P<packed_hour>[0-9]{1,2})(?P<packed_minute>[0-5][0-9])"
)
_HOUR_AND_MINUTE = re.compile(r"(?<![0-9])(?P<hour>[0-9]{1,2}):[0-9]{2}")
_HALF_OF_DAY = re.compile(r"([ap])\.? ?(?:m\.?)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T:]00[:.]00(?:[:.]00(?:\.0+)?)?$| 12[:.]00(?:[:.]00(?:\.0+)?)? ?AM$", re.IGNORECASE)
_HAS_DATE = re.compile(
    r"[0-9][/-][0-9]+[/-][0-9]|\.[0-9]{2,4} +[0-9]|[0-9]{8}[ T]|[a-z]{3}.*[0-9].*[:.][0-9]", re.IGNORECASE
)
_DAY_S = 24 * 3600
_MIN_SHARE_READ = 0.9  # of a column's distinct numbers; the rest are then faults of their own rows
_MIN_TELLING_FRACTIONS = 6  # so many would rarely all be below .60, or all be quarters, by chance
_MIN_DECIMALS_FOR_SECONDS = 5  # in a fraction of a day


@dataclass(frozen=True)
class Notation:
    """One way to write a time of day as a number. `read` gives seconds since midnight from its digits, or None."""

    name: str
    read: Callable[[int, str], int | None]

    def seconds(self, text: str) -> int | None:
        """None if the text is not a time in this notation."""
        number = BARE_NUMBER.fullmatch(text)
        if number is None:
            return None
        seconds = self.read(int(number["whole"] or 0), _decimals(text))
        return seconds if seconds is not None and seconds <= _DAY_S else None

    def fits(self, numbers: Collection[str]) -> bool:
        return sum(self.seconds(text) is not None for text in numbers) >= _MIN_SHARE_READ * len(numbers)


def _read_packed(whole: int, decimals: str) -> int | None:
    hour, minute = divmod(whole, 100)
    return None if decimals or minute >= 60 else 3600 * hour + 60 * minute


def _read_dotted(whole: int, decimals: str) -> int | None:
    minute = int(decimals.ljust(2, "0"))
    return None if len(decimals) > 2 or minute >= 60 else 3600 * whole + 60 * minute


def _read_decimal_hours(whole: int, decimals: str) -> int:
    return round(3600 * float(f"{whole}.{decimals}"))


def _read_day_fraction(whole: int, decimals: str) -> int:
    step_s = 1 if len(decimals) >= _MIN_DECIMALS_FOR_SECONDS else 60
    return step_s * round(_DAY_S * float(f"{whole}.{decimals}") / step_s)


PACKED = Notation("hours and minutes run together", _read_packed)  # 830 is 08:30
DOTTED = Notation("hours and minutes", _read_dotted)  # 8.3 is 08:30
DECIMAL_HOURS = Notation("decimal hours", _read_decimal_hours)  # 8.5 is 08:30
DAY_FRACTION = Notation("a fraction of a day", _read_day_fraction)  # 0.354 is 08:30


def possible_notations(texts: Collection[str], *, headed_as_hours: bool = False) -> list[Notation]:
    """The notations that a column's bare numbers may be in, if they are times of day at all."""
    values = {text: float(text.replace(",", ".")) for text in texts if BARE_NUMBER.fullmatch(text)}
    if _are_packed(values):
        return [PACKED]
    if not DECIMAL_HOURS.fits(values):
        return []
    with_fractions = [text for text in values if _decimals(text)]
    if not with_fractions:
        return [DECIMAL_HOURS]
    if max(values.values()) <= 1:
        return [DAY_FRACTION, DOTTED] if DOTTED.fits(with_fractions) else [DAY_FRACTION]
    if not DOTTED.fits(with_fractions):
        return [DECIMAL_HOURS]
    return _dotted_or_decimal(values.keys(), with_fractions, headed_as_hours=headed_as_hours)


def _are_packed(values: Mapping[str, float]) -> bool:
    """A `15` among such numbers is a 0015 that lost its zeros, unless others kept theirs, or most are so short."""
    long = {text for text in values if re.match("[0-9]{3}", text)}
    like_hours = [text for text, value in values.items() if text not in long and 0 < value <= 24]
    if like_hours and any(text.startswith("0") for text in long):
        return False
    return bool(long) and len(like_hours) <= len(values) / 2 and PACKED.fits(values)


def _dotted_or_decimal(numbers: Collection[str], with_fractions: list[str], *, headed_as_hours: bool) -> list[Notation]:
    """Every fraction is below .60. A spreadsheet drops the last zero of 8.50, which then looks like half past."""
    off_the_quarter = [text for text in with_fractions if _decimals(text) not in ("25", "5", "75")]
    if len(off_the_quarter) >= _MIN_TELLING_FRACTIONS or any(re.match("0[0-9]", text) for text in numbers):
        return [DOTTED]
    if not off_the_quarter and (headed_as_hours or len(with_fractions) >= _MIN_TELLING_FRACTIONS):
        return [DECIMAL_HOURS]
    if all(re.search("[.,][0-9]{2}$", text) for text in (with_fractions if off_the_quarter else numbers)):
        return [DOTTED]
    return [DOTTED, DECIMAL_HOURS]


def _decimals(number: str) -> str:
    """The digits after its decimal mark, without zeros at the end."""
    return number.replace(",", ".").partition(".")[2].rstrip("0")


def with_colons(text: str) -> str | None:
    """20:30 for each of `20:30`, `20.30`, `20h30` and `2030`. None for `20.3`, which could be 20:18 as well."""
    match = _WRITTEN_TIME.fullmatch(text)
    if match is None:
        return None
    hour = int(match["hour"] or match["packed_hour"])
    minute = int(match["minute"] or match["packed_minute"] or 0)
    if (hour, minute) > (24, 0):
        return None
    return f"{hour:02}:{minute:02}:{match['second']}" if match["second"] else f"{hour:02}:{minute:02}"


def clock_text(text: str, notation: Notation) -> str:
    """The time with colons, or else as it was written, which will then be reported."""
    if not BARE_NUMBER.fullmatch(text):
        return with_colons(text) or text
    seconds = notation.seconds(text)
    if seconds is None:
        return f"{text}?"  # which can't be taken for a time in some other notation
    minutes, second = divmod(seconds, 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour:02}:{minute:02}:{second:02}" if second else f"{hour:02}:{minute:02}"


def has_time_of_day(day: str) -> bool:
    """Whether a cell in a column of dates has a time other than the midnight that programs add."""
    return _HOUR_AND_MINUTE.search(_MIDNIGHT.sub("", day)) is not None


def on_date(day: str, time: str) -> str:
    """A date and a time of day as one timestamp. A time that has a real date of its own keeps it."""
    time = PLACEHOLDER_DATE.sub("", time)
    if not day or _HAS_DATE.search(time):
        return time
    day = _MIDNIGHT.sub("", day)
    return f"{day} {time}" if time else day


def with_am_or_pm(time: str, half: str) -> str:
    """A time, with what a column of AM and PM says of it. Raises ValueError with the end of a sentence about it."""
    if not time or AM_OR_PM.search(time):
        return time
    clock = _HOUR_AND_MINUTE.search(time)
    if clock is None:
        raise ValueError("stands beside AM or PM, but is not a date with a time of day")
    hour = int(clock["hour"])
    marker = _HALF_OF_DAY.fullmatch(half)
    letter = marker[1].upper() if marker else ""
    if 1 <= hour <= 12:
        if not letter:
            raise ValueError("needs AM or PM beside it")
        return f"{time} {letter}M"
    if letter == ("P" if hour == 0 else "A"):
        raise ValueError(f"is not {letter}M")
    return time
