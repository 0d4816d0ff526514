"""Masks of known length, shared with benchmarks/ultrasound_masks.py."""

from dataclasses import replace

import numpy as np

from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, POSTERIOR
from cervikit.ultrasound.simulation.phantom import Phantom

BASE = Phantom(size=(520, 330), mm_per_pixel=(0.2, 0.28), centre=(0.53, 0.58))


def _funnelled(phantom, rng, shape):
    return replace(phantom, funnel_length=rng.uniform(5, 20), funnel_width=rng.uniform(6, 18), funnel_shape=shape)


def _funnelled_into_mucus(phantom, rng):
    return replace(phantom, funnel_length=12, funnel_width=12, canal_width=rng.uniform(0.5, 3))


# How each kind differs from a plain curved canal.
KINDS = {
    "straight": lambda phantom, rng: replace(phantom, bend=0),
    "curved": lambda phantom, rng: phantom,
    "V funnel": lambda phantom, rng: _funnelled(phantom, rng, "V"),
    "U funnel": lambda phantom, rng: _funnelled(phantom, rng, "U"),
    "funnel into mucus": _funnelled_into_mucus,
    "plugged": lambda phantom, rng: replace(phantom, plug_width=rng.uniform(2, 6)),
    "gapped": lambda phantom, rng: replace(phantom, gap=rng.uniform(0.3, 3)),
}


def random_case(kind, rng):
    """A phantom of one of the KINDS, of any length, pose and scale."""
    length = rng.uniform(10, 40)
    mm_x = rng.uniform(0.12, 0.25)
    mm_y = mm_x * rng.choice([0.7, 1, 1.4])
    curved = Phantom(
        length=length,
        bend=rng.uniform(-30, 70) * min(length / 25, 1),  # a short canal can't turn as far
        lower_segment=rng.choice([0, 7]),
        mm_per_pixel=(mm_x, mm_y),
        size=(int(120 / mm_x), int(110 / mm_y)),
    )
    phantom = KINDS[kind](curved, rng)
    return replace(phantom, turn=rng.uniform(-35, 35), mirrored=rng.random() < 0.5)


def measured(phantom, **options):
    return measure_mask(phantom.mask(), phantom.mm_per_pixel, **options)


def blocks(gap=0, filling=BACKGROUND):
    """Two lips 150 by 60 pixels, drawn without the phantom's geometry. They meet along y = 99.5, from x = 69.5."""
    mask = np.zeros((260, 300), np.uint8)
    mask[40:100, 70:220] = ANTERIOR
    mask[100 : 100 + gap, 70:220] = filling
    mask[100 + gap : 160 + gap, 70:220] = POSTERIOR
    return mask


def lips(length):
    """The blocks, cut to `length` pixels."""
    mask = blocks()
    mask[:, 70 + length :] = BACKGROUND
    return mask
