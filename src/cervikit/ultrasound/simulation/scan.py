"""What a scanner would show of a phantom: a sector of speckle, with a fetal head in fluid above the cervix.

Echoes run from 0 to about 1. The ranges were chosen to look like a scan, and are no physical constants.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, POSTERIOR
from cervikit.ultrasound.simulation.phantom import Layout, Phantom

_PROBE_RADIUS_MM = 9.0
_RESOLUTION_MM = 0.35  # the beam's blur, the speckle's grain, and the width of a thin bright line
_NEAR_FIELD_MM = 2.5  # echoes are weak this near the probe
_PROBE_FACE_MM = 0.7  # the depth of the bright line that the probe's cover makes
_SECTOR_DEPTH_SHARE = 0.99  # of the image's height
_GRAIN_ASPECT = 2.2  # a grain of speckle's width over its depth
_CAPSULE_MM = 1.3  # the bright layer around the cervix
_GLANDS_MM = 3  # the darker band on each side of the canal
_SKULL_ECHO = 0.9
_GREY_PER_ECHO = 250
_BLACK_LEVEL = 3
_MAX_GREY = 232  # so that no echo is as white as a caliper


@dataclass(frozen=True)
class PhantomScan:
    phantom: Phantom  # as placed under the probe
    pixels: Array  # (H, W), 8-bit
    mask: Array


def scan(phantom: Phantom, seed: int = 0) -> PhantomScan:
    """Press the probe, at the top middle of the image, against the anterior lip, and draw the echoes."""
    rng = np.random.default_rng(seed)
    width, height = phantom.size
    mm_x, mm_y = phantom.mm_per_pixel
    canal_depth = _PROBE_RADIUS_MM + phantom.anterior + phantom.canal_width / 2
    phantom = replace(phantom, centre=(phantom.centre[0], canal_depth / (height * mm_y)))
    layout = phantom.layout()
    mask = _mask_up_to_probe(phantom, layout)

    x, y = np.meshgrid((np.arange(width) - (width - 1) / 2) * mm_x, np.arange(height) * mm_y)
    depth = np.hypot(x, y)
    beam_degrees = np.degrees(np.arctan2(x, y))
    half_sector_degrees = rng.uniform(78, 88)
    is_in_range = (depth > _PROBE_RADIUS_MM) & (depth < _SECTOR_DEPTH_SHARE * height * mm_y)
    is_in_sector = is_in_range & (np.abs(beam_degrees) < half_sector_degrees)

    echoes = _as_received(_echogenicity(phantom, layout, mask, rng), depth, phantom, rng)
    grey = np.clip(echoes * _GREY_PER_ECHO + _BLACK_LEVEL, 0, _MAX_GREY).astype(np.uint8)
    grey[~is_in_sector] = 0
    mask[~is_in_sector] = BACKGROUND
    return PhantomScan(phantom, grey, mask)


def random_phantom(rng: np.random.Generator) -> Phantom:
    """A cervix of any length. Some have a funnel, a mucus plug or a bladder, and a few are open throughout."""
    has_funnel = rng.random() < 0.45
    funnel_length = rng.uniform(5, 20) if has_funnel else 0.0
    mm_per_pixel = rng.uniform(0.17, 0.26)
    return Phantom(
        length=rng.uniform(8, 42 - funnel_length),
        bend=rng.uniform(-15, 55),
        anterior=rng.uniform(10, 18),
        posterior=rng.uniform(10, 19),
        funnel_length=funnel_length,
        funnel_width=rng.uniform(6, 18) if has_funnel else 0.0,
        funnel_shape="V" if rng.random() < 0.5 else "U",
        canal_width=_random_canal_width(rng),
        plug_width=rng.uniform(2, 5) if rng.random() < 0.2 else 0.0,
        uterocervical_angle=rng.uniform(90, 135),
        bladder=rng.uniform(4, 14) if rng.random() < 0.5 else 0.0,
        turn=rng.uniform(-10, 30),
        mm_per_pixel=(mm_per_pixel, mm_per_pixel),
        size=(448, 304),
        centre=(rng.uniform(0.48, 0.58), 0.5),
    )


def speckle(rng: np.random.Generator, size: tuple[int, int], grain: float) -> Array:
    """Rayleigh speckle of mean 1 and this (width, height). Its grains are `grain` pixels wide, and less deep."""
    width, height = size
    scatterers = rng.standard_normal((height, width, 2), np.float32)
    real, imaginary = cv2.split(cv2.GaussianBlur(scatterers, (0, 0), grain, sigmaY=grain / _GRAIN_ASPECT))
    amplitude = cv2.magnitude(real, imaginary)
    return amplitude / amplitude.mean()


def _random_canal_width(rng: np.random.Generator) -> float:
    with_mucus = rng.uniform(1, 2.2)
    open_throughout = rng.uniform(5, 6)
    return rng.choice([0, with_mucus, open_throughout], p=[0.75, 0.18, 0.07])


def _mask_up_to_probe(phantom: Phantom, layout: Layout) -> Array:
    """As in the radiologist's masks of real frames, the anterior class takes in all the tissue up to the probe."""
    mask = phantom.mask(layout)
    is_behind_inner_wall = layout.in_wall >= 0
    is_clear_of_canal = (layout.above > 3) | (layout.along < 0)
    is_past_rim = (layout.up_wall > 0) | (layout.along > 0)
    is_before_external_os = layout.along < phantom.total - 1
    is_tissue = is_behind_inner_wall & is_clear_of_canal & is_past_rim & is_before_external_os
    mask[is_tissue & (mask == BACKGROUND)] = ANTERIOR
    return mask


def _echogenicity(phantom: Phantom, layout: Layout, mask: Array, rng: np.random.Generator) -> Array:
    """How strongly each pixel's tissue echoes, as float32."""
    cervix_echo = rng.uniform(0.4, 0.55)
    fluid_echo = rng.uniform(0.01, 0.08)
    surrounding_echo = rng.uniform(0.3, 0.55)
    echoes = (surrounding_echo * np.exp(0.4 * smooth_noise(rng, phantom.size, 16))).astype(np.float32)

    is_cervix = np.isin(mask, (ANTERIOR, POSTERIOR, CANAL))
    from_cervix_mm = cv2.distanceTransform((~is_cervix).view(np.uint8), cv2.DIST_L2, 3) * phantom.mm_per_pixel[0]
    capsule_echo = rng.uniform(0.15, 0.45)
    echoes += np.where(from_cervix_mm < _CAPSULE_MM, capsule_echo, 0)

    is_in_uterus = (layout.along < 0) & ((layout.in_wall < 0) | (layout.up_wall < 0))
    echoes[is_in_uterus] = fluid_echo
    _draw_fetal_head(echoes, layout, rng)
    echoes[is_cervix] = _cervix_echoes(cervix_echo, phantom, layout, rng)[is_cervix]
    echoes[np.isin(mask, (CANAL, BLADDER))] = fluid_echo
    return echoes


def _draw_fetal_head(echoes: Array, layout: Layout, rng: np.random.Generator) -> None:
    """A disc with a bright rim, a few millimetres inside the uterus."""
    radius = rng.uniform(16, 26)
    centre_along = -radius - rng.uniform(2, 9)
    centre_above = -rng.uniform(4, 14)
    outside_head_mm = np.hypot(layout.along - centre_along, layout.above - centre_above) - radius
    is_clear_of_wall = (layout.along < 0) & (layout.in_wall < -0.8)
    is_skull = np.abs(outside_head_mm + 1) < 1  # the outer 2 mm
    echoes[is_clear_of_wall & (outside_head_mm < 0)] = rng.uniform(0.12, 0.35)
    echoes[is_clear_of_wall & is_skull] = _SKULL_ECHO


def _cervix_echoes(echo: float, phantom: Phantom, layout: Layout, rng: np.random.Generator) -> Array:
    """Even tissue, with a darker band of glands along the canal, and the canal itself as a dark or a bright line."""
    glands = 1 - rng.uniform(0.1, 0.35) * _bell(layout.above, _GLANDS_MM)
    line = 1 + rng.choice([-0.7, 0.9]) * _bell(layout.above, _RESOLUTION_MM)
    is_alongside = (layout.along > 0) & (layout.along < phantom.total)
    return np.where(is_alongside, echo * glands * line, echo)


def _as_received(echogenicity: Array, depth: Array, phantom: Phantom, rng: np.random.Generator) -> Array:
    """Blurred, fading with depth, unevenly amplified, and speckled. `depth` is mm from the probe's centre."""
    resolution_pixels = _RESOLUTION_MM / phantom.mm_per_pixel[0]
    from_probe = depth - _PROBE_RADIUS_MM
    echoes: Array = cv2.GaussianBlur(echogenicity, (0, 0), resolution_pixels)
    echoes *= np.clip(from_probe / _NEAR_FIELD_MM, 0.3, 1)
    echoes += 0.25 * _bell(from_probe - _PROBE_FACE_MM, _RESOLUTION_MM)

    attenuation = np.exp(-depth / rng.uniform(70, 200))
    uneven_gain = np.exp(0.25 * smooth_noise(rng, phantom.size, 9))
    echoes *= attenuation * uneven_gain

    grains = speckle(rng, phantom.size, resolution_pixels)
    speckle_contrast = rng.uniform(0.3, 0.55)
    echoes *= grains**speckle_contrast
    return echoes


def _bell(distance: Array, width: float) -> Array:
    return np.exp(-((distance / width) ** 2))
