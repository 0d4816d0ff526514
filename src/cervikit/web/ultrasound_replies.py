"""What the ultrasound routes say about an image, as JSON."""

import json
from collections import Counter

import numpy as np

from cervikit.core.files import JsonObject
from cervikit.core.runs.records import Record
from cervikit.ultrasound.results.reviewable import Results
from cervikit.ultrasound.results.tables import ReviewColumns
from cervikit.ultrasound.results.work_list import Entry
from cervikit.ultrasound.review.final import MEASURED, Final
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.review.frame_result import output_name


def image_reply(results: Results, record: Record, finding: Finding | None) -> JsonObject:
    """`finding` is None for a file that has nothing to review."""
    final = results.final(record)
    summary = results.summaries[record.file]
    return {
        "key": record.key,
        "revision": results.revision(record),
        "automatic": record.row() | {"length_text": final.automatic.measures.length_text},
        "finding": _described(final, finding) | {"lines": _lines(results, final)} if finding else None,
        "entry": Entry.of(summary).view(),
        "reviews": count_reviews(results),
        "frames": list(map(_frame, summary.frames)) if final.automatic.facts.in_sequence else [],
    }


def count_reviews(results: Results) -> Counter[str]:
    return Counter(summary.shown.state or "open" for summary in results.summaries.values())


def _frame(final: Final) -> JsonObject:
    automatic = final.automatic
    review = ReviewColumns.of(final)
    return {
        "key": final.record.key,
        "frame": final.record.frame,
        "time_s": automatic.facts.time_s,
        "caliper_mm": automatic.measures.caliper_mm,
        "length_mm": automatic.measures.length_mm,
        "length_px": automatic.measures.length_px,
        "final_caliper_mm": final.measures.caliper_mm,
        "final_length_px": final.measures.length_px,
        **(review.view() if review else {}),
    }


def _described(final: Final, finding: Finding) -> JsonObject:
    """A rejected image keeps its trace on the page, so that the reviewer can think again."""
    if final.is_automatic or not finding.state:
        measures = final.automatic.measures
    else:
        shape = finding.shape()
        measures = shape.measures if shape else finding.measures
    return {
        "size": finding.painted.shape[::-1],
        "trace": None if finding.trace is None else finding.trace.round(3).tolist(),
        "own_review": final.review is not None,
        "by_hand": finding.hand_trace is not None,
        "mask_fits": finding.mask is not None,
        "review": "rejected" if final.status == "rejected" else finding.state,
        "corrected": finding.corrected,
        "reason": finding.reason,
        "values": measures.known(),
        "pixel_aspect": finding.pixel_aspect,
        "length_text": measures.length_text,
        "scale_source": finding.scale and finding.scale.source,
    }


def _lines(results: Results, final: Final) -> JsonObject:
    """The line behind each distance, in pixels."""
    path = results.folder / "geometry" / f"{output_name(final.record)}.json"
    if final.status != MEASURED or not path.exists():
        return {}
    geometry = json.loads(path.read_bytes())
    spacing = geometry["mm_per_pixel"] or 1
    return {name: (np.array(line) / spacing).round(2).tolist() for name, line in geometry["lines"].items()}
