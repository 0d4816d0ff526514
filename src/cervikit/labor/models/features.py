"""What was known when an exam began, as numbers. They are made one exam at a time, so nothing later can reach them.

Each feature is defined once, by its name and its formula, in the tables below. A stored model refers to features by
their place in FEATURES and lists their names on its card, so neither the names nor the order may change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isnan, log, log1p, nan

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import FINDINGS, STATES, Exam

MAX_PARITY = 2  # two or more earlier births count alike
_SHORT_HOURS = 0.1  # keeps logarithms and rates finite for exams that are minutes apart


@dataclass(slots=True)
class _Moment:
    """The start of an exam after the first."""

    earlier_times: list[float]  # of the exams before it, in hours
    gap: float  # hours since the last exam
    hours: float  # since the first exam
    contractions: float  # since the first exam
    contraction_rate: float  # an hour, since they were last counted
    contraction_rate_before: float  # an hour, between the two counts before this one
    parity: float

    def log_earlier_gap(self, back: int) -> float:
        """For the gap that ended at the last exam, `back` is 1."""
        if len(self.earlier_times) <= back:
            return nan
        return log(self.earlier_times[-back] - self.earlier_times[-back - 1] + _SHORT_HOURS)


class _State:
    """What has been charted of a state that lasts once it begins, such as an epidural. Yes is 1 and no is 0."""

    def __init__(self) -> None:
        self._began_at = nan
        self._was_charted = False

    def add(self, charted: float, now: float) -> None:
        if isnan(charted):
            return
        self._was_charted = True
        if charted and isnan(self._began_at):
            self._began_at = now

    def value(self, charted: float) -> float:
        """At an exam that charts this. An empty cell repeats what was charted before."""
        if not isnan(self._began_at):
            return 1.0
        if isnan(charted) and self._was_charted:
            return 0.0
        return charted

    def hours(self, now: float) -> float:
        """Since an earlier exam first charted a yes, or 0."""
        return 0.0 if isnan(self._began_at) else now - self._began_at


class _Finding:
    """A running summary of one finding, such as dilation, from its first known value on. `_at` are times in hours."""

    def __init__(self, value: float, now: float) -> None:
        self.first = self.last = self.highest = self.smoothed = self.total = value
        self.first_at = self.last_at = self.highest_at = now
        self.change = self.change_before = nan
        self.count = 1

    def add(self, value: float, now: float) -> None:
        self.change_before = self.change
        self.change = value - self.last
        self.last = value
        self.last_at = now
        self.smoothed = (self.smoothed + value) / 2
        self.total += value
        self.count += 1
        if value > self.highest:
            self.highest = value
            self.highest_at = now


_OF_THE_MOMENT: dict[str, dict[str, Callable[[_Moment], float]]] = {
    "gap": {
        "gap": lambda moment: moment.gap,
        "log_gap": lambda moment: log(moment.gap + _SHORT_HOURS),
    },
    "time": {
        "hours": lambda moment: moment.hours,
        "log_hours": lambda moment: log1p(moment.hours),
        "exams": lambda moment: log(len(moment.earlier_times)),
        "gap_before": lambda moment: moment.log_earlier_gap(1),
        "gap_before_that": lambda moment: moment.log_earlier_gap(2),
    },
    "contractions": {
        "contractions": lambda moment: moment.contractions,
        "log_contractions": lambda moment: log1p(moment.contractions),
        "recent_contractions": lambda moment: log1p(moment.contraction_rate * moment.gap),
        "contraction_rate": lambda moment: moment.contraction_rate,
        "contraction_rate_before": lambda moment: moment.contraction_rate_before,
        "mean_contraction_rate": lambda moment: moment.contractions / (moment.hours + _SHORT_HOURS),
    },
    "parity": {
        "parity": lambda moment: moment.parity,
    },
}

# For each of STATES, whose name stands for {}.
_OF_A_STATE: dict[str, Callable[[_State, float, float], float]] = {
    "{}": lambda state, charted, now: state.value(charted),
    "{}_hours": lambda state, charted, now: log1p(state.hours(now)),
}

# For each of FINDINGS. Levels are relative to the last value, which they would otherwise all but repeat.
_OF_A_FINDING: dict[str, Callable[[_Finding, float], float]] = {
    "{}_last": lambda seen, now: seen.last,
    "{}_age": lambda seen, now: log1p(now - seen.last_at),
    "{}_change": lambda seen, now: seen.change,
    "{}_change_before": lambda seen, now: seen.change_before,
    "{}_smoothed": lambda seen, now: seen.smoothed - seen.last,
    "{}_mean": lambda seen, now: seen.total / seen.count - seen.last,
    "{}_highest": lambda seen, now: seen.highest - seen.last,
    "{}_level_hours": lambda seen, now: log1p(seen.last_at - seen.highest_at),
    "{}_first": lambda seen, now: seen.first,
    "{}_rate": lambda seen, now: (seen.last - seen.first) / (seen.last_at - seen.first_at + 1),
}

# The features' names, by the subject under which their importance is reported.
GROUPS = {
    **{group: tuple(formulas) for group, formulas in _OF_THE_MOMENT.items()},
    **{state: tuple(name.format(state) for name in _OF_A_STATE) for state in STATES},
    **{finding: tuple(name.format(finding) for name in _OF_A_FINDING) for finding in FINDINGS},
}
FEATURES = tuple(name for names in GROUPS.values() for name in names)

LAST_FINDINGS = ("dilation_last", "effacement_last", "station_last")
# Nothing here tells how fast this labor has been. Contractions would: weak ones make a stall look as expected.
POPULATION_FEATURES = ("gap", "log_gap", *LAST_FINDINGS, "dilation_age", "station_age", "parity", *STATES)
PAPER_PREDICTORS = (*LAST_FINDINGS, "contractions", "epidural", "induced")

_MOMENT_FORMULAS = [formula for formulas in _OF_THE_MOMENT.values() for formula in formulas.values()]
_NEVER_FOUND = [nan for _ in _OF_A_FINDING]


def columns_of(names: Iterable[str]) -> Array:
    """The places of these features in FEATURES."""
    return np.array([FEATURES.index(name) for name in names], int)


class History:
    """A birth's exams so far. Ask for an exam's `features`, and then `add` it."""

    def __init__(self, parity: float = nan) -> None:
        self._parity = parity if isnan(parity) else min(parity, MAX_PARITY)
        self._times: list[float] = []
        self._states = {name: _State() for name in STATES}
        self._findings: dict[str, _Finding] = {}
        self._first_count = 0.0  # of contractions, like the next three
        self._last_count = 0.0
        self._last_counted_at = nan
        self._last_rate = nan

    def features(self, exam: Exam) -> list[float]:
        """FEATURES for an exam after the first, with NaN for what is unknown. Its findings are not looked at."""
        now = exam.hours
        moment = _Moment(
            earlier_times=self._times,
            gap=now - self._times[-1],
            hours=now - self._times[0],
            contractions=exam.contractions - self._first_count,
            contraction_rate=self._contraction_rate(exam),
            contraction_rate_before=self._last_rate,
            parity=self._parity,
        )
        row = [formula(moment) for formula in _MOMENT_FORMULAS]
        for name, state in self._states.items():
            charted = getattr(exam, name)
            row += [formula(state, charted, now) for formula in _OF_A_STATE.values()]
        for name in FINDINGS:
            seen = self._findings.get(name)
            row += [formula(seen, now) for formula in _OF_A_FINDING.values()] if seen else _NEVER_FOUND
        return row

    def add(self, exam: Exam) -> None:
        self._add_contractions(exam)
        self._times.append(exam.hours)
        for name, state in self._states.items():
            state.add(getattr(exam, name), exam.hours)
        for name in FINDINGS:
            value = getattr(exam, name)
            if isnan(value):
                continue
            if name in self._findings:
                self._findings[name].add(value, exam.hours)
            else:
                self._findings[name] = _Finding(value, exam.hours)

    def _add_contractions(self, exam: Exam) -> None:
        is_first_exam = not self._times
        if is_first_exam:
            self._first_count = 0.0 if isnan(exam.contractions) else exam.contractions
            self._last_count = self._first_count
            self._last_counted_at = exam.hours
        elif not isnan(exam.contractions):
            self._last_rate = self._contraction_rate(exam)
            self._last_count = exam.contractions
            self._last_counted_at = exam.hours

    def _contraction_rate(self, exam: Exam) -> float:
        hours = max(exam.hours - self._last_counted_at, _SHORT_HOURS)
        return (exam.contractions - self._last_count) / hours
