"""The paper's statistical baselines for dilation. Like the other models, they predict (N, 2), with NaN for station."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.features import Design
from cervikit.labor.models.inputs import Inputs


@dataclass(frozen=True)
class MixedEffects:
    """Fixed effects and a random intercept for each birth, by restricted maximum likelihood."""

    inputs: Inputs
    effects: Array  # the intercept, then one for each standardised input
    birth_variance: float
    noise_variance: float

    @classmethod
    def fit(cls, design: Design, predictors: Sequence[str]) -> Self:
        """All but the variances' ratio has a closed form, so ten folds take less time than one in statsmodels."""
        from scipy.optimize import minimize_scalar

        design = design[~np.isnan(design.findings[:, 0])]
        inputs = Inputs.fit(design, predictors, mark_unknown=False)
        table = np.column_stack([np.ones(len(design)), inputs(design.features), design.findings[:, 0]])
        starts = np.flatnonzero(np.diff(design.births, prepend=-1))
        sums, sizes = np.add.reduceat(table, starts), np.diff(starts, append=len(design))
        products, freedom = table.T @ table + 1e-8 * np.eye(table.shape[1]), len(design) - table.shape[1] + 1

        def profile(log_ratio: float) -> tuple[float, Array, float]:
            ratio = np.exp(log_ratio)
            weighted = products - (sums.T * ratio / (1 + ratio * sizes)) @ sums
            effects = np.linalg.solve(weighted[:-1, :-1], weighted[:-1, -1])
            noise = max(weighted[-1, -1] - effects @ weighted[:-1, -1], 1e-9) / freedom
            loss = freedom * np.log(noise) + np.log1p(ratio * sizes).sum() + np.linalg.slogdet(weighted[:-1, :-1])[1]
            return loss, effects, noise

        log_ratio = minimize_scalar(lambda value: profile(value)[0], bounds=(-12, 5), method="bounded").x
        _, effects, noise = profile(log_ratio)
        return cls(inputs, effects, float(noise * np.exp(log_ratio)), float(noise))

    def predict(self, design: Design) -> Array:
        """The fixed effects, plus the birth's intercept as far as its earlier exams show it."""
        fixed = self.effects[0] + self.inputs(design.features) @ self.effects[1:]
        residuals = design.findings[:, 0] - fixed
        seen = np.column_stack([np.nan_to_num(residuals), ~np.isnan(residuals)])
        before = np.concatenate([np.zeros((1, 2)), seen.cumsum(axis=0)[:-1]])
        total, count = (before - before[np.searchsorted(design.births, design.births)]).T
        return _dilation_only(fixed + total / (count + self.noise_variance / self.birth_variance))


def fit_polynomial(design: Design) -> Callable[[Design], Array]:
    """Dilation as an eighth-order polynomial of the hours since the first exam, held level beyond the cohort's."""
    design = design[~np.isnan(design.findings[:, 0])]
    hours = design.column("hours")
    order = min(8, len(np.unique(hours)) - 1)
    curve = np.polynomial.Legendre.fit(hours, design.findings[:, 0], order, domain=(0, hours.max()))
    return lambda new: _dilation_only(curve(np.clip(new.column("hours"), hours.min(), hours.max())))


def _dilation_only(dilation: Array) -> Array:
    return np.column_stack([dilation, np.full(len(dilation), np.nan)])
