"""The design matrix: each exam's features beside the findings that a model should predict from them."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from math import nan
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS, Birth, Facts
from cervikit.labor.models.features import FEATURES, History

DILATION = OUTPUTS.index("dilation")  # its column in every (N, 2) array
STATION = OUTPUTS.index("station")

# Sparse copies: about this many births get one, within these shares of the cohort.
_SPARSE_COPIES = 500
_MIN_SHARE_COPIED = 0.2
_MAX_SHARE_COPIED = 0.6
_PROBABILITY_OF_LOSING_A_COLUMN = {
    "contractions": 0.45,
    "epidural": 0.3,
    "induced": 0.3,
    "ruptured": 0.3,
    "effacement": 0.1,
    "station": 0.1,
}
_COLUMNS_WITH_HOLES = ("dilation", "effacement", "station", "contractions")
_SHARES_OF_HOLES = (0, 0.25)  # each copy takes one of these
_PROBABILITY_OF_KEEPING_FACTS = 0.7


@dataclass(frozen=True)
class Design:
    """A row for each exam after a birth's first. A birth's rows are together and in order; unknown values are NaN."""

    features: Array  # (N, F), in the order of FEATURES
    findings: Array  # (N, 2)
    births: Array  # (N,), the number of each row's birth

    def __len__(self) -> int:
        return len(self.births)

    def __getitem__(self, rows: Array | slice) -> "Design":
        return Design(self.features[rows], self.findings[rows], self.births[rows])

    def column(self, name: str) -> Array:
        return self.features[:, FEATURES.index(name)]

    def joined(self, other: "Design") -> "Design":
        return Design(
            features=np.concatenate([self.features, other.features]),
            findings=np.concatenate([self.findings, other.findings]),
            births=np.concatenate([self.births, other.births]),
        )

    def complete_outputs(self) -> list[int]:
        """Those of DILATION and STATION that every exam found."""
        return np.flatnonzero(np.isfinite(self.findings).all(axis=0)).tolist()

    def birth_starts(self) -> Array:
        """The first row of each birth."""
        return np.flatnonzero(np.diff(self.births, prepend=-1))


def design_of(births: Sequence[Birth], numbers: Iterable[int] | None = None) -> Design:
    """Births are numbered by their place in the list, unless `numbers` are given."""
    if numbers is None:
        numbers = range(len(births))
    # Flat arrays of doubles take a fraction of the memory of lists.
    features = array("d")
    findings = array("d")
    birth_numbers = array("q")
    for number, birth in zip(numbers, births, strict=True):
        history = History(birth.facts.parity)
        for previous, exam in pairwise(birth.exams):
            history.add(previous)
            features.fromlist(history.features(exam))
            findings.extend((exam.dilation, exam.station))
            birth_numbers.append(number)
    return Design(
        features=np.asarray(features).reshape(-1, len(FEATURES)),
        findings=np.asarray(findings).reshape(-1, len(OUTPUTS)),
        births=np.asarray(birth_numbers),
    )


def sparse_copies(births: Sequence[Birth], rng: np.random.Generator) -> dict[int, Birth]:
    """Copies of some births with cells and columns blanked, so that a model stays calibrated on sparser charts.

    A copy is keyed by its original's number, so that the two are never split between training and validation.
    """
    share = min(max(_MIN_SHARE_COPIED, _SPARSE_COPIES / len(births)), _MAX_SHARE_COPIED)
    numbers = np.flatnonzero(rng.random(len(births)) < share).tolist()
    return {number: _sparse_copy(births[number], rng) for number in numbers}


def _sparse_copy(birth: Birth, rng: np.random.Generator) -> Birth:
    lost_columns = [name for name, probability in _PROBABILITY_OF_LOSING_A_COLUMN.items() if rng.random() < probability]
    draws = rng.random((len(birth.exams), len(_COLUMNS_WITH_HOLES)))
    holes = draws < rng.choice(_SHARES_OF_HOLES)
    exams = []
    for exam, is_hole in zip(birth.exams, holes.tolist(), strict=True):
        blanks: dict[str, Any] = dict.fromkeys([*lost_columns, *compress(_COLUMNS_WITH_HOLES, is_hole)], nan)
        exams.append(exam._replace(**blanks))
    facts = birth.facts if rng.random() < _PROBABILITY_OF_KEEPING_FACTS else Facts()
    return replace(birth, exams=exams, facts=facts)
