"""Anatomy painted into a training view, in place: what other patients have in and around their cervix."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, LIPS
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.deform import Deformed, sample
from cervikit.ultrasound.training.examples import Example


def add_structures(view: Deformed, rng: np.random.Generator) -> None:
    for add, chance in ((_bright_bed, 0.3), (_bladder, 0.15), (_placenta, 0.1), (_cyst, 0.15), (_canal_line, 0.25)):
        if rng.random() < chance:
            add(view, rng)


def borrow_surroundings(deformed: Deformed, canal: Array, donor: Example, x: Array, y: Array) -> None:
    assert donor.canal is not None
    own, lent = (ends[:, 0] + 1j * ends[:, 1] for ends in (canal[[0, -1]], donor.canal[[0, -1]]))
    position = (x + 1j * y - own[0]) * (lent[1] - lent[0]) / (own[1] - own[0]) + lent[0]
    echoes, mask = sample(donor, position.real.astype(np.float32), position.imag.astype(np.float32))
    keep = (deformed.mask != BACKGROUND) | (mask != BACKGROUND) | (echoes == 0) | (deformed.echoes == 0)
    kept = cv2.blur(cv2.dilate(keep.view(np.uint8), np.ones((11, 11), np.uint8)).astype(np.float32), (9, 9))
    deformed.echoes[:] = kept * deformed.echoes + (1 - kept) * echoes


def _bright_bed(view: Deformed, rng: np.random.Generator) -> None:
    """Tissue behind the cervix that is as bright as the cervix, leaving only the wall between them to go by."""
    echoes, mask, along, below = view
    near_canal = np.isin(mask, LIPS) & (np.abs(below) < 0.2)
    if not near_canal.any():
        return
    size = mask.shape[::-1]
    layers = cv2.resize(
        rng.standard_normal((size[1] // 2, size[0] // 9), np.float32), size, interpolation=cv2.INTER_CUBIC
    )
    bed = (
        float(echoes[near_canal].mean())
        * rng.uniform(0.7, 1.25)
        * np.exp(0.12 * layers + 0.2 * smooth_noise(rng, size, 8))
    )
    reach = np.clip((along - 0.05) * 6, 0, 1) * np.clip((rng.uniform(1, 1.8) - np.hypot(along - 0.5, below)) * 3, 0, 1)
    shortfall = np.maximum(bed - cv2.blur(echoes, (9, 9)), 0)
    echoes += shortfall * reach * cv2.blur(((below > 0) & (echoes > 0) & (mask != CANAL)).astype(np.float32), (5, 5))


def _bladder(view: Deformed, rng: np.random.Generator) -> None:
    anterior = np.isin(view.mask, (ANTERIOR, BLADDER)).view(np.uint8)
    inside_wall = cv2.erode(anterior, np.ones((17, 9), np.uint8), anchor=(4, 2)) > 0
    bladder = inside_wall & _blob(view, *rng.uniform((-0.3, -0.8, 0.15, 0.1), (0.1, -0.5, 0.4, 0.3)).tolist())
    _paint(view, bladder, rng.uniform(0.01, 0.06))
    view.mask[bladder] = BLADDER


def _placenta(view: Deformed, rng: np.random.Generator) -> None:
    placenta = _blob(view, *rng.uniform((-0.3, 0.1, 0.25, 0.25), (-0.1, 0.6, 0.5, 0.5)).tolist())
    clear_of_lips = cv2.erode((view.mask == BACKGROUND).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    texture = rng.uniform(0.4, 0.9) * speckle(rng, view.mask.shape[::-1], 1.0) ** 0.2
    _paint(view, placenta & clear_of_lips & (view.echoes > 0), texture)


def _cyst(view: Deformed, rng: np.random.Generator) -> None:
    radius = rng.uniform(0.03, 0.1)
    cyst = _blob(view, rng.uniform(0.25, 0.9), rng.choice([-1, 1]) * (radius + rng.uniform(0.03, 0.15)), radius, radius)
    _paint(view, cyst & np.isin(view.mask, LIPS), rng.uniform(0.02, 0.15))


def _canal_line(view: Deformed, rng: np.random.Generator) -> None:
    echoes, mask, along, below = view
    strength = rng.choice([-0.7, 0.5]) * np.clip(0.6 + 0.5 * smooth_noise(rng, mask.shape[::-1], 10), 0, 1)
    echoes *= 1 + strength * np.exp(-((below / rng.uniform(0.008, 0.025)) ** 2)) * (along > 0) * np.isin(mask, LIPS)


def _blob(view: Deformed, along: float, below: float, length: float, depth: float) -> Array:
    return ((view.along - along) / length) ** 2 + ((view.below - below + 0.3 * (along - view.along)) / depth) ** 2 < 1


def _paint(view: Deformed, where: Array, brightness: Array | float) -> None:
    view.echoes[:] += cv2.blur(where.astype(np.float32), (3, 3)) * (brightness - view.echoes)
