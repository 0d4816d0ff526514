"""At which end of the canal a mask shows the uterus.

The lower segment, the bladder and a funnel all lie towards the uterus. Each gives a signed distance in mm, positive
towards the canal's first end, and the evidence is their sum.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL

MIN_EVIDENCE_MM = 1.0  # a mask with less than this is as good as symmetric
MAX_BLADDER_EVIDENCE_MM = 6.0  # so that a distant bladder can't outweigh the other two
FUNNEL_NOISE_MM = 1.5  # the side of a square of canal that a ragged os may leave beyond either end


def evidence_for_first_end(axis: Array, anatomy: Anatomy, *, is_open: bool) -> float:
    """Positive if the uterus lies at the first of the (N, 2) points of `axis`, and negative if at the last."""
    towards_first = curves.unit(axis[0] - axis[-1])
    overhang = _anterior_overhang(axis, anatomy)
    bladder = _bladder_offset(axis, towards_first, anatomy)
    funnel = _funnel_size(axis, towards_first, anatomy, is_open)
    return overhang + bladder + funnel


def _anterior_overhang(axis: Array, anatomy: Anatomy) -> float:
    """The anterior class runs on into the lower segment, so its farthest point is farther from the external os."""
    wall = anatomy.walls[ANTERIOR]
    farthest_from_first = curves.norm(wall - axis[0]).max()
    farthest_from_last = curves.norm(wall - axis[-1]).max()
    return float(farthest_from_last - farthest_from_first) / 2


def _bladder_offset(axis: Array, towards_first: Array, anatomy: Anatomy) -> float:
    """How far the bladder lies along the canal from its middle."""
    bladder = anatomy.centroid(BLADDER)
    if bladder is None:
        return 0.0
    offset = (bladder - axis.mean(axis=0)) @ towards_first
    return float(np.clip(offset, -MAX_BLADDER_EVIDENCE_MM, MAX_BLADDER_EVIDENCE_MM))


def _funnel_size(axis: Array, towards_first: Array, anatomy: Anatomy, is_open: bool) -> float:
    """The side of a square with as much area as the canal class has more beyond one end than beyond the other."""
    if not anatomy.has(CANAL):
        return 0.0
    canal_points = cv2.findNonZero(anatomy.regions[CANAL]).reshape(-1, 2) * anatomy.spacing
    from_middle = (canal_points - (axis[0] + axis[-1]) / 2) @ towards_first
    # An open canal has no ends to lie beyond, but is wider towards the uterus, so its two halves are compared.
    to_ends = 0 if is_open else curves.norm(axis[0] - axis[-1]) / 2
    surplus_pixels = np.count_nonzero(from_middle > to_ends) - np.count_nonzero(from_middle < -to_ends)
    side = np.sqrt(abs(surplus_pixels) * anatomy.spacing.prod())
    return float(np.sign(surplus_pixels) * max(side - FUNNEL_NOISE_MM, 0))
