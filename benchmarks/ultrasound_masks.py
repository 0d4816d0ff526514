"""The error in length on simulated masks of every kind that the tests use, with other seeds and many more cases."""

import sys
from pathlib import Path

import numpy as np

from cervikit.ultrasound import measure_mask

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_masks import KINDS, random_case

rng = np.random.default_rng(2027)
errors = {}
for kind in KINDS:
    cases = [random_case(kind, rng) for _ in range(100)]
    errors[kind] = [abs(measure_mask(case.mask(), case.mm_per_pixel).length_mm - case.length) for case in cases]
errors["all"] = np.concatenate(list(errors.values()))
for kind, found in errors.items():
    print(f"{kind:<20}mean {np.mean(found):.2f} mm, worst {np.max(found):.2f} mm")
