"""Every measure of the cervix's shape. docs/measures.md defines each one, with a figure.

With I and E the internal and external os, C the trace's farthest point from the line IE, d that distance, and w the
direction of the lower segment's inner wall:

    straight            = |IE|
    two_segment         = |IC| + |CE|
    canal_deviation     = d
    curvature           = 2 d / (|IC| |CE|)      which is 1 / the radius of the circle through I, C and E
    uterocervical_angle = the angle between w and IE
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Canal
from cervikit.ultrasound.geometry.classes import ANTERIOR
from cervikit.ultrasound.geometry.closed_area import measure_closed_area
from cervikit.ultrasound.geometry.funnel import Funnel, find_funnel
from cervikit.ultrasound.geometry.lower_segment import LowerSegment, measure_lower_segment
from cervikit.ultrasound.geometry.thickness import Lip, cross_lips, thickness_lines

DISTANCES = (
    "length",
    "straight",
    "two_segment",
    "canal_deviation",
    "funnel_length",
    "funnel_width",
    "diameter",
    "anterior_thickness",
    "posterior_thickness",
    "lower_segment_thickness",
)
# The single farthest point wanders with the pixel grid, so C is the middle of those at least this share as far.
NEAR_FARTHEST_SHARE = 0.93


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What was measured around one canal, in the anatomy's millimetres. None is what the mask does not show."""

    lines: dict[str, Array]  # (N, 2) points for each of the DISTANCES that was measured, which is that line's length
    lips: dict[int, Lip]
    lower_segment: Array | None = None  # (2, 2): the start and the end of its inner wall
    uterocervical_angle: float | None = None  # degrees
    curvature: float | None = None  # per mm
    closed_area: float | None = None  # mm²
    closed_outline: Array | None = None

    def distance(self, name: str) -> float | None:
        """One of the DISTANCES."""
        return curves.length(self.lines[name]) if name in self.lines else None

    @property
    def drawn_lines(self) -> dict[str, Array]:
        """The distances' lines, the angle's two arms and the closed area's outline."""
        lines = dict(self.lines)
        if self.uterocervical_angle is not None and self.lower_segment is not None:
            internal, external = lines["straight"]
            along_wall = self.lower_segment[1] - self.lower_segment[0]
            lines["uterocervical_angle"] = np.stack([internal + along_wall, internal, external])
        if self.closed_outline is not None:
            lines["closed_area"] = self.closed_outline
        return lines


def measure_shape(anatomy: Anatomy, canal: Canal) -> Shape:
    """Measure all that the mask shows. A canal that is open throughout has no angle or curvature, and an area of 0."""
    lips = cross_lips(anatomy, canal.axis)
    funnel = find_funnel(anatomy, canal)
    segment = _lower_segment(anatomy, canal, funnel)

    lines = trace_lines(canal.trace) | thickness_lines(lips)
    if funnel:
        lines["funnel_length"] = funnel.length
        lines["funnel_width"] = funnel.mouth
    if segment and segment.thickness is not None:
        lines["lower_segment_thickness"] = segment.thickness
    wall = segment.wall if segment else None
    if canal.is_open:
        return Shape(lines=lines, lips=lips, lower_segment=wall, closed_area=0.0)

    has_both_thicknesses = "anterior_thickness" in lines and "posterior_thickness" in lines
    closed = measure_closed_area(anatomy, canal.trace, lips[ANTERIOR]) if has_both_thicknesses else None
    return Shape(
        lines=lines,
        lips=lips,
        lower_segment=wall,
        uterocervical_angle=None if wall is None else _degrees_between(wall, lines["straight"]),
        curvature=_curvature(lines["two_segment"], lines["canal_deviation"]),
        closed_area=closed.area if closed else None,
        closed_outline=closed.outline if closed else None,
    )


def trace_lines(trace: Array) -> dict[str, Array]:
    """The lines that follow from an (N, 2) trace alone. An open canal's single point has no deviation."""
    lines = {"length": trace, "straight": trace[[0, -1]]}
    if len(trace) == 1:
        lines["two_segment"] = trace
        return lines
    normal = curves.perpendicular(curves.unit(trace[-1] - trace[0]))
    offsets = (trace - trace[0]) @ normal
    corner = _corner(offsets)
    foot = trace[corner] - offsets[corner] * normal
    lines["two_segment"] = trace[[0, corner, -1]]
    lines["canal_deviation"] = np.stack([foot, trace[corner]])
    return lines


def _corner(offsets: Array) -> int:
    """The index of C, from each point's signed distance to the straight line. It is never an os."""
    distances = np.abs(offsets[1:-1])
    near_farthest = 1 + np.flatnonzero(distances >= NEAR_FARTHEST_SHARE * distances.max())
    return int(near_farthest[len(near_farthest) // 2])


def _lower_segment(anatomy: Anatomy, canal: Canal, funnel: Funnel | None) -> LowerSegment | None:
    if canal.uterus_from == "assumed":
        return None  # a mask with a lower segment would have shown the uterus's side
    start = funnel.mouth[0] if funnel else canal.axis[0]
    well_down_the_canal = canal.axis[len(canal.axis) * 3 // 4]
    return measure_lower_segment(anatomy, start, well_down_the_canal)


def _degrees_between(line: Array, other: Array) -> float:
    cosine = curves.unit(line[1] - line[0]) @ curves.unit(other[1] - other[0])
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def _curvature(two_segment: Array, deviation: Array) -> float:
    first_side, second_side = curves.norm(np.diff(two_segment, axis=0))
    return float(2 * curves.length(deviation) / (first_side * second_side))
