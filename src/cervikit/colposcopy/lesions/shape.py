"""Where a lesion lies around the os, and how sharp its margin is."""

import cv2
import numpy as np

from cervikit.colposcopy.lesions.result import Position
from cervikit.core.arrays import Array

Point = tuple[float, float]

_QUADRANTS = ("upper right", "lower right", "lower left", "upper left")  # clockwise from 12
_MIN_SHARE_IN_QUADRANT = 0.05  # of the lesion, so that an outline's wobble adds none
_HOURS = 12
_STEPS = 120  # around the clock
_MIN_MARGIN_CELLS = 8
_MIN_MARGIN_CONTRAST = 4.0  # points of whitening; a drawn area with less has only noise at its edge
_RIM = np.ones((3, 3), np.uint8)
_CLEAR_OF_EDGE = np.ones((7, 7), np.uint8)


def position_of(area: Array, os: Point | None, cervix_width_px: float, pixel_aspect: float) -> Position:
    """`area` is a boolean mask. Distances count pixel heights."""
    if os is None or not area.any():
        return Position()
    y, x = np.nonzero(area)
    right = (x - os[0]) * pixel_aspect
    up = os[1] - y
    turns = np.arctan2(right, up) / (2 * np.pi) % 1
    shares = np.bincount((4 * turns).astype(int) % 4, minlength=4) / len(turns)
    names = [name for name, share in zip(_QUADRANTS, shares, strict=True) if share >= _MIN_SHARE_IN_QUADRANT]
    distance = float(np.hypot(right, up).min())
    distance = 0.0 if distance < 1 else distance
    first, last = _arc(turns)
    surrounds_os = first == last
    return Position(
        quadrants=len(names),
        quadrant_names="; ".join(names),
        clock_from=_on_clock(first),
        clock_to=_on_clock(last),
        clock_centre=None if surrounds_os else _on_clock(float(np.arctan2(right.mean(), up.mean()) / (2 * np.pi))),
        os_distance_px=round(distance, 1),
        os_distance_share=round(distance / cervix_width_px, 3) if cervix_width_px else None,
    )


def margin_sharpness(area: Array, contrast: Array, cervix_width_cells: float) -> float | None:
    """The share of its contrast that is lost across the margin within 1% of the cervix's width.

    Both arrays are on the whitening's grid, and `contrast` is NaN where nothing was seen. A margin there is no margin.
    """
    is_seen = cv2.erode(np.isfinite(contrast).view(np.uint8), _CLEAR_OF_EDGE) > 0
    margin = (cv2.morphologyEx(area.view(np.uint8), cv2.MORPH_GRADIENT, _RIM) > 0) & is_seen
    inside = contrast[area & np.isfinite(contrast)]
    if margin.sum() < _MIN_MARGIN_CELLS or not inside.size or np.percentile(inside, 90) < _MIN_MARGIN_CONTRAST:
        return None
    slope = np.median(np.hypot(*np.gradient(contrast))[margin])
    return round(float(slope * cervix_width_cells / 100 / np.percentile(inside, 90)), 3)


def _arc(turns: Array) -> tuple[float, float]:
    """Where the area begins and ends, clockwise: on either side of the widest gap. Both are 0 if there is none."""
    steps = np.unique((turns * _STEPS).astype(int) % _STEPS)
    gaps = np.diff(steps, append=steps[0] + _STEPS)
    widest = int(gaps.argmax())
    if gaps[widest] == 1:
        return 0.0, 0.0
    return float(steps[(widest + 1) % len(steps)] / _STEPS), float((steps[widest] + 1) / _STEPS)


def _on_clock(turn: float) -> float:
    """Above 0, and up to 12."""
    return round(_HOURS * turn % _HOURS, 1) or float(_HOURS)
