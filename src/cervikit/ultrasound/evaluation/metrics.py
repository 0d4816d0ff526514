"""Overlap and distance between two boolean masks, as MONAI defines them. Distances are in pixels."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.metrics import dice, jaccard_from_dice
from cervikit.core.datasets.score_tables import mean_of_known
from cervikit.core.images.image import Box
from cervikit.core.tables.rows import TableRow

if TYPE_CHECKING:
    from pandas import DataFrame

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_DICE_DECIMALS = 4


@dataclass(frozen=True, kw_only=True)
class MaskMetrics(TableRow):
    """The overlaps are NaN if both masks are empty. The distances, between their outlines, are NaN if either is."""

    dice: float
    jaccard: float
    hausdorff: float = math.nan
    hausdorff_95: float = math.nan
    hausdorff_average: float = math.nan


@dataclass(frozen=True, kw_only=True)
class DiceByClass(TableRow):
    """Mean Dice. None for a class that no mask holds."""

    anterior: float | None
    posterior: float | None
    canal: float | None
    bladder: float | None

    @classmethod
    def mean_of(cls, scores: "DataFrame") -> Self:
        """From a table with the columns `class` and `dice`."""
        means = {name: mean_of_known(group, _DICE_DECIMALS) for name, group in scores.groupby("class")["dice"]}
        return cls(
            anterior=means.get("anterior"),
            posterior=means.get("posterior"),
            canal=means.get("canal"),
            bladder=means.get("bladder"),
        )


def mask_metrics(predicted: Array, truth: Array) -> MaskMetrics:
    overlap = dice(predicted, truth)
    if not (predicted.any() and truth.any()):
        return MaskMetrics(dice=overlap, jaccard=jaccard_from_dice(overlap))
    to_truth, to_predicted = _distances_both_ways(_outline(predicted), _outline(truth))
    return MaskMetrics(
        dice=overlap,
        jaccard=jaccard_from_dice(overlap),
        hausdorff=float(max(to_truth.max(), to_predicted.max())),
        hausdorff_95=float(max(np.percentile(to_truth, 95), np.percentile(to_predicted, 95))),
        hausdorff_average=float(np.concatenate([to_truth, to_predicted]).mean()),
    )


def region_hausdorff(first: Array, second: Array) -> float:
    """The Hausdorff distance between the filled regions, as ITK computes it. NaN if either is empty."""
    if not (first.any() and second.any()):
        return math.nan
    to_second, to_first = _distances_both_ways(first, second)
    return float(max(to_second.max(), to_first.max()))


def _outline(mask: Array) -> Array:
    interior = cv2.erode(mask.view(np.uint8), _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return mask & ~interior.view(bool)


def _distances_both_ways(first: Array, second: Array) -> tuple[Array, Array]:
    box = Box.around(first | second).slices
    return _distances(first[box], second[box]), _distances(second[box], first[box])


def _distances(source: Array, target: Array) -> Array:
    """From each pixel of the source to the nearest of the target."""
    return cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[source]
