"""Labelled frames, as the default network is trained on them."""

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

Size = tuple[int, int]  # width, height

ALL_CLASSES = (True,) * len(NAMES)
_STORED_WIDTH = 448  # pixels: twice the network's
_MIN_BRIGHT_END = 8  # grey levels, so that a black frame's noise is not blown up


@dataclass(frozen=True)
class Example:
    """A scan area with its mask, stored with the uterus on the left. Other anatomy has an empty mask."""

    echoes: Array  # (H, W) uint8
    mask: Array  # (H, W) class values
    canal: Array | None  # (N, 2) in pixels, from the internal os; None if none could be traced
    labelled: tuple[bool, ...] = ALL_CLASSES  # for each class, whether the mask marks it

    def sample(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The echoes and the mask at these float32 positions. The echoes are float32, with their bright end near 1."""
        echoes = cv2.remap(self.echoes, x, y, cv2.INTER_LINEAR).astype(np.float32)
        mask = cv2.remap(self.mask, x, y, cv2.INTER_NEAREST)
        sparse_levels = np.sort(self.echoes[::12, ::12], axis=None)
        bright_end = max(float(sparse_levels[-12]), _MIN_BRIGHT_END)  # about the 99th percentile
        return echoes / bright_end, mask


def make_example(
    pixels: Array, mask: Array, uterus: Side | None = None, labelled: tuple[bool, ...] = ALL_CLASSES
) -> Example:
    """From a whole image and its mask. Without `uterus`, its side is read from the mask."""
    area = find_scan_areas(pixels)[0]
    width, height = area.box.size
    size = (_STORED_WIDTH, round(_STORED_WIDTH * height / width))
    # Views are sampled at up to half this size, with no further filtering.
    echoes = cv2.GaussianBlur(area.resized(size), (3, 3), 0.55)
    mask = cv2.resize(mask[area.box.slices], size, interpolation=cv2.INTER_NEAREST_EXACT)
    canal = _traced_canal(mask, uterus)
    if canal is not None and canal[0, 0] > canal[-1, 0]:
        echoes = cv2.flip(echoes, 1)
        mask = cv2.flip(mask, 1)
        canal = np.column_stack([_STORED_WIDTH - 1 - canal[:, 0], canal[:, 1]])
    return Example(echoes, mask, canal, labelled)


def phantom_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples = []
    for _ in range(count):
        phantom = random_phantom(rng)
        scanned = scan(phantom, int(rng.integers(2**31)))
        examples.append(make_example(scanned.pixels, scanned.mask, "left"))
    return examples


def _traced_canal(mask: Array, uterus: Side | None) -> Array | None:
    try:
        anatomy = Anatomy(remove_islands(mask), None)
        return find_canal(anatomy, uterus).axis / anatomy.spacing
    except Refusal:
        return None
