"""A frame at the size that it is analysed at, without its glare."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cervikit.core.arrays import Array

Size = tuple[int, int]  # width, height
WORKING_AREA = 512 * 384
_GLARE_WIDTH = np.ones((19, 19), np.uint8)
_HALO = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SATURATED = 246


@dataclass(frozen=True)
class Photo:
    """`pixels` are 8-bit RGB with the `glare` (0 or 255) filled in. `size` is the frame's own.

    Our pixels are square. `pixel_aspect` is the width of one of the frame's over its height.
    """

    pixels: Array
    glare: Array
    size: Size
    pixel_aspect: float = 1.0

    @classmethod
    def of(cls, rgb: Array, pixel_aspect: float = 1.0) -> Self:
        small = resized(rgb, fitted_size(size_of(rgb), WORKING_AREA, 16, pixel_aspect))
        glare = find_glare(small)
        return cls(filled(small, glare), glare, size_of(rgb), pixel_aspect)

    @cached_property
    def mean(self) -> Array:
        return np.array(cv2.mean(self.pixels[::4, ::4])[:3], np.float32)

    def network_input(self, size: Size) -> Array:
        return network_input(resized(self.pixels, size), self.mean)


def network_input(pixels: Array, mean: Array) -> Array:
    """(3, H, W), relative to the frame's mean colour, so that neither exposure nor white balance matters."""
    return np.ascontiguousarray(np.moveaxis(pixels, 2, 0)) * (3 / (mean + 4))[:, None, None] - np.float32(3)


def size_of(pixels: Array) -> Size:
    return pixels.shape[1], pixels.shape[0]


def fitted_size(size: Size, area: float, multiple: int = 1, pixel_aspect: float = 1.0) -> Size:
    """The same shape in square pixels, with about this area."""
    width, height = size[0] * pixel_aspect, size[1]
    factor = np.sqrt(area / (width * height)) / multiple
    return multiple * max(round(width * factor), 2), multiple * max(round(height * factor), 2)


def resized(pixels: Array, size: Size) -> Array:
    """Averaged while it is at least twice too large; OpenCV is many times slower at any other ratio."""
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return pixels if size_of(pixels) == size else cv2.resize(pixels, size)


def find_glare(pixels: Array) -> Array:
    """Glare is small and much whiter than its surroundings, or burnt out. Whitening is neither."""
    red, green, blue = cv2.split(pixels)
    white = cv2.min(cv2.min(red, green), blue)
    around = cv2.morphologyEx(white, cv2.MORPH_OPEN, _GLARE_WIDTH)
    # Between two dark streaks, ordinary tissue stands out too, but not above the mean of its neighbourhood.
    level = cv2.min(cv2.max(cv2.add(around, 36), cv2.add(cv2.blur(white, (19, 19)), 18)), _SATURATED)
    return cv2.dilate(cv2.compare(white, level, cv2.CMP_GT), _HALO)


def filled(pixels: Array, holes: Array) -> Array:
    """Each hole takes the mean colour around it."""
    kept = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    cv2.copyTo(np.zeros_like(kept), holes, kept)
    sums = resized(kept, (pixels.shape[1] // 4, pixels.shape[0] // 4)).astype(np.float32)
    sums = cv2.blur(sums, (3, 3)) + 0.02 * cv2.blur(sums, (15, 15))
    means = np.where(sums[..., 3:] > 0.01, 255 * sums[..., :3] / np.maximum(sums[..., 3:], 0.01), 255)
    return cv2.copyTo(cv2.resize(cv2.convertScaleAbs(means), size_of(pixels)), holes, pixels.copy())


def redness(rgb: Array) -> Array:
    """How far green and blue fall short of red, from 0 for grey to 1. The strength of the light does not change it."""
    return 1 - (rgb[..., 1] + rgb[..., 2]) / (2 * rgb[..., 0] + 1e-3)
