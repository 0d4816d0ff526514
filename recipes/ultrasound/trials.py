"""Altered copies of real frames whose canal is still known. None shares code with the training augmentation."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves

# FUGC has no scale. This one makes its probe's face about 9 mm in radius, and its cervices about 20 to 45 mm long.
NOMINAL_MM_PER_PIXEL = 0.17

# Each change, and the factor by which it multiplies a length in pixels.
CHANGES: dict[str, tuple[Callable[[Array], Array], float]] = {
    "mirrored": (lambda pixels: pixels[:, ::-1], 1),
    "enlarged 1.6×": (lambda pixels: cv2.resize(pixels, None, fx=1.6, fy=1.6), 1.6),
    "black frame": (lambda pixels: np.pad(pixels, ((90, 40), (60, 130))), 1),
    "darkened by half": (lambda pixels: pixels // 2, 1),
    "darkened, gamma 1.5": (lambda pixels: (255 * (pixels / 255) ** 1.5).astype(np.uint8), 1),
}


class Trial(NamedTuple):
    kind: str
    pixels: Array
    trace: Array


def zoomed(pixels: Array, trace: Array, factor: float = 1.6) -> Trial:
    """The same frame size, as the scanner's zoom would give."""
    height, width = pixels.shape
    left = np.clip(trace[:, 0].mean() - 0.55 * width / factor, 0, width - width / factor)
    matrix = np.array([[factor, 0, -left * factor], [0, factor, 0]])
    return Trial("zoomed", cv2.warpAffine(pixels, matrix, (width, height)), trace @ matrix[:, :2].T + matrix[:, 2])


def shortened(pixels: Array, trace: Array, millimetres: float) -> Trial:
    """Squeeze the band between the ora along their chord, until the trace has about this length."""
    centre, axis = trace[[0, -1]].mean(axis=0), curves.unit(trace[-1] - trace[0])
    half = curves.norm(trace[-1] - trace[0]) / 2
    kept = half * min(millimetres / NOMINAL_MM_PER_PIXEL / curves.length(trace), 1)
    before, after = np.array([-1e4, -half, half, 1e4]), np.array([half - kept - 1e4, -kept, kept, 1e4 - half + kept])

    def moved(points: Array, old: Array, new: Array) -> Array:
        along = (points - centre) @ axis
        return points + (np.interp(along, old, new) - along)[..., None] * axis

    grid = np.stack(np.meshgrid(*map(np.arange, pixels.shape[::-1])), axis=-1)
    squeezed = cv2.remap(pixels, *np.moveaxis(moved(grid, after, before), 2, 0).astype(np.float32), cv2.INTER_LINEAR)
    return Trial("short", squeezed, moved(trace, before, after))


def funnelled(pixels: Array, trace: Array, millimetres: float, rng: np.random.Generator) -> Trial:
    """Paint a V or U of fluid over the upper canal, leaving this length closed."""
    positions = curves.arc_positions(trace)
    depth = max(positions[-1] - millimetres / NOMINAL_MM_PER_PIXEL, 30)
    spine = curves.interpolate(np.linspace(0, depth, 30), positions, trace)
    axis = curves.unit(spine[-1] - spine[0])
    share = np.linspace(0, 1, 30)
    half = rng.uniform(3.5, 7) / NOMINAL_MM_PER_PIXEL * (1 - share if rng.random() < 0.5 else np.sqrt(1 - share**2))
    spine, half = np.concatenate([spine[:1] - 22 * axis, spine]), np.concatenate([half[:1], half])
    sides = half[:, None] * curves.perpendicular(axis)
    outline = np.concatenate([spine + sides, (spine - sides)[::-1]]).round().astype(np.int32)
    opacity = cv2.GaussianBlur(cv2.fillPoly(np.zeros(pixels.shape, np.float32), [outline], (1,)), (0, 0), 1.2)
    fluid = np.abs(rng.uniform(4, 16) + cv2.GaussianBlur(rng.normal(0, 9, pixels.shape), (0, 0), 1))
    closed = curves.interpolate(np.linspace(depth, positions[-1], 50), positions, trace)
    return Trial("funnelled", (pixels * (1 - opacity) + fluid * opacity).astype(np.uint8), closed)


def degraded(pixels: Array, trace: Array, rng: np.random.Generator) -> Trial:
    """A poor scan: blurred, noisy and partly in shadow."""
    y, x = np.indices(pixels.shape)
    shadow = np.exp(-(((x - rng.uniform(trace[:, 0].min(), trace[:, 0].max())) / rng.uniform(15, 60)) ** 2))
    shaded = pixels * (1 - rng.uniform(0.5, 1) * shadow * (y > rng.uniform(0.4, 1) * trace[:, 1].mean()))
    noise = cv2.GaussianBlur(rng.normal(0, rng.uniform(10, 70), pixels.shape), (0, 0), 1.5) * (pixels > 2)
    return Trial(
        "degraded", np.clip(cv2.GaussianBlur(shaded, (0, 0), rng.uniform(1, 5)) + noise, 0, 255).astype(np.uint8), trace
    )


def trials_of(pixels: Array, trace: Array, rng: np.random.Generator) -> Iterator[Trial]:
    yield zoomed(pixels, trace)
    for low, high in ((10, 17), (17, 25)):
        yield shortened(pixels, trace, rng.uniform(low, high))
        yield funnelled(pixels, trace, rng.uniform(low, high), rng)
        yield degraded(pixels, trace, rng)
