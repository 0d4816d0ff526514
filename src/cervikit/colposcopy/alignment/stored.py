"""A sequence's result as its record holds it. The page reads these keys too, so none may be renamed.

Keys that an earlier release did not write are read with a default.
"""

from dataclasses import replace

from cervikit.colposcopy.alignment.results import DONE, FrameResult, MaskDigests, SequenceResult
from cervikit.colposcopy.lesions.result import Lesion, Lesions, Position
from cervikit.colposcopy.pictures.animation import StripLayout
from cervikit.colposcopy.whitening.result import CurvePoint, Measures, RegionSummary, Whitening
from cervikit.core.files import JsonObject
from cervikit.core.runs.records import Record
from cervikit.core.signature import Signature
from cervikit.core.tables.rows import views


def stored_values(result: SequenceResult) -> JsonObject:
    """The `values` of the result's record."""
    values: JsonObject = {"frames": [_stored_frame(frame) for frame in result.frames], "curves": [], "regions": []}
    if result.file_hashes is not None:
        values["file_hashes"] = result.file_hashes
    if result.animation:
        values |= {
            "method": result.method,
            "reference": result.reference,
            "size": result.size,
            "pixel_aspect": result.pixel_aspect,
            "every": result.every,
            "best_frame": result.best_frame,
            "swab_s": result.swab_s,
            "notes": result.notes,
            "times_from": result.times_from,
            "animation": [result.animation.count, result.animation.width, result.animation.height],
            "os": result.os,
            "lesions": _stored_lesions(result.lesions) if result.lesions else None,
            "no_lesions": result.no_lesions,
            "corrected": result.corrected,
            "signature": result.signature and result.signature.stored(),
            "reference_digest": result.reference_digest,
            "reference_file_hash": result.reference_file_hash,
            "masks": {name: [digests.file, digests.pixels] for name, digests in result.mask_digests.items()},
        }
    if result.whitening:
        values |= {
            "curves": [_stored_point(point) for point in result.whitening.curves],
            "regions": [_stored_region(region) for region in result.whitening.regions],
            "relative_to": result.whitening.relative_to,
            "time_unit": result.whitening.time_unit,
            "light_colour_from": result.whitening.light_colour_from,
            "needs_fixed_light": result.whitening.needs_fixed_light,
            "tops": result.map_tops,
        }
    if result.no_whitening:
        values["no_whitening"] = result.no_whitening
    return values


def read_result(record: Record) -> SequenceResult:
    values = record.values
    frames = [_read_frame(stored) for stored in values["frames"]]
    if record.status != DONE:
        return SequenceResult(
            name=record.file,
            status=record.status,
            reason=record.reason,
            frames=frames,
            file_hashes=values.get("file_hashes"),
        )
    width, height = values["size"]
    return SequenceResult(
        name=record.file,
        status=DONE,
        frames=frames,
        file_hashes=values.get("file_hashes"),
        method=values.get("method"),
        reference=values["reference"],
        size=(width, height),
        pixel_aspect=values.get("pixel_aspect", 1.0),
        every=values.get("every"),
        best_frame=values.get("best_frame"),
        swab_s=values.get("swab_s"),
        notes=values.get("notes", []),
        times_from=values["times_from"],
        animation=StripLayout(*values["animation"]),
        whitening=_read_whitening(values) if values["curves"] else None,
        no_whitening=values.get("no_whitening"),
        map_tops=values.get("tops", {}),
        os=(values["os"][0], values["os"][1]) if values.get("os") else None,
        lesions=_read_lesions(values["lesions"]) if values.get("lesions") else None,
        no_lesions=values.get("no_lesions"),
        corrected=values.get("corrected", []),
        signature=_read_signature(values),
        reference_digest=values.get("reference_digest"),
        reference_file_hash=values.get("reference_file_hash"),
        mask_digests={name: MaskDigests(*digests) for name, digests in values.get("masks", {}).items()},
    )


def _read_signature(values: JsonObject) -> Signature | None:
    """Release 0.4.0 signed no review."""
    is_reviewed = values.get("signature") or values.get("corrected")
    return Signature.from_stored(values.get("signature") or {}) if is_reviewed else None


def _read_whitening(values: JsonObject) -> Whitening:
    light_colour_from = values["light_colour_from"]
    return Whitening(
        curves=[_read_point(stored) for stored in values["curves"]],
        regions=[_read_region(stored) for stored in values["regions"]],
        relative_to=values["relative_to"],
        time_unit=values["time_unit"],
        light_colour_from=light_colour_from,
        # Release 0.2.0 gave curves in a light that it could not read, and named no source for its colour.
        needs_fixed_light=values.get("needs_fixed_light", not light_colour_from),
    )


def _stored_lesions(lesions: Lesions) -> JsonObject:
    return {
        "found": views(lesions.found),
        "overall": lesions.overall.view(),
        "background": lesions.background.view(),
        "curves": [_stored_point(point) for point in lesions.curves],
        "seen_share": lesions.seen_share,
    }


def _read_lesions(stored: JsonObject) -> Lesions:
    return Lesions(
        found=[Lesion.from_view(lesion) for lesion in stored["found"]],
        overall=Position.from_view(stored["overall"]),
        background=Measures.from_view(stored["background"]),
        curves=[_read_point(point) for point in stored["curves"]],
        seen_share=stored["seen_share"],
    )


def _stored_frame(frame: FrameResult) -> JsonObject:
    """Its columns, without those that a frame of its status lacks."""
    known = {column: value for column, value in frame.view().items() if value is not None}
    return known | {"time_s": frame.time_s, "own_time_s": frame.own_time_s}


def _read_frame(stored: JsonObject) -> FrameResult:
    return replace(FrameResult.from_view(stored), own_time_s=stored.get("own_time_s"))


def _stored_point(point: CurvePoint) -> JsonObject:
    return {
        "region": point.region,
        "frame": point.frame,
        "time": point.time,
        "whitening": point.whitening,
        "coverage": point.coverage,
        "baseline": point.baseline,
        "reason": point.reason,
    }


def _read_point(stored: JsonObject) -> CurvePoint:
    return CurvePoint(
        region=stored["region"],
        frame=stored["frame"],
        time=stored["time"],
        whitening=stored["whitening"],
        coverage=stored["coverage"],
        baseline=stored["baseline"],
        reason=stored.get("reason", ""),
    )


def _stored_region(summary: RegionSummary) -> JsonObject:
    return {"region": summary.region, **summary.measures.view(), "compared": summary.compared, "reason": summary.reason}


def _read_region(stored: JsonObject) -> RegionSummary:
    return RegionSummary(
        region=stored["region"],
        measures=Measures.from_view(stored),
        compared=stored.get("compared"),
        reason=stored.get("reason", ""),
    )
