"""Short one-way fingerprints of images, by which a model knows those that it learnt from.

A fingerprint is the signs of 256 fixed random projections of an image's texture. Saving the image again flips a few of
them, and another image differs in many. They are far too few to draw a picture from.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.files import JsonObject
from cervikit.core.images.image import to_grey

Seen = bool | None  # whether a model learnt from an image; None where that is unknown

CARD_ENTRY = "training_images"
_METHOD = 1  # stored fingerprints depend on every constant below; changing one makes another method
_BITS = 256
_SIDE = 64
_TEXTURE_SIGMA = 1.5
_CONTRAST_SIGMA = 2.0
_CONTRAST_FLOOR = 1.0  # in grey levels, so that compression noise in a blank area stays faint
_PROJECTION_SEED = b"cervikit fingerprint"

MAX_DIFFERING_BITS = 24  # between the fingerprints of two copies of one image


def fingerprint(pixels: Array) -> str:
    """Of an 8-bit grey or RGB image, in hexadecimal. Size, mirroring and brightness hardly change it."""
    small = cv2.resize(to_grey(pixels).astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    texture = small - cv2.GaussianBlur(small, (0, 0), _TEXTURE_SIGMA)
    # Otherwise the bright text and edges that a scanner puts on every image would outweigh the tissue.
    texture /= np.sqrt(cv2.GaussianBlur(texture**2, (0, 0), _CONTRAST_SIGMA)) + _CONTRAST_FLOOR
    symmetric = texture + texture[:, ::-1]  # the same for an image and its mirror image
    left_half = symmetric[:, : _SIDE // 2]
    signs = _projections() @ left_half.ravel() > 0
    return np.packbits(signs).tobytes().hex()


@cache
def _projections() -> Array:
    """A row of +1 and -1 for each bit. They come from a hash, since a random generator may change with its version."""
    stream = hashlib.shake_256(_PROJECTION_SEED).digest(_BITS * _SIDE * (_SIDE // 2) // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(_BITS, -1)
    return 2 * bits.astype(np.float32) - 1


@dataclass(frozen=True)
class TrainingImages:
    """The fingerprints of what a model learnt from. They are not `complete` if it also learnt from unknown images."""

    fingerprints: frozenset[str] = frozenset()
    complete: bool = True

    @classmethod
    def from_card(cls, card: JsonObject) -> "TrainingImages":
        """Raises KeyError, TypeError or ValueError if the entry is damaged."""
        entry = card.get(CARD_ENTRY)
        if entry is None or entry["method"] != _METHOD:
            return UNKNOWN_IMAGES
        if any(8 * len(bytes.fromhex(text)) != _BITS for text in entry["fingerprints"]):
            raise ValueError("a fingerprint has the wrong length")
        return cls(frozenset(entry["fingerprints"]), bool(entry["complete"]))

    def for_card(self) -> JsonObject:
        """Sorted, so that their order says nothing about files or patients."""
        return {CARD_ENTRY: {"method": _METHOD, "complete": self.complete, "fingerprints": sorted(self.fingerprints)}}

    def adding(self, fingerprints: Iterable[str]) -> "TrainingImages":
        return TrainingImages(self.fingerprints.union(fingerprints), self.complete)

    def include(self, fingerprints: Iterable[str]) -> Seen:
        """Whether any of these is that of a training image. None if none is, but the record is not complete."""
        for text in fingerprints:
            differing = np.bitwise_count(self._words ^ _as_words([text])).sum(axis=1)
            if (differing <= MAX_DIFFERING_BITS).any():
                return True
        return False if self.complete else None

    @cached_property
    def _words(self) -> Array:
        return _as_words(self.fingerprints)


UNKNOWN_IMAGES = TrainingImages(complete=False)


def _as_words(fingerprints: Iterable[str]) -> Array:
    """One row of 64-bit words for each fingerprint."""
    return np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint64).reshape(-1, _BITS // 64)
