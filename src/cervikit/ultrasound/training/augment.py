"""One random view of an example: another patient, on another scanner, in other hands."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BACKGROUND, CANAL
from cervikit.ultrasound.segmentation.scan_area import normalise
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.deform import Deformation, sample
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.structures import add_structures, borrow_surroundings

Size = tuple[int, int]


class View(NamedTuple):
    echoes: Array
    mask: Array
    uterus_right: float  # NaN if unknown
    labelled: tuple[bool, ...]


def random_view(
    example: Example, size: Size, rng: np.random.Generator, donor: Example | None = None, *, deform: bool = True
) -> View:
    """`donor` may lend its fetus and surroundings, so that the network can't know a cervix by its neighbours."""
    x, y = _random_window(example, size, rng)
    if example.canal is None or not deform:
        echoes, mask = sample(example, x, y)
    else:
        # A cervix that is short or funnelled already would be deformed past anything real.
        ordinary = (
            curves.length(example.canal) > 0.22 * example.mask.shape[1]
            and np.mean(example.mask[::4, ::4] == CANAL) < 0.003
        )
        deformed = (Deformation.random(rng) if ordinary else Deformation()).apply(example, x, y, rng)
        if donor and donor.canal is not None and rng.random() < 0.3:
            borrow_surroundings(deformed, example.canal, donor, x, y)
        add_structures(deformed, rng)
        echoes, mask = deformed[:2]
    return _as_scanned(
        View(echoes, mask, np.nan if example.canal is None else 0.0, example.labelled), example, x, y, rng
    )


def view_without_cervix(example: Example, size: Size, rng: np.random.Generator) -> View:
    """Something that must be refused, made from a cervix frame: the fetus alone, the frame overturned, or noise."""
    assert example.canal is not None
    kind = rng.random()
    if kind < 0.5:
        edge = max(int(example.canal[0, 0]) - 5, 40)
        echoes = example.echoes[int(rng.uniform(0.1, 0.25) * len(example.echoes)) :, :edge]
    elif kind < 0.85:
        echoes = example.echoes[::-1] if kind < 0.75 else example.echoes.T
    else:
        texture = np.exp(rng.uniform(0, 1) * smooth_noise(rng, size, int(rng.integers(2, 30))))
        echoes = np.clip(70 * texture * speckle(rng, size, rng.uniform(0.5, 3)), 0, 255).astype(np.uint8)
    echoes = np.ascontiguousarray(echoes)
    return random_view(replace(example, echoes=echoes, mask=np.zeros_like(echoes), canal=None), size, rng)


def _random_window(example: Example, size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """Where each pixel of the view lies in the example: zoomed, turned and gently bent."""
    height, width = example.echoes.shape
    canal = example.canal if example.canal is not None else np.array([[0.3, 0.4], [0.7, 0.4]]) * (width, height)
    span = max(float(curves.norm(canal[-1] - canal[0])), 0.27 * width)
    if rng.random() < 0.45:
        window_width, window_height = width * rng.uniform(0.85, 1.08), height * rng.uniform(0.82, 1.12)
    else:
        window_width = min(span / rng.uniform(0.35, 0.72), 1.2 * width)
        window_height = max(window_width / rng.uniform(1.15, 1.7), rng.uniform(1.1, 1.7) * canal[:, 1].max())
    slack = max(window_width - span, 0) / 2
    centre_x = (canal[0, 0] + canal[-1, 0]) / 2 + rng.uniform(-0.6, 0.4) * slack
    spare = abs(width - window_width) / 2 + 0.04 * width
    centre_x = np.clip(centre_x, width / 2 - spare, width / 2 + spare)
    top = rng.uniform(-0.02, 0.03) * height + (rng.random() < 0.2) * rng.uniform(0, 0.5) * canal[:, 1].min()
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, size[0], dtype=np.float32), np.linspace(0, 1, size[1], dtype=np.float32))
    x, y = x * float(window_width) + float(centre_x - width / 2), y * float(window_height) + float(top)
    # The probe swings about its own tip, at the top of the frame.
    angle = np.radians(np.clip(rng.normal(0, 11), -28, 28))
    cos, sin, bend = float(np.cos(angle)), float(np.sin(angle)), rng.uniform(0, 0.05) * span
    return (
        width / 2 + x * cos - y * sin + bend * smooth_noise(rng, size, 5),
        x * sin + y * cos + bend * smooth_noise(rng, size, 5),
    )


def _as_scanned(view: View, example: Example, x: Array, y: Array, rng: np.random.Generator) -> View:
    """Change the sector, gain, shadows, speckle and graphics, and mirror half of the views."""
    echoes, mask = view.echoes, view.mask
    size = (mask.shape[1], mask.shape[0])
    height, width = example.echoes.shape
    depth, heading = cv2.cartToPolar(y + 0.02 * height, x - rng.uniform(0.47, 0.52) * width)
    heading = np.where(heading > np.pi, heading - np.float32(2 * np.pi), heading)
    lit = echoes > 0.004

    if rng.random() < 0.2:
        # In some women the cervix is no brighter than what lies behind it.
        surroundings = cv2.blur(echoes, (int(rng.integers(9, 33)),) * 2) + 0.15
        echoes = echoes * (0.6 / surroundings) ** float(rng.uniform(0.4, 1.1))
    echoes = np.maximum(echoes, 0) ** float(np.exp(rng.uniform(-0.55, 0.45)))
    echoes *= np.exp(
        rng.uniform(0, 0.35) * smooth_noise(rng, size, int(rng.integers(3, 9))) + rng.normal(0, 0.4) * depth / height
    )
    for _ in range(rng.poisson(0.5)):
        beam = np.exp(-(((heading - rng.uniform(-1, 1)) / rng.uniform(0.03, 0.15)) ** 2))
        echoes *= 1 - rng.uniform(0.3, 0.85) * beam * np.clip((depth / height - rng.uniform(0.1, 0.6)) * 10, 0, 1)
    if rng.random() < 0.4:
        echoes = cv2.GaussianBlur(echoes, (0, 0), rng.uniform(0.4, 1.7))
    if rng.random() < 0.6:
        floor = rng.uniform(0, 0.15) * (rng.random() < 0.5) * lit.astype(np.float32)
        echoes = (echoes + floor) * speckle(rng, size, rng.uniform(0.4, 1.6)) ** rng.uniform(0.05, 0.4)

    outside = np.zeros(mask.shape, bool)
    if rng.random() < 0.35:
        needed = (
            0.0
            if example.canal is None
            else np.abs(np.arctan2(example.canal[:, 0] - width / 2, example.canal[:, 1])).max()
        )
        outside |= np.abs(heading) > max(rng.uniform(0.85, 1.5), needed + 0.15)
    if rng.random() < 0.2:
        outside |= depth > rng.uniform(0.8, 1.1) * depth[-1, size[0] // 2]
    if not mask.any() and rng.random() < 0.4:
        outside |= depth < rng.uniform(0.08, 0.2) * height  # a probe's face alone does not make a cervix
    echoes[outside], mask[outside] = 0, BACKGROUND

    pixels = cv2.convertScaleAbs(echoes, alpha=rng.uniform(110, 260))
    if rng.random() < 0.12:
        _scribble(pixels, rng)
    if rng.random() < 0.5:
        return View(normalise(cv2.flip(pixels, 1)), cv2.flip(mask, 1), 1 - view.uterus_right, view.labelled)
    return view._replace(echoes=normalise(pixels))


def _scribble(pixels: Array, rng: np.random.Generator) -> None:
    """Calipers and text too faint for inpainting to have found."""
    ink = (int(rng.integers(120, 256)),)
    start, end, corner = (rng.uniform(0, 1, (3, 2)) * pixels.shape[::-1]).astype(int)
    for point in (start, end):
        cv2.drawMarker(pixels, point.tolist(), ink, cv2.MARKER_CROSS, 4)
    dots = np.linspace(start, end, 25).astype(int)
    pixels[dots[:, 1], dots[:, 0]] = ink
    cv2.putText(pixels, f"D {rng.uniform(1, 5):.2f}cm", corner.tolist(), cv2.FONT_HERSHEY_PLAIN, 0.5, ink)
