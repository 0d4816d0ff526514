"""One length for a cine, and one for a study. docs/visits.md gives the rules in words."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from cervikit.core.runs.records import FAILED
from cervikit.ultrasound.review.final import ACCEPTED, CORRECTED, DISPUTED, MEASURED, REJECTED, Final
from cervikit.ultrasound.review.finding import REVIEW_STATES
from cervikit.ultrasound.visits.copies import is_copy

AGREEMENT = 0.10  # CLEAR asks for repeated measurements within 10% of each other
_MIN_SHARE_AGREEING = 0.05  # of a cine's measured frames; fewer are strays
_MIN_SHARE_CONFIRMING = 0.25
_MIN_SHARE_MEASURED = 0.5  # of all its frames
_SAME_CALIPERS = 0.02
_FRAMES_FOR_THREE = 10  # in a cine this long, two frames that agree are strays too


@dataclass(frozen=True, eq=False)
class Summary:
    """The `chosen` image or frame among `frames`. `measured` and `agreeing` count frames, or a study's files."""

    frames: Sequence[Final]
    chosen: Final | None
    measured: int
    agreeing: int | None
    doubts: Sequence[str] = ()
    remark: str = ""

    @property
    def files(self) -> int:
        return len({frame.record.file for frame in self.frames})

    @property
    def needs_review(self) -> bool:
        return bool(self.doubts)

    @property
    def is_rejected(self) -> bool:
        return bool(self.frames) and all(frame.status == REJECTED for frame in self.frames)

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [*self.doubts, self.remark]))

    @property
    def shown(self) -> Final:
        """What stands for the file in the report and on the page, also where it has no length."""
        reviewed = (frame for frame in self.frames if frame.review and frame.review.whole_cine)
        urgent = (frame for frame in self.frames if frame.may_be_open)
        waiting = (frame for frame in self.frames if frame.status != REJECTED)
        return self.chosen or next(reviewed, None) or next(urgent, None) or next(waiting, self.frames[0])

    @property
    def with_calipers(self) -> Final | None:
        """Of one file's frames, the first in which the calipers have come to rest. Before it they were being placed."""
        with_length = [frame for frame in self.frames if frame.sonographer.mm or frame.sonographer.px]
        frames = [frame for frame in with_length if frame.sonographer.confirmed] or with_length
        lengths = [frame.sonographer.mm or frame.sonographer.px or 0 for frame in frames]
        at_rest = (math.isclose(length, lengths[-1], rel_tol=_SAME_CALIPERS) for length in lengths)
        return next(compress(frames, at_rest), None)

    @property
    def lowest_mm(self) -> float | None:
        """The shortest caliper length of any frame, so that what the summary left out stays in sight."""
        return min(
            (frame.measures.caliper_mm for frame in self.frames if frame.measures.caliper_mm is not None), default=None
        )

    @property
    def flagged_short(self) -> int:
        return sum(bool(frame.measures.short) for frame in self.frames)


def summarise_file(frames: Sequence[Final]) -> Summary:
    """A still's own result, or a cine's one chosen frame. Every output takes a cine's length from here."""
    measured = [frame for frame in frames if frame.status == MEASURED]
    if not measured:
        return _without_length(frames, "nothing was measured")
    # A reviewer may have given one frame a scale that the others lack.
    in_mm = all(map(_is_comparable, measured))
    ranked = sorted(measured, key=lambda frame: _length(frame, in_mm))
    lengths = [_length(frame, in_mm) for frame in ranked]
    # For each frame: itself, and the longer ones that are within 10% of it.
    agreeing = [bisect_right(lengths, length * (1 + AGREEMENT)) - rank for rank, length in enumerate(lengths)]

    states = [frame.state for frame in ranked]
    if ACCEPTED in states:
        rank = states.index(ACCEPTED)
        return Summary(frames, ranked[rank], len(ranked), agreeing[rank], _overruled(frames, ranked[rank]))
    if CORRECTED in states:
        rank = states.index(CORRECTED)
        return Summary(frames, ranked[rank], len(ranked), agreeing[rank], ["corrected, but not yet accepted"])

    needed = _frames_needed(len(ranked))
    rank = next((rank for rank, count in enumerate(agreeing) if count >= needed), 0)
    doubts = _left_out(frames, ranked[rank])
    if len(ranked) == 1:
        doubts.append("one measurement only")
    elif agreeing[rank] == 1:
        doubts.append("no frame confirms it")
    elif agreeing[rank] < max(needed, _MIN_SHARE_CONFIRMING * len(ranked)):
        doubts.append("few frames agree with it within 10%")
    if len(ranked) < _MIN_SHARE_MEASURED * len(frames):
        doubts.append("most of its frames have no length")
    if any(frame.status == REJECTED for frame in frames):
        doubts.append("a reviewer rejected another frame")
    remark = f"{rank} shorter, unconfirmed, left out" if rank else ""
    return Summary(frames, ranked[rank], len(ranked), agreeing[rank], doubts, remark)


def summarise_study(files: Sequence[Summary]) -> Summary:
    """An accepted length, or else the shortest file's. A cine counts once, and so do copies of one image."""
    frames = [frame for file in files for frame in file.frames]
    distinct = _without_copies(files)
    lengths = [file.chosen for file in distinct if file.chosen]
    comparable = sorted(filter(_is_comparable, lengths), key=_length)
    if not comparable:
        return _without_length(frames, "no image has both a length and a scale" if lengths else "nothing was measured")

    chosen = next((frame for frame in comparable if frame.state == ACCEPTED), comparable[0])
    agreeing = sum(_agree(chosen, other) for other in comparable)
    if chosen.state == ACCEPTED:
        doubts = _overruled(frames, chosen)
    else:
        doubts = _left_out([frame for file in distinct for frame in file.frames], chosen)
        if agreeing < 2:
            doubts.append("no other file confirms it within 10%" if len(comparable) > 1 else "one measurement only")
        if len(comparable) < len(lengths):
            doubts.append("an image without a scale could not be compared")
        if any(frame.status == FAILED for frame in frames):
            doubts.append("one of its files could not be read")
    doubts += _disputes(frames)
    shorter = comparable.index(chosen)
    remark = f"{shorter} shorter, not accepted, left out" if shorter else ""
    return Summary(frames, chosen, len(comparable), agreeing, doubts, remark)


def _frames_needed(measured: int) -> int:
    """How many of a cine's frames must agree, for their length not to be a stray."""
    fewest = 3 if measured >= _FRAMES_FOR_THREE else 2
    return max(fewest, math.ceil(_MIN_SHARE_AGREEING * measured))


def _overruled(frames: Sequence[Final], accepted: Final) -> list[str]:
    """An accepted length settles the model's doubts, but not a reviewer's own finding of a short cervix."""
    if not accepted.measures.short and any(frame.review and frame.measures.short for frame in frames):
        return ["a reviewer measured another image as short"]
    return []


def _without_length(frames: Sequence[Final], why: str) -> Summary:
    if all(frame.status == REJECTED for frame in frames):
        return Summary(frames, None, 0, None, remark="rejected by a reviewer")
    return Summary(frames, None, 0, None, [*(_disputes(frames) or [why]), *_left_out(frames, None)])


def _disputes(frames: Sequence[Final]) -> list[str]:
    return list(dict.fromkeys(frame.reason for frame in frames if frame.status == DISPUTED))


def _left_out(frames: Sequence[Final], chosen: Final | None) -> list[str]:
    """Signs of a short cervix that the chosen length would hide."""
    if chosen and chosen.measures.short:
        return []
    doubts = []
    if any(frame.measures.short for frame in frames):
        doubts.append("a frame that was left out is short")
    if any(frame.may_be_open for frame in frames):
        doubts.append("a refused image may be open throughout")
    elif any(frame.may_be_short for frame in frames):
        doubts.append("a refused image may be short")
    return doubts


def _without_copies(files: Sequence[Summary]) -> list[Summary]:
    """Of several copies a reviewed one is kept, so that a rejected image can't come back as its own copy."""
    kept: list[Summary] = []
    for file in sorted(files, key=lambda file: REVIEW_STATES.index(file.shown.state)):
        if not any(is_copy(file.shown.automatic, other.shown.automatic) for other in kept):
            kept.append(file)
    return sorted(kept, key=files.index)


def _is_comparable(frame: Final) -> bool:
    """Pixels of different images can't be compared, but an open canal is open at any scale."""
    return frame.measures.caliper_mm is not None or bool(frame.measures.short)


def _length(frame: Final, in_mm: bool = True) -> float:
    return (frame.measures.caliper_mm if in_mm else frame.measures.length_px) or 0.0


def _agree(first: Final, second: Final) -> bool:
    shorter, longer = sorted([_length(first), _length(second)])
    return longer <= shorter * (1 + AGREEMENT)
