"""Several raters' masks of one image."""

from collections.abc import Sequence

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry.classes import NAMES


def _votes(masks: Sequence[Array]) -> Array:
    """(5, H, W) counts."""
    return np.stack([np.equal(masks, value).sum(axis=0, dtype=np.int16) for value in range(len(NAMES))])


def majority_vote(masks: Sequence[Array]) -> Array:
    """A pixel takes the class that more than half of the raters gave it, and is otherwise background."""
    return masks[0] if len(masks) == 1 else (2 * _votes(masks) > len(masks)).argmax(axis=0).astype(np.uint8)


def fleiss_kappa(masks: Sequence[Array]) -> float:
    """With each pixel as a subject and the five classes as categories."""
    votes, raters = _votes(masks).reshape(len(NAMES), -1).astype(float), len(masks)
    observed = (votes * (votes - 1)).sum(axis=0).mean() / (raters * (raters - 1))
    by_chance = ((votes.mean(axis=1) / raters) ** 2).sum()
    return float((observed - by_chance) / (1 - by_chance)) if by_chance < 1 else 1.0
