"""WHO's and ACOG's time rules. They need no model, and say so where an input that they need is missing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import floor, inf, isnan
from typing import NamedTuple

from cervikit.labor.birth import COMPLETE, Exam

_WHO_HOURS = {5: 6, 6: 5, 7: 3, 8: 2.5, 9: 2}
_ACOG_FROM_CM, _ADEQUATE_HOURS, _OXYTOCIN_HOURS = 6, 4, 6
_SLACK = 1e-6  # timestamps don't subtract to exact hours
NOT_APPLICABLE = "not applicable"
ALERT, ARREST = "alert", "arrest"
_NEEDED = ("ruptured", "adequate", "oxytocin")


class Verdicts(NamedTuple):
    hours_without_progress: float | None
    who: str
    acog: str
    hours_at_centimetre: float | None


class _Observation(NamedTuple):
    """A yes, a no or NaN. One that is `timed` was charted when it came about, and not at the next exam."""

    hours: float
    value: float
    timed: bool


class Guidelines:
    """Takes a birth's exams in order.

    For ACOG, progress is a dilation above every earlier one. WHO's form has a row for each whole centimetre, so its
    clock runs until the next one is reached.
    """

    def __init__(self, rupture_hours: float = inf) -> None:
        self._ruptured_at = inf if isnan(rupture_hours) else rupture_hours
        self._level: list[Exam] = []  # the exams since dilation last rose, from the one that found the rise
        self._centimetre_reached_at = inf

    def add(self, exam: Exam) -> Verdicts:
        for observation in _observations(exam, "ruptured"):
            if observation.value == 1:
                self._ruptured_at = min(self._ruptured_at, observation.hours)
        highest = self._level[0].dilation if self._level else -1
        if exam.dilation > highest:
            self._level = [exam]
            if floor(exam.dilation) > floor(highest):
                self._centimetre_reached_at = exam.hours
        elif self._level:
            self._level.append(exam)
        if isnan(exam.dilation):
            return Verdicts(None, "missing: dilation", "missing: dilation", None)
        reached = self._level[0].dilation
        hours = exam.hours - self._level[0].hours
        hours_at_centimetre = exam.hours - self._centimetre_reached_at
        acog = self._acog(hours) if _ACOG_FROM_CM <= reached < COMPLETE else NOT_APPLICABLE
        return Verdicts(round(hours, 2), _who(reached, hours_at_centimetre), acog, round(hours_at_centimetre, 2))

    def _acog(self, hours: float) -> str:
        """The verdict stands only if it is the same whatever the unknown inputs were."""
        if hours < _ADEQUATE_HOURS - _SLACK:
            return "no arrest"
        verdicts = {assumed: self._arrested(*assumed) for assumed in product((0, 1), repeat=3)}
        if len(set(verdicts.values())) == 1:
            return ARREST if verdicts[0, 0, 0] else "no arrest"
        matters = [
            name
            for index, name in enumerate(_NEEDED)
            if any(
                verdict != verdicts[(*assumed[:index], 0, *assumed[index + 1 :])]
                for assumed, verdict in verdicts.items()
            )
        ]
        return f"missing: {', '.join(matters)}"

    def _arrested(self, ruptured: int, adequate: int, oxytocin: int) -> bool:
        """Taking each unknown value as the one given here."""
        exams, now = self._level, self._level[-1].hours
        since = self._ruptured_at
        # Membranes not charted at an exam may have been ruptured at it, unless a later exam found them intact.
        for exam in reversed(exams if ruptured else ()):
            if exam.ruptured == 0:
                break
            since = min(since, exam.hours)
        lasted = (
            (_lasted(exams, "adequate", adequate), _ADEQUATE_HOURS),
            (_lasted(exams, "oxytocin", oxytocin), _OXYTOCIN_HOURS),
        )
        return any(min(hours, now - since) >= needed - _SLACK for hours, needed in lasted)


def _who(dilation: float, hours: float) -> str:
    limit = _WHO_HOURS.get(floor(dilation))
    if limit is None:
        return NOT_APPLICABLE
    return ALERT if hours >= limit - _SLACK else "no alert"


def _observations(exam: Exam, name: str) -> Iterator[_Observation]:
    """What was charted since the exam before, and at this one."""
    yield from (_Observation(entry.hours, entry.value, True) for entry in exam.entries if entry.name == name)
    yield _Observation(exam.hours, getattr(exam, name), False)


def _lasted(exams: Sequence[Exam], name: str, assumed: int) -> float:
    """For how many hours, up to the last exam, it has been so without a break.

    It is known to have been so only between one yes and the next. Where that is open, it is as `assumed`.
    """
    observations = [_Observation(exams[0].hours, getattr(exams[0], name), False)]
    observations += [observation for exam in exams[1:] for observation in _observations(exam, name)]
    hours = 0.0
    for before, after in pairwise(observations):
        if before.value == after.value == 1:
            was_so = True
        elif after.value == 0 or (before.value == 0 and after.timed):
            was_so = False
        else:
            was_so = bool(assumed)
        hours = hours + after.hours - before.hours if was_so else 0.0
    return hours
