"""What charts write for a finding or a fact. A parser's ValueError ends a sentence about the value."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from math import nan
from typing import Literal, Self

from cervikit.core.tables.numerals import as_number, decimal_mark, doubtful_mark
from cervikit.labor.birth import RANGES

Parser = Callable[[str], float]
StationScale = Literal["fifths", "thirds"]

_NUMBER = r"[0-9]*[.,]?[0-9]+"
_WEEKS = "w|wks?|weeks?"
_DAYS = "d|days?"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NOT_ASSESSED = ("?", "unknown", "unk", "not assessed", "not recorded", "unable to assess", "uta", "deferred")


def _phrase(text: str) -> str:
    """Without case, spaces and idle punctuation. Signs of doubt or degree stay, so `?ruptured` is no known phrase."""
    return re.sub(r"[\s_.,()!*-]+", "", _tidy(text))


def _tidy(text: str) -> str:
    return " ".join(re.sub("[\u2010-\u2015\u2212]", "-", text).casefold().split())


def _words(meanings: Mapping[float, str]) -> dict[str, float]:
    return {_phrase(word): value for value, words in meanings.items() for word in words.split(",") if word}


_DILATIONS = _words(
    {
        0: "closed,cl,os closed",
        0.5: "fingertip,ft,ftp",
        9.5: "anterior lip,ant lip,lip,rim",
        10: "complete,completely,completely dilated,full,fully,fully dilated",
    }
)
_EFFACEMENTS = _words({0: "thick,long,uneffaced,not effaced", 100: "complete,completely,full,fully,fully effaced"})
_STATIONS = _words({0: "zero,at spines", 5: "crowning"})
_YES_NO = _words({1: "yes,y,true,t,x", 0: "no,n,false,f"})


@dataclass(frozen=True)
class Habits:
    """How one table charts its findings, where a single cell can't tell."""

    station: StationScale = "fifths"
    effacement_as_fraction: bool = False
    signed_fifths: bool = False

    @classmethod
    def of(cls, effacements: Collection[str], stations: Collection[str], station: StationScale) -> Self:
        bare = [number for number in map(as_number, effacements) if number is not None]
        if 1 < max(bare, default=0) <= 5:
            raise ValueError("no effacement is above 5, so it may be cervical length in cm; give it in percent")
        fractions = max(bare, default=2) <= 1 or any(0 < number < 1 for number in bare)
        return cls(station, fractions, any(re.fullmatch(r"[+-][1-5]/5", _tidy(text)) for text in stations))

    def parsers(self) -> dict[str, Parser]:
        return {"dilation": dilation, "effacement": self.effacement, "station": self.station_in_fifths}

    def effacement(self, text: str) -> float:
        text = _tidy(text)
        if (known := _EFFACEMENTS.get(_phrase(text))) is not None:
            return known
        value = _number_or_range(text, "%", widest=30)
        if "%" not in text and 0 < value <= 1:
            if value == 1 and not self.effacement_as_fraction:
                raise ValueError("could be 1% or 100%; write the % sign")
            value = round(100 * value, 6)
        return _within(value, *RANGES["effacement"], "%")

    def station_in_fifths(self, text: str) -> float:
        text = _tidy(text)
        if (known := _STATIONS.get(_phrase(text))) is not None:
            return known
        steps = 3 if self.station == "thirds" else 5
        if match := re.fullmatch(rf"([+-]?) ?({_NUMBER}) ?/ ?([35])", text):
            text, steps = match[1] + match[2], int(match[3])
            if steps == 5 and not match[1] and not (as_number(text) == 0 and self.signed_fifths):
                raise ValueError("may be abdominal descent, which is another measurement; a station needs its sign")
        value = _number_or_range(re.sub(r"(?<=[+-]) ", "", text), "cm", widest=2)
        if 0 < abs(value) < 1 and round(abs(value), 2) in (0.2, 0.33, 0.4, 0.6, 0.67, 0.8):
            raise ValueError("looks like a fraction such as -1/3 that a spreadsheet worked out; store it as text")
        return round(_within(value, -steps, steps) * 5 / steps, 2) + 0.0


def dilation(text: str) -> float:
    text = _tidy(text)
    if (known := _DILATIONS.get(_phrase(text))) is not None:
        return known
    if day_and_month := _as_date(text):
        # "4-5" gives the same two numbers in either order. 6 May is also what 6.5 becomes where dates have dots.
        if abs(day_and_month[0] - day_and_month[1]) != 1 or max(day_and_month) > 10 or day_and_month == (6, 5):
            raise ValueError("is a date, which a spreadsheet may have made of a range or decimal; retype it")
        return sum(day_and_month) / 2
    return _within(_number_or_range(text, "cms?", widest=2), *RANGES["dilation"], " cm")


def count(column: Collection[str] = ()) -> Parser:
    """`1,080` is over a thousand, unless the `column` has decimal commas. So is `1.080` among integers."""
    mark = decimal_mark(column)
    has_integers = any(text.isdecimal() for text in column)

    def parse(text: str) -> float:
        doubtful = None if mark else doubtful_mark(text)
        if doubtful == "," or (doubtful and has_integers):
            value = as_number(text.replace(doubtful, ""))
        else:
            value = as_number(text, mark=mark)
        if value is None or value < 0:
            raise ValueError("is not a count")
        return value

    return parse


def number(low: float, high: float) -> Parser:
    return lambda text: _within(_number_or_range(_tidy(text), "", widest=0), low, high)


def choice(*, yes: str = "", no: str = "", unclear: Collection[str] = ()) -> Parser:
    """Yes or no, in these words or in any usual spelling but the `unclear` ones."""
    meanings = {word: value for word, value in _YES_NO.items() if word not in unclear} | _words({1: yes, 0: no})

    def parse(text: str) -> float:
        value = as_number(text)
        found = meanings.get(_phrase(text)) if value is None else value
        if found not in (0, 1):
            raise ValueError(f"is not yes or no{', nor a word such as ' + yes.split(',')[0] if yes else ''}")
        return float(found)

    return parse


def weeks(text: str) -> float:
    """39, 39.3, 39+2, 39w2d, 39 2/7, or days."""
    text = _tidy(text)
    if match := re.fullmatch(rf"([0-9]{{2}}) ?(?:\+|(?:{_WEEKS}),? ?\+?| ) ?([0-6]) ?(?:{_DAYS}|/7)?", text):
        return _within(int(match[1]) + int(match[2]) / 7, 15, 46, " weeks")
    value = _number_or_range(text, f"{_WEEKS}|{_DAYS}", widest=0)
    in_days = "d" in text or (value > 100 and "w" not in text)
    return _within(value / 7 if in_days else value, 15, 46, " weeks")


def parse_cell(parser: Parser, text: str) -> float:
    return nan if not text or text.casefold() in _NOT_ASSESSED else parser(text)


def _number_or_range(text: str, unit: str, *, widest: float) -> float:
    """A range stands for its middle."""
    if (value := as_number(text, unit)) is not None:
        return value
    if match := re.fullmatch(
        rf"([+-]?{_NUMBER}) ?(?:{unit})? ?(?:-|to|/(?=[+-]|0$)) ?([+-]?{_NUMBER}) ?(?:{unit})?", text
    ):
        first, second = (float(end.replace(",", ".")) for end in match.groups())
        # "-2-1" could end at -1 or at +1.
        if abs(first - second) <= widest and not (first < 0 < second and "+" not in text):
            return (first + second) / 2
    if _as_date(text):
        raise ValueError("is a date, which a spreadsheet may have made of a range or fraction; retype it")
    raise ValueError("could not be understood")


def _as_date(text: str) -> tuple[int, int] | None:
    if match := re.fullmatch(r"[0-9]{4}-([0-9]{2})-([0-9]{2})([ t]00:00:00)?", text):
        return int(match[2]), int(match[1])
    if match := re.fullmatch(r"([0-9]{1,2})[/.]([0-9]{1,2})[/.][0-9]{2,4}", text):
        return int(match[1]), int(match[2])
    if not re.fullmatch(r"[0-9]+[ ./-]*[a-z]+|[a-z]+[ ./-]*[0-9]+", text):
        return None
    day, month = re.findall("[0-9]+", text), re.findall("[a-z]+", text)
    return (int(day[0]), _MONTHS.index(month[0]) + 1) if month[0] in _MONTHS else None


def _within(value: float, low: float, high: float, unit: str = "") -> float:
    if not low <= value <= high:
        raise ValueError(f"is outside {low:g} to {high:g}{unit}")
    return value
