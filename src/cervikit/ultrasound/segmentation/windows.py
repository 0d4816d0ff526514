"""The views of a scan that the default network is shown: the whole of it, and close-ups along the canal."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.segmentation.scan_area import ScanArea, normalise

Size = tuple[int, int]  # width, height

VIEW_SIZE = (224, 154)
WORKING_WIDTH = 448  # pixels: views are cut from a copy of the scan area that is this wide
_MAX_WORKING_HEIGHT = 4 * WORKING_WIDTH
_ANTI_ALIAS_SIGMA = 0.55  # views are sampled at down to half the copy's size, with no further filtering

# A close-up is as wide as the larger of these. A short cervix is no thinner than a long one.
_CLOSE_UP_CANAL_LENGTHS = 2.0
_CLOSE_UP_LIP_THICKNESSES = 3.7
# Lying level, a steep canal looks like any other. But some of its slope is kept, as shadows still fall downwards.
_LEVELLED_SHARE = 0.75


def working_copy(area: ScanArea, pixel_aspect: float = 1.0) -> Array:
    """The area's 8-bit echoes at the working width, in square pixels."""
    width, height = area.box.size
    working_height = round(WORKING_WIDTH * height / (width * pixel_aspect))
    size = (WORKING_WIDTH, min(max(working_height, 1), _MAX_WORKING_HEIGHT))
    return cv2.GaussianBlur(area.resized(size), (3, 3), _ANTI_ALIAS_SIGMA)


@dataclass(frozen=True)
class Window:
    """Where a view lies in the working copy. Its `right` and `down` are steps of one of the view's pixels."""

    centre: Array
    right: Array
    down: Array

    @classmethod
    def whole(cls, size: Size) -> Self:
        """The smallest upright window that holds a working copy of this size."""
        step = np.divide(size, VIEW_SIZE).max()
        return cls(np.subtract(size, 1) / 2, np.array([step, 0]), np.array([0, step]))

    def close_up(self, canal: Array, lip_thickness: float) -> Self:
        """A window on the (N, 2) canal. This one must be upright, with the internal os to its left."""
        chord = canal[-1] - canal[0]
        width = max(_CLOSE_UP_CANAL_LENGTHS * float(curves.norm(chord)), _CLOSE_UP_LIP_THICKNESSES * lip_thickness)
        slope = np.degrees(np.arctan2(chord @ self.down, chord @ self.right))
        centred = type(self)(canal.mean(axis=0), self.right, self.down)
        return centred.turned(_LEVELLED_SHARE * slope).widened(width / self.width)

    @property
    def width(self) -> float:
        """In the working copy's pixels."""
        return float(curves.norm(self.right)) * VIEW_SIZE[0]

    def mirrored(self) -> Self:
        return type(self)(self.centre, -self.right, self.down)

    def upside_down(self) -> Self:
        return type(self)(self.centre, self.right, -self.down)

    def widened(self, factor: float) -> Self:
        return type(self)(self.centre, self.right * factor, self.down * factor)

    def turned(self, degrees: float) -> Self:
        """About its centre, with its right side going down."""
        cos = np.cos(np.radians(degrees))
        sin = np.sin(np.radians(degrees))
        return type(self)(self.centre, cos * self.right + sin * self.down, cos * self.down - sin * self.right)

    def moved(self, right: float, down: float) -> Self:
        """By these shares of its width."""
        shift = (right * self.right + down * self.down) * VIEW_SIZE[0]
        return type(self)(self.centre + shift, self.right, self.down)

    @property
    def matrix(self) -> Array:
        """(2, 3): from the view's pixels to the working copy's."""
        steps = np.column_stack([self.right, self.down])
        return np.column_stack([steps, self.centre - steps @ (np.subtract(VIEW_SIZE, 1) / 2)])

    def from_view(self, points: Array) -> Array:
        matrix = self.matrix
        return points @ matrix[:, :2].T + matrix[:, 2]

    def to_view(self, points: Array) -> Array:
        inverse = cv2.invertAffineTransform(self.matrix)
        return points @ inverse[:, :2].T + inverse[:, 2]

    def cut(self, pixels: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """What the window shows of a working copy, or of its mask. Beyond the copy's edges that is 0."""
        return cv2.warpAffine(pixels, self.matrix, VIEW_SIZE, flags=interpolation | cv2.WARP_INVERSE_MAP)

    def view(self, echoes: Array) -> Array:
        """The network's input, (H, W) float32."""
        return normalise(self.cut(echoes))
