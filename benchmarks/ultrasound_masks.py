"""The error in length on simulated masks of every kind that the tests use, with other seeds and many more cases."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_masks import KINDS, measured, random_case

CASES_PER_KIND = 100


def show(name: str, errors: list[float]) -> None:
    print(f"{name:<20}mean {np.mean(errors):.2f} mm, worst {np.max(errors):.2f} mm")


def main() -> None:
    rng = np.random.default_rng(2027)
    all_errors = []
    for kind in KINDS:
        phantoms = [random_case(kind, rng) for _ in range(CASES_PER_KIND)]
        errors = [abs(measured(phantom).length_mm - phantom.length) for phantom in phantoms]
        show(kind, errors)
        all_errors += errors
    show("all", all_errors)


if __name__ == "__main__":
    main()
