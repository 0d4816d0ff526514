"""The report of `measure`: what needs a second look comes first."""

import math
from collections import Counter
from collections.abc import Sequence

from cervikit.core.reports.html import write_report
from cervikit.core.runs.records import FAILED, REFUSED
from cervikit.ultrasound.formats import overlay
from cervikit.ultrasound.geometry.classes import COLOURS, NAMES
from cervikit.ultrasound.measurement.caliper import SHORT_MM
from cervikit.ultrasound.results.final_results import FinalResults
from cervikit.ultrasound.review.final import DISPUTED, MEASURED, REJECTED, Final
from cervikit.ultrasound.review.frame_result import output_name
from cervikit.ultrasound.visits.chart import Chart
from cervikit.ultrasound.visits.timeline import Visit

MAX_PER_SECTION = 500


def write_measure_report(results: FinalResults, notes: Sequence[str], model_name: str | None) -> None:
    """`model_name` is None for results that were measured from masks."""
    finals = results.finals()
    measured = [final for final in finals if final.status == MEASURED]
    short = sorted(
        (final for final in measured if final.measures.short), key=lambda final: final.measures.caliper_mm or 0
    )
    # A cine is shown by its one chosen frame, but its short frames are all shown.
    others = [summary.shown for summary in results.summaries.values() if not summary.shown.measures.short]
    notes = list(notes)
    if unscaled := sum(final.measures.length_mm is None for final in measured):
        notes.append(
            f"No scale for {unscaled} of {len(measured)}: those lengths are in pixels, "
            "and can't be judged short. Give --mm-per-pixel or --scales."
        )
    visits = sorted((visit for visit in results.visits if visit.study.is_visit), key=_urgency)
    legend = dict(zip(NAMES[1:], COLOURS[1:], strict=True))
    legend |= {"trace": overlay.TRACE, "internal os": overlay.INTERNAL_OS, "external os": overlay.EXTERNAL_OS}
    write_report(
        results.folder,
        "ultrasound/measure.html",
        title="Cervical length",
        notes=notes,
        counts=Counter(final.status for final in finals),
        short_count=len(short),
        judged=sum(final.measures.short is not None for final in measured),
        failed=[final for final in finals if final.status == FAILED],
        galleries={
            "Readers disagree": [final for final in others if final.status == DISPUTED],
            f"Short: {SHORT_MM:.0f} mm or less": short,
            "Refused, but may be open throughout": [final for final in finals if final.may_be_open],
            "Refused": [final for final in others if final.status == REFUSED and not final.may_be_open],
            "Measured": [final for final in others if final.status == MEASURED],
            "Rejected by a reviewer": [final for final in others if final.status == REJECTED],
        },
        cines=results.cines,
        visits=visits,
        patients=len({visit.patient for visit in visits} - {None}),
        to_review=sum(visit.study.summary.needs_review for visit in visits),
        short_visits=sum(visit.study.is_short for visit in visits),
        other_studies=len(results.visits) - len(visits),
        chart=Chart.of(visits),
        short_mm=SHORT_MM,
        overlay_of=_overlay,
        most=MAX_PER_SECTION,
        legend=legend,
        source=f"Segmented by the model “{model_name}”" if model_name else "Measured from the masks given",
    )


def _urgency(visit: Visit) -> tuple[bool, bool, float, float]:
    """Those that need review come first, short ones first within each kind, and then each patient's in order."""
    study = visit.study
    return not study.summary.needs_review, not study.is_short, visit.patient or math.inf, visit.number or math.inf


def _overlay(final: Final) -> str | None:
    has_overlay = "overlays" in final.record.outputs or not final.is_automatic
    return f"overlays/{output_name(final.record)}.png" if has_overlay else None
