"""What a scanner would show of a phantom: a sector of speckle, with a fetal head in fluid above the cervix."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, POSTERIOR
from cervikit.ultrasound.simulation.phantom import Layout, Phantom

_PROBE_RADIUS_MM = 9.0


class PhantomScan(NamedTuple):
    phantom: Phantom  # as placed under the probe
    pixels: Array
    mask: Array


def scan(phantom: Phantom, seed: int = 0) -> PhantomScan:
    """Press the probe against the anterior lip and draw the echoes.

    As in the radiologist's masks of real frames, the anterior class takes in all the tissue up to the probe.
    """
    rng = np.random.default_rng(seed)
    (width, height), (mm_x, mm_y) = phantom.size, phantom.mm_per_pixel
    canal_depth = _PROBE_RADIUS_MM + phantom.anterior + phantom.canal_width / 2
    phantom = replace(phantom, centre=(phantom.centre[0], canal_depth / (height * mm_y)))
    layout = phantom.layout()
    mask = phantom.mask(layout)
    outer_wall = (layout.in_wall >= 0) & ((layout.above > 3) | (layout.along < 0)) & (layout.along < phantom.total - 1)
    mask[outer_wall & (mask == BACKGROUND) & ((layout.up_wall > 0) | (layout.along > 0))] = ANTERIOR

    x, y = np.meshgrid((np.arange(width) - (width - 1) / 2) * mm_x, np.arange(height) * mm_y)
    depth, heading = np.hypot(x, y), np.degrees(np.arctan2(x, y))
    sector = (depth > _PROBE_RADIUS_MM) & (depth < 0.99 * height * mm_y) & (np.abs(heading) < rng.uniform(78, 88))
    echoes: Array = cv2.GaussianBlur(_echogenicity(phantom, layout, mask, rng), (0, 0), 0.35 / mm_x)
    echoes *= np.clip((depth - _PROBE_RADIUS_MM) / 2.5, 0.3, 1)
    echoes += 0.25 * np.exp(-(((depth - _PROBE_RADIUS_MM - 0.7) / 0.35) ** 2))
    echoes *= np.exp(-depth / rng.uniform(70, 200)) * np.exp(0.25 * smooth_noise(rng, phantom.size, 9))
    echoes *= speckle(rng, phantom.size, 0.35 / mm_x) ** rng.uniform(0.3, 0.55)
    pixels = np.clip(echoes * 250 + 3, 0, 232) * sector
    return PhantomScan(phantom, pixels.astype(np.uint8), mask * sector)


def random_phantom(rng: np.random.Generator) -> Phantom:
    funnel = rng.uniform(5, 20) if rng.random() < 0.45 else 0.0
    millimetres = rng.uniform(0.17, 0.26)
    return Phantom(
        length=rng.uniform(8, 42 - funnel),
        bend=rng.uniform(-15, 55),
        anterior=rng.uniform(10, 18),
        posterior=rng.uniform(10, 19),
        funnel_length=funnel,
        funnel_width=rng.uniform(6, 18) if funnel else 0.0,
        funnel_shape="V" if rng.random() < 0.5 else "U",
        canal_width=rng.choice([0, rng.uniform(1, 2.2), rng.uniform(5, 6)], p=[0.75, 0.18, 0.07]),
        plug_width=rng.uniform(2, 5) if rng.random() < 0.2 else 0.0,
        uterocervical_angle=rng.uniform(90, 135),
        bladder=rng.uniform(4, 14) if rng.random() < 0.5 else 0.0,
        turn=rng.uniform(-10, 30),
        mm_per_pixel=(millimetres, millimetres),
        size=(448, 304),
        centre=(rng.uniform(0.48, 0.58), 0.5),
    )


def speckle(rng: np.random.Generator, size: tuple[int, int], grain: float) -> Array:
    """Rayleigh speckle of mean 1, its grains wider than deep."""
    field = cv2.GaussianBlur(rng.standard_normal((*size[::-1], 2), np.float32), (0, 0), grain, sigmaY=grain / 2.2)
    amplitude = cv2.magnitude(*cv2.split(field))
    return amplitude / amplitude.mean()


def _echogenicity(phantom: Phantom, layout: Layout, mask: Array, rng: np.random.Generator) -> Array:
    along, above, up_wall, in_wall = layout
    tissue, fluid = rng.uniform(0.4, 0.55), rng.uniform(0.01, 0.08)
    echoes = (rng.uniform(0.3, 0.55) * np.exp(0.4 * smooth_noise(rng, phantom.size, 16))).astype(np.float32)
    lips = np.isin(mask, (ANTERIOR, POSTERIOR, CANAL))
    from_lips = cv2.distanceTransform((~lips).view(np.uint8), cv2.DIST_L2, 3) * phantom.mm_per_pixel[0]
    echoes += rng.uniform(0.15, 0.45) * (from_lips < 1.3)
    echoes[(along < 0) & ((in_wall < 0) | (up_wall < 0)) & ~lips] = fluid
    radius = rng.uniform(16, 26)
    head_along = -radius - rng.uniform(2, 9)
    from_head = np.hypot(along - head_along, above + rng.uniform(4, 14)) - radius
    head = (along < 0) & (in_wall < -0.8) & ~lips
    echoes[head & (from_head < 0)] = rng.uniform(0.12, 0.35)
    echoes[head & (np.abs(from_head + 1) < 1)] = 0.9
    alongside = (along > 0) & (along < phantom.total)
    glands = 1 - rng.uniform(0.1, 0.35) * np.exp(-((above / 3) ** 2)) * alongside
    line = 1 + rng.choice([-0.7, 0.9]) * np.exp(-((above / 0.35) ** 2)) * alongside
    echoes[lips] = (tissue * glands * line)[lips]
    echoes[np.isin(mask, (CANAL, BLADDER))] = fluid
    return echoes
