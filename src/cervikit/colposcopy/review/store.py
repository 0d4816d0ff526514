"""Reviews, one JSON file each in a results folder's reviews/.

A review belongs to the pixels of one reference frame, and to one reader. The newest of a reference is its final one.
"""

import base64
import json
import re
from collections.abc import Set
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np

from cervikit.colposcopy.lesions.shape import Point
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json, write_json
from cervikit.core.images.image import encode_png
from cervikit.core.runs.folder import REVIEWS
from cervikit.core.signature import UNNAMED, Signature, reader_key

FORMAT_VERSION = 1
_MAX_NAME_LENGTH = 60
_DIGEST_IN_NAME = 12
_EARLIEST = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Review:
    """What is None has not been corrected. `os_is_hidden` says that a reviewer could see no os."""

    sequence: str  # its name when it was reviewed
    file_hash: str  # of the file that holds the reference
    reference_digest: str
    frame: int | None = None  # the reference's number, which tells a video's frames apart
    signature: Signature = field(default_factory=Signature)
    cervix: Array | None = None  # 0 or 1
    lesions: Array | None = None  # numbered
    os: Point | None = None
    os_is_hidden: bool = False

    @property
    def corrected(self) -> list[str]:
        has_os = self.os is not None or self.os_is_hidden
        parts = {"cervix": self.cervix is not None, "os": has_os, "lesions": self.lesions is not None}
        return [name for name, is_corrected in parts.items() if is_corrected]

    def stored_parts(self) -> JsonObject:
        """What was corrected, with the masks as PNG in base 64."""
        return {
            "cervix": _as_text(self.cervix),
            "lesions": _as_text(self.lesions),
            "os": self.os,
            "os_is_hidden": self.os_is_hidden,
        }

    def to_json(self) -> JsonObject:
        return {
            "format_version": FORMAT_VERSION,
            "sequence": self.sequence,
            "file_hash": self.file_hash,
            "reference": self.reference_digest,
            "frame": self.frame,
            **self.signature.stored(),
            **self.stored_parts(),
        }


def digest_of(pixels: Array) -> str:
    return sha256(repr(pixels.shape).encode() + np.ascontiguousarray(pixels).tobytes()).hexdigest()


def file_stem(reference_digest: str, reader: str) -> str:
    """For one reader's work on one reference. Her name may hold anything, so it is hashed."""
    stem = reference_digest[:_DIGEST_IN_NAME]
    return stem if reader_key(reader) == UNNAMED else f"{stem}-{hash_json(reader_key(reader))[:_DIGEST_IN_NAME]}"


class ReviewStore:
    """Raises CervikitError if a review is damaged.

    Masks are slow to decode. With `about`, only those reviews are read whose sequence, file's hash or reference's
    digest is in it.
    """

    def __init__(self, results: Path, about: Set[str | None] | None = None) -> None:
        self._folder = results / REVIEWS
        paths = sorted(self._folder.glob("*.json"))
        self._by_path = {path: review for path in paths if (review := _read(path, about))}

    @property
    def final(self) -> dict[str, Review]:
        """The newest review of each reference, by its digest."""
        return {review.reference_digest: review for review in sorted(self._by_path.values(), key=_time_of)}

    def of_reference(self, digest: str | None) -> list[Review]:
        """Every reader's, with the final one first."""
        reviews = [review for review in self._by_path.values() if review.reference_digest == digest]
        return sorted(reviews, key=_time_of)[::-1]

    def file_of(self, review: Review) -> Path:
        """Where its reader's review of its reference is kept."""
        for path, stored in self._by_path.items():
            is_hers = reader_key(stored.signature.reader) == reader_key(review.signature.reader)
            if is_hers and stored.reference_digest == review.reference_digest:
                return path
        sequence = re.sub(r"[^\w-]", "_", review.sequence)[:_MAX_NAME_LENGTH]
        return self._folder / f"{sequence}-{file_stem(review.reference_digest, review.signature.reader)}.json"

    def save(self, review: Review, reader: str) -> Review:
        """Sign it, and make it the final one. It replaces only this reader's own."""
        # Another reader's clock may be ahead of this one.
        earlier = map(_time_of, self.of_reference(review.reference_digest))
        time = max(datetime.now(UTC), max(earlier, default=_EARLIEST) + timedelta(microseconds=1))
        signed = replace(review, signature=Signature(reader, time))
        path = self.file_of(signed)
        write_json(path, signed.to_json(), durable=True)
        self._by_path[path] = signed
        return signed


def _time_of(review: Review) -> datetime:
    return review.signature.time.astimezone(UTC) if review.signature.time else _EARLIEST


def _read(path: Path, about: Set[str | None] | None) -> Review | None:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise CervikitError(f"{path}: this review was written by a newer cervikit; upgrade")
        if about is not None and about.isdisjoint([stored["sequence"], stored["file_hash"], stored["reference"]]):
            return None
        return Review(
            sequence=stored["sequence"],
            file_hash=stored["file_hash"],
            reference_digest=stored["reference"],
            frame=stored.get("frame"),
            signature=Signature.from_stored(stored),
            cervix=mask_from_text(stored["cervix"]),
            lesions=mask_from_text(stored["lesions"]),
            os=(float(stored["os"][0]), float(stored["os"][1])) if stored["os"] else None,
            os_is_hidden=stored["os_is_hidden"],
        )
    except (KeyError, TypeError, ValueError) as error:
        raise CervikitError(f"{path}: the review is damaged; restore it, or delete it to do without") from error


def _as_text(mask: Array | None) -> str | None:
    return None if mask is None else base64.b64encode(encode_png(mask)).decode()


def mask_from_text(text: str | None) -> Array | None:
    """Raises ValueError if the text is no picture in base 64."""
    if text is None:
        return None
    content = np.frombuffer(base64.b64decode(text), np.uint8)
    mask = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE) if content.size else None
    if mask is None:
        raise ValueError("no picture")
    return mask
