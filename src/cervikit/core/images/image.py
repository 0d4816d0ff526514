"""Images that own their scale."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import cv2
import numpy as np

from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.images.depth import as_displayed

_SQUARE_TOLERANCE = 0.005  # rounding, as in a video that was resized to 1281:1280
_MIN_SHARE_IN_REGION = 0.7  # of a box's area, for the region's scale to apply to it


class Box(NamedTuple):
    """A rectangle of pixels; `right` and `bottom` are just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, pixels: Array) -> Self:
        """The whole of an image (H, W, ...)."""
        return cls(0, 0, pixels.shape[1], pixels.shape[0])

    @classmethod
    def around(cls, mask: Array) -> Self:
        """The smallest box that holds a boolean or 8-bit mask's set pixels."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, which are 0 for an empty box."""
        return max(self.right - self.left, 0), max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return math.prod(self.size)

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index that cuts the box out of an image."""
        return np.s_[self.top : self.bottom, self.left : self.right]

    def shifted(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def overlap(self, other: "Box") -> "Box":
        """The part that both cover. Its area is 0 if there is none."""
        return Box(
            left=max(self.left, other.left),
            top=max(self.top, other.top),
            right=min(self.right, other.right),
            bottom=min(self.bottom, other.bottom),
        )


@dataclass(frozen=True)
class Scale:
    """Millimetres per pixel along x and y, and where the figures came from, such as "user", "dicom" or "header".

    Raises CervikitError unless both are finite and above 0.
    """

    x: float
    y: float
    source: str = "user"

    def __post_init__(self) -> None:
        if not _is_positive(self.x) or not _is_positive(self.y):
            raise CervikitError(f"a scale must be above 0 mm per pixel, not {self.x!r} by {self.y!r}")

    @classmethod
    def of(cls, value: "ScaleLike", source: str = "user") -> "Scale":
        """From one number or an (x, y) pair, which may be text such as "0.15" or "0.15x0.2".

        A Scale is returned as it is. Raises CervikitError for anything else.
        """
        if isinstance(value, Scale):
            return value
        try:
            x, y = _x_and_y(value)
        except (TypeError, ValueError) as error:
            raise CervikitError(f"expected a scale in mm per pixel, as one number or x and y, not {value!r}") from error
        return cls(x, y, source)

    @property
    def aspect(self) -> float:
        """A pixel's width over its height."""
        return self.x / self.y

    def shaped(self, pixel_aspect: float) -> "Scale":
        """This scale for pixels whose width over height is `pixel_aspect`.

        A scale of one number is taken as the pixel's height, and gets its width. One of two different numbers is kept.
        """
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

    Pixels of any other depth, or with alpha, are converted. Raises CervikitError for an array that is not one image.
    """

    pixels: Array
    regions: tuple[Region, ...] = ()
    scale: Scale | None = None
    scale_note: str = ""
    pixel_aspect: float = 1.0
    aspect_doubt: str = ""
    modality: str = ""  # a DICOM file's code, such as US

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", as_displayed(as_array(self.pixels, "the image")))
        check_aspect(self.pixel_aspect)
        if self.scale is not None:
            object.__setattr__(self, "scale", Scale.of(self.scale).shaped(self.pixel_aspect))

    def check_pixel_shape(self) -> None:
        """Refuse an image whose pixels have an unknown shape, unless the user's scale settles it."""
        if self.aspect_doubt and (self.scale is None or self.scale.x == self.scale.y):
            raise Refusal(self.aspect_doubt)

    def region_of(self, box: Box) -> Region | None:
        """The calibrated region that holds most of `box`, if one does."""
        for region in self.regions:
            if region.box.overlap(box).area >= _MIN_SHARE_IN_REGION * box.area:
                return region
        return None

    def with_scale(self, scale: ScaleLike | None, *, override: bool = False) -> Self:
        """A copy with `scale`, in mm per pixel, wherever it has none or, with `override`, in place of the file's."""
        if scale is None or (self.scale and not override):
            return self
        given = Scale.of(scale)
        regions = self.regions
        if override:
            regions = tuple(Region(region.box, given.shaped(region.scale.aspect)) for region in regions)
        return replace(self, scale=given, regions=regions)


def aspect_ratio(width: float, height: float) -> float:
    """A pixel's width over its height. It is 1 where they are all but equal, or where a header leaves one at 0."""
    if not (0 < width < math.inf and 0 < height < math.inf) or math.isclose(width, height, rel_tol=_SQUARE_TOLERANCE):
        return 1.0
    return width / height


def check_aspect(pixel_aspect: float) -> None:
    """Raise CervikitError unless a caller's pixel width over height is a finite number above 0."""
    if not _is_positive(pixel_aspect):
        raise CervikitError(f"expected pixel_aspect to be a number above 0, not {pixel_aspect!r}")


def to_grey(pixels: Array) -> Array:
    """(H, W), from grey or RGB."""
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def encode_png(pixels: Array) -> bytes:
    """A PNG file's content, from grey or RGB."""
    in_opencv_order = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(".png", in_opencv_order)
    return encoded.tobytes()


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _x_and_y(value: float | str | Sequence[float] | Array) -> tuple[float, float]:
    """Raises TypeError or ValueError unless `value` holds one number or two."""
    parts = re.split("[x×]", value.lower().replace(",", ".")) if isinstance(value, str) else value
    sides = np.ravel(parts)
    if sides.dtype.kind in "bcS":  # booleans, complex numbers and bytes
        raise TypeError("not a length")
    x, y = np.broadcast_to(sides, 2)
    return float(str(x)), float(str(y))  # through text, so that a 32-bit 0.17 stays 0.17
