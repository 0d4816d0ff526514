"""Masks that no cervix could have produced. Each check raises a Refusal with the reason."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.canal import Canal, outward_at_ends
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, LIPS, NAMES, POSTERIOR
from cervikit.ultrasound.geometry.following import MAX_MISFIT, misfit
from cervikit.ultrasound.geometry.islands import ISLAND_SHARE
from cervikit.ultrasound.geometry.ora import CLOSED_WIDTH_MM
from cervikit.ultrasound.geometry.shape import Shape
from cervikit.ultrasound.geometry.thickness import Lip

CHECK_THE_SCALE = "check the scale"

MAX_REASSIGNED_SHARE = 0.3  # the pixels that island removal changed, over those that have a class after it

# A canal that is open throughout.
MAX_OPENING_MM = 100.0
MIN_FACING_MM = 2 * CLOSED_WIDTH_MM  # lips that meet, and face each other for less than this, only touch at a corner

# A closed canal.
MAX_LENGTH_MM = 75.0
MAX_WINDING = 1.6  # the traced length over the straight one; a half circle has 1.57
MIN_BEYOND_OS_MM = 0.6  # so much must be in view, or the canal may go on unseen
MIN_BEYOND_OS_PIXELS = 2
MAX_PLUG_WIDTH_MM = 12.0
MIN_PARTING_PIXELS = 3  # however coarse the pixels are, lips must be further apart than this to have parted
MIN_PARTED_CHORDS = 3  # fewer are noise
MAX_UNLABELLED_SHARE = 0.5  # of the chords where the lips have parted

# A lip.
MIN_LIP_MM = 3.0
MAX_LIP_MM = 45.0
MIN_LIP_PIXELS_ACROSS = 5
MAX_LENGTH_PER_THICKNESS = 10


def check_pieces(original: Array, anatomy: Anatomy) -> None:
    """`original` is the mask before its islands were removed."""
    reassigned = np.count_nonzero(original != anatomy.mask)
    if reassigned > MAX_REASSIGNED_SHARE * np.count_nonzero(anatomy.mask):
        raise Refusal("the mask is scattered in small pieces")
    for lip in LIPS:
        pieces = _count_pieces(anatomy, lip)
        if pieces > 1:
            raise Refusal(f"the {NAMES[lip]} lip is in {pieces} separate pieces")


def check_fit(canal: Canal, trace: Array) -> None:
    """`canal` is the mask's own, and `trace` is to be reported with that mask."""
    if canal.is_open or len(trace) == 1:
        fits = canal.is_open and len(trace) == 1
    else:
        fits = misfit(canal.trace, trace) <= MAX_MISFIT * curves.length(trace)
    if not fits:
        raise Refusal("the lips do not meet along the canal that the model traced")


def check_canal(anatomy: Anatomy, canal: Canal) -> None:
    if canal.is_open:
        _check_open_canal(anatomy, canal)
        return
    _check_ora_in_view(anatomy, canal)
    _check_widths(anatomy, canal)
    straight = curves.norm(canal.trace[-1] - canal.trace[0])
    if curves.length(canal.trace) > MAX_WINDING * straight:
        raise Refusal("the line between the lips winds too much for a canal")


def check_shape(anatomy: Anatomy, canal: Canal, shape: Shape) -> None:
    """Limits in millimetres apply only where the scale is known."""
    if anatomy.scale and (reason := why_too_long(curves.length(canal.trace))):
        raise Refusal(reason)
    for value in LIPS:
        _check_lip(anatomy, canal, shape.lips[value], value)


def why_too_long(length_mm: float | None) -> str | None:
    if length_mm is None or length_mm <= MAX_LENGTH_MM:
        return None
    return f"the canal would be {length_mm:.0f} mm long, which no cervix is; {CHECK_THE_SCALE}"


def is_about_scale(reason: str) -> bool:
    """Whether another scale might undo this refusal."""
    return CHECK_THE_SCALE in reason


def _count_pieces(anatomy: Anatomy, lip: int) -> int:
    """The pieces of a lip that are larger than islands."""
    if len(anatomy.pixel_outlines[lip]) == 1:
        return 1
    region = anatomy.regions[lip]
    if lip == ANTERIOR:
        region = region | anatomy.regions[BLADDER]  # the bladder can cut the lower segment off from the lip
    _, _, stats, _ = cv2.connectedComponentsWithStats(region)
    areas = stats[1:, cv2.CC_STAT_AREA]
    return int(np.count_nonzero(areas > ISLAND_SHARE * areas.max()))


def _check_open_canal(anatomy: Anatomy, canal: Canal) -> None:
    lips_meet = canal.narrowest <= CLOSED_WIDTH_MM
    is_labelled = (anatomy.classes_at(canal.axis) == CANAL).any()
    if lips_meet and not is_labelled and curves.length(canal.axis) < MIN_FACING_MM:
        raise Refusal("the lips meet at one point only, with no canal between them")
    if canal.narrowest > MAX_OPENING_MM:
        raise Refusal("the lips are too far apart to belong to one cervix")


def _check_ora_in_view(anatomy: Anatomy, canal: Canal) -> None:
    margin = max(MIN_BEYOND_OS_MM, MIN_BEYOND_OS_PIXELS * anatomy.pixel)
    beyond_ora = canal.trace[[0, -1]] + outward_at_ends(canal.trace) * margin
    beyond_internal, beyond_external = anatomy.classes_at(beyond_ora)
    if beyond_internal == OUTSIDE:
        raise Refusal("the canal runs out of view: the internal os is not in the image")
    if beyond_external == OUTSIDE:
        raise Refusal("the canal runs out of view: the external os is not in the image")


def _check_widths(anatomy: Anatomy, canal: Canal) -> None:
    """Between the ora, the lips may part only around a labelled mucus plug."""
    chords = canal.chords
    is_parted = chords.widths > max(CLOSED_WIDTH_MM + anatomy.pixel, MIN_PARTING_PIXELS * anatomy.pixel)
    is_unlabelled = chords.classes[is_parted] != CANAL
    if np.count_nonzero(is_parted) >= MIN_PARTED_CHORDS and is_unlabelled.mean() > MAX_UNLABELLED_SHARE:
        raise Refusal("the lips part widely between two contacts, and the space is not labelled as canal")
    if chords.widths.max(initial=0) > MAX_PLUG_WIDTH_MM:
        raise Refusal("the canal is too wide between two contacts for a mucus plug")


def _check_lip(anatomy: Anatomy, canal: Canal, lip: Lip, value: int) -> None:
    name = NAMES[value]
    thickness = lip.max_thickness
    if thickness is None:
        area = cv2.countNonZero(anatomy.regions[value]) * anatomy.spacing.prod()
        if anatomy.scale and area < MIN_LIP_MM**2:
            raise Refusal(f"the {name} lip is too small for a cervix; {CHECK_THE_SCALE}")
        return

    is_few_pixels = thickness < MIN_LIP_PIXELS_ACROSS * anatomy.spacing.min()
    is_thin_for_its_length = thickness < curves.length(canal.trace) / MAX_LENGTH_PER_THICKNESS
    if is_few_pixels or is_thin_for_its_length:
        raise Refusal(f"the {name} lip is a sliver")

    if not anatomy.scale or canal.is_open:
        return
    # Anterior lines that are not sound may run up the lower segment, and so be of any length.
    is_across_lip = value == POSTERIOR or lip.thickness_line is not None
    is_too_thick = is_across_lip and thickness > MAX_LIP_MM
    if thickness < MIN_LIP_MM or is_too_thick:
        raise Refusal(f"the {name} lip would be {thickness:.1f} mm thick, which no cervix is; {CHECK_THE_SCALE}")
