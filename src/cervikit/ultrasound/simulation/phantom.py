"""A simulated cervix whose measures are known exactly."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import ANTERIOR, BLADDER, CANAL, POSTERIOR

_SEGMENT_LENGTH_MM = 42.0


class Layout(NamedTuple):
    """Where each pixel lies in the anatomy, in mm."""

    along: Array  # along the canal, from the funnel's mouth
    above: Array  # from the canal towards the anterior lip
    up_wall: Array  # along the anterior lower segment's inner wall
    in_wall: Array  # into that wall


@dataclass(frozen=True, kw_only=True)
class Phantom:
    """Lengths are mm and angles degrees. The canal is an arc: a funnel, if any, and then `length` of closed canal."""

    length: float = 34.0
    bend: float = 20.0  # the canal's change of direction, end to end
    anterior: float = 14.0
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
    size: tuple[int, int] = (640, 480)
    centre: tuple[float, float] = (0.53, 0.5)  # the canal's middle, as shares of the width and height

    def __post_init__(self) -> None:
        if min(self.length, self.anterior, self.posterior, *self.mm_per_pixel) <= 0:
            raise CervikitError("a phantom's length, lips and scale must be above 0")

    @property
    def total(self) -> float:
        return self.funnel_length + self.length

    @property
    def curvature(self) -> float:
        return math.radians(self.bend or 1e-4) / self.total

    def trace(self) -> Array:
        """The closed canal in pixels, from the internal os."""
        local = self._local(np.linspace(self.funnel_length, self.total, 101), 0.0)
        return (local @ self._to_screen + self._origin) / self.mm_per_pixel

    def layout(self) -> Layout:
        grid = np.stack(np.meshgrid(*map(np.arange, self.size)), axis=-1)
        local = (grid * self.mm_per_pixel - self._origin) @ self._to_screen.T
        across, down = self.curvature * local[..., 0], 1 + self.curvature * local[..., 1]
        along = np.arctan2(across, down) / self.curvature + self.total / 2
        above = (1 - np.hypot(across, down)) / self.curvature
        chord = self._local(np.array(self.total), 0.0) - self._local(np.array(self.funnel_length), 0.0)
        heading = math.atan2(chord[1], chord[0]) - math.radians(self.uterocervical_angle)
        wall = np.array([math.cos(heading), math.sin(heading)])
        from_shoulder = local - self._local(np.array(0.0), max(self.funnel_width, self.canal_width, self.gap) / 2)
        return Layout(along, above, from_shoulder @ wall, from_shoulder @ curves.perpendicular(wall))

    def mask(self, layout: Layout | None = None) -> Array:
        along, above, up_wall, in_wall = layout or self.layout()
        alongside = (along >= 0) & (along <= self.total)
        half_lumen = self._lumen(along) / 2
        parted = np.maximum(half_lumen, self.gap / 2)
        # Only the outer corners are rounded, so that the lips meet all the way to the external os.
        rounding = min(6.0, self.total / 4)
        corner = rounding - np.sqrt(np.maximum(rounding**2 - np.maximum(along - self.total + rounding, 0) ** 2, 0))
        spread = max(self.canal_width, self.gap) / 2 + np.maximum(self._funnel(along) / 2 - 2, 0) * 0.7
        anterior = alongside & (above >= parted) & (above <= self.anterior + spread - corner)
        mask = np.zeros(along.shape, np.uint8)
        if self.lower_segment:
            if self.bladder:
                depth = (in_wall - self.lower_segment) / self.bladder
                mask[(depth > 0) & (depth < 1.2 * (1 - ((up_wall - 30) / 17) ** 2)) & (depth < 1)] = BLADDER
            segment = (up_wall >= 0) & (up_wall <= _SEGMENT_LENGTH_MM) & (in_wall <= self.lower_segment)
            anterior = (anterior | segment & ((above >= parted) | (along < 0))) & ((in_wall >= 0) | (up_wall < 0))
        mask[anterior] = ANTERIOR
        mask[alongside & (-above > parted) & (-above <= self.posterior + spread - corner)] = POSTERIOR
        mask[alongside & (np.abs(above) < half_lumen)] = CANAL
        return mask

    def _funnel(self, along: Array) -> Array:
        depth = np.clip(along / max(self.funnel_length, 1e-9), 0, 1)
        return self.funnel_width * (1 - depth if self.funnel_shape == "V" else np.sqrt(1 - depth**2))

    def _lumen(self, along: Array) -> Array:
        from_middle = np.clip((along - self.funnel_length - self.length / 2) / (0.3 * self.length), -1, 1)
        plug = self.plug_width * (1 - from_middle**2)
        level = np.maximum(plug, self.canal_width)
        if not self.funnel_width:
            return level
        return level + self._funnel(along) * (1 - self.canal_width / self.funnel_width)

    def _local(self, along: Array, above: float) -> Array:
        angle, radius = (along - self.total / 2) * self.curvature, 1 / self.curvature
        return np.stack([(radius - above) * np.sin(angle), (radius - above) * np.cos(angle) - radius], axis=-1)

    @property
    def _to_screen(self) -> Array:
        cos, sin = math.cos(math.radians(self.turn)), math.sin(math.radians(self.turn))
        return np.array([[cos, -sin], [sin, cos]]) * (-1 if self.mirrored else 1, 1)

    @property
    def _origin(self) -> Array:
        share = (1 - self.centre[0] if self.mirrored else self.centre[0], self.centre[1])
        return (np.array(self.size) - 1) * share * self.mm_per_pixel
