"""The paper's island removal."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, CANAL, NAMES, POSTERIOR

ISLAND_SHARE = 0.25  # of the area of the class's largest piece
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def remove_islands(mask: Array) -> Array:
    """Give each piece no larger than a quarter of its class's largest to the class that borders it most.

    Two kinds of small piece are anatomy and stay. Canal or background between the two lips is a plug or a gap, and
    handing it to one lip would push the trace aside. Background at the image's edge is the probe's face or a corner.
    """
    cleaned = mask.copy()
    # Tracing outlines is far cheaper than labelling pieces, and most classes are in one piece.
    for value in range(1, len(NAMES)):
        region = (cleaned == value).view(np.uint8)
        piece_count = np.count_nonzero(~_outline_is_hole(region))
        if piece_count > 1:
            _reassign_islands(cleaned, region, value)
    if _outline_is_hole(cleaned).any():
        background = (cleaned == BACKGROUND).view(np.uint8)
        _reassign_islands(cleaned, background, BACKGROUND)
    return cleaned


def _outline_is_hole(region: Array) -> Array:
    """For each outline of the non-zero pixels, whether it is a hole's."""
    _, hierarchy = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if hierarchy is None:
        return np.zeros(0, bool)
    parents = hierarchy[0, :, 3]
    return parents >= 0


def _reassign_islands(mask: Array, region: Array, value: int) -> None:
    """Change `mask` in place. `region` marks the pixels of class `value`."""
    image = Box.of(mask)
    crop = Box.around(region).grown(1).overlap(image)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(region[crop.slices])
    areas = stats[1:, cv2.CC_STAT_AREA]  # piece 0 is everything else
    for piece in 1 + np.flatnonzero(areas <= ISLAND_SHARE * areas.max()):
        x, y, width, height = stats[piece, :4]
        with_rim = Box(x, y, x + width, y + height).grown(1)
        if value == BACKGROUND and _leaves(with_rim.shifted(crop.left, crop.top), image):
            continue
        patch = with_rim.overlap(Box.of(pieces)).slices
        island = pieces[patch] == piece
        classes = mask[crop.slices][patch]
        rim = cv2.dilate(island.view(np.uint8), _NEIGHBOURS).view(bool) & ~island
        bordering = np.bincount(classes[rim], minlength=len(NAMES))
        is_between_lips = bordering[ANTERIOR] > 0 and bordering[POSTERIOR] > 0
        if value in (CANAL, BACKGROUND) and is_between_lips:
            continue
        classes[island] = bordering.argmax()


def _leaves(box: Box, image: Box) -> bool:
    return box.overlap(image) != box
