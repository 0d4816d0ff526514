"""The report's before-and-after animation: a strip of pictures that the page steps through."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, size_of
from cervikit.colposcopy.pictures.thumbnail import MARK_COLOUR, encode_jpeg
from cervikit.colposcopy.registration.field import Field
from cervikit.core.arrays import Array

_MAX_PICTURES = 24
_CROSSES = ((0.5, 0.5), (0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7))  # as shares of the width and height


@dataclass(frozen=True)
class StripLayout:
    """How many pictures lie below one another, and the size of each in pixels."""

    count: int
    width: int
    height: int


class Animation:
    """Keeps evenly spread pictures, however many are added."""

    def __init__(self) -> None:
        self._pictures: list[Array] = []
        self._stride = 1
        self._added = 0

    def add(self, picture: Array) -> None:
        if self._added % self._stride == 0:
            self._pictures.append(picture)
        self._added += 1
        if len(self._pictures) > _MAX_PICTURES:
            self._pictures = self._pictures[::2]
            self._stride *= 2

    @property
    def layout(self) -> StripLayout:
        width, height = size_of(self._pictures[0])
        return StripLayout(len(self._pictures), width, height)

    def jpeg(self) -> bytes:
        return encode_jpeg(np.vstack(self._pictures))


def before_and_after(thumbnail: Array, field: Field | None, size: Size) -> Array:
    """A frame's thumbnail beside its aligned self, each of `size`, under crosses that stay put.

    The reference has no `field`.
    """
    before = cv2.resize(thumbnail, size)
    after = before
    if field:
        small = field.rescaled(size, size_of(thumbnail))
        after = cv2.remap(thumbnail, small.x, small.y, cv2.INTER_LINEAR)
    pair = np.hstack([before, after])
    width, height = size
    for left in (0, width):
        for x_share, y_share in _CROSSES:
            cv2.drawMarker(pair, (left + int(x_share * width), int(y_share * height)), MARK_COLOUR, markerSize=12)
    return pair
