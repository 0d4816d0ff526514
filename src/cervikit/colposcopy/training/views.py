"""Random views of real photos: another moment, light and camera."""

import cv2
import numpy as np

from cervikit.colposcopy.photo import Photo, Size, coordinates, filled, find_glare, network_input, size_of
from cervikit.colposcopy.simulation import effects
from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise


def window(size: Size, centre: Array, scale: float, angle: float, bend: float, rng: np.random.Generator) -> Array:
    """(H, W, 2): where each pixel of a view lies in its photo. `scale` is photo pixels for each of the view's."""
    cos, sin = np.cos(angle), np.sin(angle)
    linear = scale * np.array([[cos, sin], [-sin, cos]]) @ (np.eye(2) + rng.normal(0, 0.04, (2, 2)))
    bent = np.dstack([smooth_noise(rng, size, 4) for _ in range(2)])
    return (
        (coordinates(size) - np.array(size, np.float32) / 2 + np.float32(bend) * bent)
        @ linear.astype(np.float32)
    ) + centre.astype(np.float32)


def sampled(pixels: Array, positions: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    return cv2.remap(pixels, positions, None, cv2.INTER_LINEAR, borderMode=border)


def relit(pixels: Array, rng: np.random.Generator) -> Array:
    """Whitening, blood, shading, colour, glare, blur and noise. Returns 8 bits."""
    size = size_of(pixels)
    light: Array = pixels.astype(np.float32)
    if rng.random() < 0.5:
        opacity = rng.uniform(0.1, 0.6) * effects.patches(rng, size, 4, rng.uniform(-0.5, 1), rng.uniform(1, 8))
        light = effects.blended(light, rng.uniform(1, 1.15) * float(light[..., 0].mean()), opacity)
    if rng.random() < 0.35:
        opacity = rng.uniform(0.3, 0.9) * effects.patches(
            rng, size, int(rng.integers(4, 12)), rng.uniform(1, 2), rng.uniform(2, 9)
        )
        light *= 1 - opacity[..., None] * np.array([0.2, 0.9, 0.85], np.float32)
    if rng.random() < 0.06:
        light = light[..., 1:2].repeat(3, axis=2)  # a green filter
    light *= np.exp(rng.uniform(0, 0.18) * smooth_noise(rng, size, int(rng.integers(2, 5))))[..., None]
    light = 160 * (light / 160) ** np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, 3)).astype(np.float32)
    light *= np.exp(rng.normal(-0.05, 0.13) + rng.normal(0, 0.04, 3)).astype(np.float32)
    if rng.random() < 0.6:
        light = effects.with_glare(
            light, effects.glare_spots(rng, size, int(rng.integers(1, 4)), rng.uniform(0.7, 2.2))
        )
    if rng.random() < 0.5:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.5))
    eight_bit = cv2.convertScaleAbs(light + rng.uniform(0, 2.5) * rng.standard_normal(light.shape, np.float32))
    return filled(eight_bit, find_glare(eight_bit)) if rng.random() < 0.8 else eight_bit


def labelled_view(photo: Photo, mask: Array, size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """A network's input and its mask, from 0 to 1. `mask` is 0 or 255, at the photo's working size."""
    extent = np.array(size_of(mask))
    zoom = np.exp(rng.uniform(-0.4, 0.1) if rng.random() < 0.75 else rng.uniform(0.1, 0.6))
    stretch = extent / size * (rng.choice([-1, 1]), rng.choice([-1, 1], p=[0.2, 0.8]))
    unit = window(size, np.zeros(2), zoom, rng.normal(0, 0.15), rng.uniform(0, 0.025) * size[0], rng)
    positions = (unit * stretch + extent * (0.5 + rng.uniform(-1, 1, 2) * (0.06 + abs(1 - zoom) / 2.5))).astype(
        np.float32
    )
    # Seen from further away, a cervix has vaginal wall and speculum around it, for which blurred tissue stands in.
    blurred = cv2.GaussianBlur(photo.pixels, (3, 3), 0.8)
    border = cv2.BORDER_REFLECT if zoom < 1.1 else cv2.BORDER_CONSTANT
    pixels, target = sampled(blurred, positions, cv2.BORDER_REFLECT), sampled(mask, positions, border) / np.float32(255)
    if border == cv2.BORDER_CONSTANT:
        outside = 1 - sampled(np.ones(mask.shape, np.float32), positions)
        pixels = effects.blended(pixels, cv2.blur(pixels, (9, 9)) * rng.uniform(0.05, 0.6), outside)
    if rng.random() < 0.25:
        steel = rng.uniform(20, 220) * rng.uniform(0.9, 1.1, 3)
        pixels, covered = effects.with_speculum(pixels, rng.uniform(0.42, 0.58, 2), rng.uniform(0.42, 0.7, 2), steel)
        target[covered] = 0
    pixels = relit(pixels, rng)
    return network_input(pixels, np.array(cv2.mean(pixels)[:3], np.float32)), target
