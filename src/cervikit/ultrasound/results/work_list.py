"""The order in which results are best reviewed."""

from dataclasses import dataclass

from cervikit.core.runs.records import FAILED, REFUSED
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import MEASURED
from cervikit.ultrasound.visits.summary import Summary

_CONCERNS = ("may be open", "short", REFUSED, "", FAILED)


@dataclass(frozen=True)
class Entry(TableRow):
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
            length_text=shown.measures.length_text,
            caliper_mm=shown.measures.caliper_mm,
            short=shown.measures.short,
            length_mm=shown.measures.length_mm,
            length_px=shown.measures.length_px,
        )


def work_list(results: FinalResults) -> list[Summary]:
    """The order is the automatic results', so it holds still while a reviewer works."""

    def urgency(summary: Summary) -> tuple[int, float]:
        doubt = max(frame.automatic.measures.confidence.doubt or 0 for frame in summary.frames)
        return _CONCERNS.index(_concern(summary)), -doubt

    return sorted(results.summaries.values(), key=urgency)


def _concern(summary: Summary) -> str:
    results = [frame.automatic for frame in summary.frames]
    if any(result.facts.may_be_open for result in results):
        return "may be open"
    if any(result.measures.short for result in results):
        return "short"
    if any(result.record.status == MEASURED for result in results):
        return ""
    return results[0].record.status
