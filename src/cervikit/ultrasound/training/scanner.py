"""A training view as another scanner would show it: its gain, shadows, speckle, sector and graphics."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.segmentation.windows import VIEW_SIZE, Size
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.hiding import Cover, Places
from cervikit.ultrasound.training.screen import Screen

_BLACK = 0.004  # one grey level


@dataclass(frozen=True)
class Rescanned:
    """Each is (H, W)."""

    pixels: Array  # 8-bit
    passed: Array  # the share of each echo that no shadow, box or edge took


def random_places(frame: Size, screen: Screen, x: Array, y: Array, rng: np.random.Generator) -> Places:
    """For a view whose pixels lie at `x` and `y` in a frame of this size."""
    width, height = frame
    probe_x = rng.uniform(0.47, 0.52) * width
    probe_y = -0.02 * height
    depth, heading = cv2.cartToPolar(y - probe_y, x - probe_x)
    heading = np.where(heading > np.pi, heading - np.float32(2 * np.pi), heading)
    return Places(*screen.place(x, y), depth, heading)


def random_sector(frame: Size, places: Places, canal: Array, rng: np.random.Generator) -> Array:
    """Where a sector that may be narrower or shallower has echoes. Seldom does it cut the (N, 2) canal."""
    width, height = frame
    from_probe = canal - (width / 2, 0)
    canal_headings = np.arctan2(*from_probe.T)
    inside = np.ones(places.depth.shape, bool)
    if rng.random() < 0.4:
        middle = rng.normal(canal_headings.mean() / 2, 0.15)
        half_angle = max(rng.uniform(0.85, 1.5), np.abs(canal_headings - middle).max() + rng.uniform(-0.1, 0.3))
        inside &= np.abs(places.heading - middle) < half_angle
    if rng.random() < 0.25:
        inside &= places.depth < max(rng.uniform(0.6, 1) * height, 1.3 * np.hypot(*from_probe.T).max())
    return inside


def rescanned(
    echoes: Array, places: Places, in_sector: Array, covers: list[Cover], frame: Size, rng: np.random.Generator
) -> Rescanned:
    """`echoes` are float32, with their bright end near 1."""
    in_scan = echoes > _BLACK
    relative_depth = places.depth / frame[1]
    passed = in_sector.astype(np.float32)
    echoes = _with_other_gain(echoes, relative_depth, rng)
    for _ in range(rng.poisson(0.4)):
        shadow = _faint_shadow(places.heading, relative_depth, rng)
        echoes *= shadow
        passed *= shadow
    if rng.random() < 0.3:
        echoes = cv2.GaussianBlur(echoes, (0, 0), 0.4 + rng.exponential(0.55))
    if rng.random() < 0.55:
        echoes = _with_speckle(echoes, in_scan, rng)
    for cover in covers:
        echoes = echoes * cover.passed + _filling(cover, echoes, rng) * (1 - cover.passed) * in_scan
        passed *= cover.passed
    echoes[~in_sector] = 0

    pixels = cv2.convertScaleAbs(echoes, alpha=rng.uniform(110, 280))
    if rng.random() < 0.12:
        _draw_graphics(pixels, rng)
    return Rescanned(pixels, passed)


def _filling(cover: Cover, echoes: Array, rng: np.random.Generator) -> Array:
    if cover.smear:
        return cv2.GaussianBlur(echoes, (0, 0), cover.smear)
    return cover.shade * speckle(rng, VIEW_SIZE, rng.uniform(0.4, 1.3)) ** cover.grain


def _with_other_gain(echoes: Array, relative_depth: Array, rng: np.random.Generator) -> Array:
    if rng.random() < 0.2:
        # In some women the cervix is no brighter than what lies behind it.
        reach = int(rng.integers(9, 33))
        surroundings = cv2.blur(echoes, (reach, reach)) + 0.15
        echoes = echoes * (0.6 / surroundings) ** rng.uniform(0.3, 0.9)
    gamma = float(np.exp(rng.uniform(-0.5, 0.4)))
    echoes = np.maximum(echoes, 0) ** gamma
    unevenness = rng.uniform(0, 0.3)
    gain_by_place = unevenness * smooth_noise(rng, VIEW_SIZE, int(rng.integers(3, 9)))
    gain_by_depth = rng.normal(0, 0.5) * (relative_depth - 0.3)
    echoes *= np.exp(gain_by_place + gain_by_depth)
    return echoes


def _faint_shadow(heading: Array, relative_depth: Array, rng: np.random.Generator) -> Array:
    """The share of each echo that it leaves."""
    direction = rng.uniform(-1, 1)
    half_width = rng.uniform(0.03, 0.15)
    strength = rng.uniform(0.3, 0.8)
    start_depth = rng.uniform(0.1, 0.6)
    across = np.exp(-(((heading - direction) / half_width) ** 2))
    onset = np.clip((relative_depth - start_depth) * 10, 0, 1)
    return 1 - strength * across * onset


def _with_speckle(echoes: Array, in_scan: Array, rng: np.random.Generator) -> Array:
    noise_floor = rng.uniform(0, 0.15)
    if rng.random() < 0.5:
        echoes = np.where(in_scan, echoes + noise_floor, echoes)
    grains = speckle(rng, VIEW_SIZE, rng.uniform(0.4, 1.3))
    return echoes * grains ** rng.uniform(0.05, 0.33)


def _draw_graphics(pixels: Array, rng: np.random.Generator) -> None:
    """Calipers and text too faint for inpainting to have found."""
    ink = (int(rng.integers(120, 256)),)
    start, end, text_corner = (rng.uniform(0, 1, (3, 2)) * VIEW_SIZE).astype(int)
    for point in (start, end):
        cv2.drawMarker(pixels, point.tolist(), ink, cv2.MARKER_CROSS, 4)
    dots = np.linspace(start, end, 25).astype(int)
    pixels[dots[:, 1], dots[:, 0]] = ink
    cv2.putText(pixels, f"D {rng.uniform(1, 5):.2f}cm", text_corner.tolist(), cv2.FONT_HERSHEY_PLAIN, 0.5, ink)
