"""The default length algorithm beside the paper's, on the same masks.

python benchmarks/ultrasound_masks.py [DATA]

Simulated masks have a known length. The radiologist's, in DATA/fugc, have none, so there each method is compared with
the other, and with itself on the same mask turned. The paper's algorithm is run without the checks that `measure` adds.
"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_masks import KINDS, measured, random_case

from cervikit.core.errors import Refusal
from cervikit.ultrasound import Measurement, measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, POSTERIOR
from cervikit.ultrasound.geometry.paper_trace import paper_trace

METHODS = ("default", "paper")
CASES_PER_KIND = 100
TURNS_DEGREES = (-40, -20, 20, 40)
MARGIN_PIXELS = 150  # room to turn in
MAX_SLIVER_PIXELS = 8


def lengths(result: Measurement) -> tuple[float, float]:
    """By each method, in mm if the mask has a scale and otherwise in pixels. NaN where a method gives none."""
    if result.geometry is None:
        return np.nan, np.nan
    anatomy, canal = result.geometry.anatomy, result.geometry.canal
    unit = 1 if anatomy.scale else anatomy.pixel
    try:
        by_paper = curves.length(paper_trace(anatomy, canal.uterus_side))
    except Refusal:
        by_paper = np.nan
    return curves.length(canal.trace) / unit, by_paper / unit


def show(label: str, errors: np.ndarray, unit: str) -> None:
    """`errors` has a column for each method."""
    for method, column in zip(METHODS, np.abs(errors).T, strict=True):
        known = column[np.isfinite(column)]
        line = f"{label:<22}{method:<9}{len(known)} of {len(column)} measured"
        if len(known):
            line += (
                f", mean {known.mean():.2f}{unit}, median {np.median(known):.2f}{unit}, worst {known.max():.2f}{unit}"
            )
        print(line)


def compare_on_known_shapes() -> None:
    rng = np.random.default_rng(2027)  # not a seed of the tests, nor the one that the paper's threshold was set on
    all_errors = []
    for kind in KINDS:
        phantoms = [random_case(kind, rng) for _ in range(CASES_PER_KIND)]
        errors = np.array([np.subtract(lengths(measured(phantom)), phantom.length) for phantom in phantoms])
        show(kind, errors, " mm")
        all_errors.append(errors)
    show("all", np.concatenate(all_errors), " mm")


def turned(mask: np.ndarray, degrees: float) -> np.ndarray:
    padded = np.pad(mask, MARGIN_PIXELS)
    height, width = padded.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(padded, turn, (width, height), flags=cv2.INTER_NEAREST)


def without_slivers(mask: np.ndarray) -> np.ndarray:
    """Two polygons leave thin gaps that a network's mask, which the paper's algorithm was made for, does not have."""
    to_anterior, to_posterior = (
        cv2.distanceTransform((mask != lip).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        for lip in (ANTERIOR, POSTERIOR)
    )
    is_sliver = (mask == BACKGROUND) & (to_anterior + to_posterior <= MAX_SLIVER_PIXELS + 1)
    return np.where(is_sliver, np.where(to_anterior < to_posterior, ANTERIOR, POSTERIOR), mask).astype(np.uint8)


def compare_on_drawn_masks(label: str, masks: list[np.ndarray]) -> None:
    def lengths_at(degrees: float) -> np.ndarray:
        return np.array([lengths(measure_mask(turned(mask, degrees), uterus="left")) for mask in masks])

    as_drawn = lengths_at(0)
    default, paper = as_drawn.T
    percent = 100 * (paper / default - 1)
    print(f"\nThe radiologist's {len(masks)} masks, {label}")
    print(f"measured: default {np.isfinite(default).sum()}, paper {np.isfinite(paper).sum()}")
    print(f"paper against default: median {np.nanmedian(percent):+.1f}%, over 10% apart in {(abs(percent) > 10).sum()}")
    changes = np.concatenate([100 * (lengths_at(degrees) / as_drawn - 1) for degrees in TURNS_DEGREES])
    show("change when turned", changes, "%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    compare_on_known_shapes()
    if data:
        paths = sorted(data.glob("fugc/**/labeled_data/labels/*"))
        masks = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
        compare_on_drawn_masks("as drawn", masks)
        compare_on_drawn_masks("with the slivers between the lips filled", list(map(without_slivers, masks)))


if __name__ == "__main__":
    main()
