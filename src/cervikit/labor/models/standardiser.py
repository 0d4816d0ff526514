"""From the features that a model uses to its standardised inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.design import Design
from cervikit.labor.models.features import columns_of

_MIN_DEVIATION = 1e-9  # a feature that varies less is constant
_MAX_RANGE_IN_SCALES = 12  # a rare yes would otherwise stand dozens of deviations out


@dataclass(frozen=True)
class Standardiser:
    """input = (feature − centre) / scale, with the feature held to the range seen in fitting.

    An unknown feature gives 0, which is its mean. For each of `flagged`, one more input is 1 where it was unknown.
    """

    columns: Array  # the features' places in FEATURES; the next four have a value for each
    centre: Array
    scale: Array
    low: Array
    high: Array
    flagged: Array  # places in `columns`

    @classmethod
    def fit(cls, design: Design, names: Sequence[str], *, flag_unknown: bool) -> Self:
        """Those of the named features that are constant, or never known, are left out."""
        columns = []
        known_values = []
        for column in columns_of(names):
            values = design.features[:, column]
            known = values[~np.isnan(values)]
            if len(known) and known.std() > _MIN_DEVIATION:
                columns.append(column)
                known_values.append(known)
        flagged = _worth_flagging(design, columns) if flag_unknown else []
        return cls(
            columns=np.array(columns, int),
            centre=np.array([known.mean() for known in known_values]),
            scale=np.array([max(known.std(), np.ptp(known) / _MAX_RANGE_IN_SCALES) for known in known_values]),
            # Rounded outwards to tenths, so that the model holds no patient's exact value.
            low=np.array([np.floor(known.min() * 10) / 10 for known in known_values]),
            high=np.array([np.ceil(known.max() * 10) / 10 for known in known_values]),
            flagged=np.array(flagged, int),
        )

    def __call__(self, features: Array) -> Array:
        """(N, F) to (N, D)."""
        in_range = np.minimum(np.maximum(features[:, self.columns], self.low), self.high)
        inputs = (in_range - self.centre) / self.scale
        unknown = np.isnan(inputs)
        inputs[unknown] = 0
        return np.concatenate([inputs, unknown[:, self.flagged]], axis=1)


def _worth_flagging(design: Design, columns: Sequence[int]) -> list[int]:
    """Features that are always unknown together share one flag: the first one's."""
    first_with_pattern: dict[bytes, int] = {}
    for place, column in enumerate(columns):
        unknown = np.isnan(design.features[:, column])
        if unknown.any():
            first_with_pattern.setdefault(unknown.tobytes(), place)
    return list(first_with_pattern.values())
