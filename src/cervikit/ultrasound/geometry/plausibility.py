"""Masks that no cervix could have produced. Each check raises a Refusal with the reason."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.canal import CLOSED_WIDTH_MM, Canal
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, LIPS, NAMES, POSTERIOR
from cervikit.ultrasound.geometry.islands import ISLAND_SHARE
from cervikit.ultrasound.geometry.shape import Shape

LONGEST_MM = 75.0
LIP_RANGE_MM = (3.0, 45.0)
WIDEST_PLUG_MM = 12.0
WIDEST_OPENING_MM = 100.0
_FEWEST_PIXELS_ACROSS = 5


def check_pieces(original: Array, anatomy: Anatomy) -> None:
    if np.count_nonzero(original != anatomy.mask) > 0.3 * np.count_nonzero(anatomy.mask):
        raise Refusal("the mask is scattered in small pieces")
    for lip in LIPS:
        if len(anatomy.pixel_outlines[lip]) > 1:
            # The bladder can cut the lower segment off from the lip.
            region = anatomy.regions[lip] | anatomy.regions[BLADDER] if lip == ANTERIOR else anatomy.regions[lip]
            areas = cv2.connectedComponentsWithStats(region)[2][1:, cv2.CC_STAT_AREA]
            if (pieces := np.count_nonzero(areas > ISLAND_SHARE * areas.max())) > 1:
                raise Refusal(f"the {NAMES[lip]} lip is in {pieces} separate pieces")


def check_canal(anatomy: Anatomy, canal: Canal) -> None:
    if canal.is_open:
        facing = curves.length(canal.axis)
        labelled = (anatomy.classes_at(canal.axis) == CANAL).any()
        if canal.narrowest <= CLOSED_WIDTH_MM and not labelled and facing < 2 * CLOSED_WIDTH_MM:
            raise Refusal("the lips meet at one point only, with no canal between them")
        if canal.narrowest > WIDEST_OPENING_MM:
            raise Refusal("the lips are too far apart to belong to one cervix")
        return
    outward = curves.unit(canal.trace[[0, -1]] - canal.trace[[10, -11]])
    past_ends = anatomy.classes_at(canal.trace[[0, -1]] + outward * max(0.6, 2 * anatomy.pixel))
    for name, value in zip(("internal", "external"), past_ends, strict=True):
        if value == OUTSIDE:
            raise Refusal(f"the canal runs out of view: the {name} os is not in the image")
    wide = canal.chords.widths > max(CLOSED_WIDTH_MM + anatomy.pixel, 3 * anatomy.pixel)
    if wide.sum() > 2 and (canal.chords.classes[wide] != CANAL).mean() > 0.5:
        raise Refusal("the lips part widely between two contacts, and the space is not labelled as canal")
    if canal.chords.widths.max(initial=0) > WIDEST_PLUG_MM:
        raise Refusal("the canal is too wide between two contacts for a mucus plug")
    if curves.length(canal.trace) > 1.6 * curves.norm(canal.trace[-1] - canal.trace[0]):
        raise Refusal("the line between the lips winds too much for a canal")


def check_shape(anatomy: Anatomy, canal: Canal, shape: Shape) -> None:
    length = curves.length(canal.trace)
    if anatomy.scale and length > LONGEST_MM:
        raise Refusal(f"the canal would be {length:.0f} mm long, which no cervix is; check the scale")
    for lip in (ANTERIOR, POSTERIOR):
        thickness = shape.lips[lip].extent
        if thickness is None:
            if anatomy.scale and cv2.countNonZero(anatomy.regions[lip]) * anatomy.spacing.prod() < LIP_RANGE_MM[0] ** 2:
                raise Refusal(f"the {NAMES[lip]} lip is too small for a cervix; check the scale")
            continue
        if thickness < _FEWEST_PIXELS_ACROSS * anatomy.spacing.min() or thickness < length / 10:
            raise Refusal(f"the {NAMES[lip]} lip is a sliver")
        # A line that runs up the lower segment may be of any length.
        too_thick = thickness > LIP_RANGE_MM[1] and (lip == POSTERIOR or shape.lips[lip].thickness is not None)
        if anatomy.scale and not canal.is_open and (thickness < LIP_RANGE_MM[0] or too_thick):
            raise Refusal(
                f"the {NAMES[lip]} lip would be {thickness:.1f} mm thick, which no cervix is; check the scale"
            )
