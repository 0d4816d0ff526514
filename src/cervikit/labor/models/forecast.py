"""What a distribution over the grid's values says about each finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.models.grid import Grid

LOW_PERCENTILE = 5  # the ends of the 90% interval
HIGH_PERCENTILE = 95
_SAME_VALUE = 0.02  # a finding this close to a value of the grid is that value
_EACH_OUTPUT = np.arange(len(OUTPUTS))


class Distribution(NamedTuple):
    """A model's prediction for N exams."""

    means: Array  # (N, 2); NaN for an output that the model does not predict
    probabilities: Array  # (N, 2, K)
    deviations: Array  # (N, 2): a Gaussian process's own, and NaN for any other model


@dataclass(frozen=True)
class Forecast:
    """Each array is (..., N, 2), and NaN for an output that is not predicted. The last two also need a finding."""

    mean: Array
    deviation: Array  # as in Distribution; the interval does not come from it
    low: Array
    high: Array
    percentile: Array  # the finding's mid-rank, 0 to 100
    probability_at_most: Array  # of this finding or a lower one

    @classmethod
    def of(cls, distribution: Distribution, grid: Grid, findings: Array) -> Self:
        means, probabilities, deviations = distribution
        not_predicted = np.isnan(means)
        cumulative = probabilities.cumsum(axis=-1)

        def quantile(percentile: int) -> Array:
            places = (cumulative > percentile / 100).argmax(axis=-1)
            values = grid.values[_EACH_OUTPUT, places]
            values[not_predicted] = np.nan
            return values

        above_finding = grid.values - findings[..., None]
        below = np.vecdot(probabilities, above_finding < -_SAME_VALUE)
        at_most = np.vecdot(probabilities, above_finding <= _SAME_VALUE)
        at_most[not_predicted | np.isnan(findings)] = np.nan
        return cls(
            mean=means,
            deviation=deviations,
            low=quantile(LOW_PERCENTILE),
            high=quantile(HIGH_PERCENTILE),
            percentile=50 * (below + at_most),
            probability_at_most=at_most,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            mean=np.concatenate([part.mean for part in parts]),
            deviation=np.concatenate([part.deviation for part in parts]),
            low=np.concatenate([part.low for part in parts]),
            high=np.concatenate([part.high for part in parts]),
            percentile=np.concatenate([part.percentile for part in parts]),
            probability_at_most=np.concatenate([part.probability_at_most for part in parts]),
        )

    def __getitem__(self, index: int | tuple[Array, int]) -> "Forecast":
        """Every array, indexed alike."""
        return Forecast(
            self.mean[index],
            self.deviation[index],
            self.low[index],
            self.high[index],
            self.percentile[index],
            self.probability_at_most[index],
        )
