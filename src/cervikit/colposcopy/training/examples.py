"""The photos and frames that the networks learn from. It needs no torch."""

from dataclasses import dataclass
from typing import Self

import cv2

from cervikit.colposcopy.photo import Photo, Size, as_photo, as_rgb, size_of
from cervikit.colposcopy.registration.paper_network import letterboxed
from cervikit.colposcopy.sequence import Sampling, Sequence
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.models.fingerprints import fingerprint

_MAX_FRAMES = 60  # of each sequence: a video's others add little


@dataclass(frozen=True)
class LabelledPhoto:
    photo: Photo
    mask: Array  # 0 or 255, at the photo's working size

    @classmethod
    def of(cls, pixels: Array, mask: Array) -> Self:
        """From a whole image and its mask of 0 or 255."""
        photo = as_photo(pixels)
        return cls(photo, cv2.resize(mask, size_of(photo.pixels)))


@dataclass(frozen=True)
class TrainingFrame:
    pixels: Array  # 8-bit RGB, at the network's size
    fingerprint: str  # of the frame at its own size


def sample_frames(sequence: Sequence, every: float | None, size: Size) -> list[TrainingFrame]:
    """Frames spread evenly over the sequence. Raises CervikitError if one of its frames can't be read."""
    kept: list[TrainingFrame] = []
    stride = 1
    for number, shot in enumerate(sequence.shots(Sampling.every(every))):
        if shot.frame is None:
            raise CervikitError(f"{sequence.name}, {shot.file}: {shot.reason}")
        if number % stride == 0:
            rgb = as_rgb(shot.frame.image().pixels)
            pixels, _ = letterboxed(rgb, size)
            kept.append(TrainingFrame(pixels, fingerprint(rgb)))
        if len(kept) > _MAX_FRAMES:  # a video's length is not known beforehand
            kept = kept[::2]
            stride *= 2
    return kept
