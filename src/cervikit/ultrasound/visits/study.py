"""One study: its facts, its images' length, and the sonographer's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cervikit.core.runs.records import REFUSED
from cervikit.ultrasound.measurement.caliper import SHORT_MM
from cervikit.ultrasound.measurement.cine import NOT_AMONG_BEST
from cervikit.ultrasound.measurement.confidence import NOT_A_CERVIX
from cervikit.ultrasound.review.final import ACCEPTED, DISPUTED, Final
from cervikit.ultrasound.segmentation.echo_texture import NOT_ULTRASOUND
from cervikit.ultrasound.visits.register import StudyFacts
from cervikit.ultrasound.visits.summary import Summary, summarise_study

FROM_REPORT = "sr"
FROM_CALIPERS = "calipers"
FROM_UNCONFIRMED_CALIPERS = "unconfirmed calipers"
# A cine's frames that were not among its best say nothing either way: the best have a reason of their own.
_OTHER_VIEWS = (NOT_A_CERVIX, NOT_ULTRASOUND, NOT_AMONG_BEST)


@dataclass(frozen=True, eq=False)
class Study:
    """`summary` has no frames if the study came as a report alone.

    It `is_visit` unless nothing in it is about the cervix, as in a scan of the fetus's growth.
    """

    number: int
    facts: StudyFacts
    summary: Summary
    is_visit: bool
    sonographer_mm: float | None
    sonographer_source: str | None

    @classmethod
    def of(cls, number: int, facts: StudyFacts, files: Sequence[Summary]) -> "Study":
        frames = [frame for file in files for frame in file.frames]
        sonographer_mm, source = _sonographers_length(facts, files)
        is_visit = sonographer_mm is not None or not all(map(shows_something_else, frames))
        if not frames:
            summary = Summary([], None, 0, None, remark="a report without images")
        elif not is_visit:
            summary = Summary(frames, None, 0, None, remark="no image shows a cervix")
        else:
            summary = summarise_study(files)
        if source != FROM_UNCONFIRMED_CALIPERS and _hides_short(summary, sonographer_mm):
            summary = replace(summary, doubts=[*summary.doubts, "the sonographer measured it as short"])
        return cls(number, facts, summary, is_visit, sonographer_mm, source)

    @property
    def caliper_notes(self) -> list[str]:
        """Why calipers on a cervix gave the study no sonographer's length."""
        notes = (frame.sonographer.note for frame in self.summary.frames if not shows_something_else(frame))
        return [] if self.sonographer_mm is not None else list(dict.fromkeys(filter(None, notes)))

    @property
    def caliper_mm(self) -> float | None:
        return self.summary.chosen.measures.caliper_mm if self.summary.chosen else None

    @property
    def is_short(self) -> bool:
        return bool(self.summary.chosen and self.summary.chosen.measures.short)

    @cached_property
    def scanner(self) -> str | None:
        """The one that gave the length, or else most of the frames, or else the report."""
        frames = [self.summary.chosen] if self.summary.chosen else self.summary.frames
        scanners = Counter(filter(None, (frame.automatic.facts.scanner for frame in frames)))
        return scanners.most_common(1)[0][0] if scanners else self.facts.report_scanner


def _sonographers_length(facts: StudyFacts, files: Sequence[Summary]) -> tuple[float | None, str | None]:
    """The report's, or else the shortest between calipers. Unconfirmed calipers count only if there are no others."""
    if facts.reported_mm is not None:
        return facts.reported_mm, FROM_REPORT
    calipers = [frame.sonographer for file in files if (frame := file.with_calipers)]
    if confirmed := [pair.mm for pair in calipers if pair.mm is not None and pair.confirmed]:
        return min(confirmed), FROM_CALIPERS
    if unconfirmed := [pair.mm for pair in calipers if pair.mm is not None]:
        return min(unconfirmed), FROM_UNCONFIRMED_CALIPERS
    return None, None


def shows_something_else(frame: Final) -> bool:
    """Whether it was refused for being no view of a cervix, and no reviewer has found otherwise."""
    record = frame.record
    if frame.measures.length_px is not None or frame.status == DISPUTED or frame.may_be_short or frame.may_be_open:
        return False
    return record.status == REFUSED and record.reason in _OTHER_VIEWS


def _hides_short(summary: Summary, sonographer_mm: float | None) -> bool:
    chosen = summary.chosen
    if summary.frames and (chosen is None or chosen.measures.short or _was_accepted_knowingly(chosen)):
        return False
    return sonographer_mm is not None and sonographer_mm <= SHORT_MM


def _was_accepted_knowingly(final: Final) -> bool:
    """The page shows the sonographer's length, except to a blind reader."""
    return final.state == ACCEPTED and not (final.review and final.review.author.is_blind)
