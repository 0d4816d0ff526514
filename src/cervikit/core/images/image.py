"""Images that own their scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal

_SQUARE_TOLERANCE = 0.005  # rounding, as in a video that was resized to 1281:1280
_OVERSHOOT = 0.25  # of the range: how far interpolation or sharpening may carry floats past black and white
_DIMMEST_WHITE = 32  # fractions that end between 1 and this are neither 0 to 1 nor grey levels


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
        if not all(isinstance(side, Real) and 0 < side < math.inf for side in (self.x, self.y)):
            raise CervikitError(f"a scale must be above 0 mm per pixel, not {self.x!r} by {self.y!r}")

    @classmethod
    def of(cls, value: "ScaleLike", source: str = "user") -> "Scale":
        """From one number or an (x, y) pair, which may be text such as "0.15" or "0.15x0.2"."""
        if isinstance(value, Scale):
            return value
        try:
            given = np.ravel(re.split("[x×]", value.lower().replace(",", ".")) if isinstance(value, str) else value)
            if given.dtype.kind in "bcS":
                raise TypeError("not a length")
            # Through text, so that a 32-bit 0.17 stays 0.17.
            x, y = (float(str(side)) for side in np.broadcast_to(given, 2))
        except (TypeError, ValueError) as error:
            raise CervikitError(f"expected a scale in mm per pixel, as one number or x and y, not {value!r}") from error
        return cls(x, y, source)

    @property
    def aspect(self) -> float:
        """A pixel's width over its height."""
        return self.x / self.y

    def shaped(self, pixel_aspect: float) -> "Scale":
        """One number is a pixel's height, and its width follows from its shape. Two different ones stay."""
        return replace(self, x=self.y * pixel_aspect) if self.x == self.y else self


ScaleLike = Scale | float | str | Sequence[float] | Array


class Region(NamedTuple):
    """A part of the image that the scanner calibrated. A split screen has two."""

    box: Box
    scale: Scale


@dataclass(frozen=True)
class Image:
    """One frame: 8-bit pixels, (H, W) grey or (H, W, 3) RGB, and what is known of its size in the world.

    `regions` are the scanner's calibration, and `scale` is the user's, for wherever no region applies.
    `scale_note` says why a calibration in the file was not trusted. `pixel_aspect` is a pixel's width over its
    height, and `aspect_doubt` says why it is unknown. A scale of one number is the pixel's height.
    """

    pixels: Array
    regions: tuple[Region, ...] = ()
    scale: Scale | None = None
    scale_note: str = ""
    pixel_aspect: float = 1.0
    aspect_doubt: str = ""
    modality: str = ""  # a DICOM file's code, such as US

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", _displayed(as_array(self.pixels)))
        check_aspect(self.pixel_aspect)
        if self.scale is not None:
            object.__setattr__(self, "scale", Scale.of(self.scale).shaped(self.pixel_aspect))

    def check_pixel_shape(self) -> None:
        """Refuse an image whose pixels have an unknown shape, unless the user's scale settles it."""
        if self.aspect_doubt and (self.scale is None or self.scale.x == self.scale.y):
            raise Refusal(self.aspect_doubt)

    def region_of(self, box: Box) -> Region | None:
        """The calibrated region that holds most of `box`, if one does."""
        return next((region for region in self.regions if region.box.overlap(box).area >= 0.7 * box.area), None)

    def with_scale(self, scale: ScaleLike | None, *, override: bool = False) -> Self:
        """Fill in a missing scale or, with `override`, replace the file's."""
        if scale is None or (self.scale and not override):
            return self
        given = Scale.of(scale)
        regions = self.regions
        if override:
            regions = tuple(Region(box, given.shaped(own.aspect)) for box, own in regions)
        return replace(self, scale=given, regions=regions)


def aspect_ratio(width: float, height: float) -> float:
    """A pixel's width over its height. It is 1 where they are all but equal, or where a header leaves one at 0."""
    if not (0 < width < math.inf and 0 < height < math.inf) or math.isclose(width, height, rel_tol=_SQUARE_TOLERANCE):
        return 1.0
    return width / height


def check_aspect(pixel_aspect: float) -> None:
    if not isinstance(pixel_aspect, Real) or not 0 < pixel_aspect < math.inf:
        raise CervikitError(f"expected pixel_aspect to be a number above 0, not {pixel_aspect!r}")


def as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise CervikitError(f"expected an array of pixels, got a {type(values).__name__} that is none") from error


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
        values = pixels.astype(np.float32)
        pixels = (
            _fractions_as_eight_bit(values) if pixels.dtype.kind == "f" and (values % 1).any() else _eight_bit(values)
        )
    return np.ascontiguousarray(pixels)


def _fractions_as_eight_bit(values: Array) -> Array:
    """Floats run from 0 to 1 or are grey levels. Standardised ones, or decibels, don't say where black is."""
    low, top = float(values.min()), float(values.max())
    if low >= -_OVERSHOOT * top:
        for white, dimmest in ((1, 0), (255, _DIMMEST_WHITE)):
            if dimmest <= top <= white * (1 + _OVERSHOOT):
                return np.rint(values.clip(0, white) * (255 / white)).astype(np.uint8)
        if top > 255:
            return _eight_bit(values.clip(0))
    raise CervikitError(
        f"the image's values run from {low:.3g} to {top:.3g}, so black and white are unknown; "
        "give it as 0 to 1 or as 0 to 255"
    )


def _eight_bit(values: Array) -> Array:
    """Scale by the bits in use: 16-bit files often hold 8, 10 or 12."""
    values -= min(values.min(), 0)
    top = float(values.max())
    full_range = 1.0 if top <= 1 else max(2 ** math.ceil(math.log2(top + 1)) - 1, 255)
    return np.rint(values * (255 / full_range)).astype(np.uint8)
