"""How thick each lip is, where a line perpendicular to the canal really crosses it.

The anterior class includes the lower uterine segment. A line that slips past the probe or the bladder runs on along
that segment, and its length then says nothing about the lip.
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import OUTSIDE, Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, POSTERIOR
from cervikit.ultrasound.geometry.rays import cross, median_line

_SITES = 7
_EDGE_OF_VIEW_MM = 1.5  # a mask often stops this far short of where the image does
_OUTER_HALF = np.linspace(0.5, 0.9, 5)
# On a line that meets the outer wall squarely, no wall is nearer than the line's end. This allows a slant of 45°.
_MIN_CLEARANCE = 0.7
_MAX_STEP = 1.6
_MAX_WALL_POINTS = 800


@dataclass(frozen=True)
class Lip:
    """One line through a lip from each site in the canal's middle third, (N, 2, 2), from the canal outwards."""

    lines: Array
    in_view: Array
    across: Array  # in view, and across the lip rather than along a wall

    @property
    def thickness(self) -> Array | None:
        return _median_of_majority(self.lines, self.across)

    @property
    def extent(self) -> float | None:
        """The median length in view, even along a wall: the lip is no thicker than this."""
        line = _median_of_majority(self.lines, self.in_view)
        return None if line is None else curves.length(line)


def cross_lips(anatomy: Anatomy, axis: Array) -> dict[int, Lip]:
    sites = np.linspace(len(axis) / 3, 2 * len(axis) / 3, _SITES).astype(int)
    normals = curves.perpendicular(curves.unit(axis[sites + len(axis) // 4] - axis[sites - len(axis) // 4]))
    if not _points_to_anterior(anatomy, axis[len(axis) // 2], normals[_SITES // 2]):
        normals = -normals
    return {
        ANTERIOR: _cross_lip(anatomy, axis[sites], normals, ANTERIOR),
        POSTERIOR: _cross_lip(anatomy, axis[sites], -normals, POSTERIOR),
    }


def thickness_lines(lips: dict[int, Lip]) -> dict[str, Array]:
    anterior, posterior = lips[ANTERIOR], lips[POSTERIOR]
    diameters = np.stack([anterior.lines[:, 1], posterior.lines[:, 1]], axis=1)
    lines = {
        "anterior_thickness": anterior.thickness,
        "posterior_thickness": posterior.thickness,
        "diameter": _median_of_majority(diameters, anterior.across & posterior.across),
    }
    return {name: line for name, line in lines.items() if line is not None}


def _points_to_anterior(anatomy: Anatomy, middle: Array, normal: Array) -> bool:
    steps = np.arange(1, 25)[:, None] * normal
    classes = anatomy.classes_at(np.stack([middle + steps, middle - steps]))
    ahead, behind = (classes == ANTERIOR).sum(axis=1) - (classes == POSTERIOR).sum(axis=1)
    return bool(ahead >= behind)


def _cross_lip(anatomy: Anatomy, starts: Array, directions: Array, lip: int) -> Lip:
    crossings = cross(anatomy, starts, directions, lip)
    in_view = crossings.met & (crossings.beyond != OUTSIDE)
    inner, outer = crossings.lines[:, 0], crossings.lines[:, 1]
    at_edge = anatomy.classes_at(outer + _EDGE_OF_VIEW_MM * directions) == OUTSIDE

    points = inner[:, None] + _OUTER_HALF[:, None] * (outer - inner)[:, None]
    wall = anatomy.walls[lip]
    wall = wall[:: 1 + len(wall) // _MAX_WALL_POINTS]
    to_wall = curves.norm(points[:, :, None] - wall).min(axis=2)
    to_end = (1 - _OUTER_HALF) * crossings.lengths[:, None]
    clear_of_walls = (to_wall + anatomy.pixel >= _MIN_CLEARANCE * to_end).all(axis=1)

    across = in_view & ~at_edge & clear_of_walls
    # A broad lower segment leaves a line room, but shows as a step up from the lip beside it.
    thinnest = crossings.lengths[across].min(initial=np.inf)
    return Lip(crossings.lines, in_view, across & (crossings.lengths <= _MAX_STEP * thinnest + anatomy.pixel))


def _median_of_majority(lines: Array, usable: Array) -> Array | None:
    return median_line(lines[usable]) if usable.mean() > 0.5 else None
