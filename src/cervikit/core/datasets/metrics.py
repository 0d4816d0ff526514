"""Overlap and distance between two boolean masks, defined as MONAI defines them. Distances are in pixels."""

import math

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box

METRICS = ("dice", "jaccard", "hausdorff", "hausdorff_95", "hausdorff_average")
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def dice(first: Array, second: Array) -> float:
    """NaN if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else math.nan


def mask_metrics(predicted: Array, truth: Array) -> dict[str, float]:
    """The distances are between the outlines, and NaN if either mask is empty."""
    overlap = dice(predicted, truth)
    scores = dict.fromkeys(METRICS, math.nan) | {"dice": overlap, "jaccard": overlap / (2 - overlap)}
    if predicted.any() and truth.any():
        there, back = _distances(_outline(predicted), _outline(truth))
        scores["hausdorff"] = float(max(there.max(), back.max()))
        scores["hausdorff_95"] = float(max(np.percentile(there, 95), np.percentile(back, 95)))
        scores["hausdorff_average"] = float(np.concatenate([there, back]).mean())
    return scores


def region_hausdorff(first: Array, second: Array) -> float:
    """Between the filled regions, as ITK computes it."""
    return float(max(part.max() for part in _distances(first, second))) if first.any() and second.any() else math.nan


def _outline(mask: Array) -> Array:
    return mask & ~cv2.erode(mask.view(np.uint8), _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)).view(bool)


def _distances(first: Array, second: Array) -> list[Array]:
    """From each pixel of one mask to the nearest of the other, both ways."""
    box = Box.around(first | second).slices
    return [
        cv2.distanceTransform((~target[box]).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[source[box]]
        for source, target in ((first, second), (second, first))
    ]
