"""A smooth warp between two working images: a cubic B-spline of small displacements, and then an affine map.

Coordinates here are working pixels from the image's corner, so that every grid laid over it shares them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.linalg import solveh_banded

from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array

_KNOT_SPACING = 32
_REACH = np.arange(-3, 4)  # the knots whose splines overlap a knot's own
_STRETCH = 0.008  # a little resistance to stretching too, so that the warp stays tame where there is no evidence


def centres(extent: float, count: int) -> Array:
    return (np.arange(count) + 0.5) * extent / count


def grid_points(extent: Size, grid: Size) -> Array:
    """(rows, columns, 2): the middle of each cell."""
    return np.stack(np.meshgrid(*map(centres, extent, grid)), axis=-1)


@dataclass(frozen=True)
class Evidence:
    """The normal equations of some observations of the displacement.

    `matrix` is (2, 2, rows, 7, columns, 7), between each knot and those within reach; `pull` is (2, rows, columns).
    """

    matrix: Array
    pull: Array


@dataclass(frozen=True)
class Warp:
    """A point p lies at `affine` (2, 3) applied to p + displacement(p). `knots` are (2, rows, columns)."""

    extent: Size
    affine: Array
    knots: Array

    @classmethod
    def of(cls, extent: Size, affine: Array) -> Self:
        return cls(extent, affine, np.zeros((2, _knot_count(extent[1]), _knot_count(extent[0]))))

    @property
    def zoom(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.affine[:, :2]))))

    def displacement(self, grid: Size) -> Array:
        """(2, rows, columns)"""
        return self._on(grid, self.knots)

    def at(self, points: Array) -> Array:
        """Where points (N, 2) of the reference lie in the other image."""
        across, down = (_splines(side, values) for side, values in zip(self.extent, points.T, strict=True))
        return (points + np.vecdot(down @ self.knots, across).T) @ self.affine[:, :2].T + self.affine[:, 2]

    def pixel_positions(self, grid: Size, scale: tuple[float, float]) -> Array:
        """(2, rows, columns) float32: each cell's place, as pixel indices of the other image enlarged by `scale`."""
        rows, columns = self.knots.shape[1:]
        # A B-spline reproduces a straight line from its knots' own places, so the affine map is applied to those.
        places = np.meshgrid(
            *(
                (np.arange(count) - 1) * side / (count - 3)
                for count, side in zip((columns, rows), self.extent, strict=True)
            )
        )
        moved = np.tensordot(self.affine[:, :2], self.knots + places, 1) + self.affine[:, 2, None, None]
        return self._on(grid, (moved * np.reshape(scale, (2, 1, 1)) - 0.5).astype(np.float32))

    def evidence(self, xx: Array, xy: Array, yy: Array, pull: Array) -> Evidence:
        """From a grid of 2 × 2 weights W and of W·d, (2, rows, columns), where d is the displacement observed."""
        across, down = (_basis(side, count) for side, count in zip(self.extent, xx.shape[::-1], strict=True))
        pairs_across, pairs_down = (
            _pairs(side, count) for side, count in zip(self.extent, xx.shape[::-1], strict=True)
        )
        matrix = pairs_down.T @ np.array([[xx, xy], [xy, yy]], np.float32) @ pairs_across
        return Evidence(matrix.reshape(2, 2, down.shape[1], len(_REACH), -1, len(_REACH)), down.T @ pull @ across)

    def fitted(self, stiffness: float, *evidence: Evidence) -> Self:
        rows, columns = self.knots.shape[1:]
        entries, places, bending = _band(rows, columns)
        band = stiffness * bending
        band.reshape(-1)[places] += sum(part.matrix.reshape(-1)[entries] for part in evidence)
        pull = np.sum([part.pull for part in evidence], axis=0).T.ravel()
        solved = solveh_banded(band.T, pull, overwrite_ab=True, lower=True, check_finite=False)
        return replace(self, knots=solved.reshape(columns, rows, 2).T)

    def unfolded(self, least: float = 0.3) -> Self:
        """Drawn back toward the affine map until no patch shrinks below this share of its area."""
        grid, warp = (self.extent[0] // 8, self.extent[1] // 8), self
        while True:
            (x_down, x_across), (y_down, y_across) = (np.gradient(part, 8) for part in warp.displacement(grid))
            if ((1 + x_across) * (1 + y_down) - x_down * y_across).min() >= least:
                return warp
            warp = replace(warp, knots=0.9 * warp.knots)

    def _on(self, grid: Size, knots: Array) -> Array:
        return _basis(self.extent[1], grid[1]) @ knots @ _basis(self.extent[0], grid[0]).T


def _knot_count(extent: int) -> int:
    return max(round(extent / _KNOT_SPACING), 1) + 3


def _splines(extent: int, places: Array) -> Array:
    """(places, knots)"""
    knots = _knot_count(extent)
    distance = np.abs(places[:, None] * (knots - 3) / extent + 1 - np.arange(knots))
    return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6


@lru_cache(64)
def _basis(extent: int, count: int) -> Array:
    return _splines(extent, centres(extent, count)).astype(np.float32)


@lru_cache(64)
def _pairs(extent: int, count: int) -> Array:
    basis = _basis(extent, count)
    neighbours = np.pad(basis, ((0, 0), (3, 3)))[:, np.arange(basis.shape[1])[:, None] + _REACH + 3]
    return (basis[:, :, None] * neighbours).reshape(count, -1)


@lru_cache(8)
def _band(rows: int, columns: int) -> tuple[Array, Array, Array]:
    """Which entries of `Evidence.matrix` go where in the lower band of the whole matrix, and that band for bending.

    The unknowns run by column, then row, then axis.
    """
    axis, other_axis, row, down, column, across = np.indices((2, 2, rows, len(_REACH), columns, len(_REACH))).reshape(
        6, -1
    )
    other_row, other_column = row + _REACH[down], column + _REACH[across]
    own = (column * rows + row) * 2 + axis
    below = (other_column * rows + other_row) * 2 + other_axis - own
    entries = np.flatnonzero(
        (other_row >= 0) & (other_row < rows) & (other_column >= 0) & (other_column < columns) & (below >= 0)
    )

    def roughness(order_down: int, order_across: int) -> Array:
        vertical, horizontal = (
            np.diff(np.eye(count), order, axis=0) for count, order in ((rows, order_down), (columns, order_across))
        )
        return (vertical.T @ vertical)[row[entries], other_row[entries]] * (horizontal.T @ horizontal)[
            column[entries], other_column[entries]
        ]

    bending = roughness(2, 0) + 2 * roughness(1, 1) + roughness(0, 2) + _STRETCH * (roughness(1, 0) + roughness(0, 1))
    band = np.zeros((2 * rows * columns, below[entries].max() + 1))
    places = own[entries] * band.shape[1] + below[entries]
    band.reshape(-1)[places] = (bending + 1e-4 * roughness(0, 0)) * (axis == other_axis)[entries]
    return entries, places, band
