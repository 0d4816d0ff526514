"""Exams simulated from AnnoCerv's photos, for the paper's network to learn from and for the benchmarks to score on.

The paper gives its motion only as a Dice of 0.79 between the cervix's outlines. In these photos the cervix fills the
view, so its outline hardly changes however far it moves: hence the wide view, which leaves room around it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, resized, size_of
from cervikit.colposcopy.simulation import effects
from cervikit.colposcopy.simulation.sequence import Simulation, simulate
from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise

_WALL_BRIGHTNESS = (0.35, 0.6)  # relative to the photo's edge
_FADE = 0.012  # of the width
_FIRST_TRAINING_SEED = 10_000  # the benchmarks' seeds are lower, so that no motion is in both


@dataclass(frozen=True)
class View:
    photo_share: float | None  # of the scene's width; with None the photo fills it
    motion: float


CLOSE_UP = View(photo_share=None, motion=1.0)
WIDE = View(photo_share=0.65, motion=1.75)  # which gives the training patients the paper's Dice before alignment


def simulated_exam(photo: Array, cervix: Array, view: View, *, size: Size, frames: int, seed: int) -> Simulation:
    if view.photo_share:
        photo, cervix = _from_afar(photo, cervix, view.photo_share, size, np.random.default_rng([seed, 1]))
    return simulate(photo, cervix=cervix, size=size, frames=frames, motion=view.motion, seed=seed)


def training_sequences(photos: Iterable[tuple[Array, Array]], size: Size) -> list[list[Array]]:
    """Twelve exams of each photo with its mask, at this size: two wide ones and a close-up of each mirror image."""
    # Glare and noise are drawn at four times the size, to shrink as those of a real frame do.
    drawn_size = (4 * size[0], 4 * size[1])
    mirrorings = ((), (0,), (1,), (0, 1))
    sequences = []
    for seed, ((photo, cervix), axes, view) in enumerate(product(photos, mirrorings, (WIDE, WIDE, CLOSE_UP))):
        mirrored = (np.flip(pixels, axes).copy() for pixels in (photo, cervix))
        exam = simulated_exam(*mirrored, view, size=drawn_size, frames=9, seed=_FIRST_TRAINING_SEED + seed)
        sequences.append([resized(frame, size) for frame in exam.frames])
    return sequences


def _from_afar(photo: Array, cervix: Array, share: float, size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """The photo and its mask in the middle of a scene of this size. Dim, folded tissue stands in for vaginal wall."""
    width, height = size
    scale = share * width / photo.shape[1]
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    spare_x, spare_y = np.subtract(size, size_of(small))
    margins = ((spare_y // 2, spare_y - spare_y // 2), (spare_x // 2, spare_x - spare_x // 2))
    scene = np.pad(small, (*margins, (0, 0)), mode="reflect").astype(np.float32)

    folds = np.exp(0.2 * smooth_noise(rng, size, 9) + 0.06 * smooth_noise(rng, size, 40))
    wall = cv2.blur(scene, (width // 8, height // 8)) * rng.uniform(*_WALL_BRIGHTNESS) * folds[..., None]
    # The photo is cut to an oval, since its corners would be easier to follow than any cervix.
    oval = np.zeros((height, width), np.uint8)
    cv2.ellipse(oval, ((width / 2, height / 2), size_of(small), 0), (1,), cv2.FILLED)
    scene = effects.blended(scene, wall, 1 - cv2.GaussianBlur(oval.astype(np.float32), (0, 0), _FADE * width))
    return cv2.convertScaleAbs(scene), np.pad(resized(cervix, size_of(small)) > 127, margins) & (oval > 0)
