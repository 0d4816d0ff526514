"""The paper's statistical baselines for dilation. Their predictions are NaN for station."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.design import DILATION, Design
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.standardiser import Standardiser

_POLYNOMIAL_ORDER = 8
_LOG_RATIO_BOUNDS = (-12, 5)
_RIDGE = 1e-8  # keeps predictors that repeat one another solvable
_MIN_SUM_OF_SQUARES = 1e-9
_LOG_RATIO_STEP = 0.02  # for the deviance's derivatives
_MIN_RATIO = 1e-4  # below this, the births' variance is at its bound of 0, where it has no standard error


class _Profile(NamedTuple):
    """The best fit at one ratio of the two variances."""

    deviance: float
    effects: Array
    noise_variance: float
    XVX: Array


class _Uncertainty(NamedTuple):
    effects_covariance: Array
    log_birth_variance_error: float


class Estimate(NamedTuple):
    value: float
    standard_error: float


def fixed_effects_for(predictors: Sequence[str]) -> list[str]:
    """The same as the processes' predictors, except that the paper's equation leaves induction out of its own six."""
    if set(predictors) == set(PAPER_PREDICTORS):
        return [name for name in PAPER_PREDICTORS if name != "induced"]
    return list(predictors)


@dataclass(frozen=True)
class MixedEffects:
    """dilation = xᵀβ + b + ε, where b ~ N(0, birth_variance) is one for each birth, and ε ~ N(0, noise_variance)."""

    standardiser: Standardiser
    effects: Array  # β: the intercept, then one for each standardised input
    effects_covariance: Array
    birth_variance: float
    birth_variance_error: float  # the standard error, or NaN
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
            return _Profile(deviance, effects, noise_variance, XVX)

        search = minimize_scalar(lambda value: profile(value).deviance, bounds=_LOG_RATIO_BOUNDS, method="bounded")
        best = profile(search.x)
        birth_variance = float(best.noise_variance * np.exp(search.x))
        uncertainty = _uncertainty(profile, search.x, degrees_of_freedom)
        return cls(
            standardiser,
            best.effects,
            effects_covariance=uncertainty.effects_covariance,
            birth_variance=birth_variance,
            birth_variance_error=float(birth_variance * uncertainty.log_birth_variance_error),
            noise_variance=float(best.noise_variance),
        )

    def coefficients(self) -> list[Estimate]:
        """The intercept, and then the centimetres for one unit of each of the standardiser's features."""
        scale = self.standardiser.scale
        unstandardise = np.diag([1, *(1 / scale)])
        unstandardise[0, 1:] = -self.standardiser.centre / scale
        values = unstandardise @ self.effects
        errors = np.sqrt(np.diag(unstandardise @ self.effects_covariance @ unstandardise.T))
        return [Estimate(*pair) for pair in zip(values.tolist(), errors.tolist(), strict=True)]

    def predict(self, design: Design) -> Normal:
        """The fixed effects, plus the birth's intercept as far as its earlier exams show it.

        The variance is the noise's, plus what those exams leave of the intercept's.
        """
        fixed = self.effects[0] + self.standardiser(design.features) @ self.effects[1:]
        residuals = design.findings[:, DILATION] - fixed
        earlier_total = _sum_of_earlier_exams(np.nan_to_num(residuals), design.births)
        earlier_count = _sum_of_earlier_exams(~np.isnan(residuals), design.births)
        weight = 1 / (earlier_count + self.noise_variance / self.birth_variance)
        deviations = np.sqrt(self.noise_variance * (1 + weight))
        return Normal(_without_station(fixed + weight * earlier_total), _without_station(deviations))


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

    def predict(self, design: Design) -> Normal:
        hours = np.clip(design.column("hours"), self.min_hours, self.max_hours)
        return Normal.of_means(_without_station(self.curve(hours)))


def _uncertainty(profile: Callable[[float], _Profile], log_ratio: float, degrees_of_freedom: int) -> _Uncertainty:
    """From the deviance's curvature at the best ratio r.

    log r has the variance 2 / curvature, which reaches the effects and the noise as far as they move with r. Given r,
    the effects have the covariance noise_variance · (Xᵀ V⁻¹ X)⁻¹, and log noise_variance has 2 / degrees of freedom.
    """
    below, best, above = (profile(log_ratio + steps * _LOG_RATIO_STEP) for steps in (-1, 0, 1))
    given_ratio = best.noise_variance * np.linalg.inv(best.XVX)
    curvature = (below.deviance - 2 * best.deviance + above.deviance) / _LOG_RATIO_STEP**2
    if np.exp(log_ratio) < _MIN_RATIO or curvature <= 0:
        return _Uncertainty(given_ratio, log_birth_variance_error=np.nan)

    log_ratio_variance = 2 / curvature
    effect_slopes = (above.effects - below.effects) / (2 * _LOG_RATIO_STEP)
    noise_slope = np.log(above.noise_variance / below.noise_variance) / (2 * _LOG_RATIO_STEP)
    return _Uncertainty(
        effects_covariance=given_ratio + log_ratio_variance * np.outer(effect_slopes, effect_slopes),
        log_birth_variance_error=np.sqrt((1 + noise_slope) ** 2 * log_ratio_variance + 2 / degrees_of_freedom),
    )


def _with_dilation(design: Design) -> Design:
    return design[~np.isnan(design.findings[:, DILATION])]


def _sum_of_earlier_exams(values: Array, births: Array) -> Array:
    """For each row, the sum of `values` over the rows before it in the same birth."""
    before = np.concatenate([[0], values.cumsum()])[:-1]
    first_row_of_birth = np.searchsorted(births, births)
    return before - before[first_row_of_birth]


def _without_station(dilation: Array) -> Array:
    return np.column_stack([dilation, np.full(len(dilation), np.nan)])
