"""A smooth warp between two working images: a cubic B-spline of small displacements, and then an affine map.

Coordinates here are working pixels from the image's corner, so that every grid laid over it shares them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array

_KNOT_SPACING = 52
_STRETCH = 0.02  # a little resistance to stretching too, so that the warp stays tame where there is no evidence


def centres(extent: float, count: int) -> Array:
    return (np.arange(count) + 0.5) * extent / count


def grid_points(extent: Size, grid: Size) -> Array:
    """(rows, columns, 2): the middle of each cell."""
    return np.stack(np.meshgrid(*map(centres, extent, grid)), axis=-1)


@dataclass(frozen=True)
class Evidence:
    """The normal equations of some observations of the displacement: `matrix` (2K, 2K) and `pull` (2K,)."""

    matrix: Array
    pull: Array


@dataclass(frozen=True)
class Warp:
    """A point p of the reference lies at `affine` (2, 3) applied to p + displacement(p). `knots` are (2, rows, columns)."""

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
        rows, columns = self.knots.shape[1:]
        blocks = (pairs_down.T @ np.array([[xx, xy], [xy, yy]], np.float32) @ pairs_across).reshape(
            2, 2, rows, rows, columns, columns
        )
        return Evidence(
            blocks.transpose(0, 2, 4, 1, 3, 5).reshape(self.knots.size, -1), (down.T @ pull @ across).ravel()
        )

    def fitted(self, stiffness: float, *evidence: Evidence) -> Self:
        matrix = stiffness * _bending(*self.knots.shape[1:])
        for part in evidence:
            matrix += part.matrix
        return replace(
            self, knots=np.linalg.solve(matrix, sum(part.pull for part in evidence)).reshape(self.knots.shape)
        )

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
    return (basis[:, :, None] * basis[:, None, :]).reshape(count, -1)


@lru_cache(8)
def _bending(rows: int, columns: int) -> Array:
    def roughness(down: int, across: int) -> Array:
        differences = np.kron(np.diff(np.eye(rows), down, axis=0), np.diff(np.eye(columns), across, axis=0))
        return differences.T @ differences

    bending = roughness(2, 0) + 2 * roughness(1, 1) + roughness(0, 2) + _STRETCH * (roughness(1, 0) + roughness(0, 1))
    return np.kron(np.eye(2), bending + 1e-5 * np.eye(rows * columns))
