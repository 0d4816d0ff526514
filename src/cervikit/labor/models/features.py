"""What was known when an exam began, as numbers. They are made one exam at a time, so nothing later can reach them.

Each feature is defined once, as a name beside its value, in `History.features_by_group` or what that calls. A stored
model refers to features by their place in FEATURES and lists their names, so neither names nor order may change.
"""

from collections.abc import Iterable
from math import isnan, log, log1p, nan

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import FINDINGS, STATES, Exam

MAX_PARITY = 2  # two or more earlier births count alike
_SHORT_HOURS = 0.1  # keeps logarithms and rates finite for exams that are minutes apart

Features = dict[str, float]  # values by name; {} in a name stands for the name of the group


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

    def features(self, charted: float, now: float) -> Features:
        """At an exam that charts this. An empty cell repeats what was charted before."""
        has_begun = not isnan(self._began_at)
        if has_begun:
            charted = 1.0
        elif isnan(charted) and self._was_charted:
            charted = 0.0
        return {
            "{}": charted,
            "{}_hours": log1p(now - self._began_at) if has_begun else 0.0,
        }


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

    def features(self, now: float) -> Features:
        """Levels are relative to the last value, which they would otherwise all but repeat."""
        last = self.last
        return {
            "{}_last": last,
            "{}_age": log1p(now - self.last_at),
            "{}_change": self.change,
            "{}_change_before": self.change_before,
            "{}_smoothed": self.smoothed - last,
            "{}_mean": self.total / self.count - last,
            "{}_highest": self.highest - last,
            "{}_level_hours": log1p(self.last_at - self.highest_at),
            "{}_first": self.first,
            "{}_rate": (last - self.first) / (self.last_at - self.first_at + 1),
        }


_NEVER_FOUND = _Finding(value=nan, now=nan)  # all its features are NaN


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
        row: list[float] = []
        for features in self.features_by_group(exam).values():
            row += features.values()
        return row

    def features_by_group(self, exam: Exam) -> dict[str, Features]:
        now = exam.hours
        gap = now - self._times[-1]
        hours = now - self._times[0]
        contractions = exam.contractions - self._first_count
        rate = self._contraction_rate(exam)
        groups = {
            "gap": {
                "gap": gap,
                "log_gap": log(gap + _SHORT_HOURS),
            },
            "time": {
                "hours": hours,
                "log_hours": log1p(hours),
                "exams": log(len(self._times)),
                "gap_before": self._log_earlier_gap(1),
                "gap_before_that": self._log_earlier_gap(2),
            },
            "contractions": {
                "contractions": contractions,
                "log_contractions": log1p(contractions),
                "recent_contractions": log1p(rate * gap),
                "contraction_rate": rate,
                "contraction_rate_before": self._last_rate,
                "mean_contraction_rate": contractions / (hours + _SHORT_HOURS),
            },
            "parity": {
                "parity": self._parity,
            },
        }
        for name, state in self._states.items():
            groups[name] = state.features(getattr(exam, name), now)
        for name in FINDINGS:
            groups[name] = self._findings.get(name, _NEVER_FOUND).features(now)
        return groups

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
        """An hour, since they were last counted."""
        hours = max(exam.hours - self._last_counted_at, _SHORT_HOURS)
        return (exam.contractions - self._last_count) / hours

    def _log_earlier_gap(self, back: int) -> float:
        """For the gap that ended at the last exam, `back` is 1."""
        if len(self._times) <= back:
            return nan
        return log(self._times[-back] - self._times[-back - 1] + _SHORT_HOURS)


def _names_by_group() -> dict[str, tuple[str, ...]]:
    """Every exam has the same features, so those of a blank one give the names."""
    history = History()
    history.add(Exam(hours=0))
    groups = {}
    for group, features in history.features_by_group(Exam(hours=1)).items():
        groups[group] = tuple(name.format(group) for name in features)
    return groups


GROUPS = _names_by_group()  # importance is reported for these
FEATURES = tuple(name for names in GROUPS.values() for name in names)

LAST_FINDINGS = ("dilation_last", "effacement_last", "station_last")
# Nothing here tells how fast this labor has been. Contractions would: weak ones make a stall look as expected.
POPULATION_FEATURES = ("gap", "log_gap", *LAST_FINDINGS, "dilation_age", "station_age", "parity", *STATES)
PAPER_PREDICTORS = (*LAST_FINDINGS, "contractions", "epidural", "induced")


def columns_of(names: Iterable[str]) -> Array:
    """The places of these features in FEATURES."""
    return np.array([FEATURES.index(name) for name in names], int)
