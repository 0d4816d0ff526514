"""One random view of an example: another patient, on another scanner, in other hands."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import CANAL
from cervikit.ultrasound.segmentation.scan_area import normalise
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.deform import Deformation
from cervikit.ultrasound.training.examples import Example, Size
from cervikit.ultrasound.training.scanner import rescanned
from cervikit.ultrasound.training.structures import add_structures, borrow_surroundings
from cervikit.ultrasound.training.window import random_window

# A cervix that is short or funnelled already would be deformed past anything real.
_MIN_LENGTH_TO_DEFORM = 0.22  # of the frame's width
_MAX_LUMEN_TO_DEFORM = 0.003  # of the frame's area
_DONOR_PROBABILITY = 0.3


@dataclass(frozen=True)
class View:
    """What the network is shown, and what it should answer."""

    echoes: Array  # (H, W) float32, normalised
    mask: Array  # (H, W) class values
    uterus_right: bool | None  # None without a canal
    labelled: tuple[bool, ...]  # for each class, whether the mask marks it


def random_view(
    example: Example, size: Size, rng: np.random.Generator, donor: Example | None = None, *, deform: bool = True
) -> View:
    """`donor` may lend its fetus and surroundings, so that the network can't know a cervix by its neighbours.

    Without `deform` the anatomy stays the example's own. Half of all views are mirrored.
    """
    x, y = random_window(example, size, rng)
    if example.canal is None or not deform:
        echoes, mask = example.sample(x, y)
    else:
        deformation = Deformation.random(rng) if _is_long_and_closed(example.canal, example.mask) else Deformation()
        deformed = deformation.apply(example, x, y, rng)
        if donor and donor.canal is not None and rng.random() < _DONOR_PROBABILITY:
            borrow_surroundings(deformed, example.canal, donor, x, y)
        add_structures(deformed, rng)
        echoes = deformed.echoes
        mask = deformed.mask
    pixels, mask = rescanned(echoes, mask, example, x, y, rng)

    is_mirrored = rng.random() < 0.5
    if is_mirrored:
        pixels = cv2.flip(pixels, 1)
        mask = cv2.flip(mask, 1)
    uterus_right = None if example.canal is None else is_mirrored
    return View(normalise(pixels), mask, uterus_right, example.labelled)


def view_without_cervix(example: Example, size: Size, rng: np.random.Generator) -> View:
    """Something that must be refused, made from a cervix frame: the fetus alone, the frame overturned, or noise."""
    assert example.canal is not None
    draw = rng.random()
    if draw < 0.5:
        before_internal_os = max(int(example.canal[0, 0]) - 5, 40)
        below_probe = int(rng.uniform(0.1, 0.25) * len(example.echoes))
        echoes = example.echoes[below_probe:, :before_internal_os]
    elif draw < 0.75:
        echoes = example.echoes[::-1]
    elif draw < 0.85:
        echoes = example.echoes.T
    else:
        echoes = _noise_frame(size, rng)
    echoes = np.ascontiguousarray(echoes)
    return random_view(replace(example, echoes=echoes, mask=np.zeros_like(echoes), canal=None), size, rng)


def _is_long_and_closed(canal: Array, mask: Array) -> bool:
    is_long = curves.length(canal) > _MIN_LENGTH_TO_DEFORM * mask.shape[1]
    is_closed = np.mean(mask[::4, ::4] == CANAL) < _MAX_LUMEN_TO_DEFORM
    return bool(is_long and is_closed)


def _noise_frame(size: Size, rng: np.random.Generator) -> Array:
    contrast = rng.uniform(0, 1)
    texture = np.exp(contrast * smooth_noise(rng, size, int(rng.integers(2, 30))))
    grains = speckle(rng, size, rng.uniform(0.5, 3))
    return np.clip(70 * texture * grains, 0, 255).astype(np.uint8)
