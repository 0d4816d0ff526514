"""A simulated labor's rows in the exams table and the births table. Hours count from a closed cervix."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.tables.rows import TableRow
from cervikit.labor.birth import COMPLETE, RANGES
from cervikit.labor.simulation.course import TrueCourse, examine

_SHARE_INDUCED = 0.4
_MIN_ARREST_CM = 5
_MAX_ARREST_CM = 9
_ARREST_HOURS = (4, 7)  # from an arrest to the decision to operate
_MIN_GAP_HOURS = 0.05
_FIRST_DAY = datetime(2020, 5, 1)
_ADMISSION_DAYS = 130  # a summer, in which no clocks change


@dataclass(frozen=True, kw_only=True)
class SimulatedExam(TableRow):
    """A row of exams.csv. The last three numbers are 1 for yes and 0 for no."""

    birth: str
    time: str
    dilation: int
    effacement: int
    station: int
    contractions: int
    epidural: int
    induced: int
    ruptured: int
    simulated: bool = True


@dataclass(frozen=True, kw_only=True)
class SimulatedBirth(TableRow):
    """A row of births.csv. `arrest_time` is the truth about an arrest, which no chart has."""

    birth: str
    gestational_age: float
    live_birth: bool = True
    singleton: bool = True
    vertex: bool = True
    parity: int
    induced: bool
    delivery_mode: str
    apgar_5: int
    shoulder_dystocia: bool = False
    maternal_icu: bool = False
    newborn_icu: bool = False
    epidural_time: str | None
    rupture_time: str | None
    delivery_time: str
    arrest_time: str | None
    simulated: bool = True


def simulate_labor(
    name: str, *, parous: bool, arrested: bool, rng: np.random.Generator
) -> tuple[list[SimulatedExam], SimulatedBirth]:
    induced = rng.random() < _SHARE_INDUCED
    course = TrueCourse.random(parous, induced, rng)
    admission_cm = _dilation_at_admission(induced, rng)
    final_cm = rng.uniform(max(admission_cm, _MIN_ARREST_CM), _MAX_ARREST_CM) if arrested else COMPLETE

    def hours_at(dilation: float) -> float:
        return course.hours_at(dilation) if dilation <= final_cm else inf

    admission = hours_at(admission_cm)
    progress_ends = hours_at(final_cm)
    last_exam_due = progress_ends + (rng.uniform(*_ARREST_HOURS) if arrested else rng.exponential(0.15))
    exact_hours = _exam_hours(course, admission, last_exam_due, final_cm, rng)
    hours = admission + np.rint((exact_hours - admission) * 60) / 60  # charted to the minute
    true_dilation = np.minimum(course.dilation_at(exact_hours), final_cm)

    ripeness, descent = rng.standard_normal(2)
    effacement = _effacement(true_dilation, ripeness, course.vigour, rng)
    station = _station(true_dilation, descent, arrested, rng)
    contraction_rate = _contractions_per_hour(true_dilation, course.vigour, rng)
    if arrested:
        contraction_rate *= np.where(hours > progress_ends, rng.uniform(0.7, 1), 1)
    contractions = _contraction_counts(contraction_rate * np.diff(hours, prepend=admission), rng)

    wants_epidural = rng.random() < 0.78 - 0.1 * course.vigour
    epidural = hours_at(rng.uniform(3, 7.5)) if wants_epidural else inf
    rupture_cm = min(max(rng.normal(5.2, 2.2), 0), COMPLETE)
    rupture = min(hours_at(rupture_cm), progress_ends + 1)
    admitted_on = _FIRST_DAY + timedelta(minutes=int(rng.integers(_ADMISSION_DAYS * 24 * 60)))
    dilation = examine(true_dilation, rng)

    def timestamp(moment: float) -> str:
        return (admitted_on + timedelta(minutes=round((moment - admission) * 60))).isoformat(" ", "minutes")

    exams = [
        SimulatedExam(
            birth=name,
            time=timestamp(moment),
            dilation=int(dilation[index]),
            effacement=int(effacement[index]),
            station=int(station[index]),
            contractions=int(contractions[index]),
            epidural=int(moment >= epidural),
            induced=int(induced),
            ruptured=int(moment >= rupture),
        )
        for index, moment in enumerate(hours.tolist())
    ]
    birth = SimulatedBirth(
        birth=name,
        gestational_age=round(min(max(rng.normal(39.4, 1.2), 35.0), 42.0), 1),
        parity=int(parous),
        induced=induced,
        delivery_mode="caesarean" if arrested else "vaginal",
        apgar_5=int(rng.integers(8, 11)),
        epidural_time=timestamp(epidural) if epidural < inf else None,
        rupture_time=timestamp(rupture),
        delivery_time=timestamp(hours[-1] + rng.gamma(3, 0.15 if parous else 0.4)),
        arrest_time=timestamp(progress_ends) if arrested else None,
    )
    return exams, birth


def _dilation_at_admission(induced: bool, rng: np.random.Generator) -> float:
    dilation = rng.normal(2.3, 0.8) if induced else rng.normal(3.8, 1.2)
    return min(max(dilation, 0.3), 8)


def _exam_hours(
    course: TrueCourse, admission: float, last_exam_due: float, final_cm: float, rng: np.random.Generator
) -> Array:
    """Gaps are log-normal, and shorten as labor advances."""
    hours = [admission]
    while hours[-1] < last_exam_due:
        dilation = min(float(course.dilation_at(hours[-1])), final_cm)
        median_gap = 2.15 - 0.13 * dilation
        gap = median_gap * np.exp(rng.normal(0, 0.62))
        # The urge to push, or the decision to operate, brings the last exam forward.
        next_exam = min(hours[-1] + gap, last_exam_due)
        hours.append(max(next_exam, hours[-1] + _MIN_GAP_HOURS))
    return np.array(hours)


def _effacement(dilation: Array, ripeness: float, vigour: float, rng: np.random.Generator) -> Array:
    """A logistic curve of dilation, charted with an error and in tens of percent."""
    true = 100 / (1 + np.exp(-0.62 * (dilation - 2.2 + 0.9 * ripeness + 0.4 * vigour)))
    felt = true + rng.normal(0, 7, len(dilation))
    charted = np.clip(np.rint(felt / 10) * 10, *RANGES["effacement"])
    return np.where(dilation >= COMPLETE, 100, charted)


def _station(dilation: Array, descent: float, arrested: bool, rng: np.random.Generator) -> Array:
    """The head descends late, and is a little higher throughout a labor that will arrest."""
    true = -2.3 + 3.3 * (dilation / COMPLETE) ** 2.3 + 0.75 * descent
    if arrested:
        true -= 0.4
    felt = true + rng.normal(0, 0.45, len(dilation))
    return np.clip(np.rint(felt), *RANGES["station"])


def _contractions_per_hour(dilation: Array, vigour: float, rng: np.random.Generator) -> Array:
    own_factor = np.exp(0.1 * vigour + rng.normal(0, 0.13))
    return np.clip((13 + 1.3 * dilation) * own_factor, 6, 32)


def _contraction_counts(expected: Array, rng: np.random.Generator) -> Array:
    """Since the first exam, from the number expected in each gap. Contractions are more regular than Poisson's."""
    in_each_gap = expected + 0.6 * np.sqrt(expected) * rng.standard_normal(len(expected))
    return np.rint(np.maximum(in_each_gap, 0)).cumsum()
