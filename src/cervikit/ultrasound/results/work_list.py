"""The order in which results are best reviewed."""

from dataclasses import dataclass

from cervikit.core.runs.records import FAILED, REFUSED
from cervikit.ultrasound.measurement.caliper import length_text
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import MEASURED
from cervikit.ultrasound.visits.summary import Summary

_CONCERNS = ("may be open", "short", REFUSED, "", FAILED)


@dataclass(frozen=True)
class Entry:
    """One file, by the image or frame that stands for it. `concern` is the automatic results'."""

    key: str
    file: str
    frames: int
    concern: str
    review: str | None
    length_text: str
    caliper_mm: float | None
    short: bool | None
    length_mm: float | None
    length_px: float | None

    @classmethod
    def of(cls, summary: Summary) -> "Entry":
        shown = summary.shown
        return cls(
            key=shown.record.key,
            file=shown.record.file,
            frames=len(summary.frames),
            concern=_concern(summary),
            review=shown.state,
            length_text=length_text(shown.values),
            caliper_mm=shown.caliper_mm,
            short=shown.short,
            length_mm=shown.length_mm,
            length_px=shown.length_px,
        )


def work_list(results: FinalResults) -> list[Summary]:
    """The order is the automatic results', so it holds still while a reviewer works."""

    def urgency(summary: Summary) -> tuple[int, float]:
        doubt = max(frame.record.values.get("doubt") or 0 for frame in summary.frames)
        return _CONCERNS.index(_concern(summary)), -doubt

    return sorted(results.summaries.values(), key=urgency)


def _concern(summary: Summary) -> str:
    records = [frame.record for frame in summary.frames]
    if any(record.values.get("may_be_open") for record in records):
        return "may be open"
    if any(record.values.get("short") for record in records):
        return "short"
    return "" if any(record.status == MEASURED for record in records) else records[0].status
