"""What a distribution over charted values says about each finding."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.charted import Grid

_TAIL = 0.05
_SAME_VALUE = 0.02


@dataclass(frozen=True)
class Forecast:
    """Each array is (..., N, 2), for dilation and station. The last two are NaN where nothing was found."""

    mean: Array
    low: Array
    high: Array
    percentile: Array  # mid-rank, 0 to 100
    at_most: Array  # the chance of this finding or a lower one

    @classmethod
    def of(cls, means: Array, probabilities: Array, grid: Grid, findings: Array) -> Self:
        cumulative, outputs, offsets = probabilities.cumsum(axis=-1), (0, 1), grid.values - findings[..., None]
        low, high = (grid.values[outputs, (cumulative > level).argmax(axis=-1)] for level in (_TAIL, 1 - _TAIL))
        unknown = 0 * (findings + means)
        below = np.vecdot(probabilities, offsets < -_SAME_VALUE) + unknown
        at_most = np.vecdot(probabilities, offsets <= _SAME_VALUE) + unknown
        return cls(means, low + 0 * means, high + 0 * means, 50 * (below + at_most), at_most)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
