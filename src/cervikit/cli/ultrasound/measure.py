"""`cervikit ultrasound measure`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from cervikit.cli import options
from cervikit.cli.options import parse_scale

if TYPE_CHECKING:
    from cervikit.ultrasound.results.tables import MeasurementRow, StudyRow


def measure(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images, DICOM files, videos, or folders of them.")
    ],
    out: options.Out,
    mm_per_pixel: options.MmPerPixel = None,
    scales: options.Scales = None,
    override_scale: Annotated[
        bool, Option("--override-scale", help="Use your scale even where a file has one.")
    ] = False,
    from_masks: Annotated[bool, Option("--from-masks", help="The inputs are masks; no model is used.")] = False,
    classes: options.Classes = None,
    model: options.Model = None,
    method: Annotated[
        Literal["default", "paper"], Option(help="How the canal is traced. The paper's algorithm is for comparisons.")
    ] = "default",
    uterus: Annotated[
        Literal["left", "right"] | None, Option(help="Its side of the image. Default: detect it.")
    ] = None,
    visits: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Visits by file: the columns file, patient, date and gestational_age."),
    ] = None,
    identify: Annotated[
        bool, Option("--identify", help="Add patient_id, study_date and accession to studies.csv.")
    ] = False,
    dicom: Annotated[bool, Option("--dicom", help="Also write DICOM SEG and SR, FHIR and .seg.nrrd.")] = False,
    salt_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="A secret that makes patient keys equal across runs.", exists=True, dir_okay=False),
    ] = None,
    prune: options.Prune = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Segment each image and measure its cervix."""
    from cervikit import ultrasound

    run = ultrasound.measure(
        inputs,
        out,
        mm_per_pixel=parse_scale(mm_per_pixel),
        scales=scales,
        override_scale=override_scale,
        from_masks=from_masks,
        classes=classes,
        model=model,
        method=method,
        uterus=uterus,
        visits=visits,
        identify=identify,
        dicom=dicom,
        prune=prune,
        salt=salt_file.read_bytes() if salt_file else None,
        scheduler=scheduler,
        progress=True,
    )
    rows = run.measurements
    failures = [f"{row.file}: {row.reason}" for row in rows if row.status == "failed"] + run.export_failures
    if len(rows) == 1 and not failures:
        print(_one_result(rows[0]))
    tally = _tally(rows) + _visits_tally(run.study_summaries)
    options.finish(out, tally, notes=run.notes, failures=failures)


def _one_result(row: "MeasurementRow") -> str:
    from cervikit.ultrasound.measurement.caliper import length_text

    final = row.final
    if row.final_status == "rejected":
        return "Rejected by a reviewer"
    if row.final_status == "disputed":
        return "No length until the readers' disagreement is settled"
    if row.final_status != "measured":
        return f"Refused: {row.reason or 'it has no length as it was reviewed'}"
    if final.caliper_mm is None:
        return f"{final.length_px:.0f} pixels (no scale)"
    return f"{length_text(final.caliper_mm, final.length_px)} by calipers ({final.length_mm:.1f} mm traced)"


def _tally(rows: Sequence["MeasurementRow"]) -> str:
    """Of the final results, as in the report."""
    counts = Counter(row.final_status for row in rows)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("measured", "refused", "failed"))
    for status in ("rejected", "disputed"):
        if counts[status]:
            tally += f", {counts[status]} {status}"
    if reviewed := sum(row.reviewed is not None for row in rows):
        tally += f"; {reviewed} reviewed"
    if short := sum(bool(row.final.short) for row in rows):
        tally += f"; {short} short"
    return tally


def _visits_tally(studies: Sequence["StudyRow"]) -> str:
    if len(studies) < 2:
        return ""
    to_review = sum(study.summary.needs_review for study in studies)
    return f"\n{len(studies)} studies in studies.csv, {to_review} of them to review"
