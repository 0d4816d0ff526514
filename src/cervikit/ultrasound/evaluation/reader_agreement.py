"""Agreement between two raters of the same images: readers, the model or the sonographer."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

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

    @classmethod
    def of(cls, first: Rater, second: Rater, was_learnt: Callable[[Hashable], Seen]) -> Self:
        """The patients whom the model learnt from are left out of its rows, unless that would leave no length."""
        shared = [(answer, second.answers[file]) for file, answer in first.answers.items() if file in second.answers]
        notes = []
        kept = shared
        if second.name == MODEL:
            kept = [pair for pair in shared if not was_learnt(pair[0].patient)]
            if _in_mm(shared) and not _in_mm(kept):
                kept = shared
                notes.append("the model learnt from these patients")
        compared = _in_mm(kept)
        lengths = np.array([[ours.caliper_mm, theirs.caliper_mm] for ours, theirs in compared], float).reshape(-1, 2)
        patients = [answer.patient for answer, _ in compared]
        unknown = sum(answer.origin.patient is None for answer, _ in compared)
        patients_are_known = unknown <= MAX_SHARE_WITHOUT_PATIENT * len(compared)

        def interval(estimate: Estimate | None) -> Interval:
            has_one = estimate and estimate.has_interval and patients_are_known
            return Interval(estimate.low, estimate.high) if estimate and has_one else Interval()

        ours, theirs = lengths.T
        icc = intraclass_correlation(ours, theirs, patients)
        limits = limits_of_agreement(ours - theirs, patients)
        kappa = cohens_kappa(ours <= SHORT_MM, theirs <= SHORT_MM, patients)
        is_blind = not first.sees_others and not second.sees_others
        if not is_blind:
            notes.append("a reader saw the other answers, which flatters the agreement")
        if compared and not kappa:
            notes.append("no kappa: every length is on one side of 25 mm")
        if not patients_are_known:
            notes.append(f"no intervals: the patient is unknown for {unknown} of {len(compared)}")
        elif len(set(patients)) < MIN_PATIENTS:
            notes.append(f"no intervals: fewer than {MIN_PATIENTS} patients")
        short = Counter(zip(ours <= SHORT_MM, theirs <= SHORT_MM, strict=True))
        measured = Counter((one.has_length, other.has_length) for one, other in kept)
        return cls(
            first=first.name,
            second=second.name,
            blind=is_blind,
            n=len(compared),
            patients=None if unknown else len(set(patients)),
            icc=icc and icc.value,
            icc_interval=interval(icc),
            bias_mm=limits and limits.bias.value,
            bias_interval=interval(limits and limits.bias),
            lower_limit_mm=limits and limits.lower.value,
            lower_interval=interval(limits and limits.lower),
            upper_limit_mm=limits and limits.upper.value,
            upper_interval=interval(limits and limits.upper),
            kappa=kappa and kappa.value,
            kappa_interval=interval(kappa),
            short_to_both=short[np.True_, np.True_],
            short_to_first_only=short[np.True_, np.False_],
            short_to_second_only=short[np.False_, np.True_],
            measured_by_first_only=measured[True, False],
            measured_by_second_only=measured[False, True],
            measured_by_neither=measured[False, False],
            without_scale=measured[True, True] - len(compared),
            left_out_as_seen=len(shared) - len(kept),
            note="; ".join(notes),
            lengths=lengths,
        )


def _in_mm(pairs: Sequence[tuple[Answer, Answer]]) -> list[tuple[Answer, Answer]]:
    return [pair for pair in pairs if all(answer.caliper_mm is not None for answer in pair)]
