"""Every measure of the cervix's shape. docs/measures.md defines each one, with a figure."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Canal
from cervikit.ultrasound.geometry.classes import ANTERIOR, CANAL, LIPS, POSTERIOR
from cervikit.ultrasound.geometry.lower_segment import measure_lower_segment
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
_SMALLEST_FUNNEL_MM = 1.0
_UNLABELLED_FUNNEL_MM = 4.0
_ONE_PIECE = 0.95  # of the area


@dataclass(frozen=True)
class Shape:
    """Each of the DISTANCES that could be measured is the length of its line. Units are the anatomy's."""

    lines: dict[str, Array]
    lower_segment: Array | None
    uterocervical_angle: float | None
    curvature: float | None
    closed_area: float | None
    lips: dict[int, Lip]
    closed_outline: Array | None = None

    def distance(self, name: str) -> float | None:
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
    internal, external = canal.trace[[0, -1]]
    lips = cross_lips(anatomy, canal.axis)
    lines = trace_lines(canal.trace) | thickness_lines(lips)
    lines |= _funnel(anatomy, canal)
    wall = angle = None
    if canal.uterus_from != "assumed":
        rim = lines.get("funnel_width", canal.axis)[0]
        middle = canal.axis[len(canal.axis) * 3 // 4]
        wall, across = measure_lower_segment(anatomy, rim, middle)
        lines |= {} if across is None else {"lower_segment_thickness": across}
    if canal.is_open:
        return Shape(lines, wall, None, None, 0.0, lips)
    if wall is not None:
        angle = float(
            np.degrees(np.arccos(np.clip(curves.unit(wall[1] - wall[0]) @ curves.unit(external - internal), -1, 1)))
        )
    # The circle through both ora and the trace's farthest point from their chord.
    sides = curves.norm(np.diff(lines["two_segment"], axis=0)).prod()
    curvature = float(2 * curves.length(lines["canal_deviation"]) / sides)
    if any(lip.thickness is None for lip in lips.values()):
        return Shape(lines, wall, angle, curvature, None, lips)
    area, outline = _closed_area(anatomy, canal.trace, lips[ANTERIOR])
    return Shape(lines, wall, angle, curvature, area, lips, outline)


def trace_lines(trace: Array) -> dict[str, Array]:
    return {"length": trace, "straight": trace[[0, -1]]} | _bend(trace)


def _bend(trace: Array) -> dict[str, Array]:
    if len(trace) == 1:
        return {"two_segment": trace}
    normal = curves.perpendicular(curves.unit(trace[-1] - trace[0]))
    offsets = (trace - trace[0]) @ normal
    # The middle of the near-farthest points: the single farthest one wanders with the pixel grid.
    farthest = np.flatnonzero(np.abs(offsets[1:-1]) >= 0.93 * np.abs(offsets[1:-1]).max()) + 1
    corner = int(farthest[len(farthest) // 2])
    foot = trace[corner] - offsets[corner] * normal
    return {"two_segment": trace[[0, corner, -1]], "canal_deviation": np.stack([foot, trace[corner]])}


def _funnel(anatomy: Anatomy, canal: Canal) -> dict[str, Array]:
    """The mouth joins the last points at which the canal class touches each lip, the anterior one first."""
    tip = canal.trace[0]
    outward = curves.unit(canal.axis[0] - canal.axis[-1 if canal.is_open else len(canal.axis) // 3])
    rims = []
    for lip in LIPS if anatomy.pixel_outlines[CANAL] else ():
        wall = anatomy.walls[lip]
        wall = wall[(wall - tip) @ outward > _SMALLEST_FUNNEL_MM]
        beside = wall[:, None] + np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]) * 2 * anatomy.spacing
        touching = wall[(anatomy.classes_at(beside) == CANAL).any(axis=1)]
        if len(touching):
            lumen = np.concatenate(anatomy.pixel_outlines[CANAL]) * anatomy.spacing
            rim = touching[curves.norm(touching - tip).argmax()]
            rims.append(lumen[curves.norm(lumen - rim).argmin()])
    if len(rims) == 2:
        across = curves.unit(rims[0] - rims[1]) * anatomy.spacing / 2
        mouth = np.stack([rims[0] + across, rims[1] - across])
        return {"funnel_length": np.stack([tip, mouth.mean(axis=0)]), "funnel_width": mouth}
    # Lips that flank an unlabelled space may hide a funnel, so its size is unknown rather than 0.
    flanked = all(
        (
            (offsets @ outward > _UNLABELLED_FUNNEL_MM)
            & (offsets @ outward > 0.55 * curves.norm(offsets))
            & (curves.norm(offsets) < 12)
        ).any()
        for offsets in (wall - tip for wall in anatomy.walls.values())
    )
    return {} if flanked or canal.is_open else {"funnel_length": canal.trace[:1], "funnel_width": canal.trace[:1]}


def _closed_area(anatomy: Anatomy, trace: Array, anterior_lip: Lip) -> tuple[float, Array]:
    """The area of both lips between the perpendiculars to the trace at the ora, and a closed line around it."""
    box = Box.around(anatomy.regions[ANTERIOR] | anatomy.regions[POSTERIOR])
    stride = max(1, int(0.4 / anatomy.pixel))
    anterior, posterior = (anatomy.regions[lip][box.slices][::stride, ::stride] > 0 for lip in (ANTERIOR, POSTERIOR))
    x = np.arange(box.left, box.right, stride, dtype=np.float32) * np.float32(anatomy.spacing[0])
    y = np.arange(box.top, box.bottom, stride, dtype=np.float32)[:, None] * np.float32(anatomy.spacing[1])

    # Whatever lies further from the canal than the lip's outer wall is lower segment.
    outer_ends = anterior_lip.lines[anterior_lip.across, 1]
    reach = curves.norm(outer_ends[:, None] - trace).min(axis=1).max() + anatomy.pixel
    near_canal = np.zeros_like(anterior)
    for point_x, point_y in trace[::4].tolist():
        near_canal |= (x - point_x) ** 2 <= np.float32(reach**2) - (y - point_y) ** 2

    between_ora = np.ones_like(anterior)
    span = len(trace) // 6
    for end, near, far in (trace[[0, span, 2 * span]], trace[[-1, -1 - span, -1 - 2 * span]]):
        inward = 4 * near - 3 * end - far  # the tangent at the end of a parabola through the three
        between_ora &= (x - end[0]) * inward[0] >= (end[1] - y) * inward[1]
    within = (posterior | (anterior & near_canal)) & between_ora
    area = float(np.count_nonzero(within) * stride**2 * anatomy.spacing.prod())

    with_canal = within | (anatomy.regions[CANAL][box.slices][::stride, ::stride] > 0) & between_ora
    return area, (_outline(with_canal) * stride + box[:2]) * anatomy.spacing


def _outline(region: Array) -> Array:
    """One closed line around a region, even if a gap divides it."""
    pieces, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not pieces:
        return np.zeros((1, 2))
    outline = max(pieces, key=cv2.contourArea)
    if cv2.contourArea(outline) < _ONE_PIECE * sum(map(cv2.contourArea, pieces)):
        outline = cv2.convexHull(np.concatenate(pieces))
    corners = cv2.approxPolyDP(outline, 1, True)[:, 0]
    return np.concatenate([corners, corners[:1]])
