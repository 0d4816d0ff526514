"""Corrections as a user gives them, checked and laid over the review that there is."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final, Literal

import cv2
import numpy as np

from cervikit.colposcopy.lesions.detection import MAX_LESIONS, numbered
from cervikit.colposcopy.lesions.shape import Point
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.review.store import Review
from cervikit.colposcopy.whitening.masks import MaskLike, as_mask, check_fits
from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import read_single_frame

HIDDEN: Final = "hidden"
_MIN_CERVIX_SHARE = 0.01  # of the picture
_MAX_SHARE_OFF_CERVIX = 0.2  # of a lesion
_MIN_FILLED_SHARE = 0.25  # of a lesion's outline; a ring around the os has more
_MIN_PAINT = 128
_MAX_PAINTED_OVER = 0.2  # of the cervix
_MAX_FLAT_VALUES = 16
_WIDEST_SMOOTHED_EDGE = np.ones((7, 7), np.uint8)
_FULL_PAINT_SHARE = 0.8
_MAX_SPECK_PIXELS = 3  # a brush's soft edge leaves single pixels of other values


@dataclass(frozen=True, kw_only=True)
class Correction:
    """What a reviewer changed in one sequence, on its reference's grid.

    Attributes:
        cervix: A mask, as a file or an array (H, W).
        lesions: Likewise. Each connected piece is a lesion, and an empty mask says that there is none.
        os: Its x and y, or "hidden".
    """

    cervix: MaskLike | None = None
    lesions: MaskLike | None = None
    os: Sequence[float] | Literal["hidden"] | None = None

    def over(self, review: Review, size: Size) -> Review:
        """Raises CervikitError if a mask or the os does not fit a reference of this (width, height)."""
        if self.cervix is not None:
            review = replace(review, cervix=self._read_cervix(self.cervix, size, f"the cervix of {review.sequence}"))
        if self.lesions is not None:
            review = replace(
                review, lesions=self._read_lesions(self.lesions, size, f"the lesions of {review.sequence}")
            )
        if isinstance(self.os, str) and self.os == HIDDEN:
            return replace(review, os=None, os_is_hidden=True)
        if self.os is not None:
            return replace(review, os=_point(self.os, size, f"the os of {review.sequence}"), os_is_hidden=False)
        return review

    def _read_cervix(self, given: MaskLike, size: Size, label: str) -> Array:
        return _painted_cervix(given, size, label)

    def _read_lesions(self, given: MaskLike, size: Size, label: str) -> Array:
        return _painted_lesions(given, size, label)


class ExactCorrection(Correction):
    """Its masks are arrays that cervikit made, so a thin ring or many numbers are no slips of a paint program."""

    def _read_cervix(self, given: MaskLike, size: Size, label: str) -> Array:
        mask = as_array(given, label) > 0
        check_fits(mask, size, label)
        if mask.mean() < _MIN_CERVIX_SHARE:
            raise CervikitError(f"{label} would be empty, or all but")
        return mask.astype(np.uint8)

    def _read_lesions(self, given: MaskLike, size: Size, label: str) -> Array:
        numbers = as_array(given, label)
        check_fits(numbers, size, label)
        pieces = numbered(numbers)
        _check_all_numbered(pieces, numbers, label)
        return pieces


CorrectionsLike = Correction | Mapping[str, Correction]  # by sequence, if there are several


def by_sequence(given: CorrectionsLike | None, names: Sequence[str]) -> dict[str, Correction]:
    if given is None:
        return {}
    corrections = {"": given} if isinstance(given, Correction) else given
    if not isinstance(corrections, Mapping) or not all(isinstance(one, Correction) for one in corrections.values()):
        raise CervikitError("expected `corrections` to be a Correction, or a dictionary of them by sequence")
    if "" in corrections and (len(names) > 1 or len(corrections) > 1):
        raise CervikitError("say which sequence each correction is for, as in --os SEQUENCE=X,Y")
    for name in corrections.keys() - {"", *names}:
        raise CervikitError(f"a correction is for the sequence {name}, but there is none of that name")
    return {name or names[0]: correction for name, correction in corrections.items()}


def check_on_cervix(review: Review, found_cervix: Array) -> None:
    """Raises CervikitError if the os or a lesion is off the cervix, as when two masks are swapped."""
    cervix = (found_cervix if review.cervix is None else review.cervix) > 0
    remedy = "if the cervix's outline is what is wrong, correct that too"
    if review.os and not cervix[round(review.os[1]), round(review.os[0])]:
        raise CervikitError(f"the os of {review.sequence}, in pixels from the top left, is off the cervix; {remedy}")
    if review.lesions is None:
        return
    sizes = np.bincount(review.lesions.ravel())
    outside = np.bincount(review.lesions[~cervix], minlength=len(sizes))
    if (outside > _MAX_SHARE_OFF_CERVIX * sizes)[1:].any():
        raise CervikitError(f"much of a lesion of {review.sequence} is off the cervix; {remedy}")


def _painted(given: MaskLike, size: Size, label: str) -> tuple[Array, Array]:
    """The mask, and each pixel's value."""
    mask = as_mask(given, label)
    check_fits(mask, size, label)
    values = read_single_frame(given).values if isinstance(given, str | os.PathLike) else as_array(given, label)
    values = values if values.ndim == 2 else values[..., :3].max(axis=2)
    if len(np.unique(values)) > _MAX_FLAT_VALUES and _is_soft(values, mask):
        raise CervikitError(f"{label}: the paint has a soft edge, so its outline is unclear; use a hard brush")
    return mask, values


def _is_soft(values: Array, mask: Array) -> bool:
    """A smoothed edge is a pixel or two wide. A soft brush leaves a band in which every pixel differs from the next."""
    partly_painted = mask & (values > _MAX_FLAT_VALUES) & (values < _FULL_PAINT_SHARE * values.max())
    is_sloped = cv2.morphologyEx(values.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return bool(cv2.erode((partly_painted & is_sloped).view(np.uint8), _WIDEST_SMOOTHED_EDGE).any())


def _filled(mask: Array) -> Array:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, [1], cv2.FILLED) > 0


def _painted_cervix(given: MaskLike, size: Size, label: str) -> Array:
    mask, values = _painted(given, size, label)
    if mask.mean() < _MIN_CERVIX_SHARE:
        raise CervikitError(f"{label} is empty, or all but; paint the whole of it")
    if mask.sum() < _filled(mask).sum() / 2:
        raise CervikitError(f"{label} is a line around it; fill it in")
    # The run's own mask is 1, which looks black, so a new outline is easily painted over it.
    if min((values == 1).mean(), (values >= _MIN_PAINT).mean()) > _MAX_PAINTED_OVER * mask.mean():
        raise CervikitError(f"{label} is painted over the old mask, which looks black; fill it with black first")
    return mask.astype(np.uint8)


def _painted_lesions(given: MaskLike, size: Size, label: str) -> Array:
    mask, values = _painted(given, size, label)
    # Lesions that touch stay apart if they have numbers of their own.
    pieces = numbered(mask.view(np.uint8))
    if len(np.unique(values)) <= MAX_LESIONS:
        by_value = numbered(np.where(mask, np.maximum(values, 1), 0))
        pieces = (
            by_value if np.bincount(by_value.ravel())[1:].min(initial=np.iinfo(int).max) > _MAX_SPECK_PIXELS else pieces
        )
    _check_all_numbered(pieces, mask, label)
    for piece in (pieces == number for number in range(1, int(pieces.max()) + 1)):
        if (mask & _filled(piece)).sum() < _MIN_FILLED_SHARE * _filled(piece).sum():
            raise CervikitError(f"one of {label} is a line around it; fill it in")
    return pieces


def _check_all_numbered(pieces: Array, mask: Array, label: str) -> None:
    if np.count_nonzero(pieces) < np.count_nonzero(mask):
        raise CervikitError(f"{label} are more than {MAX_LESIONS} pieces")


def _point(given: object, size: Size, label: str) -> Point:
    point = None if isinstance(given, str) else as_array(given, label)
    if point is None or point.shape != (2,) or not ((point >= 0) & (point <= np.subtract(size, 1))).all():
        raise CervikitError(f'expected {label} as x and y within {size[0]} × {size[1]} pixels, or "{HIDDEN}"')
    return float(point[0]), float(point[1])
