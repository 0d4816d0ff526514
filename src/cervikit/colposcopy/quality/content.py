"""What a frame is to the whitening curves."""

from enum import Enum, auto

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, redness, size_of
from cervikit.colposcopy.quality.focus import is_blurred, sharpness_of
from cervikit.colposcopy.quality.light import WHITE
from cervikit.colposcopy.segmentation import shows_cervix
from cervikit.core.arrays import Array

_MAX_SWAB_REDNESS = 0.09
_MAX_SWAB_SHARE = 0.1  # of the cervix, with its holes


class Content(Enum):
    """A frame that can't be measured leaves a gap in the curves only if it might have been a photo of the exam."""

    USABLE = auto()  # this cervix: aligned, in white light and in focus
    SPOILED = auto()  # a photo of the exam that is lost: unreadable, covered, blurred or out of view
    NO_CERVIX = auto()  # a blank or a drawing; or, in the middle of an exam, a view that something blocks
    OTHER = auto()  # another cervix, a green filter or iodine
    PAPERWORK = auto()  # a form or a label, which is no frame of the exam at all


def content_of_unmatched(photo: Photo, probabilities: Array, light: str, reference_sharpness: float | None) -> Content:
    """For a photo that does not match the reference. Only a clear view of a cervix shows that it is another one."""
    if not shows_cervix(probabilities):
        return Content.NO_CERVIX
    if light != WHITE:
        return Content.OTHER
    sharpness = sharpness_of(photo, probabilities)
    if sharpness is not None and reference_sharpness is not None and is_blurred(sharpness, reference_sharpness):
        return Content.SPOILED
    return Content.SPOILED if _colourless_share(photo, probabilities) > _MAX_SWAB_SHARE else Content.OTHER


def _colourless_share(photo: Photo, probabilities: Array) -> float:
    """Within the cervix's convex hull, since the segmenter leaves a swab out of the cervix."""
    hull = cv2.convexHull(cv2.findNonZero((probabilities > 0.5).view(np.uint8)))
    within = cv2.fillConvexPoly(np.zeros(probabilities.shape, np.uint8), hull, (1,)) > 0
    small = cv2.resize(photo.pixels, size_of(probabilities), interpolation=cv2.INTER_AREA).astype(np.float32)
    return float(np.mean(np.abs(redness(small[within])) < _MAX_SWAB_REDNESS))
