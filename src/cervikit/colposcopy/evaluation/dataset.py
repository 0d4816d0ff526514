"""Labelled colposcopy sets: their two classes, their raters and the paper's split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.datasets.entries import TEST, TRAIN, VALIDATION, Labels, Scheme
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import to_grey
from cervikit.core.images.readers import Frame

CLASSES = ("background", "cervix")
SHARES = {TRAIN: 0.7, VALIDATION: 0.1, TEST: 0.2}
_CERVIX = 1
_MAX_GREY_SHARE = 0.1  # of a mask's pixels that are neither dark nor bright, as at a JPEG's edges


class _CervixValues:
    """In a mask, the cervix is whatever is not dark. In COCO, it is the categories named for it, or the only one."""

    def __init__(self, labels: Labels | None, path: Path) -> None:
        labels = {name: value for name, value in (labels or {}).items() if name.lower() != "background"}
        self._cervix_codes = [value for name, value in labels.items() if "cervix" in name.lower() or len(labels) == 1]
        if labels and not self._cervix_codes:
            raise CervikitError(f"{path}: none of the labels {', '.join(labels)} is named cervix")

    def class_of(self, code: int) -> int:
        return _CERVIX if code in self._cervix_codes else 0

    def read(self, frame: Frame) -> Array:
        values = frame.values if frame.values.ndim == 2 else to_grey(frame.image().pixels)
        brightest = values.max()
        is_grey = (values > 0.125 * brightest) & (values < 0.875 * brightest)
        if is_grey.mean() > _MAX_GREY_SHARE:
            raise CervikitError("expected a mask of two values, background and cervix")
        return (values > brightest / 2).view(np.uint8)


def _union(masks: Sequence[Array]) -> Array:
    return np.max(masks, axis=0)


SCHEME = Scheme(CLASSES, _CervixValues, _union, on_top=(_CERVIX,))
