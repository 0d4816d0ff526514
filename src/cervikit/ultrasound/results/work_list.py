"""The order in which results are best reviewed: visit by visit, the doubtful ones first."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from cervikit.core.files import hash_json
from cervikit.core.runs.records import FAILED, MEASURED, REFUSED
from cervikit.ultrasound.measurement.caliper import SHORT_MM
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.author import Author
from cervikit.ultrasound.review.final import Final
from cervikit.ultrasound.review.frame_result import FrameResult
from cervikit.ultrasound.visits.study import shows_something_else

_TO_REVIEW = ("may be open", "short", "may be short", REFUSED, "")
_CONCERNS = (*_TO_REVIEW, "no cervix", "no picture", FAILED)


@dataclass(frozen=True)
class WorkItem:
    """One file. `name` is what the reader may see of it, and `concern` comes from its automatic results."""

    file: str
    name: str
    concern: str = ""
    doubt: float = 0.0

    @property
    def is_to_review(self) -> bool:
        """The others are listed too, but the work is done without them."""
        return self.concern in _TO_REVIEW


def work_list(results: FinalResults) -> list[WorkItem]:
    """The order is the automatic results', so it holds still while a reader works.

    Files that belong to no study go by their folder. Those that need no review come after all the others.
    """
    groups: dict[tuple[bool, int | str], list[WorkItem]] = defaultdict(list)
    for file, summary in results.summaries.items():
        frames = [final.automatic for final in summary.frames]
        doubt = max(frame.measures.confidence.doubt or 0 for frame in frames)
        item = WorkItem(file, file, _concern(frames), doubt)
        group = results.study_number(frames[0].record) or str(PurePosixPath(file).parent)
        groups[item.is_to_review, group if item.is_to_review else ""].append(item)
    ordered = [sorted(items, key=_urgency) for items in groups.values()]
    return [item for items in sorted(ordered, key=lambda items: _urgency(items[0])) for item in items]


def blind_work_list(results: FinalResults, author: Author) -> list[WorkItem]:
    """Every picture once, in an order of this reader's own. They are numbered, since a name may give a length away."""
    files: dict[str, str] = {}  # by their content
    for file, summary in results.summaries.items():
        if any("scan-areas" in final.record.outputs for final in summary.frames):
            files.setdefault(summary.frames[0].record.content_hash, file)
    shuffled = sorted(files, key=lambda content: hash_json([author.key, content]))
    return [WorkItem(files[content], f"Image {number}") for number, content in enumerate(shuffled, 1)]


def _urgency(item: WorkItem) -> tuple[int, float]:
    return _CONCERNS.index(item.concern), -item.doubt


def _concern(frames: list[FrameResult]) -> str:
    if any(frame.facts.may_be_open for frame in frames):
        return "may be open"
    if any(frame.measures.short for frame in frames):
        return "short"
    if any(frame.facts.may_be_short or _is_short_to_sonographer(frame) for frame in frames):
        return "may be short"
    if any(frame.record.status == MEASURED for frame in frames):
        return ""
    if all(frame.record.status == FAILED for frame in frames):
        return FAILED
    if all(shows_something_else(Final.unreviewed(frame)) for frame in frames):
        return "no cervix"
    return REFUSED if any(frame.record.outputs for frame in frames) else "no picture"


def _is_short_to_sonographer(frame: FrameResult) -> bool:
    length = frame.measures.sonographer.mm
    return length is not None and length <= SHORT_MM
