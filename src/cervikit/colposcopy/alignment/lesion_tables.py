"""The rows of lesions.csv, lesion_curves.csv and features.csv."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cervikit.colposcopy.alignment.results import SequenceResult, Signed
from cervikit.colposcopy.alignment.tables import CurveRow, rows_of_points
from cervikit.colposcopy.lesions.describing import NO_BASELINE
from cervikit.colposcopy.lesions.result import Lesion
from cervikit.colposcopy.whitening.result import BASELINE, Measures
from cervikit.core.tables.rows import TableRow, prefixed


@dataclass(frozen=True, kw_only=True)
class LesionRow(TableRow):
    """lesions.csv"""

    sequence: str
    found: Lesion
    background: Measures = field(metadata=prefixed("background_"))
    relative_to: str | None
    time_unit: str | None
    corrected: str
    signed: Signed | None
    method: str | None


@dataclass(frozen=True, kw_only=True)
class LeadingLesion(TableRow):
    share: float | None
    margin_sharpness: float | None
    measures: Measures

    @classmethod
    def of(cls, lesion: Lesion | None) -> "LeadingLesion | None":
        if lesion is None:
            return None
        return cls(share=lesion.share, margin_sharpness=lesion.margin_sharpness, measures=lesion.measures)


@dataclass(frozen=True, kw_only=True)
class FeatureRow(TableRow):
    """features.csv. Where lesions could not be searched for, their count is None and not 0."""

    sequence: str
    lesions: int | None
    lesion_share: float | None
    quadrants: int | None
    os_distance_share: float | None
    largest: LeadingLesion | None = field(metadata=prefixed("largest_"))
    whitest: LeadingLesion | None = field(metadata=prefixed("whitest_"))
    background: Measures | None = field(metadata=prefixed("background_"))
    cervix: Measures | None = field(metadata=prefixed("cervix_"))
    seen_share: float | None
    os_x: float | None
    os_y: float | None
    time_unit: str | None
    corrected: str
    reason: str
    signed: Signed | None
    method: str | None


def lesion_rows(results: Iterable[SequenceResult]) -> Iterator[LesionRow]:
    for result in results:
        if result.lesions is None:
            continue
        for lesion in result.lesions.found:
            yield LesionRow(
                sequence=result.name,
                found=lesion,
                background=result.lesions.background,
                relative_to=result.whitening.relative_to if result.whitening else None,
                time_unit=result.whitening.time_unit if result.whitening else None,
                corrected="; ".join(result.corrected),
                signed=result.signed,
                method=result.method,
            )


def lesion_curve_rows(results: Iterable[SequenceResult]) -> Iterator[CurveRow]:
    for result in results:
        if result.lesions and result.whitening:
            yield from rows_of_points(result.name, result.lesions.curves, result.whitening)


def feature_rows(results: Iterable[SequenceResult]) -> Iterator[FeatureRow]:
    return map(_feature_row, results)


def _feature_row(result: SequenceResult) -> FeatureRow:
    lesions = result.lesions
    found = lesions.found if lesions else []
    # A classifier would not know that some rows count from another moment than the acid.
    whitening = result.whitening if result.whitening and result.whitening.relative_to == BASELINE else None
    largest = max(found, key=lambda lesion: lesion.area_px, default=None) if whitening else None
    unread = [f"lesion {lesion.lesion}: {lesion.reason}" for lesion in found if lesion.reason]
    # One that could not be read may be the whitest.
    whitest = max(found, key=lambda lesion: lesion.measures.peak or 0) if largest and not unread else None
    no_baseline = NO_BASELINE if result.whitening and not whitening else ""
    return FeatureRow(
        sequence=result.name,
        lesions=len(found) if lesions else None,
        lesion_share=round(sum(lesion.share or 0 for lesion in found), 4) if lesions else None,
        quadrants=(lesions.overall.quadrants if found else 0) if lesions else None,
        os_distance_share=lesions.overall.os_distance_share if lesions else None,
        largest=LeadingLesion.of(largest),
        whitest=LeadingLesion.of(whitest),
        background=lesions.background if lesions and whitening else None,
        cervix=whitening.regions[0].measures if whitening else None,
        seen_share=lesions.seen_share if lesions else None,
        os_x=result.os[0] if result.os else None,
        os_y=result.os[1] if result.os else None,
        time_unit=whitening.time_unit if whitening else None,
        corrected="; ".join(result.corrected),
        reason=result.reason or result.no_lesions or no_baseline or "; ".join(unread),
        signed=result.signed,
        method=result.method,
    )
