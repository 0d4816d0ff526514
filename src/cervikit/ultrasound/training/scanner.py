"""A training view as another scanner would show it: its gain, shadows, speckle, sector and graphics."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import BACKGROUND
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.examples import Example, Size

_BLACK = 0.004  # one grey level


@dataclass(frozen=True)
class _Beams:
    """Each pixel of a view, as the probe sees it."""

    depth: Array  # in the example's pixels
    heading: Array  # radians from straight down
    frame_height: int  # the example's

    @property
    def size(self) -> Size:
        height, width = self.depth.shape
        return width, height


def rescanned(
    echoes: Array, mask: Array, example: Example, x: Array, y: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The 8-bit pixels and the mask of a view whose float32 `echoes` were sampled from the example at `x` and `y`."""
    beams = _random_beams(example, x, y, rng)
    in_scan = echoes > _BLACK
    echoes = _with_other_gain(echoes, beams, rng)
    for _ in range(rng.poisson(0.5)):
        echoes *= _shadow(beams, rng)
    if rng.random() < 0.4:
        echoes = cv2.GaussianBlur(echoes, (0, 0), rng.uniform(0.4, 1.7))
    if rng.random() < 0.6:
        echoes = _with_speckle(echoes, in_scan, beams.size, rng)

    outside = _outside_sector(beams, example, mask, rng)
    echoes[outside] = 0
    mask[outside] = BACKGROUND

    pixels = cv2.convertScaleAbs(echoes, alpha=rng.uniform(110, 260))
    if rng.random() < 0.12:
        _draw_graphics(pixels, rng)
    return pixels, mask


def _random_beams(example: Example, x: Array, y: Array, rng: np.random.Generator) -> _Beams:
    height, width = example.echoes.shape
    probe_x = rng.uniform(0.47, 0.52) * width
    probe_y = -0.02 * height
    depth, heading = cv2.cartToPolar(y - probe_y, x - probe_x)
    heading = np.where(heading > np.pi, heading - np.float32(2 * np.pi), heading)
    return _Beams(depth, heading, height)


def _with_other_gain(echoes: Array, beams: _Beams, rng: np.random.Generator) -> Array:
    if rng.random() < 0.2:
        # In some women the cervix is no brighter than what lies behind it.
        reach = int(rng.integers(9, 33))
        surroundings = cv2.blur(echoes, (reach, reach)) + 0.15
        echoes = echoes * (0.6 / surroundings) ** rng.uniform(0.4, 1.1)
    gamma = float(np.exp(rng.uniform(-0.55, 0.45)))
    echoes = np.maximum(echoes, 0) ** gamma
    unevenness = rng.uniform(0, 0.35)
    gain_by_place = unevenness * smooth_noise(rng, beams.size, int(rng.integers(3, 9)))
    gain_by_depth = rng.normal(0, 0.4) * beams.depth / beams.frame_height
    echoes *= np.exp(gain_by_place + gain_by_depth)
    return echoes


def _shadow(beams: _Beams, rng: np.random.Generator) -> Array:
    """The share of each echo that one acoustic shadow leaves."""
    direction = rng.uniform(-1, 1)
    half_width = rng.uniform(0.03, 0.15)
    strength = rng.uniform(0.3, 0.85)
    start_depth = rng.uniform(0.1, 0.6)
    across = np.exp(-(((beams.heading - direction) / half_width) ** 2))
    onset = np.clip((beams.depth / beams.frame_height - start_depth) * 10, 0, 1)
    return 1 - strength * across * onset


def _with_speckle(echoes: Array, in_scan: Array, size: Size, rng: np.random.Generator) -> Array:
    noise_floor = rng.uniform(0, 0.15)
    if rng.random() < 0.5:
        echoes = np.where(in_scan, echoes + noise_floor, echoes)
    grains = speckle(rng, size, rng.uniform(0.4, 1.6))
    return echoes * grains ** rng.uniform(0.05, 0.4)


def _outside_sector(beams: _Beams, example: Example, mask: Array, rng: np.random.Generator) -> Array:
    """What a narrower or shallower sector leaves out."""
    outside = np.zeros(mask.shape, bool)
    if rng.random() < 0.35:
        half_angle = max(rng.uniform(0.85, 1.5), _widest_heading_of_canal(example) + 0.15)
        outside |= np.abs(beams.heading) > half_angle
    if rng.random() < 0.2:
        bottom_depth = beams.depth[-1, mask.shape[1] // 2]
        outside |= beams.depth > rng.uniform(0.8, 1.1) * bottom_depth
    if not mask.any() and rng.random() < 0.4:
        # Other anatomy gets a probe's face too, so that this alone does not make a cervix.
        outside |= beams.depth < rng.uniform(0.08, 0.2) * beams.frame_height
    return outside


def _widest_heading_of_canal(example: Example) -> float:
    if example.canal is None:
        return 0.0
    x, y = example.canal.T
    return np.abs(np.arctan2(x - example.echoes.shape[1] / 2, y)).max()


def _draw_graphics(pixels: Array, rng: np.random.Generator) -> None:
    """Calipers and text too faint for inpainting to have found."""
    height, width = pixels.shape
    ink = (int(rng.integers(120, 256)),)
    start, end, text_corner = (rng.uniform(0, 1, (3, 2)) * (width, height)).astype(int)
    for point in (start, end):
        cv2.drawMarker(pixels, point.tolist(), ink, cv2.MARKER_CROSS, 4)
    dots = np.linspace(start, end, 25).astype(int)
    pixels[dots[:, 1], dots[:, 0]] = ink
    cv2.putText(pixels, f"D {rng.uniform(1, 5):.2f}cm", text_corner.tolist(), cv2.FONT_HERSHEY_PLAIN, 0.5, ink)
