"""The paper's preprocessing of a birth's exams. It looks into the future, so `predict` does not use it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from math import isnan, nan

from cervikit.labor.birth import FINDINGS, Birth, Exam

_WINDOW_HOURS = 20  # before delivery
_MAX_REPEAT_HOURS = 5 / 60 + 1e-6  # an exam this soon after the last is dropped; timestamps don't subtract exactly
_STEPS = ("before_last_20_hours", "descending", "within_5_minutes", "incomplete", "interpolated")
_MAX_SHARE_LOST = 0.1  # of the exams, for want of one finding
_FEW_EXAMS = 5  # whose loss says nothing of how a ward charts


def preprocess(births: list[Birth]) -> tuple[list[Birth], dict[str, int]]:
    """The births as the paper fits and scores them, and the number of exams that each step removed or filled in."""
    counts = Counter(dict.fromkeys(_STEPS, 0))
    sparse = sparse_findings(births)
    findings = [name for name in FINDINGS if name not in sparse]
    prepared = []
    for birth in births:
        window_start = birth.end_hours - _WINDOW_HOURS
        exams = [exam for exam in birth.exams if exam.hours >= window_start]
        counts["before_last_20_hours"] += len(birth.exams) - len(exams)
        exams = _rising_and_apart(exams, counts)
        exams = _completed(exams, findings, counts)
        if exams and exams[0].hours != birth.exams[0].hours and isnan(exams[0].contractions):
            # Counts are since the first exam, which is gone, and the new first has none to restart them from.
            exams = [exam._replace(contractions=nan) for exam in exams]
        prepared.append(replace(birth, exams=exams))
    return prepared, dict(counts)


def sparse_findings(births: list[Birth]) -> dict[str, float]:
    """The findings that the preprocessing can't ask of every exam, with the share of the exams that each would cost.

    A ward may chart effacement only early in labor, or station only late. The exams that are left would then teach
    the model one part of labor.
    """
    exams = sum(len(birth.exams) for birth in births)
    sparse = {}
    for name in ("effacement", "station"):
        lost = sum(_beyond_interpolation(name, birth.exams) for birth in births)
        is_never_charted = lost == exams > 0
        if is_never_charted or lost > max(_MAX_SHARE_LOST * exams, _FEW_EXAMS):
            sparse[name] = lost / exams
    return sparse


def _beyond_interpolation(finding: str, exams: list[Exam]) -> int:
    """How many exams come before the first that has the finding, or after the last."""
    places = [place for place, exam in enumerate(exams) if not isnan(getattr(exam, finding))]
    spanned = places[-1] - places[0] + 1 if places else 0
    return len(exams) - spanned


def _rising_and_apart(exams: list[Exam], counts: Counter[str]) -> list[Exam]:
    kept: list[Exam] = []
    highest = 0.0
    for exam in exams:
        if exam.dilation < highest:
            counts["descending"] += 1
        elif kept and exam.hours - kept[-1].hours <= _MAX_REPEAT_HOURS:
            counts["within_5_minutes"] += 1
        else:
            kept.append(exam)
            highest = max(highest, exam.dilation)
    return kept


def _completed(exams: list[Exam], findings: list[str], counts: Counter[str]) -> list[Exam]:
    """With each missing finding interpolated, and without the exams where one can't be."""
    completed = []
    for index, exam in enumerate(exams):
        filled = {name: _interpolated(name, exams, index) for name in findings if isnan(getattr(exam, name))}
        if not filled:
            completed.append(exam)
        elif any(map(isnan, filled.values())):
            counts["incomplete"] += 1
        else:
            counts["interpolated"] += 1
            completed.append(exam._replace(**filled))  # type: ignore[arg-type]
    return completed


def _interpolated(finding: str, exams: list[Exam], index: int) -> float:
    """Linear in time between the nearest exams that have the finding. NaN if one side has none."""
    before = _first_with(finding, reversed(exams[:index]))
    after = _first_with(finding, exams[index + 1 :])
    if before is None or after is None:
        return nan
    share = (exams[index].hours - before.hours) / (after.hours - before.hours)
    return float((1 - share) * getattr(before, finding) + share * getattr(after, finding))


def _first_with(finding: str, exams: Iterable[Exam]) -> Exam | None:
    return next((exam for exam in exams if not isnan(getattr(exam, finding))), None)
