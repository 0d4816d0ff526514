"""The paper's inclusion rules and preprocessing. Both look into the future, so `predict` uses neither."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from math import isnan

from cervikit.core.errors import CervikitError
from cervikit.labor.birth import COMPLETE, FINDINGS, Birth, Exam
from cervikit.labor.cohort.loading import Export


@dataclass(frozen=True)
class Rule:
    fact: str
    holds: Callable[[float], bool]
    description: str
    early: bool = False  # known before labor, so that `predict` may flag it
    only_if_recorded: bool = False  # charts leave a complication empty when there was none


RULES = {
    "gestational_age": Rule("gestational_age", lambda weeks: weeks >= 35, "at least 35 weeks", early=True),
    "live_birth": Rule("live_birth", bool, "live fetus"),
    "singleton": Rule("singleton", bool, "singleton", early=True),
    "vertex": Rule("vertex", bool, "vertex presentation", early=True),
    "nulliparous": Rule("parity", lambda parity: parity == 0, "nulliparous"),
    "vaginal": Rule("vaginal", bool, "vaginal delivery"),
    "apgar_5": Rule("apgar_5", lambda score: score >= 7, "Apgar at 5 minutes of 7 or more"),
    "shoulder_dystocia": Rule("shoulder_dystocia", lambda had: not had, "no shoulder dystocia", only_if_recorded=True),
    "maternal_icu": Rule("maternal_icu", lambda had: not had, "no maternal ICU", only_if_recorded=True),
    "newborn_icu": Rule("newborn_icu", lambda had: not had, "no newborn ICU", only_if_recorded=True),
}
_EXAMS_RULE, _PRESSURE_RULE = "two_exams", "pressure"
_WINDOW_HOURS, _TOO_SOON_HOURS = 20, 5 / 60 + 1e-6
_LATEST_EXAM = 1  # hours after delivery, allowing for late charting


@dataclass(frozen=True)
class Cohort:
    """`removed` counts each birth under the first rule that it breaks. `not_applied` gives the reasons."""

    births: list[Birth]
    caesareans: list[Birth]  # those that break no other rule
    removed: dict[str, int]
    not_applied: dict[str, str]

    def describe(self) -> dict[str, object]:
        return {
            "births": len(self.births),
            "exams": sum(len(birth.exams) for birth in self.births),
            "births_removed": self.removed,
            "rules_not_applied": self.not_applied,
            "paper_preprocessing": preprocess(self.births)[1],
        }


def check_selection(facts: set[str] | None, preselected: bool, skip_rules: Collection[str]) -> None:
    if unknown := set(skip_rules) - {*RULES, _PRESSURE_RULE}:
        raise CervikitError(f"there is no rule {min(unknown)!r}; expected one of {', '.join([*RULES, _PRESSURE_RULE])}")
    if not preselected and ("vaginal" not in (facts or ()) or "vaginal" in skip_rules):
        raise CervikitError(
            "caesareans for arrest would define what is normal: give --births with a delivery_mode column, "
            "or --preselected if the exams are only of births that should be learnt from"
        )


def select(export: Export, *, preselected: bool, skip_rules: Collection[str] = ()) -> Cohort:
    check_selection(export.facts, preselected, skip_rules)
    facts = export.facts or set()
    absent = "there is no births table" if export.facts is None else "the births table has no such column"
    not_applied = {name: absent for name, rule in RULES.items() if rule.fact not in facts}
    if 2 * sum(map(_has_counts, export.births)) <= len(export.births):
        not_applied[_PRESSURE_RULE] = "half or more of the births have no contraction counts"
    not_applied |= dict.fromkeys(skip_rules, "skipped on request")
    rules = {name: rule for name, rule in RULES.items() if name not in not_applied}
    removed = Counter({"invalid": len(export.invalid), **dict.fromkeys([*rules, _EXAMS_RULE], 0)})
    kept, caesareans = [], []
    for birth in export.births:
        broken = ["not in the births table"] * (bool(rules) and "listed" not in birth.facts)
        for name, rule in rules.items():
            if isnan(value := birth.fact(rule.fact)):
                broken += [f"{name} unknown"] * (not rule.only_if_recorded)
            elif not rule.holds(value):
                broken.append(name)
        broken += [_EXAMS_RULE] * (len(birth.exams) < 2 or birth.exams[0].dilation == COMPLETE)
        broken += [_PRESSURE_RULE] * (_PRESSURE_RULE not in not_applied and not _has_counts(birth))
        broken += ["exams after delivery"] * (birth.exams[-1].hours > birth.fact("delivery_time") + _LATEST_EXAM)
        if not broken:
            kept.append(birth)
            continue
        removed[broken[0]] += 1
        caesareans += [birth] * (broken == ["vaginal"])
    return Cohort(kept, caesareans, dict(removed), not_applied)


def _has_counts(birth: Birth) -> bool:
    return any(not isnan(exam.contractions) for exam in birth.exams[1:])


def preprocess(births: list[Birth]) -> tuple[list[Birth], dict[str, int]]:
    """The births as the paper fits and scores them, and the number of exams that each rule removed or filled in."""
    counts = Counter(
        dict.fromkeys(["before_last_20_hours", "descending", "within_5_minutes", "incomplete", "interpolated"], 0)
    )
    # A finding that the cohort never charts would otherwise remove every exam.
    charted = [name for name in FINDINGS if any(not isnan(getattr(exam, name)) for b in births for exam in b.exams)]
    prepared = []
    for birth in births:
        end = birth.facts.get("delivery_time", birth.exams[-1].hours)
        window = [exam for exam in birth.exams if exam.hours >= end - _WINDOW_HOURS]
        counts["before_last_20_hours"] += len(birth.exams) - len(window)
        exams: list[Exam] = []
        highest = 0.0
        for exam in window:
            if exam.dilation < highest:
                counts["descending"] += 1
            elif exams and exam.hours - exams[-1].hours <= _TOO_SOON_HOURS:
                counts["within_5_minutes"] += 1
            else:
                exams.append(exam)
                highest = max(highest, exam.dilation)
        exams = _completed(exams, charted, counts)
        if exams and exams[0].hours != birth.exams[0].hours and isnan(exams[0].contractions):
            exams = [exam._replace(contractions=exams[0].contractions) for exam in exams]  # no count to restart from
        prepared.append(replace(birth, exams=exams))
    return prepared, dict(counts)


def _completed(exams: list[Exam], names: list[str], counts: Counter[str]) -> list[Exam]:
    complete = []
    for index, exam in enumerate(exams):
        filled = {}
        for name in (name for name in names if isnan(getattr(exam, name))):
            sides = exams[:index][::-1], exams[index + 1 :]
            before, after = (next((other for other in side if not isnan(getattr(other, name))), None) for side in sides)
            if before is None or after is None:
                counts["incomplete"] += 1
                break
            share = (exam.hours - before.hours) / (after.hours - before.hours)
            filled[name] = (1 - share) * getattr(before, name) + share * getattr(after, name)
        else:
            counts["interpolated"] += bool(filled)
            complete.append(exam._replace(**filled) if filled else exam)
    return complete
