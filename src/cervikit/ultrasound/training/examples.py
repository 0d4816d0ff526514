"""Labelled frames, as the default network is trained on them."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, find_canal
from cervikit.ultrasound.geometry.classes import ANTERIOR, NAMES, POSTERIOR
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas
from cervikit.ultrasound.segmentation.windows import Size, working_copy
from cervikit.ultrasound.simulation.scan import random_phantom, scan

ALL_CLASSES = (True,) * len(NAMES)
_MIN_BRIGHT_END = 8  # grey levels, so that a black frame's noise is not blown up


@dataclass(frozen=True, eq=False)
class Example:
    """A scan area's working copy with its mask: probe at the top, uterus on the left. Other anatomy has no classes."""

    echoes: Array  # (H, W) uint8
    mask: Array  # (H, W) class values
    canal: Array | None = None  # (N, 2) in pixels, from the internal os; None if none could be traced
    is_open: bool = False  # then `canal` is the whole length of the opening
    lip_thickness: float = 0.0  # of the posterior lip, in pixels
    labelled: tuple[bool, ...] = ALL_CLASSES  # for each class, whether the mask marks it

    @property
    def size(self) -> Size:
        height, width = self.echoes.shape
        return width, height

    def sample(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The echoes and the mask at these float32 positions. The echoes are float32, with their bright end near 1."""
        echoes = cv2.remap(self.echoes, x, y, cv2.INTER_LINEAR).astype(np.float32)
        mask = cv2.remap(self.mask, x, y, cv2.INTER_NEAREST)
        return echoes / self._bright_end, mask

    @cached_property
    def _bright_end(self) -> float:
        return max(float(np.percentile(self.echoes[::4, ::4], 99)), _MIN_BRIGHT_END)


def make_example(
    pixels: Array,
    mask: Array,
    uterus: Side | None = None,
    labelled: tuple[bool, ...] = ALL_CLASSES,
    pixel_aspect: float = 1.0,
) -> Example:
    """From a whole image and its mask. Without `uterus`, its side is read from the mask."""
    area = find_scan_areas(pixels)[0]
    echoes = working_copy(area, pixel_aspect)
    mask = cv2.resize(mask[area.box.slices], echoes.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if _is_upside_down(mask):
        echoes = cv2.flip(echoes, 0)
        mask = cv2.flip(mask, 0)
    try:
        anatomy = Anatomy(remove_islands(mask), None)
        found = find_canal(anatomy, uterus)
    except Refusal:
        return Example(echoes, mask, labelled=labelled)
    canal = found.axis / anatomy.spacing
    if canal[0, 0] > canal[-1, 0]:
        echoes = cv2.flip(echoes, 1)
        mask = cv2.flip(mask, 1)
        canal[:, 0] = echoes.shape[1] - 1 - canal[:, 0]
    return Example(echoes, mask, canal, found.is_open, anatomy.posterior_pixels, labelled)


def phantom_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    examples = []
    for _ in range(count):
        phantom = random_phantom(rng)
        scanned = scan(phantom, int(rng.integers(2**31)))
        examples.append(make_example(scanned.pixels, scanned.mask, "left"))
    return examples


def _is_upside_down(mask: Array) -> bool:
    """The probe lies against the anterior lip."""
    anterior_rows = np.nonzero(mask == ANTERIOR)[0]
    posterior_rows = np.nonzero(mask == POSTERIOR)[0]
    return bool(len(anterior_rows) and len(posterior_rows) and anterior_rows.mean() > posterior_rows.mean())
