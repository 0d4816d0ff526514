"""Routes for measuring and reviewing ultrasound."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field

from cervikit import ultrasound
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import encode_png
from cervikit.core.images.readers import read_frames
from cervikit.core.runs.records import FAILED, Record
from cervikit.core.tables.writing import table_text
from cervikit.ultrasound.formats.overlay import draw_classes
from cervikit.ultrasound.formats.standards import standard_files
from cervikit.ultrasound.measurement.caliper import length_text
from cervikit.ultrasound.results.reviewable import Results
from cervikit.ultrasound.results.standard_files import NEEDS_SOURCE, find_origin
from cervikit.ultrasound.results.tables import COLUMNS, review_values
from cervikit.ultrasound.results.training_set import dataset_files
from cervikit.ultrasound.results.work_list import Entry, work_list
from cervikit.ultrasound.review.final import MEASURED, Final
from cervikit.ultrasound.review.finding import Finding, Stroke, Verdict
from cervikit.ultrasound.review.record_values import output_name
from cervikit.ultrasound.segmentation.echo_texture import NOT_ULTRASOUND
from cervikit.web.common import FILE_BODY, Body, Space, TheRun, download, received
from cervikit.web.workspace import Missing, Run

router = APIRouter(prefix="/api", tags=["ultrasound"])
_ITEM = "/runs/{run}/images/{key}"
Points = Annotated[list[tuple[float, float]], Field(min_length=1, max_length=5000)]


class MeasureOptions(Body):
    mm_per_pixel: float | None = None
    uterus: Literal["left", "right"] | None = None


class BrushStroke(Body):
    value: int
    radius: float
    points: Points


class Ruler(Body):
    ends: Points
    mm: float


class Edit(Body):
    """Applied in this order. Any change takes back an earlier verdict.

    With the `revision` that came with the image, the edit is refused if someone else has changed the image since.
    """

    strokes: list[BrushStroke] = Field([], max_length=200)
    trace: Points | None = None
    trace_from_mask: bool = False
    ruler: Ruler | None = None
    verdict: Verdict | None = None
    whole_cine: bool = False
    revision: str | None = None


def _results(run: TheRun) -> Results:
    results = run.read("ultrasound", Results)
    with run.lock:
        results.refresh()  # another server may be saving reviews in the same folder
    return results


Opened = Annotated[Results, Depends(_results)]


def _record(key: str, results: Opened) -> Record:
    if key not in results.records:
        raise Missing("there is no such image in these results")
    return results.records[key]


Item = Annotated[Record, Depends(_record)]


@router.post("/ultrasound/measure", openapi_extra=FILE_BODY)
async def measure_one(
    request: Request, mm_per_pixel: float | None = None, uterus: Literal["left", "right"] | None = None
) -> dict[str, Any]:
    """Measure one image or single-frame DICOM file. Nothing is kept."""

    def measure(path: Path) -> dict[str, Any]:
        if (frame := next(read_frames(path))).in_sequence:
            raise CervikitError("this file has several frames; upload it to a run instead")
        result = ultrasound.measure_image(frame.image(), mm_per_pixel, model=request.app.state.model, uterus=uterus)
        trace = None if result.trace is None else result.trace.round(2).tolist()
        return {"status": result.status, "reason": result.reason, "length_mm": None} | result.values | {"trace": trace}

    async with received(request, "") as path:
        return await run_in_threadpool(measure, path)


@router.post("/runs/{run}/measure", status_code=202)
def measure_run(run: TheRun, options: MeasureOptions, workspace: Space, request: Request) -> dict[str, Any]:
    """Start measuring the uploaded files."""
    if run.instrument != "ultrasound":
        raise CervikitError("this upload is not for ultrasound")
    given, model = options.model_dump(), request.app.state.model.folder.path
    workspace.start(
        run,
        lambda progress: ultrasound.measure(run.found(), run.results, model=model, progress=progress, **given),
        given,
    )
    return run.describe()


@router.get("/runs/{run}/images")
def list_images(
    results: Opened, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> dict[str, Any]:
    """The work list, one entry for each file, with the doubtful ones first."""
    summaries = work_list(results)
    return {
        "total": len(summaries),
        "reviews": _count_reviews(results),
        "images": [asdict(Entry.of(summary)) for summary in summaries[offset : offset + limit]],
    }


@router.get(_ITEM)
def read_image(run: TheRun, results: Opened, record: Item) -> dict[str, Any]:
    """The automatic result, the finding as it now stands, its file's entry in the work list, and a cine's frames."""
    with run.lock:
        final = results.final(record)
        summary = results.summaries[record.file]
        try:
            finding = _described(final, _finding(run, results, record)) | {"lines": _lines(results, final)}
        except Missing:
            finding = None
        return {
            "key": record.key,
            "revision": final.revision,
            "automatic": record.row() | {"length_text": length_text(record.values)},
            "finding": finding,
            "entry": asdict(Entry.of(summary)),
            "reviews": _count_reviews(results),
            "frames": list(map(_frame, summary.frames)) if record.values.get("in_sequence") else [],
        }


@router.post(f"{_ITEM}/review")
def review_image(run: TheRun, results: Opened, record: Item, edit: Edit) -> dict[str, Any]:
    """Correct, accept or reject. The review is on disk, and in every output, before the answer is sent."""
    with run.lock:
        finding = _finding(run, results, record)
        if edit.strokes:
            strokes = [Stroke(stroke.value, stroke.radius, stroke.points) for stroke in edit.strokes]
            finding = finding.with_strokes(strokes)
        if edit.trace:
            finding = finding.with_trace(edit.trace)
        if edit.trace_from_mask:
            finding = finding.with_masks_trace()
        if edit.ruler:
            finding = finding.with_ruler(edit.ruler.ends, edit.ruler.mm)
        if "verdict" in edit.model_fields_set:
            finding = finding.with_verdict(edit.verdict, whole_cine=edit.whole_cine)
        problems = results.save(record, finding, revision=edit.revision, source=partial(_source, run))
        return read_image(run, results, record) | {"problems": problems}


@router.delete(f"{_ITEM}/review")
def forget_review(run: TheRun, results: Opened, record: Item, revision: str | None = None) -> dict[str, Any]:
    """Go back to the automatic result."""
    with run.lock:
        problems = results.save(record, None, revision=revision, source=partial(_source, run))
        return read_image(run, results, record) | {"problems": problems}


@router.get(f"{_ITEM}/picture.png", response_class=Response)
def picture(run: TheRun, results: Opened, record: Item) -> Response:
    if "scan-areas" in record.outputs or not _source(run, record):
        if (path := results.picture(record)) is None:
            raise Missing("these results have no picture of this image; start `serve` with --inputs")
        return FileResponse(path, media_type="image/png")
    return Response(encode_png(_original(run, record)), media_type="image/png")


@router.get(f"{_ITEM}/mask.png", response_class=Response)
def mask(run: TheRun, results: Opened, record: Item) -> Response:
    """The mask in colour, to lay over the picture."""
    layer = draw_classes(_finding(run, results, record).shown_mask)
    return Response(cv2.imencode(".png", cv2.cvtColor(layer, cv2.COLOR_RGBA2BGRA))[1].tobytes(), media_type="image/png")


@router.get(f"{_ITEM}/standard.zip", response_class=Response)
def standard(run: TheRun, results: Opened, record: Item) -> Response:
    """FHIR and .seg.nrrd and, if the source is DICOM, SEG and SR. Those two carry its patient's identity."""
    if results.final(record).status != MEASURED:
        raise CervikitError("this image has no length to hand on")
    origin = find_origin(results, record, partial(_source, run)) if record.model_hash else None
    if not origin and results.is_dicom_image(record):
        raise CervikitError(NEEDS_SOURCE)
    files = standard_files(record, _finding(run, results, record), origin)
    return _zipped(((kind.replace("/", "/cervix"), content) for kind, content in files.items()), "cervix.zip")


@router.get("/runs/{run}/measurements.csv", response_class=Response)
def table(results: Opened) -> Response:
    """The automatic results, with the final ones and the reviews in the last columns."""
    return download(
        table_text(COLUMNS, results.rows()).encode(errors="backslashreplace"), "measurements.csv", "text/csv"
    )


@router.get("/runs/{run}/dataset.zip", response_class=Response)
def dataset(results: Opened) -> Response:
    """The accepted and corrected images, without names, for `ultrasound train`."""
    return _zipped(dataset_files(results), "dataset.zip")


def _count_reviews(results: Results) -> Counter[str]:
    return Counter(summary.shown.state or "open" for summary in results.summaries.values())


def _frame(final: Final) -> dict[str, Any]:
    record = final.record
    automatic = {name: record.values.get(name) for name in ("time_s", "caliper_mm", "length_mm", "length_px")}
    finals = {"final_caliper_mm": final.caliper_mm, "final_length_px": final.length_px}
    return {"key": record.key, "frame": record.frame} | automatic | finals | review_values(final)


def _described(final: Final, finding: Finding) -> dict[str, Any]:
    """A rejected image keeps its trace on the page, so that the reviewer can think again."""
    if final.is_automatic or not finding.state:
        values = dict(final.record.values)
    else:
        shape = finding.shape()
        values = (shape.values if shape else {}) | finding.values
    return {
        "size": finding.painted.shape[::-1],
        "trace": None if finding.trace is None else finding.trace.round(3).tolist(),
        "own_review": final.review is not None,
        "by_hand": finding.hand_trace is not None,
        "mask_fits": finding.mask is not None,
        "review": "rejected" if final.status == "rejected" else finding.state,
        "corrected": finding.corrected,
        "reason": finding.reason,
        "values": values,
        "length_text": length_text(values),
        "scale_source": finding.scale and finding.scale.source,
    }


def _lines(results: Results, final: Final) -> dict[str, Any]:
    """The line behind each distance, in pixels."""
    path = results.folder / "geometry" / f"{output_name(final.record)}.json"
    if final.status != MEASURED or not path.exists():
        return {}
    geometry = json.loads(path.read_bytes())
    spacing = geometry["mm_per_pixel"] or 1
    return {name: (np.array(line) / spacing).round(2).tolist() for name, line in geometry["lines"].items()}


def _zipped(files: Iterable[tuple[str, bytes]], name: str) -> Response:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for member, data in files:
            archive.writestr(zipfile.ZipInfo(member), data)
    return download(content.getvalue(), name, "application/zip")


def _finding(run: Run, results: Results, record: Record) -> Finding:
    if record.status == FAILED:
        raise Missing("this file could not be read, so there is nothing to review")
    needs_size = not record.outputs and not results.final(record).review
    return results.finding(record, _original(run, record).shape[1::-1] if needs_size else None)


def _source(run: Run, record: Record) -> Path | None:
    """The very file that was measured, known by its content."""
    return run.original(record.content_hash, record.file)


def _original(run: Run, record: Record) -> np.ndarray:
    if record.reason == NOT_ULTRASOUND:
        raise Missing("this is not an ultrasound image, so it is not shown")
    try:
        if source := _source(run, record):
            return next(islice(read_frames(source), record.frame, None)).image().pixels
    except CervikitError as error:
        raise Missing(str(error)) from error
    raise Missing("these results have no picture of this image; start `serve` with --inputs")
