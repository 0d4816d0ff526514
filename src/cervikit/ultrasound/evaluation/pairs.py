"""One image's or visit's two lengths. Differences are cervikit's minus the sonographers'."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.models.fingerprints import Seen
from cervikit.core.runs.records import FAILED, MEASURED, REFUSED
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.evaluation.cohort import CohortVisit, Provenance, patient_label
from cervikit.ultrasound.measurement.sonographer import STRAIGHT, TRACED, TWO_SEGMENT
from cervikit.ultrasound.review.final import Final

# A pair's status is one of these, or that of a result without a length.
COMPARED = "compared"
UNMATCHED = "unmatched"
NO_SCALE = "no scale"
COPY = "copy"
UNCONFIRMED = "unconfirmed"
ELSEWHERE = "calipers elsewhere"

CALIPER = "caliper"
AS_DRAWN = "as-drawn"  # whichever of the others the sonographer drew
LENGTHS = {
    AS_DRAWN: "length of the kind that the sonographer drew (straight, in two segments or traced)",
    CALIPER: "caliper length (straight, or in two segments where the canal is curved)",
    TRACED: "traced length",
    STRAIGHT: "straight length",
    TWO_SEGMENT: "two-segment length",
}
_MEASURES = {CALIPER: "caliper", TRACED: "length", STRAIGHT: "straight", TWO_SEGMENT: "two_segment"}


@dataclass(frozen=True, kw_only=True)
class LengthPair(TableRow):
    """A row of agreement.csv or agreement_visits.csv: two lengths, or the reason why one is lacking.

    A visit's `file` is the one that gave cervikit's length.
    """

    file: str
    frame: int | None = None
    status: str
    reason: str
    sonographer_mm: float | None = None  # the mean of the readings
    readings: int | None = None
    measured_mm: float | None = None
    difference_mm: float | None = None
    percent_error: float | None = None  # of the sonographers' length; from pixels where there is no scale
    review: str | None = None
    seen_in_training: Seen = None  # this image, or another of the patient's
    in_summary: bool | None = None
    length: str | None = None  # which of cervikit's
    corrected: bool | None = None  # whether `measured_mm` is a reviewer's
    sonographer_source: str | None = None
    uncertainty_mm: float | None = None
    internal_os_distance_mm: float | None = None
    external_os_distance_mm: float | None = None
    origin: Provenance = field(default=Provenance())

    @property
    def patient_label(self) -> Hashable:
        return patient_label(self.origin, self.file)


@dataclass(frozen=True, kw_only=True)
class Reference:
    """What the sonographers measured. Only calipers give `px` and the (2, 2) `ora`."""

    source: str | None
    mm: float | None
    readings: int = 1
    kind: str | None = None
    px: float | None = None
    ora: Array | None = None


def unmatched(
    file: str, reason: str, sonographer_mm: float | None = None, origin: Provenance | None = None
) -> LengthPair:
    return LengthPair(
        file=file, status=UNMATCHED, reason=reason, sonographer_mm=sonographer_mm, origin=origin or Provenance()
    )


def image_pair(final: Final, origin: Provenance, reference: Reference, length: str) -> LengthPair:
    """`length` is one of `LENGTHS`."""
    pair = LengthPair(
        file=final.record.file,
        frame=final.record.frame,
        status=final.status,
        reason=final.reason,
        sonographer_mm=reference.mm,
        readings=reference.readings,
        review=final.state,
        sonographer_source=reference.source,
        origin=origin,
    )
    if final.status != MEASURED:
        return pair
    if length == AS_DRAWN:
        length = reference.kind or CALIPER
    pair = replace(pair, length=length, corrected=bool(final.review and final.review.corrected))
    measured_mm = getattr(final.measures, f"{_MEASURES[length]}_mm")
    if measured_mm is None or reference.mm is None:
        measured_px = getattr(final.measures, f"{line_name(final, length)}_px")
        return replace(
            pair,
            status=NO_SCALE,
            reason="the image has no scale, so its length is in pixels",
            percent_error=_percent_error(measured_px, reference.px),
        )
    internal_mm, external_mm = _os_distances_mm(final, reference)
    return replace(
        pair,
        status=COMPARED,
        measured_mm=measured_mm,
        difference_mm=measured_mm - reference.mm,
        percent_error=_percent_error(measured_mm, reference.mm),
        uncertainty_mm=final.measures.confidence.uncertainty_mm,
        internal_os_distance_mm=internal_mm,
        external_os_distance_mm=external_mm,
    )


def visit_pair(visit: CohortVisit, reference: Reference, length: str) -> LengthPair:
    summary = visit.study.summary
    if not summary.frames:
        return unmatched("", "the visit has a report but no images", reference.mm, visit.origin)
    return image_pair(summary.chosen or _without_length(visit), visit.origin, reference, length)


def line_name(final: Final, length: str) -> str:
    """The name among the geometry's lines of the one that this length is measured along."""
    if length == CALIPER:
        length = TWO_SEGMENT if final.measures.is_in_two_segments else STRAIGHT
    return _MEASURES[length]


def _without_length(visit: CohortVisit) -> Final:
    """The image that best says why a visit has no length. Most are of the fetus, so a cervix view comes first."""

    def priority(final: Final) -> tuple[bool, ...]:
        has_calipers = final.sonographer.px is not None
        looks_short = final.may_be_open or final.may_be_short
        return final.status == MEASURED, final.status == REFUSED, has_calipers, looks_short, final.status == FAILED

    return max(visit.study.summary.frames, key=priority)


def _percent_error(measured: float | None, reference: float | None) -> float | None:
    """An open canal, of length 0, has none."""
    if measured is None or not reference:
        return None
    return 100 * (measured - reference) / reference


def _os_distances_mm(final: Final, reference: Reference) -> tuple[float | None, float | None]:
    scale = final.scale
    if reference.ora is None or scale is None:
        return None, None
    internal, external = np.linalg.norm((final.measures.ora - reference.ora) * [scale.x, scale.y], axis=1)
    return float(internal), float(external)
