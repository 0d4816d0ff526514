"""Finding a run's sequence, and describing it to the page."""

from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import Depends

from cervikit.colposcopy.alignment.correcting import why_not_correctable
from cervikit.colposcopy.alignment.file_hashes import recorded_hashes
from cervikit.colposcopy.alignment.finished import FinishedSequence
from cervikit.colposcopy.alignment.results import DONE
from cervikit.colposcopy.alignment.summary import COMMAND
from cervikit.colposcopy.pictures.chart import draw_curves
from cervikit.colposcopy.review.store import Review
from cervikit.colposcopy.review.strokes import outlines_of
from cervikit.colposcopy.sequence import hash_if_readable
from cervikit.colposcopy.whitening.result import CurvePoint, Whitening
from cervikit.core.files import JsonObject
from cervikit.core.runs.folder import read_records
from cervikit.core.runs.records import Record
from cervikit.core.signature import reader_key
from cervikit.web.common import TheRun
from cervikit.web.runs import Missing, Run
from cervikit.web.wording import in_page_words

SEQUENCE = "/sequences/{key}"
_CHART_WIDTH = 380  # pixels, as in the page's panel


def _records(run: TheRun) -> dict[str, Record]:
    return run.read("colposcopy", lambda folder: {record.key: record for record in read_records(folder, COMMAND)})


Records = Annotated[dict[str, Record], Depends(_records)]


def _sequence(key: str, run: TheRun, records: Records) -> FinishedSequence:
    if key not in records:
        raise Missing("there is no such sequence in these results")
    return FinishedSequence(run.results, records[key])


Sequence = Annotated[FinishedSequence, Depends(_sequence)]


def describe(run: Run, sequence: FinishedSequence, reader: str) -> JsonObject:
    """Its record's values, and what the page draws from its files."""
    result = sequence.result
    store = sequence.reviews()
    reasons = {"no_whitening": result.no_whitening, "no_lesions": result.no_lesions}
    return (
        sequence.record.row()
        | {key: in_page_words(reason) for key, reason in reasons.items() if reason}
        | _curves(sequence, reader)
        | {
            "version": sequence.version,
            "has_originals": any(run.original(content, name) for name, content in file_hashes(run, sequence).items()),
            "outlines": _outlines(sequence) if result.status == DONE else None,
            "reader": reader,
            "signed": result.signed and result.signed.view(),
            "reviews": [_review(review, reader) for review in store.of_reference(sequence.reference_digest)],
            "not_correctable": why_not_correctable(sequence),
            "idle_work": list(sequence.notes_on_idle_work(store, reader)),
        }
    )


def chart_of(points: list[CurvePoint], whitening: Whitening) -> str:
    return draw_curves(points, whitening, _CHART_WIDTH)


def _curves(sequence: FinishedSequence, reader: str) -> JsonObject:
    drawn = sequence.drawn_regions(reader)
    reply: JsonObject = {
        "drawn": [{"name": region.name, "points": region.points} for region in drawn.regions],
        "drawn_version": drawn.version,
        "chart": None,
    }
    if sequence.result.whitening is None:
        return reply
    whitening = sequence.whitening_with({region.name: region.points for region in drawn.regions})
    lesions = sequence.result.lesions
    return reply | {
        "chart": chart_of(whitening.curves, whitening),
        "lesion_chart": chart_of(lesions.curves, whitening) if lesions else None,
        "measures": [
            {"region": summary.region, **summary.measures.view(), "reason": summary.reason}
            for summary in whitening.regions
        ],
    }


def _outlines(sequence: FinishedSequence) -> JsonObject:
    numbers = sequence.lesions()
    return {
        "cervix": outlines_of(sequence.cervix()),
        "lesions": [
            {"lesion": number, "outlines": outlines_of(numbers == number)}
            for number in np.unique(numbers[numbers > 0]).tolist()
        ],
    }


def _review(review: Review, reader: str) -> JsonObject:
    return {
        **review.signature.stored(),
        "is_own": reader_key(review.signature.reader) == reader_key(reader),
        "corrected": review.corrected,
        "parts": review.stored_parts(),
    }


def file_hashes(run: Run, sequence: FinishedSequence) -> dict[str, str]:
    return recorded_hashes(sequence.record, run.inputs(), _hash_of)


def _hash_of(path: Path) -> str:
    try:
        return _hash_of_version(path, path.stat().st_mtime_ns)
    except OSError:
        return ""


@cache
def _hash_of_version(path: Path, _modified: int) -> str:
    return hash_if_readable(path)
