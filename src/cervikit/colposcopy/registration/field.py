"""A displacement field, and what it maps in each direction."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, size_of, split
from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

_INTERPOLATED_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)  # by OpenCV
_LATTICE_POINTS = 160  # along each side of the frame, at which a mask's inverse field is solved
_NEWTON_STEPS = 12
_MAX_INVERSE_ERROR = 0.25  # pixels
_FAR_OUTSIDE = -1e4


@dataclass(frozen=True)
class Field:
    """For each pixel of the reference, its `x` and `y` in the frame: float32 (H, W), in the frame's pixels.

    `frame_size` is the frame's width and height. The methods raise CervikitError for an array of the wrong shape.
    """

    x: Array
    y: Array
    frame_size: Size

    @classmethod
    def identity(cls, size: Size) -> "Field":
        """The field that moves nothing, for this width and height."""
        x, y = split(coordinates(size))
        return cls(x, y, size)

    @property
    def displacement(self) -> Array:
        """(H, W, 2) in pixels, as ITK has it: aligned(p) = frame(p + displacement(p))."""
        return cv2.merge([self.x, self.y]) - coordinates(size_of(self.x))

    @cached_property
    def valid(self) -> Array:
        """(H, W): whether the frame shows this pixel of the reference."""
        width, height = self.frame_size
        return (self.x >= -0.5) & (self.x < width - 0.5) & (self.y >= -0.5) & (self.y < height - 0.5)

    @property
    def folded(self) -> float:
        """The share of pixels at which the field turns the tissue over: its Jacobian's determinant is not above 0."""
        x_down, x_across = np.gradient(self.x)
        y_down, y_across = np.gradient(self.y)
        return float(np.mean(x_across * y_down <= x_down * y_across))

    def warp(self, pixels: Array) -> Array:
        """The frame's `pixels` on the reference's grid, interpolated linearly, and black where it shows nothing."""
        pixels = _checked_size(pixels, self.frame_size)
        if pixels.dtype not in _INTERPOLATED_TYPES:
            pixels = pixels.astype(np.float32)
        warped = cv2.remap(pixels, self.x, self.y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cv2.copyTo(warped, self.valid.view(np.uint8))

    def rescaled(self, size: Size, frame_size: Size) -> "Field":
        """The same field between resized copies of the reference and of the frame, of these widths and heights."""
        x_scale = frame_size[0] / self.frame_size[0]
        y_scale = frame_size[1] / self.frame_size[1]
        x = (cv2.resize(self.x, size) + 0.5) * x_scale - 0.5
        y = (cv2.resize(self.y, size) + 0.5) * y_scale - 0.5
        return Field(x, y, frame_size)

    def mask_to_reference(self, mask: Array) -> Array:
        """A mask of the frame's size, on the reference's grid. Labels are kept, and are 0 out of view."""
        return _nearest(_checked_size(mask, self.frame_size), self.x, self.y)

    def mask_to_frame(self, mask: Array) -> Array:
        """A mask of the reference's size, on the frame's grid. Labels are kept, and are 0 out of view."""
        mask = _checked_size(mask, size_of(self.x))
        # The inverse is as smooth as the field, so it is solved on a lattice that includes the frame's corners.
        width, height = self.frame_size
        lattice = np.meshgrid(np.linspace(0, width - 1, _LATTICE_POINTS), np.linspace(0, height - 1, _LATTICE_POINTS))
        solved = self._inverse_at(np.stack(lattice, axis=-1).reshape(-1, 2))
        inverse = np.nan_to_num(solved, nan=_FAR_OUTSIDE).astype(np.float32)
        inverse_x, inverse_y = split(inverse.reshape(_LATTICE_POINTS, _LATTICE_POINTS, 2))

        steps_per_pixel = (_LATTICE_POINTS - 1) / (np.array(self.frame_size, np.float32) - 1)
        columns, rows = split(coordinates(self.frame_size) * steps_per_pixel)
        x = cv2.remap(inverse_x, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        y = cv2.remap(inverse_y, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return _nearest(mask, x, y)

    def points_to_frame(self, points: Array) -> Array:
        """(N, 2) x and y in the reference, to the frame. NaN for a point that is outside the reference."""
        points = _as_points(points)
        positions, _ = self._positions_and_jacobians(points)
        return np.where(self._is_inside(points), positions, np.nan)

    def points_to_reference(self, points: Array) -> Array:
        """(N, 2) x and y in the frame, to the reference. NaN for a point that the reference does not show."""
        solved = self._inverse_at(_as_points(points))
        return np.where(self._is_inside(solved), solved, np.nan)

    def _is_inside(self, points: Array) -> Array:
        """(N, 1): whether each point lies within the reference."""
        far_corner = np.subtract(size_of(self.x), 0.5)
        within = (points >= -0.5) & (points <= far_corner)
        return np.asarray(within.all(axis=1, keepdims=True))

    def _positions_and_jacobians(self, points: Array) -> tuple[Array, Array]:
        """The field (N, 2) and its derivatives (N, 2, 2), interpolated bilinearly and continued straight outside."""
        last_corner = np.subtract(size_of(self.x), 2)
        corner = np.clip(np.floor(np.nan_to_num(points)), 0, last_corner).astype(int)
        column, row = corner.T
        top_left = self._at_pixels(row, column)
        top_right = self._at_pixels(row, column + 1)
        bottom_left = self._at_pixels(row + 1, column)
        bottom_right = self._at_pixels(row + 1, column + 1)

        fractions = np.clip(points - corner, 0, 1)
        rightwards = fractions[:, :1]
        downwards = fractions[:, 1:]
        by_x = (1 - downwards) * (top_right - top_left) + downwards * (bottom_right - bottom_left)
        by_y = (1 - rightwards) * (bottom_left - top_left) + rightwards * (bottom_right - top_right)
        jacobians = np.stack([by_x, by_y], axis=-1)

        interpolated = top_left + rightwards * (top_right - top_left) + downwards * by_y
        beyond_edge = points - corner - fractions
        return interpolated + (jacobians @ beyond_edge[..., None])[..., 0], jacobians

    def _at_pixels(self, rows: Array, columns: Array) -> Array:
        return np.column_stack([self.x[rows, columns], self.y[rows, columns]]).astype(float)

    def _inverse_at(self, targets: Array) -> Array:
        """Solve field(p) = target by Newton's method, p += J⁻¹ (target − field(p)); NaN where it does not settle."""
        middle = np.divide(size_of(self.x), 2)
        points = np.tile(middle, (len(targets), 1))
        for _ in range(_NEWTON_STEPS):
            positions, jacobians = self._positions_and_jacobians(points)
            invertible = jacobians + 1e-9 * np.eye(2)
            points = points + np.linalg.solve(invertible, (targets - positions)[..., None])[..., 0]
        positions, _ = self._positions_and_jacobians(points)
        errors = np.abs(positions - targets).max(axis=1, keepdims=True, initial=0)
        return np.where(errors < _MAX_INVERSE_ERROR, points, np.nan)


def _as_points(points: Array) -> Array:
    points = as_array(points, "the points")
    if points.size and points.shape[-1:] != (2,):
        raise CervikitError(f"expected points of shape (N, 2), as x and y, not {points.shape}")
    return points.astype(float).reshape(-1, 2)


def _checked_size(pixels: Array, size: Size) -> Array:
    pixels = as_array(pixels, "the image or mask")
    if pixels.ndim not in (2, 3) or size_of(pixels) != size:
        raise CervikitError(f"expected an array of {size[1]} rows and {size[0]} columns, not {pixels.shape}")
    return pixels


def _nearest(mask: Array, x: Array, y: Array) -> Array:
    """The label nearest to each position, of any type. Positions outside land on a border of zeros."""
    width, height = size_of(mask)
    border = [(1, 1), (1, 1)] if mask.ndim == 2 else [(1, 1), (1, 1), (0, 0)]
    rows = np.clip(np.rint(y) + 1, 0, height + 1).astype(np.int32)
    columns = np.clip(np.rint(x) + 1, 0, width + 1).astype(np.int32)
    return np.pad(mask, border)[rows, columns]
