"""The paper's statistical baselines for dilation. Like the other models, they predict (N, 2), with NaN for station."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.design import DILATION, Design
from cervikit.labor.models.standardiser import Standardiser

_POLYNOMIAL_ORDER = 8
_LOG_RATIO_BOUNDS = (-12, 5)
_RIDGE = 1e-8  # keeps predictors that repeat one another solvable
_MIN_SUM_OF_SQUARES = 1e-9


class _Profile(NamedTuple):
    """The best fit at one ratio of the two variances."""

    deviance: float
    effects: Array
    noise_variance: float


@dataclass(frozen=True)
class MixedEffects:
    """dilation = xᵀβ + b + ε, where b ~ N(0, birth_variance) is one for each birth, and ε ~ N(0, noise_variance)."""

    standardiser: Standardiser
    effects: Array  # β: the intercept, then one for each standardised input
    birth_variance: float
    noise_variance: float

    @classmethod
    def fit(cls, design: Design, predictors: Sequence[str]) -> Self:
        """By restricted maximum likelihood, many times faster than in statsmodels.

        Only the ratio r = birth_variance / noise_variance is searched for. A birth of n exams has the covariance
        noise_variance · V, with V = I + r 11ᵀ and V⁻¹ = I − r / (1 + r n) 11ᵀ. Given r, generalised least squares
        yields β and the noise, and the deviance is

            (N − number of effects) log noise_variance  +  Σ log(1 + r n)  +  log det(Xᵀ V⁻¹ X)
        """
        from scipy.optimize import minimize_scalar

        design = _with_dilation(design)
        standardiser = Standardiser.fit(design, predictors, flag_unknown=False)
        X = np.column_stack([np.ones(len(design)), standardiser(design.features)])
        Xy = np.column_stack([X, design.findings[:, DILATION]])
        degrees_of_freedom = len(design) - X.shape[1]
        products = Xy.T @ Xy + _RIDGE * np.eye(Xy.shape[1])
        starts = design.birth_starts()
        birth_sums = np.add.reduceat(Xy, starts)
        birth_sizes = np.diff(starts, append=len(design))

        def profile(log_ratio: float) -> _Profile:
            ratio = np.exp(log_ratio)
            weighted = products - (birth_sums.T * ratio / (1 + ratio * birth_sizes)) @ birth_sums  # [X y]ᵀ V⁻¹ [X y]
            XVX = weighted[:-1, :-1]
            XVy = weighted[:-1, -1]
            yVy = weighted[-1, -1]
            effects = np.linalg.solve(XVX, XVy)
            noise_variance = max(yVy - effects @ XVy, _MIN_SUM_OF_SQUARES) / degrees_of_freedom
            deviance = (
                degrees_of_freedom * np.log(noise_variance)
                + np.log1p(ratio * birth_sizes).sum()
                + np.linalg.slogdet(XVX).logabsdet
            )
            return _Profile(deviance, effects, noise_variance)

        search = minimize_scalar(lambda value: profile(value).deviance, bounds=_LOG_RATIO_BOUNDS, method="bounded")
        best = profile(search.x)
        return cls(
            standardiser,
            best.effects,
            birth_variance=float(best.noise_variance * np.exp(search.x)),
            noise_variance=float(best.noise_variance),
        )

    def predict(self, design: Design) -> Array:
        """The fixed effects, plus the birth's intercept as far as its earlier exams show it."""
        fixed = self.effects[0] + self.standardiser(design.features) @ self.effects[1:]
        residuals = design.findings[:, DILATION] - fixed
        earlier_total = _sum_of_earlier_exams(np.nan_to_num(residuals), design.births)
        earlier_count = _sum_of_earlier_exams(~np.isnan(residuals), design.births)
        intercept = earlier_total / (earlier_count + self.noise_variance / self.birth_variance)
        return _without_station(fixed + intercept)


@dataclass(frozen=True)
class Polynomial:
    """Dilation as a polynomial of the hours since the first exam, held level beyond the cohort's hours."""

    curve: np.polynomial.Legendre
    min_hours: float
    max_hours: float

    @classmethod
    def fit(cls, design: Design) -> Self:
        design = _with_dilation(design)
        hours = design.column("hours")
        order = min(_POLYNOMIAL_ORDER, len(np.unique(hours)) - 1)
        curve = np.polynomial.Legendre.fit(hours, design.findings[:, DILATION], order, domain=(0, hours.max()))
        return cls(curve, hours.min(), hours.max())

    def predict(self, design: Design) -> Array:
        hours = np.clip(design.column("hours"), self.min_hours, self.max_hours)
        return _without_station(self.curve(hours))


def _with_dilation(design: Design) -> Design:
    return design[~np.isnan(design.findings[:, DILATION])]


def _sum_of_earlier_exams(values: Array, births: Array) -> Array:
    """For each row, the sum of `values` over the rows before it in the same birth."""
    before = np.concatenate([[0], values.cumsum()])[:-1]
    first_row_of_birth = np.searchsorted(births, births)
    return before - before[first_row_of_birth]


def _without_station(dilation: Array) -> Array:
    return np.column_stack([dilation, np.full(len(dilation), np.nan)])
