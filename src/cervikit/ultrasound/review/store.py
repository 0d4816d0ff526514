"""The reviews that a results folder keeps. Each belongs to an image's content, whatever its file is called."""

import base64
import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_json
from cervikit.core.images.image import Scale, encode_png
from cervikit.core.runs.folder import REVIEWS
from cervikit.core.runs.records import Record
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.review.finding import CORRECTED, REJECTED, REVIEW_STATES, Finding, Verdict, decode_png
from cervikit.ultrasound.review.frame_result import FrameResult

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Review:
    """One stored review. Its mask stays on disk until `finding` is called.

    One with neither verdict nor correction keeps a copy of an image from following that image's review.
    """

    path: Path
    file: str
    frame: int
    content_hash: str
    verdict: Verdict | None
    whole_cine: bool
    corrected: bool
    uterus: Side | None
    reason: str
    own_scale: Scale | None
    painted_trace: Array | None
    hand_trace: Array | None
    saved_ns: int
    revision: str

    @classmethod
    def read(cls, path: Path) -> "Review":
        content = path.read_bytes()
        try:
            stored = json.loads(content)
            if stored["format_version"] > FORMAT_VERSION:
                raise CervikitError(f"{path}: this review was written by a newer cervikit; upgrade to read it")
            scale = stored["mm_per_pixel"]
            # The page of 0.2.0 listed a cine as rejected if any frame was, unless another frame had a reviewed length.
            is_old_rejection = "whole_cine" not in stored and stored["verdict"] == REJECTED
            return cls(
                path=path,
                file=stored["file"],
                frame=stored["frame"],
                content_hash=stored["content_hash"],
                verdict=stored["verdict"],
                whole_cine=stored.get("whole_cine", is_old_rejection),
                corrected=stored["corrected"],
                uterus=stored["uterus"],
                reason=stored["reason"],
                own_scale=Scale(scale[0], scale[1], "reviewer") if scale else None,
                painted_trace=_points(stored["painted_trace"]),
                hand_trace=_points(stored["hand_trace"]),
                saved_ns=0 if is_old_rejection else stored.get("saved_ns") or path.stat().st_mtime_ns,
                revision=hashlib.sha256(content).hexdigest(),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path) from error

    @property
    def state(self) -> str | None:
        """accepted, rejected or corrected."""
        return self.verdict or (CORRECTED if self.corrected else None)

    @property
    def trace(self) -> Array | None:
        return self.painted_trace if self.hand_trace is None else self.hand_trace

    def finding(self, automatic: FrameResult) -> Finding:
        """The automatic result's scale applies unless the reviewer set one, since a rerun may bring a better."""
        try:
            png = base64.b64decode(json.loads(self.path.read_bytes())["mask"])
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(self.path) from error
        return Finding(
            painted=decode_png(png, self.path),
            painted_trace=self.painted_trace,
            hand_trace=self.hand_trace,
            scale=self.own_scale or automatic.scale,
            pixel_aspect=automatic.pixel_aspect,
            uterus=self.uterus,
            corrected=self.corrected,
            verdict=self.verdict,
            whole_cine=self.whole_cine,
            reason=self.reason,
        )


class ReviewStore:
    """The folder's reviews/. A file has its own review or, failing that, one of another file with the same content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / REVIEWS
        self._by_name: dict[str, tuple[tuple[int, int], Review]] = {}
        self._by_content: dict[tuple[str, int], list[Review]] = {}

    def refresh(self) -> set[str]:
        """Read what has changed on disk. Returns the content hashes of the images that this concerns."""
        known = self._by_name
        current = {}
        for entry in self._entries():
            status = entry.stat()
            stamp = (status.st_mtime_ns, status.st_ino)
            unchanged = entry.name in known and known[entry.name][0] == stamp
            current[entry.name] = known[entry.name] if unchanged else (stamp, Review.read(Path(entry.path)))
        changed = {review for _, review in known.values()} ^ {review for _, review in current.values()}
        if changed:
            by_content = defaultdict(list)
            for review in sorted((review for _, review in current.values()), key=_precedence):
                by_content[review.content_hash, review.frame].append(review)
            self._by_content = dict(by_content)
            self._by_name = current
        return {review.content_hash for review in changed}

    def find(self, record: Record, copies: Sequence[str]) -> Review | None:
        """`copies` are all the files in the results that have the record's content, its own too."""
        reviews = self._of_content(record)
        if not reviews:
            return None
        review = _owners(reviews, copies).get(record.file) or reviews[0]
        return review if review.state else None

    def without_image(self, records: Iterable[Record]) -> list[str]:
        """The files, as they were called, whose reviewed content is not among these records."""
        present = {(record.content_hash, record.frame) for record in records}
        return sorted({reviews[0].file for content, reviews in self._by_content.items() if content not in present})

    def save(self, record: Record, finding: Finding, copies: Sequence[str]) -> None:
        """Store the finding in place of the file's own review, or forget that if the finding is the automatic one."""
        path = self.folder / f"{record.key}-{record.content_hash[:24]}.json"
        reviews = self._of_content(record)
        own = _owners(reviews, copies).get(record.file)
        would_follow_a_copy = any(review is not own for review in reviews)
        stays = bool(finding.state) or would_follow_a_copy
        if stays:
            _write(path, record, finding)
        if own and not (stays and own.path == path):
            own.path.unlink(missing_ok=True)

    def _of_content(self, record: Record) -> list[Review]:
        return self._by_content.get((record.content_hash, record.frame), [])

    def _entries(self) -> list[os.DirEntry[str]]:
        if not self.folder.is_dir():
            return []
        with os.scandir(self.folder) as entries:
            return [entry for entry in entries if entry.name.endswith(".json") and not entry.name.startswith(".")]


def _precedence(review: Review) -> tuple[int, int]:
    """Reviewers reject a copy for being one, so a length goes before a rejection; and then the latest goes first."""
    return REVIEW_STATES.index(review.state), -review.saved_ns


def _owners(reviews: Sequence[Review], files: Sequence[str]) -> dict[str, Review]:
    """Each file's own among the reviews of one content, which are in order of precedence.

    Identical files may have been reviewed differently, and renamed or moved since. So they are paired by their whole
    names first, then by their last parts, and what is left in order.
    """
    owners: dict[str, Review] = {}
    unclaimed = list(reviews)
    for likeness in (_whole_name, _last_part, _any_name):
        for file in files:
            if not unclaimed:
                return owners
            if file in owners:
                continue
            review = next((review for review in unclaimed if likeness(review.file) == likeness(file)), None)
            if review:
                owners[file] = review
                unclaimed.remove(review)
    return owners


def _whole_name(file: str) -> str:
    return file


def _last_part(file: str) -> str:
    return file.rpartition("/")[2]


def _any_name(_file: str) -> str:
    return ""


def _write(path: Path, record: Record, finding: Finding) -> None:
    scale = finding.scale
    stored = {
        "format_version": FORMAT_VERSION,
        "file": record.file,
        "frame": record.frame,
        "content_hash": record.content_hash,
        "saved_ns": time.time_ns(),
        "verdict": finding.verdict,
        "whole_cine": finding.whole_cine,
        "corrected": finding.corrected,
        "uterus": finding.uterus,
        "reason": finding.reason,
        "mm_per_pixel": [scale.x, scale.y] if scale and scale.source == "reviewer" else None,
        "painted_trace": _listed(finding.painted_trace),
        "hand_trace": _listed(finding.hand_trace),
        "mask": base64.b64encode(encode_png(finding.painted)).decode(),
    }
    write_json(path, stored, durable=True)


def _listed(trace: Array | None) -> list[list[float]] | None:
    return None if trace is None else trace.round(3).tolist()


def _points(trace: list[list[float]] | None) -> Array | None:
    return None if trace is None else np.array(trace, float)


def _damaged(path: Path) -> CervikitError:
    return CervikitError(f"{path}: this review is damaged; restore or delete it")
