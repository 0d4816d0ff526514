"""From FEATURES to a model's own standardised inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.features import Design, columns_of


@dataclass(frozen=True)
class Inputs:
    """Values are held to the range seen in fitting. An unknown one becomes the mean, and `marked` columns say so."""

    columns: Array
    centre: Array
    scale: Array
    low: Array
    high: Array
    marked: Array

    @classmethod
    def fit(cls, design: Design, names: Sequence[str], *, mark_unknown: bool) -> Self:
        """Constant columns are left out."""
        columns, summaries, patterns = list[int](), [], dict[bytes, int]()
        for column in columns_of(names):
            unknown = np.isnan(design.features[:, column])
            known = design.features[~unknown, column]
            if len(known) and known.std() > 1e-9:
                if mark_unknown and unknown.any():
                    patterns.setdefault(np.packbits(unknown).tobytes(), len(columns))
                columns.append(column)
                # A rare yes would otherwise stand dozens of deviations out.
                scale = max(known.std(), np.ptp(known) / 12)
                summaries.append((known.mean(), scale, np.floor(known.min() * 10) / 10, np.ceil(known.max() * 10) / 10))
        centre, scale, low, high = np.array(summaries).reshape(-1, 4).T.copy()
        return cls(np.array(columns, int), centre, scale, low, high, np.array(list(patterns.values()), int))

    def __call__(self, features: Array) -> Array:
        values = (np.minimum(np.maximum(features[:, self.columns], self.low), self.high) - self.centre) / self.scale
        unknown = np.isnan(values)
        values[unknown] = 0
        return np.concatenate([values, unknown[:, self.marked]], axis=1)
