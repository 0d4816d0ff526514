"""Carry a measured frame's mask and trace over to another frame of its cine, if the two show the same thing."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.canal import outward_at_ends
from cervikit.ultrasound.measurement.pane import Pane
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.segmentation.scan_area import normalise

MAX_LENGTH_CHANGE = 0.04
# Once the motion is taken out: the root mean square difference around any point of the canal, of the bright end.
MAX_DIFFERENCE = 0.08
_SMALL_WIDTH = 160  # pixels
_SPECKLE_SIGMA = 0.8
_GREY_PER_BRIGHT_END = 170
_AROUND_POINT = 0.3  # the side of a square, in thicknesses of the posterior lip
_MIN_AROUND_PIXELS = 5
_BEYOND_OS = (0.2, 0.4)  # in the same unit
_BESIDE_CANAL = (-0.6, -0.3, 0, 0.3, 0.6)
_MIN_CORRELATION = 0.7  # of the whole frames; it spares looking for the motion between two that are plainly unlike


@dataclass(frozen=True, eq=False)
class Tracked:
    """A frame of a cine."""

    pane: Pane

    @cached_property
    def small(self) -> Array:
        """The echoes, 8-bit and without their speckle, in their place in a small copy of the whole image."""
        height, width = self.pane.image.pixels.shape[:2]
        size = (_SMALL_WIDTH, min(max(round(_SMALL_WIDTH * height / width), _SMALL_WIDTH // 4), 4 * _SMALL_WIDTH))
        small = cv2.resize(self.pane.placed(self.pane.area.echoes), size, interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(normalise(small), (0, 0), _SPECKLE_SIGMA)
        return cv2.convertScaleAbs(smooth, alpha=_GREY_PER_BRIGHT_END)

    def change_from(self, other: "Tracked") -> float:
        """The largest difference between the two in any one place, as a share of the bright end."""
        if self.small.shape != other.small.shape:
            return 1.0
        return float(_local_differences(self.small, other.small, lip_thickness=0).max())

    def resembles(self, other: "Tracked") -> bool:
        if self.pane.image.pixels.shape != other.pane.image.pixels.shape or self.pane.scale != other.pane.scale:
            return False
        return bool(cv2.matchTemplate(self.small, other.small, cv2.TM_CCOEFF_NORMED)[0, 0] >= _MIN_CORRELATION)


def carry(result: Measurement, source: Tracked, target: Tracked) -> Measurement | None:
    """The target's measurement, or None if anything near the canal has changed by more than moving."""
    assert result.geometry and result.mask is not None and result.trace is not None
    if not target.resembles(source):
        return None
    size = result.mask.shape[::-1]
    small_size = source.small.shape[::-1]
    to_small = np.vstack([_resizing(size, small_size), (0, 0, 1)])
    lip = result.geometry.anatomy.posterior_pixels * to_small[0, 0]
    axis = _moved(result.geometry.in_pixels(result.geometry.canal.axis), to_small)

    motion = _motion(source.small, target.small, axis, lip)
    if abs(curves.length(_moved(axis, motion)) / curves.length(axis) - 1) > MAX_LENGTH_CHANGE:
        return None
    moved_back = cv2.warpAffine(target.small, motion[:2], small_size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    # A funnel lies beyond the closed canal's end, so the line that is compared goes on past both ora.
    beyond_ora = axis[[0, -1]] + outward_at_ends(axis) * lip * np.array(_BEYOND_OS)[:, None, None]
    compared = np.vstack([axis, *beyond_ora])
    if _sample(_local_differences(moved_back, source.small, lip), compared).max() > MAX_DIFFERENCE:
        return None

    in_pixels = np.linalg.inv(to_small) @ motion @ to_small
    mask = cv2.warpAffine(result.mask, in_pixels[:2], size, flags=cv2.INTER_NEAREST)[target.pane.area.box.slices]
    carried = target.pane.measure(mask, result.measures.uterus_side, _moved(result.trace, in_pixels))
    if not carried.geometry:
        return None
    return replace(carried, confidence=result.confidence, side_from_model=result.side_from_model)


def _motion(source: Array, target: Array, axis: Array, lip_thickness: float) -> Array:
    """(3, 3): the affine motion of the tissue around the canal. A freer one could pass a funnel off as a movement."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(source, target, None)  # type: ignore[call-overload]
    across = curves.perpendicular(curves.unit(axis[-1] - axis[0])) * lip_thickness
    points = np.vstack([axis[::10] + share * across for share in _BESIDE_CANAL])
    homogeneous = np.column_stack([points, np.ones(len(points))])
    fitted = np.linalg.lstsq(homogeneous, _sample(flow, points), rcond=None)[0]
    return np.eye(3) + np.vstack([fitted.T, np.zeros(3)])


def _resizing(size: tuple[int, ...], new_size: tuple[int, ...]) -> Array:
    """(2, 3), for coordinates that have the first pixel's centre at 0."""
    factors = np.divide(new_size, size)
    return np.column_stack([np.diag(factors), (factors - 1) / 2])


def _moved(points: Array, matrix: Array) -> Array:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def _local_differences(first: Array, second: Array, lip_thickness: float) -> Array:
    side = max(round(_AROUND_POINT * lip_thickness), _MIN_AROUND_PIXELS)
    difference = cv2.absdiff(first, second).astype(np.float32) / _GREY_PER_BRIGHT_END
    return np.sqrt(np.abs(cv2.blur(difference**2, (side, side))))


def _sample(image: Array, points: Array) -> Array:
    places = points[None].astype(np.float32)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
