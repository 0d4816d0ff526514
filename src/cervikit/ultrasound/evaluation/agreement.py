"""How well measured lengths agree with sonographers'. Differences are cervikit's minus the sonographers' mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.models.fingerprints import Seen
from cervikit.core.models.held_out import Basis
from cervikit.core.tables.rows import RowView, TableRow
from cervikit.ultrasound.evaluation.statistics import wilcoxon_p

# A pair's status is one of these, or that of a result without a length.
COMPARED = "compared"
UNMATCHED = "unmatched"
NO_SCALE = "no scale"

_LIMITS_IN_SD = 1.96  # Bland and Altman's 95% limits of agreement
_TIE_DECIMALS = 6  # differences that only rounding tells apart must tie in the signed-rank test


@dataclass(frozen=True, kw_only=True)
class LengthPair(TableRow):
    """A row of agreement.csv: an image's two lengths, or the reason why it lacks one."""

    file: str
    frame: int | None = None
    status: str
    reason: str
    sonographer_mm: float | None = None  # the mean of the readings
    readings: int | None = None
    measured_mm: float | None = None
    difference_mm: float | None = None
    percent_error: float | None = None  # of the sonographers' length
    review: str | None = None
    seen_in_training: Seen = None
    in_summary: bool | None = None


@dataclass(frozen=True)
class ComparedLengths:
    """The lengths that the statistics are made from, each (N,)."""

    measured_mm: Array
    sonographer_mm: Array

    @classmethod
    def of(cls, pairs: Sequence[LengthPair]) -> Self:
        included = [pair for pair in pairs if pair.in_summary]
        return cls(
            measured_mm=np.array([pair.measured_mm for pair in included]),
            sonographer_mm=np.array([pair.sonographer_mm for pair in included]),
        )

    @property
    def differences_mm(self) -> Array:
        return self.measured_mm - self.sonographer_mm

    @property
    def percent_errors(self) -> Array:
        """An open canal, of length 0, has none."""
        is_closed = self.sonographer_mm > 0
        return 100 * self.differences_mm[is_closed] / self.sonographer_mm[is_closed]


@dataclass(frozen=True, kw_only=True)
class Differences(TableRow):
    bias_mm: float
    lower_limit_mm: float
    upper_limit_mm: float
    mean_absolute_error_mm: float
    mean_percent_error: float | None
    mean_absolute_percent_error: float | None
    wilcoxon_p: float


@dataclass(frozen=True, kw_only=True)
class AgreementSummary(TableRow):
    length: str  # which of cervikit's lengths
    compared: int
    not_compared: int
    basis: Basis
    differences: Differences | None  # None with fewer than two pairs

    def known_values(self) -> RowView:
        """Its view, without the columns of `differences` if there are none."""
        absent = () if self.differences else Differences.columns()
        return {column: value for column, value in self.view().items() if column not in absent}


def summarise_agreement(pairs: Sequence[LengthPair], length: str) -> AgreementSummary:
    compared = [pair for pair in pairs if pair.status == COMPARED]
    lengths = ComparedLengths.of(compared)
    return AgreementSummary(
        length=length,
        compared=len(lengths.measured_mm),
        not_compared=len(pairs) - len(compared),
        basis=Basis.of(compared),
        differences=_differences(lengths),
    )


def _differences(lengths: ComparedLengths) -> Differences | None:
    differences = lengths.differences_mm
    if len(differences) < 2:
        return None
    bias = float(differences.mean())
    half_range = _LIMITS_IN_SD * float(differences.std(ddof=1))
    percent_errors = lengths.percent_errors
    return Differences(
        bias_mm=bias,
        lower_limit_mm=bias - half_range,
        upper_limit_mm=bias + half_range,
        mean_absolute_error_mm=float(np.abs(differences).mean()),
        mean_percent_error=float(percent_errors.mean()) if len(percent_errors) else None,
        mean_absolute_percent_error=float(np.abs(percent_errors).mean()) if len(percent_errors) else None,
        wilcoxon_p=wilcoxon_p(differences.round(_TIE_DECIMALS)),
    )
