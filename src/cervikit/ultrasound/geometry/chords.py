"""The passage between the lips, as a row of wall-to-wall chords.

The midline, which is equally far from both lips, runs through the canal however the image is turned. For each of its
points, let a and p be the nearest boundary pixels of the anterior and the posterior lip. They make a chord, with

    middle = (a + p) / 2
    width  = max(|a - p| - one pixel, 0)

A pixel is taken off since a and p are pixels' centres, which are one pixel apart where the lips touch.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, POSTERIOR

# The midline is found on a coarse grid of square cells, so that its cost does not grow with the image.
_GRID_SIDE_CELLS = 150  # along the longer side of the box around the lips
_GRID_MARGIN_CELLS = 5
_MIDLINE_SMOOTHING_CELLS = 1.0
_MIN_MIDLINE_CELLS = 3

_CHORD_SPACING_CELLS = 0.7
_MIN_CHORDS = 3
_MAX_WALL_POINTS = 2500
# Past the canal's ends the midline runs on, away from its chord. It is between the walls within the larger of these.
_MAX_OFFSET_CHORD_LENGTHS = 0.75
_MAX_OFFSET_CELLS = 2.5
_SHORT_CHORD_CELLS = 5  # only a chord shorter than this is skewed by the grid's coarseness
_NARROW_CHORD_CELLS = 2  # how much wider than the narrowest a chord may be, and still count as narrow
_POSITION_SMOOTHING_CHORDS = 1.5  # the middles zigzag with the pixels, which would add to the distance along them


@dataclass(frozen=True)
class Chords:
    """N chords in order along the passage, from either end. Units are mm."""

    middles: Array  # (N, 2)
    widths: Array
    classes: Array  # the mask's class at each middle
    positions: Array  # the distance along the passage

    def reversed(self) -> Self:
        """The same chords from the other end. A position s becomes `positions[-1] - s`."""
        return type(self)(
            middles=self.middles[::-1],
            widths=self.widths[::-1],
            classes=self.classes[::-1],
            positions=self.positions[-1] - self.positions[::-1],
        )

    def between(self, start: float, end: float) -> Self:
        kept = (self.positions >= start) & (self.positions <= end)
        return type(self)(self.middles[kept], self.widths[kept], self.classes[kept], self.positions[kept])

    def middles_at(self, positions: Array) -> Array:
        return curves.interpolate(positions, self.positions, self.middles)


def find_chords(anatomy: Anatomy) -> Chords:
    """Where the lips face each other in several places, the passage with the most narrow chords is the canal.

    Raises Refusal if they face each other nowhere.
    """
    grid = _Grid(anatomy)
    candidates = [_chords_along(midline, grid.cell_mm, anatomy) for midline in _midlines(grid)]
    passages = [chords for chords in candidates if chords is not None]
    if not passages:
        raise Refusal("the lips do not face each other across a canal")
    narrowest = min(chords.widths.min() for chords in passages)
    max_narrow_width = narrowest + _NARROW_CHORD_CELLS * grid.cell_mm
    return max(passages, key=lambda chords: np.count_nonzero(chords.widths <= max_narrow_width))


class _Grid:
    """Square cells over the box around both lips, with a margin."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._box = anatomy.lips_box
        self._extent_mm = anatomy.spacing * self._box.size
        self.cell_mm = self._extent_mm.max() / _GRID_SIDE_CELLS
        self._size = np.maximum(np.rint(self._extent_mm / self.cell_mm), 1).astype(int)

    def distance_to(self, lip: int) -> Array:
        """From each cell, in cells."""
        pixels = self._anatomy.regions[lip][self._box.slices]
        cells = cv2.resize(pixels, self._size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.distanceTransform(1 - np.pad(cells, _GRID_MARGIN_CELLS), cv2.DIST_L2, cv2.DIST_MASK_5)

    def in_mm(self, cells: Array) -> Array:
        """(N, 2) cells' centres as points of the anatomy."""
        corner_mm = (np.array([self._box.left, self._box.top]) - 0.5) * self._anatomy.spacing
        cells_from_corner = cells - _GRID_MARGIN_CELLS + 0.5
        return cells_from_corner * self._extent_mm / self._size + corner_mm


def _midlines(grid: _Grid) -> list[Array]:
    """Each stretch of the midline, in mm. It is the outline of the posterior lip's side, less the grid's own edge."""
    posterior_side = grid.distance_to(POSTERIOR) < grid.distance_to(ANTERIOR)
    outlines, _ = cv2.findContours(posterior_side.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    midlines = []
    for outline in outlines:
        for stretch in _from_edge_to_edge(outline[:, 0], posterior_side.shape):
            if len(stretch) >= _MIN_MIDLINE_CELLS:
                smoothed = curves.smooth(stretch.astype(float), _MIDLINE_SMOOTHING_CELLS)
                midlines.append(grid.in_mm(smoothed))
    return midlines


def _from_edge_to_edge(outline: Array, grid_shape: tuple[int, ...]) -> list[Array]:
    """The parts of a closed outline that lie between its contacts with the grid's edge."""
    height, width = grid_shape
    on_edge = ((outline == 0) | (outline == (width - 1, height - 1))).any(axis=1)
    if not on_edge.any():
        return []  # one lip lies inside the other
    first_on_edge = int(on_edge.argmax())
    outline = np.roll(outline, -first_on_edge, axis=0)
    on_edge = np.roll(on_edge, -first_on_edge)
    # The outline now starts on the edge, so the changes alternate between leaving it and returning.
    changes = np.flatnonzero(np.diff(on_edge, append=True)) + 1
    return [outline[leaves:returns] for leaves, returns in changes.reshape(-1, 2)]


def _chords_along(midline: Array, cell_mm: float, anatomy: Anatomy) -> Chords | None:
    """None if hardly any of this midline lies between the walls."""
    count = max(int(curves.length(midline) / (_CHORD_SPACING_CELLS * cell_mm)), _MIN_CHORDS)
    points = curves.resample(midline, count).astype(np.float32)
    anterior_wall = curves.thinned(anatomy.walls[ANTERIOR], _MAX_WALL_POINTS).astype(np.float32)
    posterior_wall = curves.thinned(anatomy.walls[POSTERIOR], _MAX_WALL_POINTS).astype(np.float32)

    anterior_ends = _nearest_on(anterior_wall, points)
    posterior_ends = _nearest_on(posterior_wall, points)
    middles = (anterior_ends + posterior_ends) / 2
    lengths = curves.norm(anterior_ends - posterior_ends)
    max_offset = np.maximum(_MAX_OFFSET_CHORD_LENGTHS * lengths, _MAX_OFFSET_CELLS * cell_mm)
    is_between_walls = curves.norm(points - middles) <= max_offset
    if np.count_nonzero(is_between_walls) < _MIN_CHORDS:
        return None

    # Looking again, from each chord's own middle, removes the grid's error.
    is_short = is_between_walls & (lengths < _SHORT_CHORD_CELLS * cell_mm)
    anterior_ends[is_short] = _nearest_on(anterior_wall, middles[is_short])
    posterior_ends[is_short] = _nearest_on(posterior_wall, middles[is_short])
    return _joining(
        anterior_ends[is_between_walls].astype(float), posterior_ends[is_between_walls].astype(float), anatomy
    )


def _nearest_on(wall: Array, points: Array) -> Array:
    return wall[curves.nearest(points, wall)]


def _joining(anterior_ends: Array, posterior_ends: Array, anatomy: Anatomy) -> Chords:
    across = anterior_ends - posterior_ends
    one_pixel_across = curves.norm(curves.unit(across) * anatomy.spacing)
    middles = (anterior_ends + posterior_ends) / 2
    return Chords(
        middles=middles,
        widths=np.maximum(curves.norm(across) - one_pixel_across, 0),
        classes=anatomy.classes_at(middles),
        positions=curves.arc_positions(curves.smooth(middles, _POSITION_SMOOTHING_CHORDS)),
    )
