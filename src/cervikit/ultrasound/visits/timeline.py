"""Put each patient's studies in order: her visits, her pregnancies, and the change from one visit to the next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cervikit.ultrasound.visits.gestation import DAYS_IN_A_WEEK, MAX_AGE_DAYS
from cervikit.ultrasound.visits.study import Study

_MAX_GAP_DAYS = 24 * DAYS_IN_A_WEEK  # longer than from the first to the last scan of a cervix under watch
_CONCEPTION_DAY = 14  # of gestational age
_MAX_REDATING_DAYS = 21  # a due date is seldom moved further


@dataclass(frozen=True, kw_only=True)
class Visit:
    """A study's place among its patient's. What can't be known, for want of a patient or a date, is None."""

    study: Study
    patient: int | None = None
    number: int | None = None
    pregnancy: int | None = None
    days_since_first: int | None = None
    change_mm: float | None = None
    change_mm_per_week: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def note(self) -> str:
        return "; ".join([*self.study.facts.notes, *self.study.caliper_notes, *self.notes])


@dataclass(frozen=True)
class _Dated:
    study: Study
    day: int

    @property
    def onset(self) -> int | None:
        """The day on which the gestational age was 0."""
        age = self.study.facts.gestational_age_days
        return None if age is None else self.day - age


def place_visits(studies: Sequence[Study]) -> list[Visit]:
    """One for each study, in their order. Patients are numbered as they first appear."""
    by_patient: dict[str, list[Study]] = defaultdict(list)
    visits = []
    for study in studies:
        if study.facts.patient_key:
            by_patient[study.facts.patient_key].append(study)
        else:
            visits.append(Visit(study=study, notes=("its patient is not known",)))
    for patient, hers in enumerate(by_patient.values(), 1):
        visits += _of_patient(patient, hers)
    return sorted(visits, key=lambda visit: visit.study.number)


def _of_patient(patient: int, studies: Sequence[Study]) -> Iterator[Visit]:
    is_only_visit = sum(study.is_visit for study in studies) == 1
    dated = []
    for study in sorted(studies, key=lambda study: study.facts.order):
        if study.facts.day is not None:
            dated.append(_Dated(study, study.facts.day))
        elif not study.is_visit:
            yield Visit(study=study, patient=patient)
        elif is_only_visit:
            yield Visit(study=study, patient=patient, number=1, pregnancy=1, days_since_first=0)
        else:
            yield Visit(study=study, patient=patient, notes=("it has no date, so it is left out of the visits' order",))
    yield from _in_order(patient, dated)


def _in_order(patient: int, studies: Sequence[_Dated]) -> Iterator[Visit]:
    days = [dated.day for dated in studies if dated.study.is_visit]
    visits_on = Counter(days)
    number = 0
    for pregnancy, within in enumerate(_pregnancies(studies), 1):
        for index, dated in enumerate(within):
            if not dated.study.is_visit:
                yield Visit(study=dated.study, patient=patient, pregnancy=pregnancy)
                continue
            number += 1
            notes = []
            if visits_on[dated.day] > 1:
                notes.append("she has another study on this day")
            if _is_redated(within[:index], dated):
                notes.append("its gestational age does not follow from her last one")
            change_mm, per_week = _change(within[:index], dated)
            yield Visit(
                study=dated.study,
                patient=patient,
                number=number,
                pregnancy=pregnancy,
                days_since_first=dated.day - days[0],
                change_mm=change_mm,
                change_mm_per_week=per_week,
                notes=tuple(notes),
            )


def _pregnancies(studies: Sequence[_Dated]) -> list[list[_Dated]]:
    """Studies of the fetus count here too, since their gestational ages tell pregnancies apart."""
    pregnancies: list[list[_Dated]] = []
    for dated in studies:
        if not pregnancies or _is_another_pregnancy(pregnancies[-1], dated):
            pregnancies.append([])
        pregnancies[-1].append(dated)
    return pregnancies


def _is_another_pregnancy(earlier: Sequence[_Dated], dated: _Dated) -> bool:
    last_day = earlier[-1].day
    if dated.onset is not None:
        return dated.onset + _CONCEPTION_DAY > last_day
    onset = _last_onset(earlier)
    is_past_term = dated.day - (earlier[0].day if onset is None else onset) > MAX_AGE_DAYS
    return is_past_term or dated.day - last_day > _MAX_GAP_DAYS


def _last_onset(studies: Sequence[_Dated]) -> int | None:
    return next((dated.onset for dated in reversed(studies) if dated.onset is not None), None)


def _is_redated(earlier: Sequence[_Dated], dated: _Dated) -> bool:
    onset = _last_onset(earlier)
    return onset is not None and dated.onset is not None and abs(dated.onset - onset) > _MAX_REDATING_DAYS


def _change(earlier: Sequence[_Dated], dated: _Dated) -> tuple[float | None, float | None]:
    """In mm and in mm a week, since the last earlier day that has a length. A day with two goes by the shorter."""
    lengths = [
        (dated.day - other.day, other.study.caliper_mm)
        for other in earlier
        if other.day < dated.day and other.study.caliper_mm is not None
    ]
    if not lengths or dated.study.caliper_mm is None:
        return None, None
    days, last_mm = min(lengths)
    change_mm = dated.study.caliper_mm - last_mm
    return round(change_mm, 2), round(change_mm * DAYS_IN_A_WEEK / days, 2)
