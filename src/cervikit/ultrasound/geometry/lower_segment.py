"""The anterior lower uterine segment: its inner wall, and its thickness."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER
from cervikit.ultrasound.geometry.rays import cross, median_line

FOLLOWED_MM = 30.0
SHORTEST_MM = 20.0  # a shorter wall could be just the end of the lip
_THINNEST_PREDICTED_MM = 2.0  # about two of the network's cells
_CORNER = np.radians(50)
_TURN_SPAN = 3  # samples, which are 1 mm apart


def measure_lower_segment(anatomy: Anatomy, start: Array, canal_middle: Array) -> tuple[Array | None, Array | None]:
    """A line along the wall from `start` (the os, or the funnel's rim) and one across it, where they can be seen."""
    wall, inward = _inner_wall(anatomy, start, canal_middle)
    if curves.norm(wall[-1] - wall[0]) < SHORTEST_MM:
        return None, None
    sites = np.arange(int(0.65 * len(wall)), len(wall) - _TURN_SPAN)
    normals = inward * curves.perpendicular(curves.unit(wall[sites + _TURN_SPAN] - wall[sites - _TURN_SPAN]))
    across = cross(anatomy, wall[sites] - normals, normals, ANTERIOR)
    at_bladder = across.met & (across.beyond == BLADDER)
    # Any other edge counts only if it runs alongside the inner wall; the edge of the sector does not.
    past_wall = anatomy.classes_at(across.lines[:, 1] + 4 * normals)
    at_outer_wall = across.met & (across.beyond == BACKGROUND) & (past_wall == BACKGROUND)
    parallel = np.ptp(across.lengths) < 0.2 * across.lengths.min() + anatomy.pixel
    if anatomy.is_predicted:
        # The network's anterior class has no outer wall, and its bladder can spill into any dark corner.
        usable = at_bladder & (at_bladder.all() and parallel and across.lengths.min() >= _THINNEST_PREDICTED_MM)
    else:
        usable = at_bladder if at_bladder.mean() >= 0.5 else at_outer_wall & (at_outer_wall.all() and parallel)
    return wall[[0, -1]], median_line(across.lines[usable])


def _inner_wall(anatomy: Anatomy, start: Array, canal_middle: Array) -> tuple[Array, float]:
    """The wall every millimetre, and the sign that turns its perpendiculars into the tissue."""
    pixels = min(
        anatomy.pixel_outlines[ANTERIOR], key=lambda outline: curves.norm(outline * anatomy.spacing - start).min()
    )
    inward = float(np.sign(cv2.contourArea(pixels, oriented=True)))
    outline = pixels * anatomy.spacing
    outline = np.roll(outline, -int(curves.norm(outline - start).argmin()), axis=0)
    if curves.norm(outline - canal_middle).argmin() < len(outline) / 2:
        outline, inward = np.roll(outline[::-1], 1, axis=0), -inward
    far = curves.norm(outline - outline[0]) > FOLLOWED_MM
    outline = outline[: far.argmax() if far.any() else None]
    if len(outline) < 3:
        return outline, inward
    outline = curves.smooth(outline, 2.0)
    wall = curves.resample(outline, int(curves.length(outline)) + 2)
    steps = wall[_TURN_SPAN:] - wall[:-_TURN_SPAN]
    headings = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
    turns = np.pad(inward * (headings[_TURN_SPAN:] - headings[:-_TURN_SPAN]), _TURN_SPAN)[: len(wall)]
    turns[: 2 * _TURN_SPAN] = 0  # the lip's own shoulder
    end = len(wall)
    if (turns > _CORNER).any():
        first = int((turns > _CORNER).argmax())
        end = first + int(turns[first : first + _TURN_SPAN].argmax())
    outside = (
        anatomy.classes_at(wall[: len(steps)] - inward * curves.perpendicular(curves.unit(steps)) * 2 * anatomy.pixel)
        == OUTSIDE
    )
    return wall[: max(min(end, int(outside.argmax()) if outside.any() else end), 1)], inward
