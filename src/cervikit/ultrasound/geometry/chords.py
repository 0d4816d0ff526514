"""The passage between the lips, as a ladder of wall-to-wall chords.

The line that is equally far from both lips runs through the canal however the image is turned. From each of its
points, the nearest point of each lip makes a chord: its length is the canal's width, and its middle is on the trace.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, LIPS, POSTERIOR

_GRID_SIDE = 150
_GRID_MARGIN = 5
_MOST_WALL_POINTS = 2500


class Chords(NamedTuple):
    """In order along the passage, from either end."""

    middles: Array
    widths: Array
    classes: Array  # at the middles
    positions: Array

    def reversed(self) -> "Chords":
        return Chords(
            self.middles[::-1], self.widths[::-1], self.classes[::-1], self.positions[-1] - self.positions[::-1]
        )


def find_chords(anatomy: Anatomy) -> Chords:
    lines, cell = _dividing_lines(anatomy)
    ladders = [chords for line in lines if (chords := _chords_along(line, cell, anatomy))]
    if not ladders:
        raise Refusal("the lips do not face each other across a canal")
    narrowest = min(chords.widths.min() for chords in ladders)
    return max(ladders, key=lambda chords: np.count_nonzero(chords.widths <= narrowest + 2 * cell))


def _dividing_lines(anatomy: Anatomy) -> tuple[list[Array], float]:
    """Stretches of the line between the lips, found on a coarse square grid, and that grid's cell size."""
    box = Box.around(anatomy.regions[ANTERIOR] | anatomy.regions[POSTERIOR])
    extent = anatomy.spacing * box.size
    cell = extent.max() / _GRID_SIDE
    size = np.maximum(np.rint(extent / cell), 1).astype(int)
    coarse = [
        np.pad(
            cv2.resize(anatomy.regions[lip][box.slices], size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT),
            _GRID_MARGIN,
        )
        for lip in LIPS
    ]
    to_anterior, to_posterior = (cv2.distanceTransform(1 - lip, cv2.DIST_L2, 5) for lip in coarse)
    outlines, _ = cv2.findContours((to_posterior < to_anterior).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    lines = []
    for outline in outlines:
        points = outline[:, 0]
        on_edge = ((points == 0) | (points == np.array(to_anterior.shape[::-1]) - 1)).any(axis=1)
        if not on_edge.any():
            continue  # a closed loop: one lip inside the other
        start = int(on_edge.argmax())
        points, on_edge = np.roll(points, -start, axis=0), np.roll(on_edge, -start)
        bounds = np.flatnonzero(np.diff(on_edge, append=True)) + 1
        for first, last in bounds.reshape(-1, 2):
            if last - first > 2:
                cells = curves.smooth(points[first:last].astype(float), 1.0) - _GRID_MARGIN + 0.5
                lines.append(cells * extent / size + (np.array(box[:2]) - 0.5) * anatomy.spacing)
    return lines, cell


def _chords_along(line: Array, cell: float, anatomy: Anatomy) -> Chords | None:
    line = curves.resample(line, max(int(curves.length(line) / (0.7 * cell)), 3)).astype(np.float32)
    walls = [wall[:: 1 + len(wall) // _MOST_WALL_POINTS].astype(np.float32) for wall in anatomy.walls.values()]
    ends = np.stack([wall[curves.nearest(line, wall)] for wall in walls])
    middles, spans = ends.mean(axis=0), curves.norm(ends[0] - ends[1])
    # Past the canal's ends the line runs on, but no longer between the walls.
    between = curves.norm(line - middles) <= np.maximum(0.75 * spans, 2.5 * cell)
    if np.count_nonzero(between) < 3:
        return None
    # Asking again from the middles removes the coarse grid's error, which only matters to short chords.
    short = between & (spans < 5 * cell)
    ends[:, short] = [wall[curves.nearest(middles[short], wall)] for wall in walls]
    anterior, posterior = ends[:, between].astype(float)
    across = anterior - posterior
    # Wall points are pixel centres, so lips that touch are one pixel apart.
    widths = np.maximum(curves.norm(across) - curves.norm(curves.unit(across) * anatomy.spacing), 0)
    middles = (anterior + posterior) / 2
    return Chords(middles, widths, anatomy.classes_at(middles), curves.arc_positions(curves.smooth(middles, 1.5)))
