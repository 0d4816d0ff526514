"""A smooth warp between two working images: a cubic B-spline of small displacements, and then an affine map.

A point p = (x, y) of the reference lies in the other image at

    T(p) = A (p + d(p)) + t          d(p) = Σ_ij B_i(y) B_j(x) c_ij

where [A | t] is the affine map, B are uniform cubic B-splines, and c_ij is the displacement at the knot in row i and
column j. Given displacements o_k observed at points p_k, each with a 2 × 2 weight W_k, the knots minimise

    Σ_k (d(p_k) - o_k)ᵀ W_k (d(p_k) - o_k)  +  stiffness * cᵀ R c

    cᵀ R c = |c_xx|² + 2 |c_xy|² + |c_yy|²  +  STRETCH (|c_x|² + |c_y|²)  +  RIDGE |c|²

with subscripts for finite differences between knots. With B the splines' values at the points, the minimum solves

    (Bᵀ W B + stiffness * R) c = Bᵀ W o

Each spline overlaps only three neighbours on either side, so that matrix is banded.

Coordinates here are working pixels from the image's corner, so that every grid laid over it shares them. An `extent`
is an image's (width, height) in those pixels, and a `grid` the (columns, rows) of equal cells that cover it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.linalg import solveh_banded

from cervikit.colposcopy.photo import Size
from cervikit.core.arrays import Array

KNOT_SPACING = 32  # working pixels, as nearly as the extent allows
STRETCH = 0.008  # a little resistance to stretching too, so that the warp stays tame where nothing is observed
RIDGE = 1e-4  # makes the solution unique even if nothing is observed at all
MIN_AREA_RATIO = 0.3  # a patch that the spline shrinks to less than this is close to folding over
_UNFOLDING_FACTOR = 0.9
_FOLD_CHECK_CELL = 8  # working pixels

_EXTRA_KNOTS = 3  # a cubic spline has this many more knots than intervals; the first lies one interval outside
_REACH = 3
_NEIGHBOUR_OFFSETS = np.arange(-_REACH, _REACH + 1)  # the knots whose splines overlap a knot's own
_NEIGHBOURS = len(_NEIGHBOUR_OFFSETS)


def grid_points(extent: Size, grid: Size) -> Array:
    """(rows, columns, 2): the middle of each cell."""
    x = _cell_centres(extent[0], grid[0])
    y = _cell_centres(extent[1], grid[1])
    return np.stack(np.meshgrid(x, y), axis=-1)


@dataclass(frozen=True)
class NormalEquations:
    """What a set of observations adds to each side of the equation for the knots."""

    matrix: Array  # Bᵀ W B, as (axis, other axis, knot row, its 7 neighbours, knot column, its 7 neighbours)
    right_side: Array  # Bᵀ W o, as (axis, knot row, knot column)


@dataclass(frozen=True)
class Warp:
    """The map T, for a reference of this `extent`. `affine` is [A | t], (2, 3). `knots` is c, (2, rows, columns)."""

    extent: Size
    affine: Array
    knots: Array

    @classmethod
    def of(cls, extent: Size, affine: Array) -> Self:
        """The affine map alone."""
        width, height = extent
        return cls(extent, affine, np.zeros((2, _knot_count(height), _knot_count(width))))

    @cached_property
    def zoom(self) -> float:
        """How many times larger things are in the other image."""
        return float(np.sqrt(abs(np.linalg.det(self.affine[:, :2]))))

    def displacement(self, grid: Size) -> Array:
        """d at the middle of each cell, (2, rows, columns)."""
        return self._evaluate(self.knots, grid)

    def at(self, points: Array) -> Array:
        """T at (N, 2) points."""
        width, height = self.extent
        splines_x = _splines(width, points[:, 0])
        splines_y = _splines(height, points[:, 1])
        displacement = np.vecdot(splines_y @ self.knots, splines_x).T
        return (points + displacement) @ self.affine[:, :2].T + self.affine[:, 2]

    def pixel_positions(self, grid: Size, scale: tuple[float, float]) -> Array:
        """T at each cell, as pixel indices of the other image enlarged by `scale`: (2, rows, columns) of float32."""
        # B-splines reproduce a straight line from their knots' own places. So T is a spline too, whose coefficients
        # are T's formula applied to the knots, and that is far less work than applying it to every pixel.
        places = self.knots.reshape(2, -1) + _knot_points(self.extent)
        moved = self.affine[:, :2] @ places + self.affine[:, 2:]
        as_indices = moved * np.array(scale)[:, None] - 0.5
        return self._evaluate(as_indices.astype(np.float32).reshape(self.knots.shape), grid)

    def normal_equations(self, weights: Array, weighted_observations: Array) -> NormalEquations:
        """From W, (2, 2, rows, columns), and W o, (2, rows, columns), at the cells of any grid."""
        width, height = self.extent
        rows, columns = weights.shape[2:]
        knot_rows, knot_columns = self.knots.shape[1:]
        # The splines are products of one in x and one in y, so each sum over the cells is two matrix products.
        weights = weights.astype(np.float32, copy=False)
        matrix = _basis_products(height, rows).T @ weights @ _basis_products(width, columns)
        return NormalEquations(
            matrix=matrix.reshape(2, 2, knot_rows, _NEIGHBOURS, knot_columns, _NEIGHBOURS),
            right_side=_basis(height, rows).T @ weighted_observations @ _basis(width, columns),
        )

    def fitted(self, stiffness: float, *equations: NormalEquations) -> Self:
        """The same affine map, with the knots that best fit all these observations together."""
        rows, columns = self.knots.shape[1:]
        layout = _band_layout(rows, columns)
        band = stiffness * layout.roughness
        band.reshape(-1)[layout.targets] += sum(part.matrix.reshape(-1)[layout.sources] for part in equations)
        right_side = np.sum([part.right_side for part in equations], axis=0)
        solution = solveh_banded(band.T, right_side.T.ravel(), overwrite_ab=True, lower=True, check_finite=False)
        return replace(self, knots=solution.reshape(columns, rows, 2).T)

    def unfolded(self) -> Self:
        """Drawn back toward the affine map until no patch shrinks below MIN_AREA_RATIO."""
        warp = self
        while warp._min_area_ratio() < MIN_AREA_RATIO:
            warp = replace(warp, knots=_UNFOLDING_FACTOR * warp.knots)
        return warp

    def _min_area_ratio(self) -> float:
        """The least determinant of the Jacobian of p + d(p)."""
        width, height = self.extent
        shift_x, shift_y = self.displacement((width // _FOLD_CHECK_CELL, height // _FOLD_CHECK_CELL))
        x_by_y, x_by_x = np.gradient(shift_x, _FOLD_CHECK_CELL)
        y_by_y, y_by_x = np.gradient(shift_y, _FOLD_CHECK_CELL)
        return float(((1 + x_by_x) * (1 + y_by_y) - x_by_y * y_by_x).min())

    def _evaluate(self, coefficients: Array, grid: Size) -> Array:
        width, height = self.extent
        columns, rows = grid
        return _basis(height, rows) @ coefficients @ _basis(width, columns).T


def _cell_centres(side: float, cell_count: int) -> Array:
    return (np.arange(cell_count) + 0.5) * side / cell_count


def _interval_count(side: int) -> int:
    return max(round(side / KNOT_SPACING), 1)


def _knot_count(side: int) -> int:
    return _interval_count(side) + _EXTRA_KNOTS


@lru_cache(8)
def _knot_points(extent: Size) -> Array:
    """(2, knots): the x and y of each knot, row by row."""
    x, y = ((np.arange(_knot_count(side)) - 1) * side / _interval_count(side) for side in extent)
    return np.reshape(np.meshgrid(x, y), (2, -1))


def _splines(side: int, places: Array) -> Array:
    """(places, knots): each knot's spline at each place along one side.

    At u intervals from its knot, a cubic B-spline is (max(2 - u, 0)³ - 4 max(1 - u, 0)³) / 6.
    """
    as_knot_index = places[:, None] * _interval_count(side) / side + 1
    distance = np.abs(as_knot_index - np.arange(_knot_count(side)))
    return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6


@lru_cache(64)
def _basis(side: int, cell_count: int) -> Array:
    """(cells, knots): each knot's spline at the middle of each cell along one side."""
    return _splines(side, _cell_centres(side, cell_count)).astype(np.float32)


@lru_cache(64)
def _basis_products(side: int, cell_count: int) -> Array:
    """(cells, knots × 7): each knot's spline times that of each neighbour, which is 0 past the last knot."""
    basis = _basis(side, cell_count)
    padded = np.pad(basis, ((0, 0), (_REACH, _REACH)))
    neighbour_columns = np.arange(basis.shape[1])[:, None] + _NEIGHBOUR_OFFSETS + _REACH
    return (basis[:, :, None] * padded[:, neighbour_columns]).reshape(cell_count, -1)


@dataclass(frozen=True)
class _BandLayout:
    """How the equations are stored for the solver, whose unknowns run by knot column, then knot row, then axis.

    The band is (unknowns, diagonals): its entry [i, k] is the whole matrix's [i + k, i].
    """

    sources: Array  # flat indices of the entries of `NormalEquations.matrix` that lie on or below the diagonal
    targets: Array  # the flat index in the band of each
    roughness: Array  # R, as such a band


@lru_cache(8)
def _band_layout(rows: int, columns: int) -> _BandLayout:
    entries = np.indices((2, 2, rows, _NEIGHBOURS, columns, _NEIGHBOURS)).reshape(6, -1)
    axis, other_axis, row, row_neighbour, column, column_neighbour = entries
    other_row = row + _NEIGHBOUR_OFFSETS[row_neighbour]
    other_column = column + _NEIGHBOUR_OFFSETS[column_neighbour]
    unknown = (column * rows + row) * 2 + axis
    other_unknown = (other_column * rows + other_row) * 2 + other_axis
    diagonal = other_unknown - unknown
    has_other_knot = (other_row >= 0) & (other_row < rows) & (other_column >= 0) & (other_column < columns)
    sources = np.flatnonzero(has_other_knot & (diagonal >= 0))

    def penalty(order_x: int, order_y: int) -> Array:
        """The sources' entries in the matrix of the summed squares of this finite difference."""
        in_x = _difference_penalty(columns, order_x)[column[sources], other_column[sources]]
        in_y = _difference_penalty(rows, order_y)[row[sources], other_row[sources]]
        return in_x * in_y

    bending = penalty(2, 0) + 2 * penalty(1, 1) + penalty(0, 2)
    stretching = penalty(1, 0) + penalty(0, 1)
    roughness = bending + STRETCH * stretching + RIDGE * penalty(0, 0)

    diagonal_count = diagonal[sources].max() + 1
    targets = unknown[sources] * diagonal_count + diagonal[sources]
    band = np.zeros((2 * rows * columns, diagonal_count))
    is_same_axis = axis[sources] == other_axis[sources]  # R does not couple the x and y displacements
    band.reshape(-1)[targets[is_same_axis]] = roughness[is_same_axis]
    return _BandLayout(sources, targets, band)


def _difference_penalty(count: int, order: int) -> Array:
    """Dᵀ D, where D takes the differences of this order along `count` knots."""
    differences = np.diff(np.eye(count), order, axis=0)
    return differences.T @ differences
