"""The paper's island removal."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, CANAL, NAMES, POSTERIOR

ISLAND_SHARE = 0.25
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def remove_islands(mask: Array) -> Array:
    """Give each piece no larger than a quarter of its class's largest to the class that borders it most.

    Two kinds of small piece are anatomy and stay. Canal or background between the two lips is a plug or a gap, and
    handing it to one lip would push the trace aside. Background at the image's edge is the probe's face or a corner.
    """
    cleaned = mask.copy()
    # Tracing outlines is far cheaper than labelling, and most classes are in one piece.
    for value in range(1, len(NAMES)):
        present = (cleaned == value).view(np.uint8)
        if np.count_nonzero(~_holes(present)) > 1:
            _reassign(cleaned, present, value)
    if _holes(cleaned).any():
        _reassign(cleaned, (cleaned == BACKGROUND).view(np.uint8), BACKGROUND)
    return cleaned


def _holes(region: Array) -> Array:
    """For each outline of the non-zero pixels, whether it is a hole's."""
    _, nesting = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return np.zeros(0, bool) if nesting is None else nesting[0, :, 3] >= 0


def _reassign(mask: Array, present: Array, value: int) -> None:
    whole = Box.of(mask)
    box = Box.around(present).grown(1).overlap(whole)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(present[box.slices])
    areas = stats[1:, cv2.CC_STAT_AREA]
    for piece in 1 + np.flatnonzero(areas <= ISLAND_SHARE * areas.max()):
        x, y, width, height = stats[piece, :4]
        around = Box(x, y, x + width, y + height).grown(1)
        if value == BACKGROUND and around.shifted(box.left, box.top).overlap(whole).size != around.size:
            continue
        patch = around.overlap(Box.of(pieces)).slices
        island, values = pieces[patch] == piece, mask[box.slices][patch]
        rim = cv2.dilate(island.view(np.uint8), _NEIGHBOURS).view(bool) & ~island
        bordering = np.bincount(values[rim], minlength=len(NAMES))
        if value in (CANAL, BACKGROUND) and bordering[ANTERIOR] and bordering[POSTERIOR]:
            continue
        values[island] = bordering.argmax()
