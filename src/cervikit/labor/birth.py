"""A birth and its exams, as every other module meets them. A number that is unknown is NaN."""

from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

FINDINGS = ("dilation", "effacement", "station")
OUTPUTS = ("dilation", "station")
RANGES = {"dilation": (0, 10), "effacement": (0, 100), "station": (-5, 5)}
STATES = ("epidural", "induced", "ruptured")  # once true, they stay so
CHARTED = (*FINDINGS, "contractions", *STATES, "oxytocin", "adequate")  # what a table can say of an exam
COMPLETE = 10.0


class Entry(NamedTuple):
    """A yes or no that a flowsheet charts between two exams."""

    hours: float
    name: str
    value: float


class Exam(NamedTuple):
    """The findings are what the exam found. All else was known before it began. Yes is 1 and no is 0."""

    hours: float  # on the birth's own clock, whose zero means nothing
    dilation: float = nan
    effacement: float = nan
    station: float = nan
    contractions: float = nan  # since the first exam
    epidural: float = nan
    induced: float = nan
    ruptured: float = nan
    oxytocin: float = nan  # as last charted since the exam before, like the next
    adequate: float = nan
    coverage: float = nan  # the share of time since the exam before with a usable pressure signal
    time: str | float = ""  # as the user wrote it
    entries: tuple[Entry, ...] = ()  # since the exam before, in order


@dataclass
class Birth:
    """`facts` are from the births table, by column; its times are on the exams' clock."""

    id: str
    exams: list[Exam]
    timestamped: bool = False
    has_offset: bool = False
    in_minutes: bool = False  # its exams' elapsed times were written so
    facts: dict[str, float] = field(default_factory=dict)

    def fact(self, name: str) -> float:
        return self.facts.get(name, nan)


class Problem(NamedTuple):
    """Something wrong in a table. A `fatal` one leaves its birth out; any other leaves one value unknown."""

    birth: str
    table: str
    row: int
    reason: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.table}, row {self.row}: {self.reason}"
