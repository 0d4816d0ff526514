"""Carry a measured frame's mask and trace over to another frame of its cine, if the two show the same thing."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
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

    def resembles(self, other: "Tracked") -> bool:
        if self.pane.image.pixels.shape != other.pane.image.pixels.shape or self.pane.scale != other.pane.scale:
            return False
        return bool(cv2.matchTemplate(self.small, other.small, cv2.TM_CCOEFF_NORMED)[0, 0] >= _MIN_CORRELATION)


def carry(result: Measurement, source: Tracked, target: Tracked) -> Measurement | None:
    """The target's measurement, or None if anything near the canal has changed by more than moving."""
    assert result.geometry and result.mask is not None and result.trace is not None
    if not target.resembles(source):
        return None
    # For each of the target's pixels, the way to the same tissue in the source.
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(target.small, source.small, None)  # type: ignore[call-overload]
    height, width = result.mask.shape
    pixels_per_small = np.divide((width, height), target.small.shape[::-1]).astype(np.float32)

    def moved(points: Array) -> Array:
        """The flow is known at the target's pixels, so it is read again where the first reading leads."""
        found = points
        for _ in range(2):
            found = points - _sample(flow, (found + 0.5) / pixels_per_small - 0.5) * pixels_per_small
        return found

    axis = result.geometry.in_pixels(result.geometry.canal.axis)
    moved_axis = moved(axis)
    if abs(curves.length(moved_axis) / curves.length(axis) - 1) > MAX_LENGTH_CHANGE:
        return None
    lip = result.geometry.anatomy.posterior_pixels / float(pixels_per_small.mean())
    differences = _local_differences(_pulled(source.small, flow, cv2.INTER_LINEAR), target.small, lip)
    if _sample(differences, (moved_axis + 0.5) / pixels_per_small - 0.5).max() > MAX_DIFFERENCE:
        return None

    mask = _pulled(result.mask, cv2.resize(flow * pixels_per_small, (width, height)), cv2.INTER_NEAREST)
    carried = target.pane.measure(mask[target.pane.area.box.slices], result.measures.uterus_side, moved(result.trace))
    if not carried.geometry:
        return None
    return replace(carried, confidence=result.confidence, side_from_model=result.side_from_model)


def _pulled(image: Array, flow: Array, interpolation: int) -> Array:
    return cv2.remap(image, flow, None, interpolation | cv2.WARP_RELATIVE_MAP)


def _local_differences(first: Array, second: Array, lip_thickness: float) -> Array:
    side = max(round(_AROUND_POINT * lip_thickness), _MIN_AROUND_PIXELS)
    difference = cv2.absdiff(first, second).astype(np.float32) / _GREY_PER_BRIGHT_END
    return np.sqrt(np.abs(cv2.blur(difference**2, (side, side))))


def _sample(image: Array, points: Array) -> Array:
    places = points[None].astype(np.float32)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
