"""Recognise one image that was stored twice, so that it can't confirm its own length."""

import math

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import to_grey
from cervikit.core.runs.records import Record
from cervikit.ultrasound.review.final import ORA

_GRID = (160, 128)  # fine enough to see speckle, which differs between any two moments
_SAMPLES = np.s_[36:100:4, 48:112:4]  # 256 places in the middle of the image
_MAX_BITS_CHANGED = 48  # compression changes a few, and another moment about half
_SAME_LENGTH = 0.03


def speckle_fingerprint(pixels: Array) -> str:
    """One bit for each place: whether it is brighter than its surroundings. No picture can be made from them."""
    small = cv2.resize(to_grey(pixels), _GRID, interpolation=cv2.INTER_AREA).astype(np.float32)
    brighter = small > cv2.blur(small, (3, 3))
    return np.packbits(brighter[_SAMPLES]).tobytes().hex()


def is_copy(first: Record, second: Record) -> bool:
    """Whether two automatic results are of the same picture at the same scale, perhaps compressed otherwise."""
    if (first.content_hash, first.frame) == (second.content_hash, second.frame):
        return True
    lengths = [record.values.get("length_mm") for record in (first, second)]
    if lengths[0] is None or lengths[1] is None:
        return False
    if all(first.values[name] == second.values[name] for name in ("length_mm", *ORA)):
        return True
    same_scale = math.isclose(first.values["mm_per_pixel_y"], second.values["mm_per_pixel_y"], rel_tol=1e-3)
    return same_scale and math.isclose(lengths[0], lengths[1], rel_tol=_SAME_LENGTH) and _same_speckle(first, second)


def _same_speckle(first: Record, second: Record) -> bool:
    if not (first.values.get("speckle") and second.values.get("speckle")):
        return False
    return (int(first.values["speckle"], 16) ^ int(second.values["speckle"], 16)).bit_count() <= _MAX_BITS_CHANGED
