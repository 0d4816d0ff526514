"""What `align` finds out about a sequence."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cervikit.colposcopy.lesions.result import Lesions
from cervikit.colposcopy.lesions.shape import Point
from cervikit.colposcopy.photo import Size
from cervikit.colposcopy.pictures.animation import StripLayout
from cervikit.colposcopy.whitening.result import Whitening
from cervikit.core.signature import Signature
from cervikit.core.tables.rows import NOT_A_COLUMN, TableRow

REFERENCE = "reference"  # a frame's status, beside aligned, unaligned and failed
DONE = "done"  # a sequence's status, beside refused and failed
LESIONS_MASK = "lesions.png"


class MaskDigests(NamedTuple):
    file: str
    pixels: str


@dataclass(frozen=True, kw_only=True)
class FrameResult(TableRow):
    """One frame. The manual describes the columns. `output` is the stem of its files, if it has any.

    `own_time_s` is what the file itself said, which the user's times may have replaced in `time_s`.
    """

    file: str
    frame: int
    time_s: float | None = None
    status: str
    reason: str = ""
    light: str | None = None
    in_curves: bool | None = None
    matched: float | None = None
    likeness: float | None = None
    zoom: float | None = None
    in_view: float | None = None
    sharpness: float | None = None
    exposure: float | None = None
    glare: float | None = None
    from_default_px: float | None = None
    output: str | None = None
    own_time_s: float | None = field(default=None, metadata=NOT_A_COLUMN)


@dataclass(frozen=True, kw_only=True)
class Signed(TableRow):
    """Whose review a row follows."""

    reader: str
    reviewed_at: str | None


@dataclass(frozen=True, kw_only=True)
class SequenceResult:
    """One sequence. If it failed or was refused, it has a `reason`, its frames and nothing more."""

    name: str
    status: str
    reason: str = ""
    frames: list[FrameResult]
    file_hashes: dict[str, str] | None = None  # release 0.2.0 stored none

    method: str | None = None  # of alignment; releases up to 0.4.0 stored none
    reference: int | None = None  # its frame number
    size: Size | None = None  # the reference's
    pixel_aspect: float = 1.0  # the reference's
    every: float | None = None  # a video gave one frame in so many seconds; None if it gave all
    best_frame: int | None = None
    swab_s: float | None = None  # the acid time that is on offer
    notes: list[str] = field(default_factory=list)
    times_from: str | None = None
    animation: StripLayout | None = None

    whitening: Whitening | None = None
    no_whitening: str | None = None  # the reason
    map_tops: dict[str, float] = field(default_factory=dict)  # the value at the top of each map's scale

    os: Point | None = None
    lesions: Lesions | None = None
    no_lesions: str | None = None  # why they could not be searched for
    corrected: list[str] = field(default_factory=list)  # what a reviewer changed: cervix, os or lesions
    signature: Signature | None = None  # of the review that is final
    # What a review is bound to, and by what an edit of a mask is noticed.
    reference_digest: str | None = None
    reference_file_hash: str | None = None
    mask_digests: dict[str, MaskDigests] = field(default_factory=dict)  # by the file's name

    @property
    def best_file(self) -> str | None:
        return next((frame.file for frame in self.frames if frame.frame == self.best_frame), None)

    @property
    def reference_frame(self) -> FrameResult:
        """Of a sequence that is done."""
        return next(frame for frame in self.frames if frame.status == REFERENCE)

    @property
    def signed(self) -> Signed | None:
        if self.signature is None:
            return None
        return Signed(reader=self.signature.reader, reviewed_at=self.signature.time_text)

    def count(self, status: str) -> int:
        """How many frames have this status."""
        return [frame.status for frame in self.frames].count(status)
