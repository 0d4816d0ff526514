"""What a user should know of a sequence that has its results, since no number shows it."""

from cervikit.colposcopy.alignment.frames import SeenFrame
from cervikit.colposcopy.alignment.options import Options
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.quality.content import Content
from cervikit.colposcopy.whitening.exam import Exam
from cervikit.colposcopy.whitening.swab import describe_passages, find_passages


def notes_on(frames: list[SeenFrame], exam: Exam, reference: int, plan: Plan, options: Options) -> list[str]:
    notes = [
        f"{frame.result.file} matches no other photo, so it is taken for another patient's and is not the baseline"
        for frame in frames
        if frame.content is Content.STRANGER
    ]
    contents = [frame.content for frame in frames]
    unmatched = contents.count(Content.UNMATCHED)
    if unmatched > contents.count(Content.USABLE) > 1:
        notes.append(f"most clear views ({unmatched}) don't match the reference, which may be of another patient")
    if plan.regions and options.reference is None and reference > 0:
        notes.append(f"the regions are taken to be drawn on frame {reference}; if they were not, give --reference")
    if options.acid_time is None:
        notes += _doubt_of_baseline(exam)
        notes += _offer_of_swab(exam)
    return notes


def _doubt_of_baseline(exam: Exam) -> list[str]:
    """A photo of the lens cap looks the same as a baseline whose flash failed."""
    if exam.is_video or not exam.moments or exam.moments[0].content is not Content.NO_CERVIX:
        return []
    return [
        f"{exam.moments[0].file} shows no cervix, so it is not counted as the baseline; "
        "if the next photo is from after the acid, the whitening is too low"
    ]


def _offer_of_swab(exam: Exam) -> list[str]:
    passages = find_passages(exam)
    if not passages:
        return []
    accept = "--acid-time swab" if len(passages) == 1 else "--acid-time"
    return [f"a swab passes {describe_passages(passages)}; if it brought the acid, give {accept}"]
