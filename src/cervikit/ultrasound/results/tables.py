"""The rows of measurements.csv, cines.csv, studies.csv and reviews.csv."""

from typing import Any

from cervikit.ultrasound.measurement import result as measurement
from cervikit.ultrasound.measurement.quality_criteria import CRITERIA
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import ORA, Final
from cervikit.ultrasound.review.record_values import output_name
from cervikit.ultrasound.visits.summary import Summary

Row = dict[str, Any]

_FINAL = ("caliper_mm", "short", "length_mm", "length_px")
_REVIEWED = ("length_mm", "length_px", "straight_mm", "caliper_mm", "short", *ORA)
_REVIEW_COLUMNS = ("review", "corrected", *(f"reviewed_{name}" for name in _REVIEWED))
COLUMNS = (
    *("file", "frame", "status", "reason"),
    *measurement.COLUMNS,
    *CRITERIA,
    *("time_s", "study", "output"),
    *("final_status", *(f"final_{name}" for name in _FINAL)),
    *_REVIEW_COLUMNS,
)
REVIEWS_COLUMNS = ("file", "frame", "status", "length_mm", *_REVIEW_COLUMNS)
_SUMMARY_COLUMNS = (
    *("measured", *_FINAL),
    *("review", "needs_review", "agreeing", "lowest_mm", "flagged_short", "note"),
)
CINE_COLUMNS = ("file", "frames", *_SUMMARY_COLUMNS, "frame", "study")
STUDY_COLUMNS = ("study", "patient_key", "study_key", "files", *_SUMMARY_COLUMNS, "file", "frame")


def measurement_row(results: FinalResults, final: Final) -> Row:
    """The automatic result, then the final one, then the review."""
    record = final.record
    row = record.row() | review_values(final)
    row["study"] = results.study_number(record)
    row["output"] = output_name(record) if record.outputs else None
    row["final_status"] = final.status
    row |= {f"final_{name}": final.values.get(name) for name in _FINAL}
    return {column: row.get(column) for column in COLUMNS}


def review_values(final: Final) -> Row:
    """Empty without a review."""
    if not final.review:
        return {}
    lengths = {f"reviewed_{name}": final.values.get(name) for name in _REVIEWED}
    return {"review": final.state, "corrected": final.review.corrected} | lengths


def cine_rows(results: FinalResults) -> list[Row]:
    return [_summary_row(results, cine, CINE_COLUMNS) for cine in results.cines]


def study_rows(results: FinalResults) -> list[Row]:
    return [_summary_row(results, study, STUDY_COLUMNS) for study in results.studies]


def _summary_row(results: FinalResults, summary: Summary, columns: tuple[str, ...]) -> Row:
    chosen = summary.chosen
    record = (chosen or summary.frames[0]).record
    row = {
        "study": results.study_number(record),
        "patient_key": record.values.get("patient_key"),
        "study_key": record.values.get("study_key"),
        "file": record.file,
        "files": len({frame.record.file for frame in summary.frames}),
        "frames": len(summary.frames),
        "measured": summary.measured,
        "needs_review": summary.needs_review,
        "agreeing": summary.agreeing,
        "lowest_mm": summary.lowest_mm,
        "flagged_short": summary.flagged_short,
        "note": summary.note,
    }
    if chosen:
        row |= {name: chosen.values.get(name) for name in _FINAL}
        row |= {"frame": record.frame, "review": chosen.state}
    elif summary.is_rejected:
        row["review"] = "rejected"
    return {column: row.get(column) for column in columns}
