"""Phantoms of known length, shared with benchmarks/ultrasound_masks.py."""

from cervikit.ultrasound.phantom import Phantom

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
