"""One review, as its file holds it."""

import base64
import hashlib
import json
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import write_json
from cervikit.core.images.image import Scale, encode_png
from cervikit.core.runs.records import Record
from cervikit.core.signature import Signature
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.finding import CORRECTED, REJECTED, REVIEWER, Finding, Verdict, decode_png
from cervikit.ultrasound.review.frame_result import FrameResult

FORMAT_VERSION = 2  # version 1 names no reader
WHOLE_CINE = -1  # the frame of a review that holds only a scale, which is for every frame of its file


@dataclass(frozen=True, eq=False)
class Review:
    """One stored review. Its mask stays on disk until `finding` is called.

    One with neither verdict nor correction keeps a copy of an image from following that image's review.
    """

    path: Path
    author: Author
    signature: Signature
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
    scaled_ns: int  # when its own scale was set, which saving it again does not change
    revision: str

    @classmethod
    def read(cls, path: Path) -> "Review":
        content = path.read_bytes()
        try:
            stored = json.loads(content)
            if stored["format_version"] > FORMAT_VERSION:
                raise CervikitError(f"{path}: this review was written by a newer cervikit; upgrade to read it")
            # The page of 0.2.0 listed a cine as rejected if any frame was, unless another frame had a reviewed length.
            is_old_rejection = "whole_cine" not in stored and stored["verdict"] == REJECTED
            signature = Signature.from_stored(stored)
            if signature.time is None and "saved_ns" in stored:
                signature = replace(signature, time=datetime.fromtimestamp(stored["saved_ns"] / 1e9, UTC))
            saved_ns = 0 if is_old_rejection else stored.get("saved_ns") or path.stat().st_mtime_ns
            return cls(
                path=path,
                author=Author.of(signature.reader, stored.get("role", "open")),
                signature=signature,
                file=stored["file"],
                frame=stored["frame"],
                content_hash=stored["content_hash"],
                verdict=stored["verdict"],
                whole_cine=stored.get("whole_cine", is_old_rejection),
                corrected=stored["corrected"],
                uterus=stored["uterus"],
                reason=stored["reason"],
                own_scale=_scale(stored["mm_per_pixel"], stored["frame"]),
                painted_trace=_points(stored["painted_trace"]),
                hand_trace=_points(stored["hand_trace"]),
                saved_ns=saved_ns,
                scaled_ns=stored.get("scaled_ns", saved_ns),
                revision=hashlib.sha256(content).hexdigest(),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise _damaged(path) from error

    @property
    def state(self) -> str | None:
        """accepted, rejected or corrected."""
        return self.verdict or (CORRECTED if self.corrected else None)

    @property
    def trace(self) -> Array | None:
        return self.painted_trace if self.hand_trace is None else self.hand_trace

    def has_answer_of(self, finding: Finding) -> bool:
        """Whether the verdict, the trace and the reviewer's own scale are the same."""
        own_scale = finding.scale if finding.scale and finding.scale.source == REVIEWER else None
        same_verdict = (self.verdict, self.whole_cine) == (finding.verdict, finding.whole_cine)
        return same_verdict and self.own_scale == own_scale and _listed(self.trace) == _listed(finding.trace)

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


def write_review(path: Path, record: Record, finding: Finding, author: Author, earlier: Review | None) -> None:
    """`earlier` is the review that this one replaces."""
    scale = finding.scale
    saved_ns = time.time_ns()
    scaled_ns = earlier.scaled_ns if earlier and earlier.own_scale == scale and not finding.rescaled else saved_ns
    stored = {
        "format_version": FORMAT_VERSION,
        **Signature.now(author.name).stored(),
        "role": author.role,
        "file": record.file,
        "frame": record.frame,
        "content_hash": record.content_hash,
        "saved_ns": saved_ns,
        "scaled_ns": scaled_ns,
        "verdict": finding.verdict,
        "whole_cine": finding.whole_cine,
        "corrected": finding.corrected,
        "uterus": finding.uterus,
        "reason": finding.reason,
        "mm_per_pixel": [scale.x, scale.y] if scale and scale.source == REVIEWER else None,
        "painted_trace": _listed(finding.painted_trace),
        "hand_trace": _listed(finding.hand_trace),
        "mask": base64.b64encode(encode_png(finding.painted)).decode(),
    }
    write_json(path, stored, durable=True)


def _scale(mm_per_pixel: list[float] | None, frame: int) -> Scale | None:
    if not mm_per_pixel:
        return None
    x, y = mm_per_pixel
    return Scale(x, y, f"{REVIEWER}, for the cine" if frame == WHOLE_CINE else REVIEWER)


def _listed(trace: Array | None) -> list[list[float]] | None:
    return None if trace is None else trace.round(3).tolist()


def _points(trace: list[list[float]] | None) -> Array | None:
    return None if trace is None else np.array(trace, float)


def _damaged(path: Path) -> CervikitError:
    return CervikitError(f"{path}: this review is damaged; restore or delete it")
