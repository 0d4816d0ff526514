"""Altered copies of real frames whose canal is still known. None shares code with the training augmentation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves

# FUGC has no scale. This one makes its probe's face about 9 mm in radius, and its cervices about 20 to 45 mm long.
NOMINAL_MM_PER_PIXEL = 0.17
SHORT_RANGES_MM = ((10, 17), (17, 25))
FAR_PX = 1e4  # beyond any frame's edge
MIN_FUNNEL_DEPTH_PX = 30
FLUID_BEYOND_OS_PX = 22


@dataclass(frozen=True)
class Change:
    """Something that is done to a frame, and should not move its length."""

    apply: Callable[[Array], Array]
    zoom: float = 1  # multiplies a length in pixels


CHANGES = {
    "mirrored": Change(lambda pixels: pixels[:, ::-1]),
    "probe at the bottom": Change(lambda pixels: pixels[::-1]),
    "enlarged 1.6×": Change(lambda pixels: cv2.resize(pixels, None, fx=1.6, fy=1.6), zoom=1.6),
    "black frame": Change(lambda pixels: np.pad(pixels, ((90, 40), (60, 130)))),
    "darkened by half": Change(lambda pixels: pixels // 2),
    "darkened, gamma 1.5": Change(lambda pixels: (255 * (pixels / 255) ** 1.5).astype(np.uint8)),
}


@dataclass(frozen=True)
class Trial:
    kind: str
    pixels: Array
    trace: Array  # of the closed canal, (N, 2) in pixels


def zoomed(pixels: Array, trace: Array, factor: float = 1.6) -> Trial:
    """The same frame size, as the scanner's zoom would give."""
    height, width = pixels.shape
    left = np.clip(trace[:, 0].mean() - 0.55 * width / factor, 0, width - width / factor)
    matrix = np.array([[factor, 0, -left * factor], [0, factor, 0]])
    moved_trace = trace @ matrix[:, :2].T + matrix[:, 2]
    return Trial("zoomed", cv2.warpAffine(pixels, matrix, (width, height)), moved_trace)


def shortened(pixels: Array, trace: Array, millimetres: float) -> Trial:
    """Squeeze the band between the ora along their chord, until the trace has about this length."""
    chord = trace[-1] - trace[0]
    centre = trace[[0, -1]].mean(axis=0)
    axis = curves.unit(chord)
    half = curves.norm(chord) / 2
    new_half = half * min(millimetres / NOMINAL_MM_PER_PIXEL / curves.length(trace), 1)
    # Places along the chord, from its centre. What lies beyond the ora moves with them.
    before = np.array([-FAR_PX, -half, half, FAR_PX])
    after = np.array([half - new_half - FAR_PX, -new_half, new_half, FAR_PX - half + new_half])

    def moved(points: Array, old: Array, new: Array) -> Array:
        along = (points - centre) @ axis
        return points + (np.interp(along, old, new) - along)[..., None] * axis

    y, x = np.indices(pixels.shape)
    sources = moved(np.dstack([x, y]), after, before).astype(np.float32)
    squeezed = cv2.remap(pixels, sources, None, cv2.INTER_LINEAR)
    return Trial("short", squeezed, moved(trace, before, after))


def funnelled(pixels: Array, trace: Array, millimetres: float, rng: np.random.Generator) -> Trial:
    """Paint a V or U of fluid over the upper canal, leaving this length closed."""
    positions = curves.arc_positions(trace)
    depth = max(positions[-1] - millimetres / NOMINAL_MM_PER_PIXEL, MIN_FUNNEL_DEPTH_PX)
    spine = curves.interpolate(np.linspace(0, depth, 30), positions, trace)
    outline = funnel_outline(spine, rng)
    region = cv2.fillPoly(np.zeros(pixels.shape, np.float32), [outline], (1,))
    closed = curves.interpolate(np.linspace(depth, positions[-1], 50), positions, trace)
    return Trial("funnelled", with_fluid(pixels, region, rng), closed)


def with_fluid(pixels: Array, region: Array, rng: np.random.Generator) -> Array:
    opacity = cv2.GaussianBlur(region, (0, 0), 1.2)
    brightness = rng.uniform(4, 16)
    fluid = np.abs(brightness + cv2.GaussianBlur(rng.normal(0, 9, pixels.shape), (0, 0), 1))
    return (pixels * (1 - opacity) + fluid * opacity).astype(np.uint8)


def funnel_outline(spine: Array, rng: np.random.Generator) -> Array:
    """A polygon around the spine, which runs from the funnel's mouth to its tip."""
    axis = curves.unit(spine[-1] - spine[0])
    depth = np.linspace(0, 1, len(spine))
    mouth_half_width = rng.uniform(3.5, 7) / NOMINAL_MM_PER_PIXEL
    is_v = rng.random() < 0.5
    half_widths = mouth_half_width * (1 - depth if is_v else np.sqrt(1 - depth**2))
    spine = np.concatenate([spine[:1] - FLUID_BEYOND_OS_PX * axis, spine])
    half_widths = np.concatenate([half_widths[:1], half_widths])
    sides = half_widths[:, None] * curves.perpendicular(axis)
    return np.concatenate([spine + sides, (spine - sides)[::-1]]).round().astype(np.int32)


def degraded(pixels: Array, trace: Array, rng: np.random.Generator) -> Trial:
    """A poor scan: partly in shadow, blurred and noisy."""
    y, x = np.indices(pixels.shape)
    shadow_x = rng.uniform(trace[:, 0].min(), trace[:, 0].max())
    shadow_width = rng.uniform(15, 60)
    shadow_strength = rng.uniform(0.5, 1)
    shadow_top = rng.uniform(0.4, 1) * trace[:, 1].mean()
    shadow = shadow_strength * np.exp(-(((x - shadow_x) / shadow_width) ** 2))
    shaded = pixels * (1 - np.where(y > shadow_top, shadow, 0))
    noise = cv2.GaussianBlur(rng.normal(0, rng.uniform(10, 70), pixels.shape), (0, 0), 1.5)
    noise[pixels <= 2] = 0  # outside the sector
    blurred = cv2.GaussianBlur(shaded, (0, 0), rng.uniform(1, 5))
    return Trial("degraded", np.clip(blurred + noise, 0, 255).astype(np.uint8), trace)


def opened(pixels: Array, trace: Array, rng: np.random.Generator) -> Trial:
    """Paint fluid along the whole canal, 5 to 10 mm wide."""
    beyond = curves.unit(trace[[0, -1]] - trace[[10, -11]]) * FLUID_BEYOND_OS_PX
    line = np.vstack([trace[0] + beyond[0], trace, trace[-1] + beyond[1] / 2]).round().astype(np.int32)
    width = round(rng.uniform(5, 10) / NOMINAL_MM_PER_PIXEL)
    region = cv2.polylines(np.zeros(pixels.shape, np.float32), [line], False, (1,), width)
    return Trial("open", with_fluid(pixels, region, rng), trace[-1:])


def hidden(pixels: Array, trace: Array, rng: np.random.Generator) -> Iterator[Trial]:
    """A black box, a deep shadow and a blur over each os."""
    length = curves.length(trace)
    y, x = np.indices(pixels.shape)
    for os in trace[[0, -1]]:
        centre_x, centre_y = os + rng.uniform(-0.08, 0.08, 2) * length
        beside = np.abs(x - centre_x) < rng.uniform(0.15, 0.4) * length
        in_box = beside & (np.abs(y - centre_y) < rng.uniform(0.12, 0.2) * length)
        yield Trial("hidden", np.where(in_box, 0, pixels).astype(np.uint8), trace)
        in_shadow = beside & (y > centre_y - rng.uniform(0.15, 0.4) * length)
        shadow = cv2.GaussianBlur(in_shadow * rng.uniform(0.9, 1), (0, 0), rng.uniform(2, 10))
        yield Trial("hidden", (pixels * (1 - shadow)).astype(np.uint8), trace)
        in_disc = np.hypot(x - centre_x, y - centre_y) < 0.25 * length
        yield Trial("hidden", np.where(in_disc, cv2.blur(pixels, (45, 45)), pixels), trace)


def turned(pixels: Array, degrees: float) -> Array:
    """About the middle, on a canvas that is large enough to lose nothing."""
    return np.asarray(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR, expand=True))


def trials_of(pixels: Array, trace: Array, rng: np.random.Generator) -> Iterator[Trial]:
    """For one of FUGC's frames, whose scale is nominal."""
    yield zoomed(pixels, trace)
    for low, high in SHORT_RANGES_MM:
        yield shortened(pixels, trace, rng.uniform(low, high))
        yield funnelled(pixels, trace, rng.uniform(low, high), rng)
    yield opened(pixels, trace, rng)
    yield degraded(pixels, trace, rng)
