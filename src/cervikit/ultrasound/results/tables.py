"""The rows of measurements.csv, cines.csv, studies.csv and reviews.csv."""

from dataclasses import dataclass, field

from cervikit.core.tables.rows import TableRow, prefixed
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import REJECTED, Final
from cervikit.ultrasound.review.frame_result import output_name
from cervikit.ultrasound.visits.summary import Summary


@dataclass(frozen=True)
class Length(TableRow):
    """An image's length, with the one that `short` is judged on first."""

    caliper_mm: float | None
    short: bool | None
    length_mm: float | None
    length_px: float | None

    @classmethod
    def of(cls, measures: Measures) -> "Length":
        return cls(measures.caliper_mm, measures.short, measures.length_mm, measures.length_px)


@dataclass(frozen=True)
class ReviewedMeasures(TableRow):
    length_mm: float | None
    length_px: float | None
    straight_mm: float | None
    caliper_mm: float | None
    short: bool | None
    internal_os_x: float | None
    internal_os_y: float | None
    external_os_x: float | None
    external_os_y: float | None


@dataclass(frozen=True)
class ReviewColumns(TableRow):
    review: str | None
    corrected: bool
    measures: ReviewedMeasures = field(metadata=prefixed("reviewed_"))

    @classmethod
    def of(cls, final: Final) -> "ReviewColumns | None":
        if not final.review:
            return None
        return cls(final.state, final.review.corrected, ReviewedMeasures.from_view(final.measures.view()))


@dataclass(frozen=True, kw_only=True)
class MeasurementRow(TableRow):
    """One image or frame: the automatic result, then the final one, then the review."""

    file: str
    frame: int
    status: str
    reason: str
    measures: Measures
    time_s: float | None
    study: int | None
    output: str | None
    final_status: str
    final: Length = field(metadata=prefixed("final_"))
    reviewed: ReviewColumns | None


@dataclass(frozen=True, kw_only=True)
class ReviewRow(TableRow):
    """One reviewed image, with its automatic status and length."""

    file: str
    frame: int
    status: str
    length_mm: float | None
    reviewed: ReviewColumns | None


@dataclass(frozen=True, kw_only=True)
class SummaryColumns(TableRow):
    measured: int
    length: Length | None
    review: str | None
    needs_review: bool
    agreeing: int | None
    lowest_mm: float | None
    flagged_short: int
    note: str

    @classmethod
    def of(cls, summary: Summary) -> "SummaryColumns":
        chosen = summary.chosen
        without_length = REJECTED if summary.is_rejected else None
        return cls(
            measured=summary.measured,
            length=Length.of(chosen.measures) if chosen else None,
            review=chosen.state if chosen else without_length,
            needs_review=summary.needs_review,
            agreeing=summary.agreeing,
            lowest_mm=summary.lowest_mm,
            flagged_short=summary.flagged_short,
            note=summary.note,
        )


@dataclass(frozen=True, kw_only=True)
class CineRow(TableRow):
    file: str
    frames: int
    summary: SummaryColumns
    frame: int | None
    study: int | None


@dataclass(frozen=True, kw_only=True)
class StudyRow(TableRow):
    """`file` is the one that gave the length or, if none did, the study's first."""

    study: int | None
    patient_key: str | None
    study_key: str | None
    files: int
    summary: SummaryColumns
    file: str
    frame: int | None


def measurement_row(results: FinalResults, final: Final) -> MeasurementRow:
    record = final.record
    return MeasurementRow(
        file=record.file,
        frame=record.frame,
        status=record.status,
        reason=record.reason,
        measures=final.automatic.measures,
        time_s=final.automatic.facts.time_s,
        study=results.study_number(record),
        output=output_name(record) if record.outputs else None,
        final_status=final.status,
        final=Length.of(final.measures),
        reviewed=ReviewColumns.of(final),
    )


def measurement_rows(results: FinalResults) -> list[MeasurementRow]:
    return [measurement_row(results, final) for final in results.finals()]


def review_rows(results: FinalResults) -> list[ReviewRow]:
    return [
        ReviewRow(
            file=final.record.file,
            frame=final.record.frame,
            status=final.record.status,
            length_mm=final.automatic.measures.length_mm,
            reviewed=ReviewColumns.of(final),
        )
        for final in results.finals()
        if final.review
    ]


def cine_rows(results: FinalResults) -> list[CineRow]:
    rows = []
    for cine in results.cines:
        record = cine.shown.record
        row = CineRow(
            file=record.file,
            frames=len(cine.frames),
            summary=SummaryColumns.of(cine),
            frame=record.frame if cine.chosen else None,
            study=results.study_number(record),
        )
        rows.append(row)
    return rows


def study_rows(results: FinalResults) -> list[StudyRow]:
    rows = []
    for study in results.studies:
        image = (study.chosen or study.frames[0]).automatic
        row = StudyRow(
            study=results.study_number(image.record),
            patient_key=image.facts.patient_key,
            study_key=image.facts.study_key,
            files=study.files,
            summary=SummaryColumns.of(study),
            file=image.record.file,
            frame=image.record.frame if study.chosen else None,
        )
        rows.append(row)
    return rows
