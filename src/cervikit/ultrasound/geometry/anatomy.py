"""A mask laid out in millimetres, so that no later step depends on the pixel grid."""

from functools import cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box, Scale
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, LIPS, NAMES, POSTERIOR

OUTSIDE = 255  # the class of a point beyond the image or the scan area
# Sets the tolerances when the scale is unknown. No result is ever given in these assumed millimetres.
TYPICAL_LIP_MM = 14.0
MIN_LIP_PIXELS = 60
_MAX_WORKING_LIP_SIDE = 250  # pixels; a larger lip is subsampled to find its widest circle
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Anatomy:
    """The classes of an (H, W) mask. Points are (x, y) in mm from the first pixel's centre.

    A network's mask comes with `view`, which is 255 in the scan area and 0 elsewhere. `pixel_aspect`, a pixel's
    width over its height, is needed only without a scale. Raises Refusal if a lip is missing.

    Attributes:
        regions: a 0/1 image of each class but the background.
        pixel_outlines: for each of those classes, its pieces' outer boundaries in pixels, largest first.
        spacing: mm per pixel along x and y, assumed from TYPICAL_LIP_MM if there is no scale.
        pixel: a pixel's longer side in mm, below which no tolerance can go.
    """

    def __init__(self, mask: Array, scale: Scale | None, view: Array | None = None, pixel_aspect: float = 1.0) -> None:
        self.mask = mask
        self.scale = scale
        self.pixel_aspect = scale.aspect if scale else pixel_aspect
        self._view = view
        self.is_predicted = view is not None

        self.regions = {value: (mask == value).view(np.uint8) for value in (ANTERIOR, POSTERIOR, CANAL, BLADDER)}
        for lip in LIPS:
            _remove_hairs(self.regions[lip])
        self.pixel_outlines = {value: _outlines(region) for value, region in self.regions.items()}
        missing = [NAMES[lip] for lip in LIPS if cv2.countNonZero(self.regions[lip]) < MIN_LIP_PIXELS]
        if missing:
            raise Refusal(f"no {' or '.join(missing)} lip was found")

        if scale:
            self.spacing = np.array([scale.x, scale.y])
        else:
            self.spacing = self._pixel_sides * (TYPICAL_LIP_MM / self.posterior_pixels)
        self.pixel = float(self.spacing.max())

    def has(self, value: int) -> bool:
        return bool(self.pixel_outlines[value])

    def boundary(self, value: int) -> Array:
        """The centres of a class's boundary pixels, (N, 2), in order around each piece."""
        return np.concatenate(self.pixel_outlines[value]) * self.spacing

    @cached_property
    def walls(self) -> dict[int, Array]:
        """Each lip's boundary."""
        return {lip: self.boundary(lip) for lip in LIPS}

    @cached_property
    def lips_box(self) -> Box:
        """The pixels that hold both lips."""
        return Box.around(self.regions[ANTERIOR] | self.regions[POSTERIOR])

    def centroid(self, value: int) -> Array | None:
        """The centre of a class's largest piece, if it has one with any area."""
        if not self.has(value):
            return None
        moments = cv2.moments(self.pixel_outlines[value][0])
        if not moments["m00"]:
            return None
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"] * self.spacing

    def classes_at(self, points: Array) -> Array:
        """The class at each of (..., 2) points; OUTSIDE beyond the image or the scan area."""
        height, width = self._bordered.shape
        columns = _bordered_index(points[..., 0] / self.spacing[0], width)
        rows = _bordered_index(points[..., 1] / self.spacing[1], height)
        return self._bordered[rows, columns]

    @cached_property
    def posterior_pixels(self) -> float:
        """The diameter of the widest circle in the posterior lip, in square pixels of the same area as the image's.

        It stands for the cervix's size, since it includes no lower segment and does not shorten with the canal.
        """
        box = Box.around(self.regions[POSTERIOR])
        lip: Array = self.regions[POSTERIOR][box.slices]
        if self.pixel_aspect != 1:
            size = np.ceil(self._pixel_sides * box.size).astype(int).tolist()
            lip = cv2.resize(lip, size, interpolation=cv2.INTER_NEAREST_EXACT)
        stride = 1 + min(lip.shape) // _MAX_WORKING_LIP_SIDE
        padded = cv2.copyMakeBorder(lip[::stride, ::stride], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
        radius = float(cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_5).max())
        return 2 * stride * radius

    @cached_property
    def _bordered(self) -> Array:
        """The mask, OUTSIDE wherever the scan area is not, with a border of one such pixel."""
        in_view: Array = self.mask if self._view is None else self.mask | ~self._view
        return cv2.copyMakeBorder(in_view, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(OUTSIDE,))

    @property
    def _pixel_sides(self) -> Array:
        """The width and height of a pixel whose area is 1."""
        return np.sqrt([self.pixel_aspect, 1 / self.pixel_aspect])


def _bordered_index(pixels: Array, count: int) -> Array:
    """The nearest of `count` rows or columns: 1 is added for the border, and 0.5 to round."""
    return np.minimum(np.maximum(pixels + 1.5, 0), count - 1).astype(int)  # faster than np.clip on a few points


def _remove_hairs(lip: Array) -> None:
    """Erase, in place, what is under 3 pixels thick.

    Resizing a mask with interpolation leaves a hair of one lip around the other, which would pass for canal.
    """
    solid = cv2.morphologyEx(lip, cv2.MORPH_OPEN, _NEIGHBOURS)
    lip &= cv2.dilate(solid, _NEIGHBOURS)


def _outlines(region: Array) -> list[Array]:
    """The outer boundary of each piece, largest first."""
    outlines, _ = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [outline[:, 0] for outline in sorted(outlines, key=cv2.contourArea, reverse=True)]
