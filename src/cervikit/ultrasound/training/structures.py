"""Anatomy painted into a training view, in place: what other patients have in and around their cervix.

Places and sizes are in the frame of `deform`, with the distance between the ora as the unit.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, LIPS, POSTERIOR
from cervikit.ultrasound.segmentation.windows import Size
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.deform import Deformed
from cervikit.ultrasound.training.examples import Example
from cervikit.ultrasound.training.warp import as_complex


def add_structures(view: Deformed, rng: np.random.Generator) -> None:
    if rng.random() < 0.25:
        _add_bright_bed(view, rng)
    if rng.random() < 0.12:
        _add_contraction(view, rng)
    if rng.random() < 0.15:
        _add_bladder(view, rng)
    if rng.random() < 0.1:
        _add_placenta(view, rng)
    if rng.random() < 0.15:
        for _ in range(rng.integers(1, 4)):
            _add_cyst(view, rng)
    if rng.random() < 0.3:
        _add_canal_line(view, rng)


def borrow_surroundings(view: Deformed, canal: Array, donor: Example, rng: np.random.Generator) -> None:
    """Replace what lies around the cervix with the donor's surroundings, laid so that the two pairs of ora meet.

    `canal` is that of the example which the view was taken from. Half the time, the depths of the posterior lip are
    the donor's too.
    """
    assert donor.canal is not None
    own_internal, own_external = as_complex(canal[[0, -1]])
    donor_internal, donor_external = as_complex(donor.canal[[0, -1]])
    from_internal_os = view.source_x + 1j * view.source_y - own_internal
    in_donor = from_internal_os * (donor_external - donor_internal) / (own_external - own_internal) + donor_internal
    donor_echoes, donor_mask = donor.sample(in_donor.real.astype(np.float32), in_donor.imag.astype(np.float32))

    in_either_cervix = (view.mask != BACKGROUND) | (donor_mask != BACKGROUND)
    outside_either_scan = (view.echoes == 0) | (donor_echoes == 0)
    kept = cv2.dilate((in_either_cervix | outside_either_scan).view(np.uint8), np.ones((11, 11), np.uint8)) > 0
    if rng.random() < 0.5 and not (view.mask == CANAL).any():
        is_deep = (view.below > rng.uniform(0.12, 0.3)) & np.isin(donor_mask, (BACKGROUND, POSTERIOR))
        kept &= ~is_deep
        view.mask[is_deep] = donor_mask[is_deep]
    own_share = cv2.blur(kept.astype(np.float32), (11, 11))
    view.echoes[:] = own_share * view.echoes + (1 - own_share) * donor_echoes


def _add_bright_bed(view: Deformed, rng: np.random.Generator) -> None:
    """Tissue behind the cervix that is as bright as the cervix, leaving only the wall between them to go by."""
    near_canal = np.isin(view.mask, LIPS) & (np.abs(view.below) < 0.2)
    if not near_canal.any():
        return
    width, height = size = _size_of(view)
    flat_grains = rng.standard_normal((height // 2, width // 9), np.float32)
    layers = cv2.resize(flat_grains, size, interpolation=cv2.INTER_CUBIC)
    brightness = float(view.echoes[near_canal].mean()) * rng.uniform(0.7, 1.25)
    bed = brightness * np.exp(0.12 * layers + 0.2 * smooth_noise(rng, size, 8))

    radius = rng.uniform(1, 1.8)
    past_internal_os = np.clip((view.along - 0.05) * 6, 0, 1)
    within_radius = np.clip((radius - np.hypot(view.along - 0.5, view.below)) * 3, 0, 1)
    reach = past_internal_os * within_radius
    behind_canal = (view.below > 0) & (view.echoes > 0) & (view.mask != CANAL)
    shortfall = np.maximum(bed - cv2.blur(view.echoes, (9, 9)), 0)
    view.echoes[:] += shortfall * reach * cv2.blur(behind_canal.astype(np.float32), (5, 5))


def _add_contraction(view: Deformed, rng: np.random.Generator) -> None:
    """A thick anterior lower segment that hangs over the internal os. It looks like a lip, but holds no canal."""
    half_depth = rng.uniform(0.25, 0.5)
    muscle = _ellipse(
        view,
        along=rng.uniform(-0.55, -0.3),
        below=rng.uniform(-0.05, 0.2) - half_depth,
        half_length=rng.uniform(0.35, 0.6),
        half_depth=half_depth,
    )
    muscle &= (view.mask == BACKGROUND) & (view.along < 0.05) & (view.echoes > 0)
    _paint(view, muscle, _like_the_lips(view, rng) * rng.uniform(0.55, 1), softness=7)
    view.mask[muscle] = ANTERIOR


def _add_bladder(view: Deformed, rng: np.random.Generator) -> None:
    anterior = np.isin(view.mask, (ANTERIOR, BLADDER)).view(np.uint8)
    inside_wall = cv2.erode(anterior, np.ones((17, 9), np.uint8), anchor=(4, 2)) > 0
    fullness = rng.uniform(1, 1.7)
    bladder = inside_wall & _ellipse(
        view,
        along=rng.uniform(-0.4, 0.1),
        below=rng.uniform(-0.9, -0.6),
        half_length=rng.uniform(0.15, 0.4) * fullness,
        half_depth=rng.uniform(0.1, 0.25) * fullness,
    )
    _paint(view, bladder, rng.uniform(0.01, 0.06))
    view.mask[bladder] = BLADDER


def _add_placenta(view: Deformed, rng: np.random.Generator) -> None:
    """Behind the cervix or over the internal os, with a dark line of vessels where it meets the lips."""
    placenta = _ellipse(
        view,
        along=rng.uniform(-0.3, -0.1),
        below=rng.uniform(-0.1, 0.6),
        half_length=rng.uniform(0.3, 0.6),
        half_depth=rng.uniform(0.3, 0.7),
    )
    gap = int(rng.integers(2, 6))
    clear_of_lips = cv2.erode((view.mask == BACKGROUND).view(np.uint8), np.ones((gap, gap), np.uint8)) > 0
    texture = _like_the_lips(view, rng) * rng.uniform(0.8, 1.4)
    _paint(view, placenta & clear_of_lips & (view.along < 0.4 * view.length) & (view.echoes > 0), texture)


def _add_cyst(view: Deformed, rng: np.random.Generator) -> None:
    """A Nabothian cyst, which brightens or shades what lies behind it."""
    radius = rng.uniform(0.03, 0.12)
    along = rng.uniform(0.2, 1) * view.length
    below = rng.choice([-1, 1]) * (radius + rng.uniform(0.02, 0.2))
    cyst = _ellipse(view, along=along, below=below, half_length=radius, half_depth=radius)
    behind = np.exp(-(((view.along - along) / radius) ** 2)) * np.clip((view.below - below) / radius, 0, 1)
    view.echoes[:] *= 1 + rng.uniform(-0.6, 0.5) * behind
    _paint(view, cyst & np.isin(view.mask, LIPS), rng.uniform(0.02, 0.15))


def _like_the_lips(view: Deformed, rng: np.random.Generator) -> Array:
    """Even tissue over the whole view, about as bright as the cervix."""
    lips = np.isin(view.mask, LIPS)
    brightness = float(view.echoes[lips].mean()) if lips.any() else 0.5
    size = _size_of(view)
    return brightness * np.exp(0.12 * smooth_noise(rng, size, 14)) * speckle(rng, size, 1.0) ** rng.uniform(0.1, 0.25)


def _add_canal_line(view: Deformed, rng: np.random.Generator) -> None:
    """The dark or bright line that some closed canals show."""
    contrast = rng.choice([-0.7, 0.5])
    visibility = np.clip(0.6 + 0.5 * smooth_noise(rng, _size_of(view), 10), 0, 1)
    half_width = rng.uniform(0.008, 0.025)
    line = contrast * visibility * np.exp(-((view.below / half_width) ** 2))
    in_cervix = (view.along > 0) & (view.along < view.length) & np.isin(view.mask, LIPS)
    view.echoes[:] *= 1 + np.where(in_cervix, line, 0)


def _ellipse(view: Deformed, *, along: float, below: float, half_length: float, half_depth: float) -> Array:
    """Where the view is inside a slightly sheared ellipse about this centre."""
    shear = 0.3 * (along - view.along)
    lengthwise = (view.along - along) / half_length
    crosswise = (view.below - below + shear) / half_depth
    return lengthwise**2 + crosswise**2 < 1


def _paint(view: Deformed, where: Array, brightness: Array | float, softness: int = 3) -> None:
    opacity = cv2.blur(where.astype(np.float32), (softness, softness))
    view.echoes[:] += opacity * (brightness - view.echoes)


def _size_of(view: Deformed) -> Size:
    height, width = view.mask.shape
    return width, height
