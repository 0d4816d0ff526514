"""Simulated sequences with known motion and whitening, from a photo or from a drawn cervix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, as_rgb, coordinates, filled, find_glare, redness, size_of, split
from cervikit.colposcopy.registration.field import Field
from cervikit.colposcopy.simulation import effects
from cervikit.colposcopy.simulation.motion import Motion, random_motions
from cervikit.colposcopy.simulation.phantom import draw_cervix
from cervikit.core.arguments import as_array, as_number, as_whole_number
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.noise import smooth_noise

_MARGIN = 1.12  # the tissue reaches past the first frame, so that motion brings more of it into view
_WHITE = 235
_DURATION_S = 120
_PEAK_RANGE_S = (35, 70)
_MAX_FRAMES = 200
_MIN_SIDE = 64
_MAX_SIDE = 4096
# The lesion's mask leaves out what is too pale or too dark to show any whitening.
_MIN_LESION_REDNESS = 0.15
_MIN_LESION_RED = 60


@dataclass(frozen=True)
class WhiteningArea:
    """`weights` are (H, W) from 0 to 1, on the first frame's grid. `opacities` are its white layer's, in each frame."""

    weights: Array
    opacities: Sequence[float]


@dataclass(frozen=True)
class Simulation:
    """A simulated exam. Its first frame is before the acid, which is applied at time 0.

    Attributes:
        frames: 8-bit RGB (H, W, 3).
        times: Each frame's, in seconds.
        motions: Each frame's, relative to the first.
        open_view: (H, W), true where the speculum is not.
        lesion: (H, W), on the first frame's grid.
        whitening: The truth for each frame, in percent: the mean over the lesion, before any light falls on it.
        area_whitening: Likewise for each of the further areas, over its part that whitens in full.
        cervix: (H, W), on the first frame's grid. It is known for a drawn cervix, or where it was given.
    """

    frames: list[Array]
    times: list[float]
    motions: list[Motion]
    open_view: Array
    lesion: Array
    whitening: list[float]
    area_whitening: list[list[float]]
    cervix: Array | None

    def truth(self, index: int) -> tuple[Field, Array]:
        """A frame's true field, and the pixels (H, W) of the first frame whose tissue it also shows."""
        field = self.motions[index].field()
        return field, self.open_view & field.mask_to_reference(self.open_view)


def simulate(
    photo: Array | Path | str | None = None,
    *,
    size: Size = (1024, 768),
    frames: int = 17,
    motion: float = 1.0,
    whitening: float = 0.35,
    whole_cervix: bool = False,
    areas: Sequence[WhiteningArea] = (),
    cervix: Array | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate two minutes of an exam.

    Args:
        photo: The tissue to move, as a file or RGB pixels. Default: a drawn cervix.
        size: Each frame's width and height, from 64 to 4096 pixels.
        frames: How many, from 2 to 200.
        motion: 1 moves the tissue by about 5% of the width.
        whitening: The white layer's greatest opacity, from 0 to 1.
        whole_cervix: Whiten all of the cervix, and not only a lesion.
        areas: Further areas that whiten, each in its own way. Where they overlap, the whitest counts.
        cervix: The photo's mask of the cervix, (H, W), if it is known.
        seed: The same seed gives the same frames.

    Raises:
        CervikitError: An argument is out of its range, or the photo can't be read.
    """
    size = _as_size(size)
    frames = as_whole_number(frames, "frames")
    seed = as_whole_number(seed, "seed")
    motion = as_number(motion, "motion")
    whitening = as_number(whitening, "whitening")
    _check_ranges(size, frames, motion, whitening, seed)

    rng = np.random.default_rng(seed)
    width, height = size
    tissue, cervix = _tissue(photo, cervix, (round(width * _MARGIN), round(height * _MARGIN)), rng)
    left, top = np.subtract(size_of(tissue), size) // 2
    first_view = np.s_[top : top + height, left : left + width]
    corner = np.array([left, top], np.float32)

    layer = _lesion_layer(size_of(tissue), rng)
    can_whiten = (redness(tissue) > _MIN_LESION_REDNESS) & (tissue[..., 0] > _MIN_LESION_RED)
    lesion = ((layer == 1) & can_whiten)[first_view]
    if whole_cervix:
        layer = np.ones_like(layer) if cervix is None else cv2.blur(cervix.astype(np.float32), (9, 9))

    speculum, covered = _speculum(size, rng)
    speculum_opacity = cv2.blur(covered.astype(np.float32), (5, 5))
    times = np.linspace(0, _DURATION_S, frames)
    peak_s = rng.uniform(*_PEAK_RANGE_S)
    motions = random_motions(size, frames, motion, rng)
    spots = effects.glare_spots(rng, size, 4, width / 300)
    pixels = coordinates(size)
    regions = [lesion, *((area.weights == 1) & can_whiten[first_view] for area in areas)]

    photos = []
    truths = []
    for number, (time, moved) in enumerate(zip(times, motions, strict=True)):
        opacity = layer * float(whitening * _response(time / peak_s))
        for area in areas:
            opacity[first_view] = np.maximum(opacity[first_view], area.weights * area.opacities[number])
        whitened = effects.blended(tissue, _WHITE, opacity)
        truths.append([_lost_redness(tissue[first_view][part], whitened[first_view][part]) for part in regions])

        x, y = split(moved.tissue_at(pixels) + corner)
        view = cv2.remap(whitened, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        scene = effects.blended(view, speculum, speculum_opacity)
        spots[:, :2] += rng.normal(0, width / 90, 2) + rng.normal(0, width / 400, (len(spots), 2))
        photos.append(_photographed(scene, spots, rng, first=time == 0))

    true_whitening, *area_whitening = map(list, zip(*truths, strict=True))
    return Simulation(
        frames=photos,
        times=times.tolist(),
        motions=motions,
        open_view=~covered,
        lesion=lesion,
        whitening=true_whitening,
        area_whitening=area_whitening,
        cervix=None if cervix is None else cervix[first_view],
    )


def _lost_redness(before: Array, after: Array) -> float:
    """In percent, and 0 if there are no pixels."""
    lost = 1 - redness(after) / redness(before)
    return float(100 * lost.sum() / max(len(lost), 1))


def _as_size(size: Size) -> Size:
    if as_array(size, "size").shape != (2,):
        raise CervikitError(f"expected size to be a width and a height, not {size!r}")
    return as_whole_number(size[0], "the width"), as_whole_number(size[1], "the height")


def _check_ranges(size: Size, frames: int, motion: float, whitening: float, seed: int) -> None:
    if not 2 <= frames <= _MAX_FRAMES:
        raise CervikitError(f"expected 2 to {_MAX_FRAMES} frames, not {frames}")
    if min(size) < _MIN_SIDE or max(size) > _MAX_SIDE:
        raise CervikitError(f"expected {_MIN_SIDE} to {_MAX_SIDE} pixels a side, not {size[0]} × {size[1]}")
    if not 0 <= whitening <= 1:
        raise CervikitError(f"expected a whitening from 0 to 1, not {whitening}")
    if motion < 0 or seed < 0:
        raise CervikitError("expected no negative motion or seed")


def _tissue(
    photo: Array | Path | str | None, cervix: Array | None, size: Size, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    """Float32 RGB, and the cervix's mask if it is known."""
    if photo is None:
        if cervix is not None:
            raise CervikitError("expected the photo that the mask of the cervix belongs to")
        return draw_cervix(size, rng)
    rgb = as_rgb(photo)
    if cervix is not None:
        cervix = as_array(cervix, "cervix")
        if cervix.shape != rgb.shape[:2]:
            raise CervikitError(f"expected a mask of the photo's shape, {rgb.shape[:2]}, not {cervix.shape}")
        cervix = cv2.resize((cervix > 0).astype(np.float32), size) > 0.5
    # Glare left in the photo would move with the tissue, and give the answer away.
    matt = filled(rgb, find_glare(rgb))
    return cv2.resize(matt, size, interpolation=cv2.INTER_CUBIC).astype(np.float32), cervix


def _lesion_layer(size: Size, rng: np.random.Generator) -> Array:
    """A rough disc above the os: 1 inside, and falling to 0 at its edge."""
    x, y = split(coordinates(size) / np.array(size, np.float32) - 0.5)
    centre_x = rng.uniform(0.03, 0.1)
    centre_y = -rng.uniform(0.08, 0.14)
    distance = cv2.magnitude(x - centre_x, y - centre_y) + 0.018 * smooth_noise(rng, size, 14)
    return np.clip((0.12 - distance) * 70, 0, 1)


def _speculum(size: Size, rng: np.random.Generator) -> tuple[Array, Array]:
    """Its picture, and the pixels that it covers."""
    width, height = size
    centre = rng.uniform(0.47, 0.53, 2)
    radii = rng.uniform(0.47, 0.56, 2)
    steel = rng.uniform(70, 170) * np.array([1, 1, 1.03])
    return effects.with_speculum(np.zeros((height, width, 3), np.float32), centre, radii, steel)


def _response(time: float) -> float:
    """(t · e^(1 − t))^1.5, which rises from 0 to 1 at t = 1 and then fades."""
    return (time * np.exp(1 - time)) ** 1.5


def _photographed(scene: Array, spots: Array, rng: np.random.Generator, *, first: bool) -> Array:
    """Uneven light that changes in strength and colour, glare, defocus of up to 3 pixels in 1024, and noise.

    The camera was focused and its white balance set for the `first` frame.
    """
    size = size_of(scene)
    unevenness = np.exp(0.06 * smooth_noise(rng, size, 3))
    log_exposure = rng.normal(-0.1, 0.06)
    log_cast = rng.normal(0, 0 if first else 0.02, 3)
    light = unevenness[..., None] * np.exp(log_exposure + log_cast).astype(np.float32)
    lit = effects.with_glare(scene * light, spots)

    defocus = 0.6 if first else 0.6 + 2.4 * rng.random() ** 3
    blurred = cv2.GaussianBlur(lit, (0, 0), size[0] / 1024 * defocus)
    noise = 2 * rng.standard_normal(lit.shape, np.float32)
    return cv2.convertScaleAbs(np.maximum(blurred + noise, 0))
