"""A drawn cervix, for simulations that must not start from a patient's photo."""

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, split
from cervikit.colposcopy.simulation.effects import blended, patches
from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise


def draw_cervix(size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """Float32 RGB, and the mask of the cervix."""
    width, height = size
    x, y = split(coordinates(size) / np.array(size, np.float32) - 0.5)
    radius = cv2.magnitude(x / 0.33, y / 0.39) + 0.025 * smooth_noise(rng, size, 7)
    opening = cv2.magnitude(x / 0.06, (y + 0.2 * x - 0.02) / 0.02) + 0.2 * smooth_noise(rng, size, 30)
    blood = 0.55 + sum(
        weight * smooth_noise(rng, size, cells)
        for cells, weight in ((9, 0.035), (40, 0.02), (110, 0.016), (240, 0.012))
    )
    blood = (
        blood
        + 0.22 * np.clip((0.36 + 0.05 * smooth_noise(rng, size, 22) - radius) * 9, 0, 1)
        + 0.25 * _vessels(size, rng)
    )
    blood = blood + 0.2 * patches(rng, size, 36, 2.1, 3) + 0.08 * (radius > 1)
    pixels = np.float32(222) * np.exp(-blood[..., None] * np.array([0.12, 0.9, 0.8], np.float32))
    dome = np.sqrt(np.maximum(1 - 0.42 * radius**2, 0))
    wall = (0.6 + 0.07 * np.sin(30 * radius + 1.5 * smooth_noise(rng, size, 6))) * np.clip(
        0.45 + 6 * (radius - 1), 0, 1
    )
    pixels *= cv2.GaussianBlur(np.where(radius < 1, dome, wall), (0, 0), min(width, height) / 250)[..., None]
    return blended(pixels, np.array([60, 12, 16]), np.clip((1.25 - opening) * 2, 0, 1)), radius < 1


def _vessels(size: Size, rng: np.random.Generator) -> Array:
    drawn = np.zeros(size[::-1], np.uint8)
    for heading in rng.uniform(0, 2 * np.pi, 110):
        steps = np.exp(1j * (heading + rng.normal(0, 0.35, rng.integers(5, 16)).cumsum()))
        path = size[1] * (rng.uniform(0.05, 0.4) * np.exp(1j * heading) + 0.008 * steps.cumsum())
        points = np.column_stack([path.real, path.imag]) + np.divide(size, 2)
        cv2.polylines(drawn, [points.astype(np.int32)], False, (int(rng.integers(70, 255)),), max(size[1] // 400, 1))
    return cv2.GaussianBlur(drawn, (0, 0), max(size[1] / 700, 0.6)) / np.float32(255)
