"""Agreement between two raters of the same images: readers, the model or the sonographer."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.models.fingerprints import Seen
from cervikit.core.tables.rows import NOT_A_COLUMN, TableRow, prefixed
from cervikit.ultrasound.evaluation.cohort import Provenance, patient_label
from cervikit.ultrasound.evaluation.concordance import cohens_kappa, intraclass_correlation, limits_of_agreement
from cervikit.ultrasound.evaluation.figures import MAX_SHARE_WITHOUT_PATIENT
from cervikit.ultrasound.evaluation.intervals import MIN_PATIENTS, Estimate
from cervikit.ultrasound.measurement.caliper import SHORT_MM

MODEL = "model"
SONOGRAPHER = "sonographer"


@dataclass(frozen=True, kw_only=True)
class Answer(TableRow):
    """One rater's caliper length for one file. One that `has_length` may lack millimetres, for want of a scale."""

    file: str
    rater: str
    has_length: bool
    caliper_mm: float | None
    origin: Provenance

    @property
    def patient(self) -> Hashable:
        return patient_label(self.origin, self.file)


@dataclass(frozen=True)
class Rater:
    """`answers` are by file. `sees_others` marks a reader who had the other answers in sight."""

    name: str
    answers: Mapping[str, Answer]
    sees_others: bool = False


@dataclass(frozen=True)
class Interval(TableRow):
    """A 95% confidence interval."""

    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class RaterAgreement(TableRow):
    """A row of readers.csv. Differences are the first's minus the second's, over the `n` files that both measured."""

    first: str
    second: str
    blind: bool
    n: int
    patients: int | None
    icc: float | None
    icc_interval: Interval = field(metadata=prefixed("icc_"))
    bias_mm: float | None
    bias_interval: Interval = field(metadata=prefixed("bias_"))
    lower_limit_mm: float | None
    lower_interval: Interval = field(metadata=prefixed("lower_limit_"))
    upper_limit_mm: float | None
    upper_interval: Interval = field(metadata=prefixed("upper_limit_"))
    kappa: float | None
    kappa_interval: Interval = field(metadata=prefixed("kappa_"))
    short_to_both: int
    short_to_first_only: int
    short_to_second_only: int
    measured_by_first_only: int
    measured_by_second_only: int
    measured_by_neither: int
    without_scale: int
    left_out_as_seen: int
    note: str
    lengths: Array = field(metadata=NOT_A_COLUMN)  # (n, 2)


Pairs = Sequence[tuple[Answer, Answer]]


def compare_raters(first: Rater, second: Rater, was_learnt: Callable[[Hashable], Seen]) -> RaterAgreement:
    """The patients whom the model learnt from are left out of its rows, unless that would leave no length."""
    shared = [(answer, second.answers[file]) for file, answer in first.answers.items() if file in second.answers]
    held_out = [pair for pair in shared if second.name != MODEL or not was_learnt(pair[0].patient)]
    only_learnt = bool(_in_mm(shared)) and not _in_mm(held_out)
    kept = shared if only_learnt else held_out
    compared = _in_mm(kept)
    lengths = np.array([[one.caliper_mm, other.caliper_mm] for one, other in compared], float).reshape(-1, 2)
    is_short = lengths <= SHORT_MM
    patients = [answer.patient for answer, _ in compared]
    no_intervals = _why_no_intervals(compared)

    def interval(estimate: Estimate | None) -> Interval:
        if no_intervals or estimate is None or not estimate.has_interval:
            return Interval()
        return Interval(estimate.low, estimate.high)

    icc = intraclass_correlation(lengths[:, 0], lengths[:, 1], patients)
    limits = limits_of_agreement(lengths[:, 0] - lengths[:, 1], patients)
    bias, lower, upper = (limits.bias, limits.lower, limits.upper) if limits else (None, None, None)
    kappa = cohens_kappa(is_short[:, 0], is_short[:, 1], patients)
    is_blind = not first.sees_others and not second.sees_others
    caveats = {
        "a reader saw the other answers, which flatters the agreement": not is_blind,
        "the model learnt from these patients": only_learnt,
        "no kappa: every length is on one side of 25 mm": bool(compared) and kappa is None,
        f"no intervals: {no_intervals}": bool(no_intervals),
    }
    short = Counter(map(tuple, is_short.tolist()))
    measured = Counter((one.has_length, other.has_length) for one, other in kept)
    return RaterAgreement(
        first=first.name,
        second=second.name,
        blind=is_blind,
        n=len(compared),
        patients=None if _without_patient(compared) else len(set(patients)),
        icc=_value(icc),
        icc_interval=interval(icc),
        bias_mm=_value(bias),
        bias_interval=interval(bias),
        lower_limit_mm=_value(lower),
        lower_interval=interval(lower),
        upper_limit_mm=_value(upper),
        upper_interval=interval(upper),
        kappa=_value(kappa),
        kappa_interval=interval(kappa),
        short_to_both=short[True, True],
        short_to_first_only=short[True, False],
        short_to_second_only=short[False, True],
        measured_by_first_only=measured[True, False],
        measured_by_second_only=measured[False, True],
        measured_by_neither=measured[False, False],
        without_scale=measured[True, True] - len(compared),
        left_out_as_seen=len(shared) - len(kept),
        note="; ".join(caveat for caveat, applies in caveats.items() if applies),
        lengths=lengths,
    )


def _in_mm(pairs: Pairs) -> Pairs:
    return [pair for pair in pairs if all(answer.caliper_mm is not None for answer in pair)]


def _without_patient(pairs: Pairs) -> int:
    return sum(answer.origin.patient is None for answer, _ in pairs)


def _why_no_intervals(pairs: Pairs) -> str | None:
    if _without_patient(pairs) > MAX_SHARE_WITHOUT_PATIENT * len(pairs):
        return f"the patient is unknown for {_without_patient(pairs)} of {len(pairs)}"
    if len({answer.patient for answer, _ in pairs}) < MIN_PATIENTS:
        return f"fewer than {MIN_PATIENTS} patients"
    return None


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None
