"""What was known when an exam began, as numbers. One exam at a time, so nothing later can reach them."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan, log, log1p, nan

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import FINDINGS, STATES, Birth, Exam

_OF_A_FINDING = (
    "last",
    "age",
    "change",
    "change_before",
    "smoothed",
    "mean",
    "highest",
    "level_hours",
    "first",
    "rate",
)
GROUPS = {
    "gap": ("gap", "log_gap"),
    "time": ("hours", "log_hours", "exams", "gap_before", "gap_before_that"),
    "contractions": (
        "contractions",
        "log_contractions",
        "recent_contractions",
        "contraction_rate",
        "contraction_rate_before",
        "mean_contraction_rate",
    ),
    "parity": ("parity",),
    **{state: (state, f"{state}_hours") for state in STATES},
    **{finding: tuple(f"{finding}_{name}" for name in _OF_A_FINDING) for finding in FINDINGS},
}
FEATURES = tuple(name for group in GROUPS.values() for name in group)
PREVIOUS = tuple(f"{finding}_last" for finding in FINDINGS)
# Nothing here tells how fast this labor has been. Contractions would: weak ones make a stall look as expected.
POPULATION = ("gap", "log_gap", *PREVIOUS, "dilation_age", "station_age", "parity", *STATES)
PAPER_PREDICTORS = (*PREVIOUS, "contractions", "epidural", "induced")
_UNSEEN = (nan,) * len(_OF_A_FINDING)


def columns_of(names: Iterable[str]) -> Array:
    return np.array([FEATURES.index(name) for name in names], int)


class _Finding:
    __slots__ = (
        "change",
        "change_before",
        "count",
        "first",
        "first_at",
        "highest",
        "highest_at",
        "last",
        "last_at",
        "smoothed",
        "total",
    )

    def __init__(self, value: float, hours: float) -> None:
        self.first = self.last = self.highest = self.smoothed = self.total = value
        self.first_at = self.last_at = self.highest_at = hours
        self.change = self.change_before = nan
        self.count = 1

    def add(self, value: float, hours: float) -> None:
        self.change, self.change_before = value - self.last, self.change
        self.last, self.last_at, self.smoothed = value, hours, (self.smoothed + value) / 2
        self.total, self.count = self.total + value, self.count + 1
        if value > self.highest:
            self.highest, self.highest_at = value, hours

    def features(self, hours: float) -> tuple[float, ...]:
        """Levels are relative to the last value, which they would otherwise all but repeat."""
        last = self.last
        return (
            last,
            log1p(hours - self.last_at),
            self.change,
            self.change_before,
            self.smoothed - last,
            self.total / self.count - last,
            self.highest - last,
            log1p(self.last_at - self.highest_at),
            self.first,
            (last - self.first) / (self.last_at - self.first_at + 1),
        )


class History:
    """A birth's exams so far."""

    def __init__(self, parity: float = nan) -> None:
        self._parity = parity if isnan(parity) else min(parity, 2)
        self._times: list[float] = []
        self._findings: dict[str, _Finding] = {}
        self._since: dict[str, float] = {}  # when each state was first charted; NaN while it is charted as no
        self._first_count = self._count = 0.0
        self._counted_at = self._rate = nan

    def features(self, exam: Exam) -> list[float]:
        """FEATURES for an exam after the first. Its findings are not looked at."""
        now, times = exam.hours, self._times
        gap, hours, count = now - times[-1], now - times[0], exam.contractions - self._first_count
        rate = self._rate_until(exam)
        row = [gap, log(gap + 0.1), hours, log1p(hours), log(len(times))]
        row += [log(times[-back] - times[-back - 1] + 0.1) if len(times) > back else nan for back in (1, 2)]
        row += (count, log1p(count), log1p(rate * gap), rate, self._rate, count / (hours + 0.1), self._parity)
        for state in STATES:
            since, charted = self._since.get(state, nan), getattr(exam, state)
            if isnan(since):
                row += (0.0 if isnan(charted) and state in self._since else charted, 0.0)
            else:
                row += (1.0, log1p(now - since))
        for name in FINDINGS:
            row += self._findings[name].features(now) if name in self._findings else _UNSEEN
        return row

    def add(self, exam: Exam) -> None:
        if not self._times:
            self._first_count = self._count = 0.0 if isnan(exam.contractions) else exam.contractions
            self._counted_at = exam.hours
        elif not isnan(exam.contractions):
            self._rate, self._count, self._counted_at = self._rate_until(exam), exam.contractions, exam.hours
        self._times.append(exam.hours)
        for state in STATES:
            if not isnan(charted := getattr(exam, state)) and isnan(self._since.get(state, nan)):
                self._since[state] = exam.hours if charted else nan
        for name in FINDINGS:
            if isnan(value := getattr(exam, name)):
                continue
            if name in self._findings:
                self._findings[name].add(value, exam.hours)
            else:
                self._findings[name] = _Finding(value, exam.hours)

    def _rate_until(self, exam: Exam) -> float:
        return (exam.contractions - self._count) / max(exam.hours - self._counted_at, 0.1)


@dataclass(frozen=True)
class Design:
    """A row for each exam after a birth's first, in order: FEATURES (N, F), dilation and station (N, 2), birth (N,)."""

    features: Array
    findings: Array
    births: Array

    def __len__(self) -> int:
        return len(self.births)

    def __getitem__(self, rows: Array | slice) -> "Design":
        return Design(self.features[rows], self.findings[rows], self.births[rows])

    def column(self, name: str) -> Array:
        return self.features[:, FEATURES.index(name)]

    def joined(self, other: "Design") -> "Design":
        return Design(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def design_of(births: Sequence[Birth], numbers: Iterable[int] | None = None) -> Design:
    """Births are numbered by their place in the list, unless `numbers` are given."""
    features, findings, owners = array("d"), array("d"), array("q")
    for number, birth in zip(range(len(births)) if numbers is None else numbers, births, strict=True):
        history = History(birth.fact("parity"))
        for index, exam in enumerate(birth.exams):
            if index:
                features.fromlist(history.features(exam))
                findings.extend((exam.dilation, exam.station))
                owners.append(number)
            history.add(exam)
    return Design(
        np.asarray(features).reshape(-1, len(FEATURES)), np.asarray(findings).reshape(-1, 2), np.asarray(owners)
    )


def thinned_design(births: Sequence[Birth], rng: np.random.Generator) -> Design:
    """Copies of some births with cells and columns blanked, so that a model stays calibrated on sparser charts."""
    numbers = np.flatnonzero(rng.random(len(births)) < min(max(0.2, 500 / len(births)), 0.6)).tolist()
    column_chances = {
        "contractions": 0.45,
        "epidural": 0.3,
        "induced": 0.3,
        "ruptured": 0.3,
        "effacement": 0.1,
        "station": 0.1,
    }
    copies = []
    for birth in (births[number] for number in numbers):
        absent = [name for name, chance in column_chances.items() if rng.random() < chance]
        holes = rng.random((len(birth.exams), 4)) < rng.choice([0, 0.25])
        exams = [
            exam._replace(
                **dict.fromkeys(
                    [*absent, *(name for name, hole in zip(Exam._fields[1:5], row, strict=True) if hole)], nan
                )
            )
            for exam, row in zip(birth.exams, holes.tolist(), strict=True)
        ]
        copies.append(replace(birth, exams=exams, facts=birth.facts if rng.random() < 0.7 else {}))
    return design_of(copies, numbers)
