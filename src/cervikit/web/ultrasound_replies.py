"""What the ultrasound routes say about an image, as JSON.

All but `_other_answers` and `_in_context` is made from the reader's own view. For a blind reader that view never held
the model's or the sonographer's answer, and those two are left out.
"""

import json
from collections import Counter

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.files import JsonObject
from cervikit.core.runs.records import REFUSED, Record
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.results.consensus import Consensus
from cervikit.ultrasound.results.readings import Reading
from cervikit.ultrasound.results.tables import ReviewColumns
from cervikit.ultrasound.review.final import MEASURED, REJECTED, Final
from cervikit.ultrasound.review.finding import Finding
from cervikit.ultrasound.visits.timeline import Visit
from cervikit.web.runs import Missing
from cervikit.web.ultrasound_desk import Desk


def image_reply(desk: Desk, record: Record) -> JsonObject:
    results = desk.results
    own = results.own(record)
    frames = results.own_summary(record.file).frames
    copies = [file for file in results.copies(record) if file != record.file and file in desk.items]
    reply = {
        "key": record.key,
        "revision": results.revision(record),
        "automatic": {"file": desk.items[record.file].name, "frame": record.frame},
        "finding": _finding(desk, record, own),
        "entry": entry(desk, record.file),
        "copies": [entry(desk, file) for file in copies],
        "reviews": count_reviews(desk),
        "frames": list(map(_frame, frames)) if own.automatic.facts.in_sequence else [],
        "has_original": desk.offers_originals,
    }
    return reply if desk.is_blind else reply | _other_answers(desk, record, own)


def entry(desk: Desk, file: str) -> JsonObject:
    """One file in the work list, by the frame that stands for it. `review` is the reader's own."""
    item = desk.items[file]
    own = desk.results.own_summary(file)
    of_reader = {
        "key": own.shown.record.key,
        "file": item.name,
        "frames": len(own.frames),
        "concern": item.concern,
        "to_review": item.is_to_review,
        "review": own.shown.state,
        "done": own.is_rejected or own.shown.state == "accepted",
    }
    if desk.is_blind:
        return of_reader | _length(own.shown)
    return of_reader | _in_context(desk, file)


def count_reviews(desk: Desk) -> Counter[str]:
    """By the reader's own state. A file without a review is open, unless it needs none."""
    results = desk.results
    counts: Counter[str] = Counter()
    for file, item in desk.items.items():
        consensus = results.consensus[file]
        hers = consensus.reading_of(results.author) if desk.is_blind else consensus.starting_point(results.author)
        state = hers and hers.summary.shown.state
        counts[state or ("open" if item.is_to_review else item.concern)] += 1
    return counts


def _length(final: Final) -> JsonObject:
    measures = final.measures
    return {
        "length_text": measures.length_text,
        "caliper_mm": measures.caliper_mm,
        "short": measures.short,
        "length_mm": measures.length_mm,
        "length_px": measures.length_px,
    }


def _in_context(desk: Desk, file: str) -> JsonObject:
    """The file's final length, whoever gave it, and its visit."""
    consensus = desk.results.consensus[file]
    shown = consensus.summary.shown
    visit = desk.results.visit_of(shown.record)
    return _length(shown) | {"disputed": consensus.is_disputed, "visit": _place(visit) if visit else None}


def _place(visit: Visit) -> JsonObject:
    return {
        "study": visit.study.number,
        "patient": visit.patient,
        "number": visit.number,
        "gestational_age_days": visit.study.facts.gestational_age_days,
    }


def _other_answers(desk: Desk, record: Record, own: Final) -> JsonObject:
    results = desk.results
    consensus = results.consensus[record.file]
    visit = results.visit_of(record)
    final = consensus.summary.shown
    return {
        "automatic": record.row() | {"length_text": own.automatic.measures.length_text},
        "sonographer": own.sonographer.view(),
        "readings": [
            _reading(reading, consensus, desk) for reading in consensus.readings if reading.summary.shown.state
        ],
        "readings_revision": results.readings_revision(record),
        "final": {"status": final.status, "reason": final.reason, "key": final.record.key} | _length(final),
        "visit": _visit(visit) if visit and visit.study.is_visit else None,
    }


def _reading(reading: Reading, consensus: Consensus, desk: Desk) -> JsonObject:
    shown = reading.summary.shown
    trace = shown.review.trace if shown.review and shown.status == MEASURED else None
    return _length(shown) | {
        "reader": reading.author.name,
        "role": reading.author.role,
        "is_own": reading.author.key == desk.results.author.key,
        "time": reading.signature.time_text,
        "verdict": reading.verdict,
        "is_final": reading is consensus.deciding,
        "key": shown.record.key,
        "frame": shown.record.frame,
        "trace": _points(trace),
    }


def _visit(visit: Visit) -> JsonObject:
    study = visit.study
    chosen = study.summary.chosen
    return _place(visit) | {
        "length_text": chosen.measures.length_text if chosen else None,
        "short": study.is_short,
        "file": chosen.record.file if chosen else None,
        "change_mm": visit.change_mm,
        "sonographer_mm": study.sonographer_mm,
        "sonographer_source": study.sonographer_source,
        "notes": [note for note in (study.summary.note, visit.note) if note],
    }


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


def _finding(desk: Desk, record: Record, own: Final) -> JsonObject | None:
    """None for a file that has nothing to review. A rejected image keeps its trace, so the reader can think again."""
    try:
        finding = desk.finding(record)
    except Missing:
        return None
    measures = _shown_measures(own, finding)
    scale = finding.scale
    return {
        "size": finding.painted.shape[::-1],
        "trace": _points(finding.trace),
        "own_review": own.review is not None and own.review.author == desk.results.author,
        "by_hand": finding.hand_trace is not None,
        "has_mask": bool(finding.painted.any()),
        "mask_fits": finding.mask is not None,
        "review": REJECTED if own.status == REJECTED else finding.state,
        "corrected": finding.corrected,
        "reason": finding.reason or own.reason,
        "values": measures.known(),
        "pixel_aspect": finding.pixel_aspect,
        "length_text": measures.length_text,
        "scale_source": scale and scale.source,
        "mm_per_pixel": scale and [scale.x, scale.y],
        "lines": _lines(desk, own, finding),
    }


def _shown_measures(own: Final, finding: Finding) -> Measures:
    """The final result keeps only the lengths of a correction, but the page also shows its shape."""
    if own.is_automatic or own.status == REFUSED:
        return own.measures
    shape = finding.shape()
    return shape.measures if shape else finding.measures


def _lines(desk: Desk, own: Final, finding: Finding) -> JsonObject:
    """The line behind each distance, in pixels."""
    if own.status != MEASURED:
        return {}
    path = desk.results.automatic.path(own.record, "geometry")
    if not own.is_automatic or path is None:
        return {name: _points(line) for name, line in finding.lines().items()}
    geometry = json.loads(path.read_bytes())
    return {name: _points(np.array(line) / (geometry["mm_per_pixel"] or 1)) for name, line in geometry["lines"].items()}


def _points(points: Array | None) -> list[list[float]] | None:
    return None if points is None else points.round(3).tolist()
