"""A prediction as a normal distribution, which is how the paper's models give theirs."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS

_DEVIATIONS_TO_95TH = 1.6448536  # from the mean to the 95th percentile


class Normal(NamedTuple):
    """Both are (N, 2), and NaN where the model gives none."""

    means: Array
    deviations: Array  # of the finding, so with the noise

    @classmethod
    def unknown(cls, exams: int) -> Self:
        shape = (exams, len(OUTPUTS))
        return cls(np.full(shape, np.nan), np.full(shape, np.nan))

    @classmethod
    def of_means(cls, means: Array) -> Self:
        """For a model with no variance of its own."""
        return cls(means, np.full(means.shape, np.nan))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.means for part in parts]), np.concatenate([part.deviations for part in parts]))

    @property
    def half_widths(self) -> Array:
        """Of the 90% interval."""
        return _DEVIATIONS_TO_95TH * self.deviations
