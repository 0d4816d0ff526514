"""A displacement field, and what it maps in each direction."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, size_of, split
from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError

_INVERSE_CELLS = 160
_INTERPOLATED_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)  # by OpenCV


@dataclass(frozen=True)
class Field:
    """For each pixel of the reference, its `x` and `y` in the frame: float32 (H, W)."""

    x: Array
    y: Array
    frame_size: Size

    @classmethod
    def identity(cls, size: Size) -> "Field":
        x, y = split(coordinates(size))
        return cls(x, y, size)

    @property
    def displacement(self) -> Array:
        """(H, W, 2), as ITK has it: aligned(p) = frame(p + displacement(p))."""
        return cv2.merge([self.x, self.y]) - coordinates(size_of(self.x))

    @cached_property
    def valid(self) -> Array:
        """(H, W): whether the frame shows this pixel of the reference."""
        width, height = self.frame_size
        return (self.x >= -0.5) & (self.x < width - 0.5) & (self.y >= -0.5) & (self.y < height - 0.5)

    @property
    def folded(self) -> float:
        """The share of pixels at which the field turns the tissue over."""
        (x_down, x_across), (y_down, y_across) = np.gradient(self.x), np.gradient(self.y)
        return float(np.mean(x_across * y_down <= x_down * y_across))

    def warp(self, pixels: Array) -> Array:
        """The frame on the reference's grid, interpolated linearly, and black where it shows nothing."""
        pixels = _sized(pixels, self.frame_size)
        if pixels.dtype not in _INTERPOLATED_TYPES:
            pixels = pixels.astype(np.float32)
        warped = cv2.remap(pixels, self.x, self.y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cv2.copyTo(warped, self.valid.view(np.uint8))

    def mask_to_reference(self, mask: Array) -> Array:
        return _nearest(_sized(mask, self.frame_size), self.x, self.y)

    def mask_to_frame(self, mask: Array) -> Array:
        # The inverse is as smooth as the field, so it is solved on a lattice that includes the frame's corners.
        lattice = [np.linspace(0, side - 1, _INVERSE_CELLS) for side in self.frame_size]
        inverse = self._solved(np.stack(np.meshgrid(*lattice), axis=-1).reshape(-1, 2))
        places = coordinates(self.frame_size) * ((_INVERSE_CELLS - 1) / (np.array(self.frame_size, np.float32) - 1))
        x, y = (
            cv2.remap(
                part.reshape(_INVERSE_CELLS, -1), *split(places), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            for part in np.nan_to_num(inverse, nan=-1e4).T.astype(np.float32)
        )
        return _nearest(_sized(mask, size_of(self.x)), x, y)

    def points_to_frame(self, points: Array) -> Array:
        """(N, 2) x and y in the reference, to the frame. NaN for a point that is outside the reference."""
        points = _as_points(points)
        return np.where(self._inside(points), self._at(points)[0], np.nan)

    def points_to_reference(self, points: Array) -> Array:
        """NaN for a point that the reference does not show."""
        solved = self._solved(_as_points(points))
        return np.where(self._inside(solved), solved, np.nan)

    def _inside(self, points: Array) -> Array:
        return np.asarray(((points >= -0.5) & (points <= np.subtract(size_of(self.x), 0.5))).all(axis=1))[:, None]

    def _at(self, points: Array) -> tuple[Array, Array]:
        """The frame's positions, continued straight beyond the edges, and their Jacobians (N, 2, 2)."""
        corner = np.clip(np.floor(np.nan_to_num(points)), 0, np.subtract(size_of(self.x), 2)).astype(int)
        (column, row), (right, low) = corner.T, np.clip(points - corner, 0, 1).T[..., None]
        first, second, third, fourth = (
            np.column_stack([part[row + down, column + across] for part in (self.x, self.y)]).astype(float)
            for down, across in ((0, 0), (0, 1), (1, 0), (1, 1))
        )
        across, down = (
            (1 - low) * (second - first) + low * (fourth - third),
            (1 - right) * (third - first) + right * (fourth - second),
        )
        jacobians, beyond = np.stack([across, down], axis=-1), points - corner - np.hstack([right, low])
        return first + right * (second - first) + low * down + (jacobians @ beyond[..., None])[..., 0], jacobians

    def _solved(self, targets: Array) -> Array:
        """Newton's method, from the middle of the reference; NaN where it does not settle."""
        points = np.tile(np.divide(size_of(self.x), 2), (len(targets), 1))
        for _ in range(12):
            places, jacobians = self._at(points)
            points = points + np.linalg.solve(jacobians + 1e-9 * np.eye(2), (targets - places)[..., None])[..., 0]
        return np.where(
            np.abs(self._at(points)[0] - targets).max(axis=1, keepdims=True, initial=0) < 0.25, points, np.nan
        )


def _as_points(points: Array) -> Array:
    points = as_array(points, "the points")
    if points.size and points.shape[-1:] != (2,):
        raise CervikitError(f"expected points of shape (N, 2), as x and y, not {points.shape}")
    return points.astype(float).reshape(-1, 2)


def _sized(pixels: Array, size: Size) -> Array:
    pixels = as_array(pixels, "the image or mask")
    if pixels.ndim not in (2, 3) or size_of(pixels) != size:
        raise CervikitError(f"expected an array of {size[1]} rows and {size[0]} columns, not {pixels.shape}")
    return pixels


def _nearest(mask: Array, x: Array, y: Array) -> Array:
    """Any labels, of any type; 0 outside."""
    rows, columns = (
        np.clip(np.rint(part) + 1, 0, side + 1).astype(np.int32) for part, side in zip((y, x), mask.shape, strict=False)
    )
    return np.pad(mask, [(1, 1), (1, 1), (0, 0)][: mask.ndim])[rows, columns]
