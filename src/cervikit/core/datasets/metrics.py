"""The overlap of two boolean masks."""

import math

import numpy as np

from cervikit.core.arrays import Array


def dice(first: Array, second: Array) -> float:
    """2 |A ∩ B| / (|A| + |B|). NaN if both are empty."""
    total = int(np.count_nonzero(first)) + int(np.count_nonzero(second))
    if not total:
        return math.nan
    return 2 * int(np.count_nonzero(first & second)) / total


def jaccard_from_dice(overlap: float) -> float:
    """The same two masks' intersection over their union."""
    return overlap / (2 - overlap)
