"""How thick each lip is, where a line perpendicular to the canal really crosses it.

The anterior class includes the lower uterine segment. A line that slips past the probe or the bladder runs on along
that segment, and its length then says nothing about the lip. So a line of length L is sound only if

1. it ends at least MIN_FROM_EDGE_MM inside the scan area;
2. the point at each share t of its outer half is at least MIN_CLEARANCE * (1 - t) * L from every wall;
3. L <= MAX_LENGTH_RATIO * the length of the shortest line that passes 1 and 2.

The last two allow a pixel. The thickness is the median of the sound lines, if most of the SITES have one.
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, POSTERIOR
from cervikit.ultrasound.geometry.rays import Crossings, cross, median_line

SITES = 7  # evenly spread over the canal's middle third
MIN_FROM_EDGE_MM = 1.5  # a mask often stops this far short of where the image does
MIN_CLEARANCE = 0.7  # it is 1 for a line that meets the outer wall squarely; this allows a slant of 45°
MAX_LENGTH_RATIO = 1.6  # a broad lower segment leaves a line room, but shows as a step up from the lip beside it
_OUTER_HALF = np.linspace(0.5, 0.9, 5)
_MAX_WALL_POINTS = 800
_SIDE_SAMPLES_MM = np.arange(1, 25)  # how far from the canal to look for the side that each lip is on


@dataclass(frozen=True)
class Lip:
    """One line through a lip from each site."""

    lines: Array  # (SITES, 2, 2), from the canal outwards
    is_in_view: Array  # whether it leaves the lip within the scan area
    is_sound: Array

    @property
    def thickness_line(self) -> Array | None:
        return _median_of_majority(self.lines, self.is_sound)

    @property
    def max_thickness(self) -> float | None:
        """The median length of the lines in view, sound or not: the lip is no thicker than this."""
        line = _median_of_majority(self.lines, self.is_in_view)
        return None if line is None else curves.length(line)


def cross_lips(anatomy: Anatomy, axis: Array) -> dict[int, Lip]:
    """Both lips by their class, crossed perpendicular to the canal's (N, 2) `axis`."""
    sites = np.linspace(len(axis) / 3, 2 * len(axis) / 3, SITES).astype(int)
    # The direction at a site is taken over half of the canal, so that a small kink does not swing the line.
    quarter = len(axis) // 4
    tangents = curves.unit(axis[sites + quarter] - axis[sites - quarter])
    normals = curves.perpendicular(tangents)
    if not _points_to_anterior(anatomy, axis[len(axis) // 2], normals[SITES // 2]):
        normals = -normals
    return {
        ANTERIOR: _cross_lip(anatomy, axis[sites], normals, ANTERIOR),
        POSTERIOR: _cross_lip(anatomy, axis[sites], -normals, POSTERIOR),
    }


def thickness_lines(lips: dict[int, Lip]) -> dict[str, Array]:
    """The lines of both thicknesses and of the diameter, as far as they are sound."""
    anterior = lips[ANTERIOR]
    posterior = lips[POSTERIOR]
    outer_to_outer = np.stack([anterior.lines[:, 1], posterior.lines[:, 1]], axis=1)
    lines = {
        "anterior_thickness": anterior.thickness_line,
        "posterior_thickness": posterior.thickness_line,
        "diameter": _median_of_majority(outer_to_outer, anterior.is_sound & posterior.is_sound),
    }
    return {name: line for name, line in lines.items() if line is not None}


def _points_to_anterior(anatomy: Anatomy, middle: Array, normal: Array) -> bool:
    steps = _SIDE_SAMPLES_MM[:, None] * normal
    classes = anatomy.classes_at(np.stack([middle + steps, middle - steps]))
    anterior_surplus = np.count_nonzero(classes == ANTERIOR, axis=1) - np.count_nonzero(classes == POSTERIOR, axis=1)
    ahead, behind = anterior_surplus
    return bool(ahead >= behind)


def _cross_lip(anatomy: Anatomy, starts: Array, directions: Array, lip: int) -> Lip:
    crossings = cross(anatomy, starts, directions, lip)
    is_in_view = crossings.is_complete & (crossings.class_beyond != OUTSIDE)
    outer_ends = crossings.lines[:, 1]
    is_at_edge = anatomy.classes_at(outer_ends + MIN_FROM_EDGE_MM * directions) == OUTSIDE
    is_across = is_in_view & ~is_at_edge & _is_clear_of_walls(anatomy, crossings, lip)

    shortest = crossings.lengths[is_across].min(initial=np.inf)
    is_sound = is_across & (crossings.lengths <= MAX_LENGTH_RATIO * shortest + anatomy.pixel)
    return Lip(crossings.lines, is_in_view, is_sound)


def _is_clear_of_walls(anatomy: Anatomy, crossings: Crossings, lip: int) -> Array:
    """Test 2, for each line. One that runs alongside a wall is nearer to that wall than to its own end."""
    inner_ends = crossings.lines[:, 0]
    outer_ends = crossings.lines[:, 1]
    points = inner_ends[:, None] + _OUTER_HALF[:, None] * (outer_ends - inner_ends)[:, None]  # (lines, shares, 2)
    wall = curves.thinned(anatomy.walls[lip], _MAX_WALL_POINTS)
    to_wall = curves.norm(points[:, :, None] - wall).min(axis=2)
    to_end = (1 - _OUTER_HALF) * crossings.lengths[:, None]
    return (to_wall + anatomy.pixel >= MIN_CLEARANCE * to_end).all(axis=1)


def _median_of_majority(lines: Array, is_usable: Array) -> Array | None:
    return median_line(lines[is_usable]) if is_usable.mean() > 0.5 else None
