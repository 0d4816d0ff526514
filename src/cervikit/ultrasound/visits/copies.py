"""Recognise one image that was stored twice, so that it can't confirm its own length."""

import math

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import to_grey
from cervikit.ultrasound.review.frame_result import FrameResult

_GRID = (160, 128)  # fine enough to see speckle, which differs between any two moments
_SAMPLES = np.s_[36:100:4, 48:112:4]  # 256 places in the middle of the image
_MAX_BITS_CHANGED = 48  # compression changes a few, and another moment about half
_SAME_LENGTH = 0.03
_SAME_SCALE = 0.001


def speckle_fingerprint(pixels: Array) -> str:
    """One bit for each place: whether it is brighter than its surroundings. No picture can be made from them."""
    small = cv2.resize(to_grey(pixels), _GRID, interpolation=cv2.INTER_AREA).astype(np.float32)
    brighter = small > cv2.blur(small, (3, 3))
    return np.packbits(brighter[_SAMPLES]).tobytes().hex()


def is_copy(first: FrameResult, second: FrameResult) -> bool:
    """Whether two automatic results are of the same picture at the same scale, perhaps compressed otherwise."""
    if first.record.content_hash == second.record.content_hash and first.record.frame == second.record.frame:
        return True
    first_mm = first.measures.length_mm
    second_mm = second.measures.length_mm
    if first_mm is None or second_mm is None or not (first.scale and second.scale):
        return False
    if not math.isclose(first_mm, second_mm, rel_tol=_SAME_LENGTH):
        return False
    if first_mm == second_mm and np.array_equal(first.measures.ora, second.measures.ora):
        return True
    same_scale = math.isclose(first.scale.y, second.scale.y, rel_tol=_SAME_SCALE)
    return same_scale and _same_speckle(first.facts.speckle, second.facts.speckle)


def _same_speckle(first: str | None, second: str | None) -> bool:
    if not (first and second):
        return False
    return (int(first, 16) ^ int(second, 16)).bit_count() <= _MAX_BITS_CHANGED
