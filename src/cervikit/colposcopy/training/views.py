"""Random views of real photos: another moment, light and camera."""

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, coordinates, filled, find_glare, network_input, size_of
from cervikit.colposcopy.simulation import effects
from cervikit.colposcopy.training.examples import LabelledPhoto
from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise

_BLOOD_ABSORPTION = np.array([0.2, 0.9, 0.85], np.float32)  # of red, green and blue
_MID_LEVEL = 160  # which a change of gamma leaves as it is
_MAX_REFLECTED_ZOOM = 1.1  # a wider view would show the cervix's reflections as further cervices


def window(
    size: Size, rng: np.random.Generator, *, centre: Array, scale: float, angle: float, bend: float = 0
) -> Array:
    """Where each pixel of a view lies in its photo, (H, W, 2) float32. The view is also slightly sheared.

    `scale` is the photo's pixels for each of the view's, `angle` is in radians, and `bend` is in the view's pixels.
    """
    cos = np.cos(angle)
    sin = np.sin(angle)
    turn_and_scale = scale * np.array([[cos, sin], [-sin, cos]])
    shear = np.eye(2) + rng.normal(0, 0.04, (2, 2))
    linear = (turn_and_scale @ shear).astype(np.float32)
    waves = np.dstack([smooth_noise(rng, size, 4), smooth_noise(rng, size, 4)])
    from_centre = coordinates(size) - np.array(size, np.float32) / 2 + np.float32(bend) * waves
    return from_centre @ linear + centre.astype(np.float32)


def sampled(pixels: Array, positions: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    """The pixels at (H, W, 2) float32 positions."""
    return cv2.remap(pixels, positions, None, cv2.INTER_LINEAR, borderMode=border)


def relit(pixels: Array, rng: np.random.Generator) -> Array:
    """An 8-bit RGB picture with random whitening, blood, shading, colour, glare, blur and noise."""
    light: Array = pixels.astype(np.float32)
    if rng.random() < 0.5:
        light = _with_whitening(light, rng)
    if rng.random() < 0.35:
        light = _with_blood(light, rng)
    if rng.random() < 0.06:
        light = light[..., 1:2].repeat(3, axis=2)  # a green filter
    light = _in_other_light(light, rng)
    if rng.random() < 0.6:
        clusters = int(rng.integers(1, 4))
        radius = rng.uniform(0.7, 2.2)
        light = effects.with_glare(light, effects.glare_spots(rng, size_of(light), clusters, radius))
    if rng.random() < 0.5:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.5))
    noise = rng.uniform(0, 2.5) * rng.standard_normal(light.shape, np.float32)
    eight_bit = cv2.convertScaleAbs(light + noise)
    if rng.random() < 0.8:  # in use, glare is filled in, though some is missed
        return filled(eight_bit, find_glare(eight_bit))
    return eight_bit


def _with_whitening(light: Array, rng: np.random.Generator) -> Array:
    strength = rng.uniform(0.1, 0.6)
    level = rng.uniform(-0.5, 1)
    sharpness = rng.uniform(1, 8)
    opacity = strength * effects.patches(rng, size_of(light), 4, level, sharpness)
    white = rng.uniform(1, 1.15) * float(light[..., 0].mean())
    return effects.blended(light, white, opacity)


def _with_blood(light: Array, rng: np.random.Generator) -> Array:
    strength = rng.uniform(0.3, 0.9)
    cells = int(rng.integers(4, 12))
    level = rng.uniform(1, 2)
    sharpness = rng.uniform(2, 9)
    opacity = strength * effects.patches(rng, size_of(light), cells, level, sharpness)
    return light * (1 - opacity[..., None] * _BLOOD_ABSORPTION)


def _in_other_light(light: Array, rng: np.random.Generator) -> Array:
    """Uneven shading, then a gamma and a gain that differ a little between the colours."""
    unevenness = rng.uniform(0, 0.18)
    shading = np.exp(unevenness * smooth_noise(rng, size_of(light), int(rng.integers(2, 5))))
    gammas = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, 3)).astype(np.float32)
    gains = np.exp(rng.normal(-0.05, 0.13) + rng.normal(0, 0.04, 3)).astype(np.float32)
    light = light * shading[..., None]
    light = _MID_LEVEL * (light / _MID_LEVEL) ** gammas
    return light * gains


def labelled_view(example: LabelledPhoto, size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """A segmenter's input (3, H, W), and its mask (H, W) from 0 to 1."""
    is_close = rng.random() < 0.75
    zoom = np.exp(rng.uniform(-0.4, 0.1) if is_close else rng.uniform(0.1, 0.6))  # above 1, the view is wider
    positions = _random_positions(size_of(example.mask), size, zoom, rng)

    smoothed = cv2.GaussianBlur(example.photo.pixels, (3, 3), 0.8)
    pixels = sampled(smoothed, positions, cv2.BORDER_REFLECT)
    if zoom < _MAX_REFLECTED_ZOOM:
        mask = sampled(example.mask, positions, cv2.BORDER_REFLECT)
    else:
        # Seen from further away, a cervix has vaginal wall and speculum around it. Dim, blurred tissue stands in.
        mask = sampled(example.mask, positions)
        outside = 1 - sampled(np.ones(example.mask.shape, np.float32), positions)
        surroundings = cv2.blur(pixels, (9, 9)) * rng.uniform(0.05, 0.6)
        pixels = effects.blended(pixels, surroundings, outside)
    target = mask / np.float32(255)

    if rng.random() < 0.25:
        steel = rng.uniform(20, 220) * rng.uniform(0.9, 1.1, 3)
        centre = rng.uniform(0.42, 0.58, 2)
        radii = rng.uniform(0.42, 0.7, 2)
        pixels, covered = effects.with_speculum(pixels, centre, radii, steel)
        target[covered] = 0
    pixels = relit(pixels, rng)
    mean_colour = np.array(cv2.mean(pixels)[:3], np.float32)
    return network_input(pixels, mean_colour), target


def _random_positions(photo_size: Size, size: Size, zoom: float, rng: np.random.Generator) -> Array:
    """A window on the photo that is perhaps mirrored, and seldom upside down."""
    extent = np.array(photo_size)
    x_direction = rng.choice([-1, 1])
    y_direction = rng.choice([-1, 1], p=[0.2, 0.8])
    stretch = extent / size * (x_direction, y_direction)
    angle = rng.normal(0, 0.15)
    bend = rng.uniform(0, 0.025) * size[0]
    from_centre = window(size, rng, centre=np.zeros(2), scale=zoom, angle=angle, bend=bend)
    max_shift = 0.06 + abs(1 - zoom) / 2.5
    centre = extent * (0.5 + rng.uniform(-1, 1, 2) * max_shift)
    return (from_centre * stretch + centre).astype(np.float32)
