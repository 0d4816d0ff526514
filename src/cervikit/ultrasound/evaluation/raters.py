"""Several raters' masks of one image: their vote, and how well they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.cases import Case
from cervikit.core.datasets.metrics import dice
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.evaluation.metrics import DiceByClass
from cervikit.ultrasound.geometry.classes import NAMES


@dataclass(frozen=True, kw_only=True)
class RaterScore(TableRow):
    """A row of raters.csv: one rater's Dice against the vote, over the images that others rated too."""

    rater: str
    images: int
    dice: DiceByClass


@dataclass(frozen=True)
class RaterAgreement:
    """Empty if no image has several raters."""

    scores: list[RaterScore]
    kappa: float | None  # Fleiss', averaged over the images


def majority_vote(masks: Sequence[Array]) -> Array:
    """A pixel takes the class that more than half of the raters gave it, and is otherwise background."""
    if len(masks) == 1:
        return masks[0]
    has_majority = 2 * _votes(masks) > len(masks)
    return has_majority.argmax(axis=0).astype(np.uint8)  # where no class has one, argmax gives 0: background


def fleiss_kappa(masks: Sequence[Array]) -> float:
    """With each pixel as a subject and the five classes as categories: (observed - by chance) / (1 - by chance).

    With n raters, of whom n_c give a pixel class c, and with means over the pixels:
        observed = mean(sum_c n_c (n_c - 1)) / (n (n - 1))
        by chance = sum_c mean(n_c / n)²
    """
    raters = len(masks)
    votes = _votes(masks).reshape(len(NAMES), -1).astype(float)
    observed = (votes * (votes - 1)).sum(axis=0).mean() / (raters * (raters - 1))
    by_chance = ((votes.mean(axis=1) / raters) ** 2).sum()
    if by_chance >= 1:
        return 1.0  # everyone gave every pixel the same class
    return float((observed - by_chance) / (1 - by_chance))


def rater_agreement(cases: Sequence[Case]) -> RaterAgreement:
    rated_by_several = [case for case in cases if len(case.entry.masks) > 1]
    if not rated_by_several:
        return RaterAgreement([], None)
    from pandas import DataFrame

    kappas = []
    overlaps = []
    for case in rated_by_several:
        ratings = case.ratings()
        masks = list(ratings.values())
        kappas.append(fleiss_kappa(masks))
        vote = majority_vote(masks)
        for rater, mask in ratings.items():
            for value in range(1, len(NAMES)):
                overlaps.append((rater, case.name, NAMES[value], dice(mask == value, vote == value)))
    table = DataFrame(overlaps, columns=["rater", "file", "class", "dice"])
    scores = [
        RaterScore(rater=rater, images=group["file"].nunique(), dice=DiceByClass.mean_of(group))
        for rater, group in table.groupby("rater")
    ]
    return RaterAgreement(scores, float(np.mean(kappas)))


def _votes(masks: Sequence[Array]) -> Array:
    """How many raters gave each class to each pixel, (5, H, W)."""
    return np.stack([np.equal(masks, value).sum(axis=0, dtype=np.int16) for value in range(len(NAMES))])
