"""A simulated cervix whose measures are known exactly.

It is built in its own frame, in mm: the canal is an arc through the origin, level there, running towards +x, with the
anterior lip towards -y. That frame is then turned, mirrored and placed on the screen.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, POSTERIOR

_TRACE_POINTS = 101
_STRAIGHT_BEND_DEGREES = 1e-4  # a straight canal is an arc with a huge radius
_MAX_CORNER_RADIUS_MM = 6.0
_PLUG_HALF_LENGTH_SHARE = 0.3  # of the closed canal
# A funnel first thins the lips, and then pushes their outer walls apart by a share of its further width.
_ABSORBED_FUNNEL_MM = 2
_FUNNEL_PUSH_SHARE = 0.7
_SEGMENT_LENGTH_MM = 42.0
# The bladder is a parabolic dome on the lower segment, cut off flat at its depth.
_BLADDER_CENTRE_MM = 30
_BLADDER_HALF_WIDTH_MM = 17
_BLADDER_DOME_DEPTHS = 1.2


@dataclass(frozen=True)
class Layout:
    """Where each pixel lies in the anatomy: four (H, W) arrays, in mm."""

    along: Array  # along the canal, from the funnel's mouth
    above: Array  # from the canal towards the anterior lip
    up_wall: Array  # along the anterior lower segment's inner wall
    in_wall: Array  # into that wall


@dataclass(frozen=True, kw_only=True)
class Phantom:
    """Lengths are mm and angles degrees. The canal is an arc: a funnel, if any, and then `length` of closed canal."""

    length: float = 34.0
    bend: float = 20.0  # the canal's change of direction, end to end
    anterior: float = 14.0  # the lip's thickness
    posterior: float = 15.0
    funnel_length: float = 0.0
    funnel_width: float = 0.0
    funnel_shape: Literal["V", "U"] = "V"
    canal_width: float = 0.0
    plug_width: float = 0.0
    gap: float = 0.0  # unlabelled space between the lips
    uterocervical_angle: float = 115.0
    lower_segment: float = 7.0  # its thickness; 0 leaves it out
    bladder: float = 0.0  # its depth; 0 leaves it out
    turn: float = 0.0  # anticlockwise on screen, before mirroring
    mirrored: bool = False
    mm_per_pixel: tuple[float, float] = (0.2, 0.2)
    size: tuple[int, int] = (640, 480)  # the image's width and height
    centre: tuple[float, float] = (0.53, 0.5)  # the canal's middle, as shares of the width and height

    def __post_init__(self) -> None:
        if min(self.length, self.anterior, self.posterior, *self.mm_per_pixel) <= 0:
            raise CervikitError("a phantom's length, lips and scale must be above 0")

    @property
    def total(self) -> float:
        """The length of the funnel and the closed canal together."""
        return self.funnel_length + self.length

    @property
    def curvature(self) -> float:
        """1 / the canal's radius, per mm."""
        return math.radians(self.bend or _STRAIGHT_BEND_DEGREES) / self.total

    def trace(self) -> Array:
        """The closed canal as (N, 2) pixels, from the internal os."""
        points = self._point_at(np.linspace(self.funnel_length, self.total, _TRACE_POINTS))
        return (points @ self._to_screen + self._origin_on_screen) / self.mm_per_pixel

    def layout(self) -> Layout:
        width, height = self.size
        pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
        points = (pixels * self.mm_per_pixel - self._origin_on_screen) @ self._to_screen.T

        # Polar coordinates about the arc's centre, counted in radii.
        x = self.curvature * points[..., 0]
        y = 1 + self.curvature * points[..., 1]
        along = np.arctan2(x, y) / self.curvature + self.total / 2
        above = (1 - np.hypot(x, y)) / self.curvature

        between_ora = self._point_at(self.total) - self._point_at(self.funnel_length)
        wall_heading = math.atan2(between_ora[1], between_ora[0]) - math.radians(self.uterocervical_angle)
        up_wall = np.array([math.cos(wall_heading), math.sin(wall_heading)])
        mouth_width = max(self.funnel_width, self.canal_width, self.gap)
        from_rim = points - self._point_at(0.0, above=mouth_width / 2)
        return Layout(along, above, up_wall=from_rim @ up_wall, in_wall=from_rim @ curves.perpendicular(up_wall))

    def mask(self, layout: Layout | None = None) -> Array:
        """The (H, W) classes. Pass this phantom's `layout` if you have it, to save computing it again."""
        layout = layout or self.layout()
        along = layout.along
        above = layout.above
        is_alongside = (along >= 0) & (along <= self.total)
        half_lumen = self._lumen_width(along) / 2
        inner_wall = np.maximum(half_lumen, self.gap / 2)
        pushed_out = self._outer_walls_pushed_out(along)
        rounded_off = self._outer_corners_rounded_off(along)
        is_anterior = is_alongside & (above >= inner_wall) & (above <= self.anterior + pushed_out - rounded_off)
        is_posterior = is_alongside & (-above > inner_wall) & (-above <= self.posterior + pushed_out - rounded_off)

        mask = np.zeros(along.shape, np.uint8)
        if self.lower_segment:
            is_anterior = self._with_lower_segment(is_anterior, layout, inner_wall)
            if self.bladder:
                mask[self._is_bladder(layout)] = BLADDER
        mask[is_anterior] = ANTERIOR
        mask[is_posterior] = POSTERIOR
        mask[is_alongside & (np.abs(above) < half_lumen)] = CANAL
        return mask

    def _funnel_width_at(self, along: Array) -> Array:
        depth = np.clip(along / max(self.funnel_length, 1e-9), 0, 1)
        profile = 1 - depth if self.funnel_shape == "V" else np.sqrt(1 - depth**2)
        return self.funnel_width * profile

    def _lumen_width(self, along: Array) -> Array:
        from_middle = (along - self.funnel_length - self.length / 2) / (_PLUG_HALF_LENGTH_SHARE * self.length)
        plug = self.plug_width * (1 - np.clip(from_middle, -1, 1) ** 2)
        closed = np.maximum(plug, self.canal_width)
        if not self.funnel_width:
            return closed
        # The funnel narrows from its own width to the canal's.
        return closed + self._funnel_width_at(along) * (1 - self.canal_width / self.funnel_width)

    def _outer_walls_pushed_out(self, along: Array) -> Array:
        by_canal = max(self.canal_width, self.gap) / 2
        by_funnel = np.maximum(self._funnel_width_at(along) / 2 - _ABSORBED_FUNNEL_MM, 0) * _FUNNEL_PUSH_SHARE
        return by_canal + by_funnel

    def _outer_corners_rounded_off(self, along: Array) -> Array:
        """The inner corners stay square, so that the lips meet all the way to the external os."""
        radius = min(_MAX_CORNER_RADIUS_MM, self.total / 4)
        into_corner = np.maximum(along - self.total + radius, 0)
        return radius - np.sqrt(np.maximum(radius**2 - into_corner**2, 0))

    def _with_lower_segment(self, is_lip: Array, layout: Layout, inner_wall: Array) -> Array:
        is_up_wall = (layout.up_wall >= 0) & (layout.up_wall <= _SEGMENT_LENGTH_MM)
        is_clear_of_canal = (layout.above >= inner_wall) | (layout.along < 0)
        is_segment = is_up_wall & (layout.in_wall <= self.lower_segment) & is_clear_of_canal
        is_in_uterus = (layout.in_wall < 0) & (layout.up_wall >= 0)
        return (is_lip | is_segment) & ~is_in_uterus

    def _is_bladder(self, layout: Layout) -> Array:
        depth = (layout.in_wall - self.lower_segment) / self.bladder
        from_centre = (layout.up_wall - _BLADDER_CENTRE_MM) / _BLADDER_HALF_WIDTH_MM
        dome = _BLADDER_DOME_DEPTHS * (1 - from_centre**2)
        return (depth > 0) & (depth < np.minimum(dome, 1))

    def _point_at(self, along: Array | float, above: float = 0.0) -> Array:
        """(..., 2) points in the phantom's own frame."""
        angle = (along - self.total / 2) * self.curvature
        radius = 1 / self.curvature
        x = (radius - above) * np.sin(angle)
        y = (radius - above) * np.cos(angle) - radius
        return np.stack([x, y], axis=-1)

    @property
    def _to_screen(self) -> Array:
        """The (2, 2) matrix that turns and mirrors a row of (x, y)."""
        cos = math.cos(math.radians(self.turn))
        sin = math.sin(math.radians(self.turn))
        rotation = np.array([[cos, -sin], [sin, cos]])
        return rotation * (-1, 1) if self.mirrored else rotation

    @property
    def _origin_on_screen(self) -> Array:
        share_x, share_y = self.centre
        if self.mirrored:
            share_x = 1 - share_x
        return (np.array(self.size) - 1) * (share_x, share_y) * self.mm_per_pixel
