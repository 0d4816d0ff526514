"""WHO's and ACOG's time rules. They need no model, and say so where an input that they need is missing."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from math import floor, inf, isnan

from cervikit.labor.exam import COMPLETE, Exam

_WHO_HOURS = {5: 6, 6: 5, 7: 3, 8: 2.5, 9: 2}
_ACOG_FROM_CM, _ADEQUATE_HOURS, _OXYTOCIN_HOURS = 6, 4, 6
_SLACK = 1e-6  # timestamps don't subtract to exact hours
NOT_APPLICABLE = "not applicable"
ALERT, ARREST = "alert", "arrest"
_NEEDED = ("ruptured", "adequate", "oxytocin")


class Guidelines:
    """Takes a birth's exams in order. Progress is a dilation above every earlier one."""

    def __init__(self, rupture_hours: float = inf) -> None:
        self._ruptured_at = inf if isnan(rupture_hours) else rupture_hours
        self._level: list[Exam] = []  # the exams since dilation last rose, from the one that found the rise

    def add(self, exam: Exam) -> tuple[float | None, str, str]:
        """The hours without progress, WHO's verdict and ACOG's."""
        if exam.ruptured == 1:
            self._ruptured_at = min(self._ruptured_at, exam.hours)
        if exam.dilation > (self._level[0].dilation if self._level else -1):
            self._level = [exam]
        elif self._level:
            self._level.append(exam)
        if isnan(exam.dilation):
            return None, "missing: dilation", "missing: dilation"
        hours, reached = exam.hours - self._level[0].hours, self._level[0].dilation
        limit = _WHO_HOURS.get(floor(reached))
        who = NOT_APPLICABLE if limit is None else ALERT if hours >= limit - _SLACK else "no alert"
        return round(hours, 2), who, self._acog(hours) if _ACOG_FROM_CM <= reached < COMPLETE else NOT_APPLICABLE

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
            (_lasted(exams, lambda exam: adequate if isnan(exam.adequate) else exam.adequate), _ADEQUATE_HOURS),
            (_lasted(exams, lambda exam: oxytocin if isnan(exam.oxytocin) else exam.oxytocin), _OXYTOCIN_HOURS),
        )
        return any(min(hours, now - since) >= needed - _SLACK for hours, needed in lasted)


def _lasted(exams: Sequence[Exam], holds: Callable[[Exam], float]) -> float:
    """For how many hours, up to the last exam, each exam has said yes of the time before it."""
    hours = 0.0
    for before, after in pairwise(exams):
        hours = hours + after.hours - before.hours if holds(after) else 0.0
    return hours
