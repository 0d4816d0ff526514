"""The anterior lower uterine segment: its inner wall, and its thickness.

The inner wall is the anterior class's outline, followed from the internal os or the funnel's rim, away from the canal.
It ends MAX_WALL_MM from its start, at a corner, or where it leaves the view, whichever comes first. The thickness is
the median of the lines perpendicular to its last third that end at the bladder or at a parallel outer wall.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER
from cervikit.ultrasound.geometry.rays import cross, median_line

MAX_WALL_MM = 30.0
MIN_WALL_MM = 20.0  # a shorter wall could be just the end of the lip
MAX_TURN_RADIANS = np.radians(50)  # a sharper turn around the tissue is the corner at which the class ends
_WALL_SMOOTHING_PIXELS = 2.0
_MIN_OUTLINE_PIXELS = 3
_DIRECTION_POINTS = 3  # the wall's direction is taken over this many of its points, which are about 1 mm apart
_SHOULDER_POINTS = 6  # a turn this near the start is the lip's own shoulder
_EDGE_OF_VIEW_PIXELS = 2

FIRST_SITE_SHARE = 0.65  # of the wall; before that, a line would cross the lip
MIN_AT_BLADDER_SHARE = 0.5  # of the lines
MAX_THICKNESS_SPREAD = 0.2  # between parallel walls, as a share of the shortest line
MIN_BEYOND_OUTER_WALL_MM = 4  # of background, or the edge is only that of the view
MIN_PREDICTED_THICKNESS_MM = 2.0  # about two of the network's cells


@dataclass(frozen=True)
class LowerSegment:
    """Two lines, each (2, 2) in mm."""

    wall: Array  # from the inner wall's start to its end
    thickness: Array | None


@dataclass(frozen=True)
class _Wall:
    points: Array  # (N, 2)
    tissue_side: float  # 1 or -1: the sign that turns the wall's perpendiculars into the tissue

    def into_tissue(self, along: Array) -> Array:
        """Unit normals, from (N, 2) vectors along the wall."""
        return self.tissue_side * curves.perpendicular(curves.unit(along))


def measure_lower_segment(anatomy: Anatomy, start: Array, on_canal: Array) -> LowerSegment | None:
    """The segment whose wall begins at `start` and leads away from the point `on_canal`. None if too little shows."""
    wall = _inner_wall(anatomy, start, on_canal)
    if curves.norm(wall.points[-1] - wall.points[0]) < MIN_WALL_MM:
        return None
    return LowerSegment(wall=wall.points[[0, -1]], thickness=_thickness_line(anatomy, wall))


def _inner_wall(anatomy: Anatomy, start: Array, on_canal: Array) -> _Wall:
    outline = _outline_from(anatomy, start, on_canal)
    is_too_far = curves.norm(outline.points - outline.points[0]) > MAX_WALL_MM
    points = outline.points[: _first_true(is_too_far, otherwise=len(outline.points))]
    if len(points) < _MIN_OUTLINE_PIXELS:
        return _Wall(points, outline.tissue_side)

    points = curves.smooth(points, _WALL_SMOOTHING_PIXELS)
    every_mm = curves.resample(points, int(curves.length(points)) + 2)
    wall = _Wall(every_mm, outline.tissue_side)
    count = min(_points_before_corner(wall), _points_in_view(wall, anatomy))
    return _Wall(wall.points[: max(count, 1)], wall.tissue_side)


def _outline_from(anatomy: Anatomy, start: Array, on_canal: Array) -> _Wall:
    """The whole outline of the anterior piece nearest to `start`, from there, and reaching the canal last."""
    pieces = anatomy.pixel_outlines[ANTERIOR]
    pixels = min(pieces, key=lambda piece: curves.norm(piece * anatomy.spacing - start).min())
    tissue_side = float(np.sign(cv2.contourArea(pixels, oriented=True)))
    points = pixels * anatomy.spacing
    nearest_to_start = int(curves.norm(points - start).argmin())
    points = np.roll(points, -nearest_to_start, axis=0)

    reaches_canal_first = curves.norm(points - on_canal).argmin() < len(points) / 2
    if reaches_canal_first:
        the_other_way = np.roll(points[::-1], 1, axis=0)
        return _Wall(the_other_way, -tissue_side)
    return _Wall(points, tissue_side)


def _points_before_corner(wall: _Wall) -> int:
    steps = _steps(wall)
    headings = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
    # At each point, the heading of the step that leaves it less that of the step that arrives.
    turns = wall.tissue_side * (headings[_DIRECTION_POINTS:] - headings[:-_DIRECTION_POINTS])
    turns = np.pad(turns, _DIRECTION_POINTS)[: len(wall.points)]
    turns[:_SHOULDER_POINTS] = 0
    is_sharp = turns > MAX_TURN_RADIANS
    if not is_sharp.any():
        return len(wall.points)
    first_sharp = int(is_sharp.argmax())
    to_sharpest = int(turns[first_sharp : first_sharp + _DIRECTION_POINTS].argmax())
    return first_sharp + to_sharpest


def _points_in_view(wall: _Wall, anatomy: Anatomy) -> int:
    """How many points come before the outline starts to follow the edge of the view."""
    steps = _steps(wall)
    in_front = wall.points[: len(steps)] - wall.into_tissue(steps) * _EDGE_OF_VIEW_PIXELS * anatomy.pixel
    return _first_true(anatomy.classes_at(in_front) == OUTSIDE, otherwise=len(wall.points))


def _steps(wall: _Wall) -> Array:
    return wall.points[_DIRECTION_POINTS:] - wall.points[:-_DIRECTION_POINTS]


def _first_true(flags: Array, otherwise: int) -> int:
    return int(flags.argmax()) if flags.any() else otherwise


def _thickness_line(anatomy: Anatomy, wall: _Wall) -> Array | None:
    points = wall.points
    sites = np.arange(int(FIRST_SITE_SHARE * len(points)), len(points) - _DIRECTION_POINTS)
    normals = wall.into_tissue(points[sites + _DIRECTION_POINTS] - points[sites - _DIRECTION_POINTS])
    starts = points[sites] - normals  # 1 mm in front of the smoothed wall, so that each ray meets the real one
    crossings = cross(anatomy, starts, normals, ANTERIOR)
    lengths = crossings.lengths
    ends_at_bladder = crossings.is_complete & (crossings.class_beyond == BLADDER)
    walls_are_parallel = np.ptp(lengths) < MAX_THICKNESS_SPREAD * lengths.min() + anatomy.pixel

    if anatomy.is_predicted:
        # The network's anterior class has no outer wall, and its bladder can spill into any dark corner.
        is_even_layer = walls_are_parallel and lengths.min() >= MIN_PREDICTED_THICKNESS_MM
        return median_line(crossings.lines) if ends_at_bladder.all() and is_even_layer else None
    if ends_at_bladder.mean() >= MIN_AT_BLADDER_SHARE:
        return median_line(crossings.lines[ends_at_bladder])

    # Any other edge counts only if it runs alongside the inner wall, which the edge of the sector does not.
    further_on = anatomy.classes_at(crossings.lines[:, 1] + MIN_BEYOND_OUTER_WALL_MM * normals)
    ends_at_outer_wall = crossings.is_complete & (crossings.class_beyond == BACKGROUND) & (further_on == BACKGROUND)
    return median_line(crossings.lines) if ends_at_outer_wall.all() and walls_are_parallel else None
