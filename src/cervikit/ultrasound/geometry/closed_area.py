"""The closed cervix's area: both lips, between the perpendiculars to the trace at the ora.

The anterior class counts only as far from the trace as its longest sound thickness line reaches. Whatever lies further
is lower segment.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.classes import ANTERIOR, CANAL, POSTERIOR
from cervikit.ultrasound.geometry.thickness import Lip

_MAX_SAMPLE_SPACING_MM = 0.4  # finer pixels are subsampled
_TRACE_STRIDE = 4  # a disc around every fourth point covers as much as one around each
_MIN_ONE_PIECE_SHARE = 0.95  # of the area; if the largest piece has less, the outline goes around them all
_OUTLINE_TOLERANCE_SAMPLES = 1


@dataclass(frozen=True)
class ClosedArea:
    area: float  # mm²
    outline: Array  # (N, 2), closed; it goes around any mucus plug too


class _Samples:
    """A grid of pixels over the box around both lips. `x` is a row and `y` a column of their coordinates in mm."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._box = box = anatomy.lips_box
        self._stride = max(1, int(_MAX_SAMPLE_SPACING_MM / anatomy.pixel))
        mm_x, mm_y = anatomy.spacing.astype(np.float32)
        self.x = np.arange(box.left, box.right, self._stride, dtype=np.float32) * mm_x
        self.y = np.arange(box.top, box.bottom, self._stride, dtype=np.float32)[:, None] * mm_y

    def of_class(self, value: int) -> Array:
        return self._anatomy.regions[value][self._box.slices][:: self._stride, :: self._stride] > 0

    def area_mm2(self, region: Array) -> float:
        return float(np.count_nonzero(region) * self._stride**2 * self._anatomy.spacing.prod())

    def in_mm(self, samples: Array) -> Array:
        return (samples * self._stride + (self._box.left, self._box.top)) * self._anatomy.spacing


def measure_closed_area(anatomy: Anatomy, trace: Array, anterior_lip: Lip) -> ClosedArea:
    """For a closed canal's (N, 2) trace, and an anterior lip that has a thickness."""
    samples = _Samples(anatomy)
    outer_ends = anterior_lip.lines[anterior_lip.is_sound, 1]
    outer_ends_to_trace = curves.norm(outer_ends[:, None] - trace).min(axis=1)
    reach = outer_ends_to_trace.max() + anatomy.pixel
    anterior = samples.of_class(ANTERIOR) & _is_near(samples, trace, reach)

    is_between_ora = _is_past_first_end(samples, trace) & _is_past_first_end(samples, trace[::-1])
    lips = (anterior | samples.of_class(POSTERIOR)) & is_between_ora
    with_canal = lips | (samples.of_class(CANAL) & is_between_ora)
    return ClosedArea(samples.area_mm2(lips), samples.in_mm(_outline(with_canal)))


def _is_near(samples: _Samples, trace: Array, reach: float) -> Array:
    is_near = np.zeros((len(samples.y), len(samples.x)), bool)
    for x, y in trace[::_TRACE_STRIDE].tolist():
        # dx² + dy² <= reach², arranged so that only the comparison is made on the whole grid.
        is_near |= (samples.x - x) ** 2 <= np.float32(reach**2) - (samples.y - y) ** 2
    return is_near


def _is_past_first_end(samples: _Samples, trace: Array) -> Array:
    """Whether each sample is on the trace's side of the perpendicular at its first point."""
    sixth = len(trace) // 6
    end, near, far = trace[[0, sixth, 2 * sixth]]
    inward = 4 * near - 3 * end - far  # the tangent at the end of a parabola through the three
    # (sample - end) · inward >= 0, arranged likewise.
    return (samples.x - end[0]) * inward[0] >= (end[1] - samples.y) * inward[1]


def _outline(region: Array) -> Array:
    """One closed line around a region, even if a gap divides it."""
    pieces, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not pieces:
        return np.zeros((1, 2))
    outline = max(pieces, key=cv2.contourArea)
    if cv2.contourArea(outline) < _MIN_ONE_PIECE_SHARE * sum(map(cv2.contourArea, pieces)):
        outline = cv2.convexHull(np.concatenate(pieces))
    corners = cv2.approxPolyDP(outline, _OUTLINE_TOLERANCE_SAMPLES, closed=True)[:, 0]
    return np.concatenate([corners, corners[:1]])
