"""A mask laid out in millimetres, so that no later step depends on the pixel grid."""

from functools import cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box, Scale
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, LIPS, NAMES, POSTERIOR

OUTSIDE = 255
# Sets the tolerances when the scale is unknown. No result is ever given in these assumed millimetres.
TYPICAL_LIP_MM = 14.0
_SMALLEST_LIP_PIXELS = 60
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Anatomy:
    """Points are (x, y) in mm from the first pixel's centre. `spacing` is mm per pixel, assumed if there is no scale.

    A network's mask comes with `view`, which is 255 in the scan area and 0 elsewhere. `pixel_aspect`, a pixel's
    width over its height, is needed only without a scale.
    """

    def __init__(self, mask: Array, scale: Scale | None, view: Array | None = None, pixel_aspect: float = 1.0) -> None:
        self.mask = mask
        self.scale = scale
        self.pixel_aspect = scale.aspect if scale else pixel_aspect
        self._view = view
        self.is_predicted = view is not None
        self.regions = {value: (mask == value).view(np.uint8) for value in (ANTERIOR, POSTERIOR, CANAL, BLADDER)}
        # Resizing a mask with interpolation leaves a hair of one lip around the other, which would pass for canal.
        for lip in LIPS:
            solid = cv2.morphologyEx(self.regions[lip], cv2.MORPH_OPEN, _NEIGHBOURS)
            self.regions[lip] &= cv2.dilate(solid, _NEIGHBOURS)
        self.pixel_outlines = {value: _outlines(region) for value, region in self.regions.items()}
        missing = [NAMES[lip] for lip in LIPS if cv2.countNonZero(self.regions[lip]) < _SMALLEST_LIP_PIXELS]
        if missing:
            raise Refusal(f"no {' or '.join(missing)} lip was found")
        if scale:
            self.spacing = np.array([scale.x, scale.y])
        else:
            self.spacing = self._pixel_sides * (TYPICAL_LIP_MM / self.posterior_pixels)
        self.pixel = float(self.spacing.max())

    @cached_property
    def walls(self) -> dict[int, Array]:
        """Each lip's boundary pixels, in order."""
        return {lip: np.concatenate(self.pixel_outlines[lip]) * self.spacing for lip in LIPS}

    def centroid(self, value: int) -> Array | None:
        outlines = self.pixel_outlines[value]
        moments = cv2.moments(outlines[0]) if outlines else {"m00": 0}
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"] * self.spacing if moments["m00"] else None

    def classes_at(self, points: Array) -> Array:
        """The class at each of (..., 2) points; OUTSIDE beyond the image or the scan area."""
        x, y = (
            np.minimum(np.maximum(points[..., axis] / self.spacing[axis] + 1.5, 0), extent - 1).astype(int)
            for axis, extent in enumerate(self._seen.shape[::-1])
        )
        return self._seen[y, x]

    @cached_property
    def _seen(self) -> Array:
        """The mask, OUTSIDE wherever the scan area is not, with a border of one such pixel."""
        seen: Array = self.mask if self._view is None else self.mask | ~self._view
        return cv2.copyMakeBorder(seen, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(OUTSIDE,))

    @property
    def _pixel_sides(self) -> Array:
        """The width and height of a pixel whose area is 1."""
        return np.sqrt([self.pixel_aspect, 1 / self.pixel_aspect])

    @cached_property
    def posterior_pixels(self) -> float:
        """The widest circle in the posterior lip: a size that includes no lower segment, and does not shorten.

        It is counted in square pixels of the same area as the image's own.
        """
        box = Box.around(self.regions[POSTERIOR])
        lip: Array = self.regions[POSTERIOR][box.slices]
        if self.pixel_aspect != 1:
            size = np.ceil(self._pixel_sides * box.size).astype(int).tolist()
            lip = cv2.resize(lip, size, interpolation=cv2.INTER_NEAREST_EXACT)
        stride = 1 + min(lip.shape) // 250
        padded = cv2.copyMakeBorder(lip[::stride, ::stride], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
        return 2 * stride * float(cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5).max())


def _outlines(region: Array) -> list[Array]:
    """The outer boundary of each piece, largest first."""
    outlines, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [outline[:, 0] for outline in sorted(outlines, key=cv2.contourArea, reverse=True)]
