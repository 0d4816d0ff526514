"""What a reader draws on the page, as masks and as corrections."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from cervikit.colposcopy.lesions.shape import Point
from cervikit.colposcopy.photo import Size, size_of
from cervikit.colposcopy.review.corrections import ExactCorrection
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

Tool = Literal["add to cervix", "cut from cervix", "add lesion", "erase lesion"]

SPOT_RADIUS = 0.025  # of the reference's width
_MIN_CORNERS = 3
_MAX_CRUMB_SHARE = 0.0001  # of the picture
_MAX_OUTLINE_ERROR = 0.5  # pixels


def region_mask(points: Sequence[Point], size: Size, pixel_aspect: float) -> Array:
    """The inside of three or more points, or else a small spot around the first."""
    if len(points) >= _MIN_CORNERS:
        return _inside(points, size)
    radius = SPOT_RADIUS * size[0]
    axes = (round(radius), round(radius * pixel_aspect))
    mask = np.zeros(size[::-1], np.uint8)
    return cv2.ellipse(mask, _pixels(points, size)[0].tolist(), axes, 0, 0, 360, (1,), cv2.FILLED) > 0


def stroke_as_correction(tool: Tool, points: Sequence[Point], cervix: Array, lesions: Array) -> ExactCorrection:
    """`cervix` and the numbered `lesions` are as they stand. Raises CervikitError if nothing would change."""
    size = size_of(cervix)
    cervix = cervix > 0
    if len(points) >= _MIN_CORNERS:
        drawn = _inside(points, size)
    elif tool == "erase lesion":
        x, y = np.clip(_pixels(points, size)[0], 0, np.subtract(size, 1))
        drawn = lesions == lesions[y, x]
    else:
        raise CervikitError("drag around the area: a click outlines nothing")

    if tool == "add to cervix":
        _check_any(drawn & ~cervix, "that is within the cervix already")
        return ExactCorrection(cervix=(cervix | drawn).view(np.uint8))
    if tool == "cut from cervix":
        _check_any(drawn & cervix, "that is outside the cervix already")
        return ExactCorrection(cervix=_without_crumbs((cervix & ~drawn).view(np.uint8), drawn))
    if tool == "add lesion":
        _check_any(drawn & cervix, "that is off the cervix; if its outline is wrong, add to the cervix first")
        _check_any(drawn & cervix & (lesions == 0), "that is within a lesion already")
        return ExactCorrection(lesions=_without_crumbs(_with_lesion(lesions, drawn & cervix), drawn))
    _check_any(drawn & (lesions > 0), "there is no lesion there to erase")
    return ExactCorrection(lesions=_without_crumbs(np.where(drawn, np.uint8(0), lesions), drawn))


def outlines_of(mask: Array) -> list[list[list[int]]]:
    """The corners, as x and y, of each piece of the mask and of each hole in it."""
    contours, _ = cv2.findContours((mask > 0).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.approxPolyDP(contour, _MAX_OUTLINE_ERROR, closed=True)[:, 0].tolist() for contour in contours]


def _pixels(points: Sequence[Point], size: Size) -> Array:
    reach = max(size)  # a point that is farther off could overflow
    return np.rint(np.clip(points, -reach, 2 * reach)).astype(np.int32)


def _inside(points: Sequence[Point], size: Size) -> Array:
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), [_pixels(points, size)], (1,)) > 0


def _check_any(changed: Array, reason: str) -> None:
    if not changed.any():
        raise CervikitError(reason)


def _with_lesion(lesions: Array, drawn: Array) -> Array:
    """It becomes one with those that it overlaps."""
    overlapped = np.unique(lesions[drawn & (lesions > 0)])
    return np.where(drawn | np.isin(lesions, overlapped), int(lesions.max()) + 1, lesions.astype(np.int32))


def _without_crumbs(mask: Array, drawn: Array) -> Array:
    """A stroke along an edge leaves pieces too small to see, and each would count as a lesion."""
    _, pieces = cv2.connectedComponents((mask > 0).view(np.uint8))
    is_small = np.bincount(pieces.ravel()) <= _MAX_CRUMB_SHARE * mask.size
    beside_stroke = cv2.dilate(drawn.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    is_touched = np.bincount(pieces[beside_stroke], minlength=len(is_small)) > 0
    return np.where((is_small & is_touched)[pieces.astype(int)], 0, mask)
