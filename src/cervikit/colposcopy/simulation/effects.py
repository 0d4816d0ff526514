"""What changes between photos of one cervix, painted onto float32 RGB from 0 to 255. Sizes follow the picture's."""

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, size_of
from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise

_SPOTS_PER_CLUSTER = 9


def blended(pixels: Array, colour: Array | float, opacity: Array) -> Array:
    """`colour` laid over the pixels, with an `opacity` (H, W) from 0 to 1."""
    return pixels + opacity[..., None] * (np.asarray(colour, np.float32) - pixels)


def patches(rng: np.random.Generator, size: Size, cells: int, level: float, sharpness: float) -> Array:
    """Irregular patches from 0 to 1. The higher the `level`, the fewer."""
    broad = smooth_noise(rng, size, cells)
    fine = smooth_noise(rng, size, 4 * cells)
    return np.clip((broad + 0.25 * fine - level) * sharpness, 0, 1)


def with_glare(pixels: Array, spots: Array) -> Array:
    """`spots` are rows of x, y, two radii and an angle in degrees."""
    shine = np.zeros(pixels.shape[:2], np.uint8)
    for x, y, length, width, angle in spots.tolist():
        cv2.ellipse(shine, ((x, y), (2 * length, 2 * width), angle), (255,), -1)
    softness = max(len(pixels) / 500, 0.7)
    return blended(pixels, 255, cv2.GaussianBlur(shine, (0, 0), softness) / np.float32(255))


def glare_spots(rng: np.random.Generator, size: Size, clusters: int, radius: float) -> Array:
    """Random spots for `with_glare`, of about this `radius` in pixels."""
    centres = np.repeat(rng.uniform(0.15, 0.85, (clusters, 2)) * size, _SPOTS_PER_CLUSTER, axis=0)
    sizes = radius * rng.lognormal(0, 0.5, (len(centres), 1))
    radii = sizes * rng.uniform((1, 0.5), (1.8, 1), centres.shape)
    positions = centres + rng.normal(0, 7 * radius, centres.shape)
    angles = rng.uniform(0, 180, len(centres))
    return np.column_stack([positions, radii, angles])


def with_speculum(pixels: Array, centre: Array, radii: Array, steel: Array) -> tuple[Array, Array]:
    """Brushed steel around an oval opening, and where it covers the picture. Lengths are shares of the size."""
    size = size_of(pixels)
    offsets = ((coordinates(size) / np.array(size, np.float32) - centre) / radii).astype(np.float32)
    distance = cv2.magnitude(*cv2.split(offsets))
    sheen = 0.7 + 0.3 * np.sin(38 * distance + 2 * offsets[..., 0]) + 0.08 * np.sin(170 * distance)
    cover = np.clip((distance - 1) * 90, 0, 1)
    return blended(pixels, sheen[..., None] * steel, cover), cover > 0
