"""The rows of measurements.csv, cines.csv, studies.csv, reviews.csv and readings.csv."""

from dataclasses import dataclass, field

from cervikit.core.runs.records import FAILED
from cervikit.core.tables.rows import TableRow, prefixed
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.results.consensus import Consensus
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import DISPUTED, REJECTED, Final
from cervikit.ultrasound.review.frame_result import output_name
from cervikit.ultrasound.visits.identities import Identities, Identity
from cervikit.ultrasound.visits.summary import Summary
from cervikit.ultrasound.visits.timeline import Visit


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
    reader: str | None
    reviewed_at: str | None

    @classmethod
    def of(cls, final: Final) -> "ReviewColumns | None":
        """A disputed image has a state, but no one reader's review."""
        if not final.state:
            return None
        review = final.review
        return cls(
            review=final.state,
            corrected=bool(review and review.corrected),
            measures=ReviewedMeasures.from_view(final.measures.view()),
            reader=review.author.name if review else None,
            reviewed_at=review.signature.time_text if review else None,
        )


@dataclass(frozen=True)
class ScaleColumns(TableRow):
    mm_per_pixel_x: float
    mm_per_pixel_y: float
    scale_source: str

    @classmethod
    def of(cls, final: Final) -> "ScaleColumns | None":
        scale = final.scale
        return cls(scale.x, scale.y, scale.source) if scale else None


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
    scanner: str | None
    output: str | None
    final_status: str
    final: Length = field(metadata=prefixed("final_"))
    reviewed: ReviewColumns | None
    readers: int
    final_scale: ScaleColumns | None = field(metadata=prefixed("final_"))
    method: str | None


@dataclass(frozen=True, kw_only=True)
class ReviewRow(TableRow):
    """One reviewed image, with its automatic status and length."""

    file: str
    frame: int
    status: str
    length_mm: float | None
    reviewed: ReviewColumns | None
    scale: ScaleColumns | None


@dataclass(frozen=True, kw_only=True)
class ReadingRow(TableRow):
    """One reader's answer for one file. `final` is whether it is the one that the other tables give."""

    file: str
    frame: int
    reader: str
    role: str
    reviewed_at: str | None
    verdict: str | None
    final: bool
    measures: ReviewedMeasures
    scale: ScaleColumns | None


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
        if any(frame.status == DISPUTED for frame in summary.frames):
            without_length = DISPUTED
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
class Shape(TableRow):
    """The other measures of the image that gave a visit's length."""

    uncertainty_mm: float | None
    straight_mm: float | None
    open_canal: bool | None
    funnelled: bool | None
    funnel_percent: float | None
    funnel_length_mm: float | None
    funnel_width_mm: float | None
    canal_deviation_mm: float | None
    diameter_mm: float | None
    anterior_thickness_mm: float | None
    posterior_thickness_mm: float | None
    lower_segment_thickness_mm: float | None
    uterocervical_angle_deg: float | None
    curvature_per_mm: float | None
    closed_area_mm2: float | None


@dataclass(frozen=True, kw_only=True)
class StudyRow(TableRow):
    """`file` is the one that gave the length or, if none did, the study's first. A report alone has none."""

    study: int
    patient: int | None
    visit: int | None
    pregnancy: int | None
    days_since_first: int | None
    gestational_age_days: int | None
    gestational_age_source: str | None
    patient_key: str | None
    study_key: str
    files: int
    summary: SummaryColumns
    file: str | None
    frame: int | None
    change_mm: float | None
    change_mm_per_week: float | None
    sonographer_mm: float | None
    sonographer_source: str | None
    shape: Shape | None
    scanner: str | None
    visit_note: str


@dataclass(frozen=True, kw_only=True)
class IdentifiedStudyRow(StudyRow):
    """With `--identify`."""

    identity: Identity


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
        scanner=final.automatic.facts.scanner,
        method=None if record.status == FAILED else final.automatic.facts.method,
        output=output_name(record) if record.outputs else None,
        final_status=final.status,
        final=Length.of(final.measures),
        reviewed=ReviewColumns.of(final),
        readers=results.consensus[record.file].readers,
        final_scale=ScaleColumns.of(final),
    )


def measurement_rows(results: FinalResults) -> list[MeasurementRow]:
    return [measurement_row(results, final) for final in results.finals()]


def review_row(final: Final) -> ReviewRow:
    return ReviewRow(
        file=final.record.file,
        frame=final.record.frame,
        status=final.record.status,
        length_mm=final.automatic.measures.length_mm,
        reviewed=ReviewColumns.of(final),
        scale=ScaleColumns.of(final),
    )


def reading_rows(consensus: Consensus) -> list[ReadingRow]:
    rows = []
    for reading in consensus.readings:
        shown = reading.summary.shown
        row = ReadingRow(
            file=shown.record.file,
            frame=shown.record.frame,
            reader=reading.author.name,
            role=reading.author.role,
            reviewed_at=reading.signature.time_text,
            verdict=reading.verdict,
            final=reading is consensus.deciding,
            measures=ReviewedMeasures.from_view(shown.measures.view()),
            scale=ScaleColumns.of(shown),
        )
        rows.append(row)
    return rows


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


def study_rows(results: FinalResults, identities: Identities | None = None) -> list[StudyRow]:
    return [study_row(visit, identities) for visit in results.visits]


def study_row(visit: Visit, identities: Identities | None) -> StudyRow:
    row = _without_identity(visit)
    if identities is None:
        return row
    return IdentifiedStudyRow(**vars(row), identity=identities.get(row.study_key, Identity()))


def _without_identity(visit: Visit) -> StudyRow:
    study = visit.study
    summary = study.summary
    chosen = summary.chosen
    shown = chosen or next(iter(summary.frames), None)
    return StudyRow(
        study=study.number,
        patient=visit.patient,
        visit=visit.number,
        pregnancy=visit.pregnancy,
        days_since_first=visit.days_since_first,
        gestational_age_days=study.facts.gestational_age_days,
        gestational_age_source=study.facts.gestational_age_source,
        patient_key=study.facts.patient_key,
        study_key=study.facts.key,
        files=summary.files,
        summary=SummaryColumns.of(summary),
        file=shown.record.file if shown else None,
        frame=chosen.record.frame if chosen else None,
        change_mm=visit.change_mm,
        change_mm_per_week=visit.change_mm_per_week,
        sonographer_mm=study.sonographer_mm,
        sonographer_source=study.sonographer_source,
        shape=Shape.from_view(chosen.measures.view()) if chosen else None,
        scanner=study.scanner,
        visit_note=visit.note,
    )
