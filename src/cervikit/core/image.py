"""Images that own their scale."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError


class Box(NamedTuple):
    """A rectangle of pixels; `right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, pixels: Array) -> Self:
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def around(cls, mask: Array) -> Self:
        """The smallest box that holds a boolean or 8-bit mask's set pixels."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def size(self) -> tuple[int, int]:
        return max(self.right - self.left, 0), max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return math.prod(self.size)

    @property
    def slices(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    def shifted(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def overlap(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))


@dataclass(frozen=True)
class Scale:
    """Millimetres per pixel along x and y, and where the figures came from."""

    x: float
    y: float
    source: str = "user"

    def __post_init__(self) -> None:
        if not (0 < self.x < math.inf and 0 < self.y < math.inf):
            raise CervikitError(f"a scale must be above 0 mm per pixel, not {self.x} by {self.y}")

    @classmethod
    def of(cls, value: "ScaleLike", source: str = "user") -> "Scale":
        if isinstance(value, Scale):
            return value
        x, y = value if isinstance(value, tuple | list) else (value, value)
        return cls(float(x), float(y), source)


ScaleLike = Scale | float | tuple[float, float]


class Region(NamedTuple):
    """A part of the image that the scanner calibrated. A split screen has two."""

    box: Box
    scale: Scale


@dataclass(frozen=True)
class Image:
    """One frame: 8-bit pixels, (H, W) grey or (H, W, 3) RGB, and what is known of its size in the world.

    `regions` are the scanner's calibration, and `scale` is the user's, for wherever no region applies.
    `scale_note` says why a calibration in the file was not trusted.
    """

    pixels: Array
    regions: tuple[Region, ...] = ()
    scale: Scale | None = None
    scale_note: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", _displayed(np.asarray(self.pixels)))

    def region_of(self, box: Box) -> Region | None:
        """The calibrated region that holds most of `box`, if one does."""
        return next((region for region in self.regions if region.box.overlap(box).area >= 0.7 * box.area), None)

    def with_scale(self, scale: ScaleLike | None, *, override: bool = False) -> Self:
        """Fill in a missing scale or, with `override`, replace the file's."""
        if scale is None or (self.scale and not override):
            return self
        given = Scale.of(scale)
        regions = tuple(Region(region.box, given) for region in self.regions) if override else self.regions
        return replace(self, scale=given, regions=regions)


def to_grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def encode_png(pixels: Array) -> bytes:
    """Grey or RGB."""
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()


def _displayed(pixels: Array) -> Array:
    """8-bit grey or RGB, from any depth, with transparent parts shown as black."""
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "biuf" or pixels.shape[2:] > (4,):
        raise CervikitError(f"expected one image of shape (H, W) or (H, W, 1 to 4), got {pixels.dtype} {pixels.shape}")
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        colour, alpha = pixels[..., :-1], pixels[..., -1:]
        # Some exporters leave the alpha channel at 0 throughout, meaning nothing by it.
        pixels = colour if alpha.min() == alpha.max() else (colour * (alpha / alpha.max())).astype(pixels.dtype)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype != np.uint8:
        if not np.isfinite(pixels).all():
            raise CervikitError("the image has pixels that are not finite numbers")
        pixels = _eight_bit(pixels.astype(np.float32))
    return np.ascontiguousarray(pixels)


def _eight_bit(values: Array) -> Array:
    """Scale by the bits in use: 16-bit files often hold 8, 10 or 12."""
    values -= min(values.min(), 0)
    top = float(values.max())
    full_range = 1.0 if top <= 1 else max(2 ** math.ceil(math.log2(top + 1)) - 1, 255)
    return np.rint(values * (255 / full_range)).astype(np.uint8)
