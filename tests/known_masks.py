"""Phantoms of known length, shared with benchmarks/ultrasound_masks.py."""

import numpy as np

from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.simulation.phantom import Phantom

KINDS = {
    "straight": lambda rng: {"bend": 0},
    "curved": lambda rng: {},
    "V funnel": lambda rng: {"funnel_length": rng.uniform(5, 20), "funnel_width": rng.uniform(6, 18)},
    "U funnel": lambda rng: {
        "funnel_length": rng.uniform(5, 20),
        "funnel_width": rng.uniform(6, 18),
        "funnel_shape": "U",
    },
    "funnel into mucus": lambda rng: {"funnel_length": 12, "funnel_width": 12, "canal_width": rng.uniform(0.5, 3)},
    "plugged": lambda rng: {"plug_width": rng.uniform(2, 6)},
    "gapped": lambda rng: {"gap": rng.uniform(0.3, 3)},
}


def random_case(kind, rng):
    length, millimetres = rng.uniform(10, 40), rng.uniform(0.12, 0.25)
    scale = (millimetres, millimetres * rng.choice([0.7, 1, 1.4]))
    shape = {"bend": rng.uniform(-30, 70) * min(length / 25, 1), "lower_segment": rng.choice([0, 7])} | KINDS[kind](rng)
    size = (int(120 / scale[0]), int(110 / scale[1]))
    return Phantom(
        length=length, turn=rng.uniform(-35, 35), mirrored=rng.random() < 0.5, mm_per_pixel=scale, size=size, **shape
    )


BASE = Phantom(size=(520, 330), mm_per_pixel=(0.2, 0.28), centre=(0.53, 0.58))


def measured(phantom, **options):
    return measure_mask(phantom.mask(), phantom.mm_per_pixel, **options)


def blocks(gap=0, filling=0):
    """Two lips 150 by 60 pixels, drawn without the phantom's geometry."""
    mask = np.zeros((260, 300), np.uint8)
    mask[40:100, 70:220], mask[100 : 100 + gap, 70:220], mask[100 + gap : 160 + gap, 70:220] = 1, filling, 2
    return mask


def lips(length):
    mask = blocks()
    mask[:, 70 + length :] = 0
    return mask
