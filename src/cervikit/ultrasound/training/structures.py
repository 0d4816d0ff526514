"""Anatomy painted into a training view, in place: what other patients have in and around their cervix.

Places and sizes are in the frame of `deform`, with the distance between the ora as the unit.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.noise import smooth_noise
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL, LIPS
from cervikit.ultrasound.simulation.scan import speckle
from cervikit.ultrasound.training.deform import Deformed
from cervikit.ultrasound.training.examples import Example, Size


def add_structures(view: Deformed, rng: np.random.Generator) -> None:
    if rng.random() < 0.3:
        _add_bright_bed(view, rng)
    if rng.random() < 0.15:
        _add_bladder(view, rng)
    if rng.random() < 0.1:
        _add_placenta(view, rng)
    if rng.random() < 0.15:
        _add_cyst(view, rng)
    if rng.random() < 0.25:
        _add_canal_line(view, rng)


def borrow_surroundings(view: Deformed, canal: Array, donor: Example, x: Array, y: Array) -> None:
    """Replace what lies around the cervix with the donor's surroundings, laid so that the two pairs of ora meet.

    `canal`, `x` and `y` are in the pixels of the example that the view was taken from.
    """
    assert donor.canal is not None
    # With points as complex numbers, one multiplication both turns and scales.
    own_internal, own_external = _ora_as_complex(canal)
    donor_internal, donor_external = _ora_as_complex(donor.canal)
    from_internal_os = x + 1j * y - own_internal
    in_donor = from_internal_os * (donor_external - donor_internal) / (own_external - own_internal) + donor_internal
    donor_echoes, donor_mask = donor.sample(in_donor.real.astype(np.float32), in_donor.imag.astype(np.float32))

    in_either_cervix = (view.mask != BACKGROUND) | (donor_mask != BACKGROUND)
    outside_either_scan = (view.echoes == 0) | (donor_echoes == 0)
    kept = cv2.dilate((in_either_cervix | outside_either_scan).view(np.uint8), np.ones((11, 11), np.uint8))
    own_share = cv2.blur(kept.astype(np.float32), (9, 9))
    view.echoes[:] = own_share * view.echoes + (1 - own_share) * donor_echoes


def _ora_as_complex(canal: Array) -> Array:
    ora = canal[[0, -1]]
    return ora[:, 0] + 1j * ora[:, 1]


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


def _add_bladder(view: Deformed, rng: np.random.Generator) -> None:
    anterior = np.isin(view.mask, (ANTERIOR, BLADDER)).view(np.uint8)
    inside_wall = cv2.erode(anterior, np.ones((17, 9), np.uint8), anchor=(4, 2)) > 0
    bladder = inside_wall & _ellipse(
        view,
        along=rng.uniform(-0.3, 0.1),
        below=rng.uniform(-0.8, -0.5),
        half_length=rng.uniform(0.15, 0.4),
        half_depth=rng.uniform(0.1, 0.3),
    )
    _paint(view, bladder, rng.uniform(0.01, 0.06))
    view.mask[bladder] = BLADDER


def _add_placenta(view: Deformed, rng: np.random.Generator) -> None:
    placenta = _ellipse(
        view,
        along=rng.uniform(-0.3, -0.1),
        below=rng.uniform(0.1, 0.6),
        half_length=rng.uniform(0.25, 0.5),
        half_depth=rng.uniform(0.25, 0.5),
    )
    clear_of_lips = cv2.erode((view.mask == BACKGROUND).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    texture = rng.uniform(0.4, 0.9) * speckle(rng, _size_of(view), 1.0) ** 0.2
    _paint(view, placenta & clear_of_lips & (view.echoes > 0), texture)


def _add_cyst(view: Deformed, rng: np.random.Generator) -> None:
    radius = rng.uniform(0.03, 0.1)
    along = rng.uniform(0.25, 0.9)
    side = rng.choice([-1, 1])
    gap_to_canal = rng.uniform(0.03, 0.15)
    cyst = _ellipse(view, along=along, below=side * (radius + gap_to_canal), half_length=radius, half_depth=radius)
    _paint(view, cyst & np.isin(view.mask, LIPS), rng.uniform(0.02, 0.15))


def _add_canal_line(view: Deformed, rng: np.random.Generator) -> None:
    """The dark or bright line that some closed canals show."""
    contrast = rng.choice([-0.7, 0.5])
    visibility = np.clip(0.6 + 0.5 * smooth_noise(rng, _size_of(view), 10), 0, 1)
    half_width = rng.uniform(0.008, 0.025)
    line = contrast * visibility * np.exp(-((view.below / half_width) ** 2))
    in_cervix = (view.along > 0) & np.isin(view.mask, LIPS)
    view.echoes[:] *= 1 + np.where(in_cervix, line, 0)


def _ellipse(view: Deformed, *, along: float, below: float, half_length: float, half_depth: float) -> Array:
    """Where the view is inside a slightly sheared ellipse about this centre."""
    shear = 0.3 * (along - view.along)
    lengthwise = (view.along - along) / half_length
    crosswise = (view.below - below + shear) / half_depth
    return lengthwise**2 + crosswise**2 < 1


def _paint(view: Deformed, where: Array, brightness: Array | float) -> None:
    opacity = cv2.blur(where.astype(np.float32), (3, 3))
    view.echoes[:] += opacity * (brightness - view.echoes)


def _size_of(view: Deformed) -> Size:
    height, width = view.mask.shape
    return width, height
