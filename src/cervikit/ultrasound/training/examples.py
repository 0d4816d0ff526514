"""Labelled frames, as the default network is trained on them."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, find_canal
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas
from cervikit.ultrasound.simulation.scan import random_phantom, scan

_STORED_WIDTH = 448
ALL_CLASSES = (True,) * len(NAMES)


@dataclass(frozen=True)
class Example:
    """A scan area with its mask, stored with the uterus on the left. Other anatomy has an empty mask.

    `canal` runs from the internal os, in pixels, if one could be traced. `labelled` says which classes the mask marks.
    """

    echoes: Array
    mask: Array
    canal: Array | None
    labelled: tuple[bool, ...] = ALL_CLASSES


def make_example(
    pixels: Array, mask: Array, uterus: Side | None = None, labelled: tuple[bool, ...] = ALL_CLASSES
) -> Example:
    area = find_scan_areas(pixels)[0]
    size = (_STORED_WIDTH, round(_STORED_WIDTH * area.box.size[1] / area.box.size[0]))
    # Views are sampled at up to half this size, with no further filtering.
    echoes = cv2.GaussianBlur(area.resized(size), (3, 3), 0.55)
    mask = cv2.resize(mask[area.box.slices], size, interpolation=cv2.INTER_NEAREST_EXACT)
    canal = None
    with suppress(Refusal):
        anatomy = Anatomy(remove_islands(mask), None)
        canal = find_canal(anatomy, uterus).axis / anatomy.spacing
    if canal is not None and canal[0, 0] > canal[-1, 0]:
        echoes, mask, canal = cv2.flip(echoes, 1), cv2.flip(mask, 1), canal * (-1, 1) + (size[0] - 1, 0)
    return Example(echoes, mask, canal, labelled)


def phantom_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    scans = (scan(random_phantom(rng), int(rng.integers(2**31))) for _ in range(count))
    return [make_example(scanned.pixels, scanned.mask, "left") for scanned in scans]
