"""Routes for measuring and reviewing ultrasound."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable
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
from cervikit.core.files import hash_file
from cervikit.core.image import encode_png
from cervikit.core.readers import read_frames
from cervikit.core.records import FAILED, Record
from cervikit.core.tables import table_text
from cervikit.ultrasound.finding import Finding, Stroke, Verdict
from cervikit.ultrasound.overlay import draw_classes
from cervikit.ultrasound.results import COLUMNS, Results
from cervikit.ultrasound.review_dataset import dataset_files
from cervikit.ultrasound.standards import standard_files
from cervikit.ultrasound.work_list import work_list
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
    """Applied in this order. Any change takes back an earlier verdict."""

    strokes: list[BrushStroke] = Field([], max_length=200)
    trace: Points | None = None
    ruler: Ruler | None = None
    verdict: Verdict | None = None


def _results(run: TheRun) -> Results:
    return run.read("ultrasound", Results)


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
        lambda progress: ultrasound.measure(run.inputs(), run.results, model=model, progress=progress, **given),
        given,
    )
    return run.describe()


@router.get("/runs/{run}/images")
def list_images(
    results: Opened, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> dict[str, Any]:
    """The work list, one entry for each file, with the doubtful ones first."""
    entries = work_list(results)
    return {
        "total": len(entries),
        "reviews": Counter(entry["review"] or "open" for entry in entries),
        "images": entries[offset : offset + limit],
    }


@router.get(_ITEM)
def read_image(run: TheRun, results: Opened, record: Item) -> dict[str, Any]:
    """The automatic result, the finding as it now stands, and for a cine each frame's length."""
    frames = (
        [other for other in results.records.values() if other.file == record.file]
        if record.values.get("in_sequence")
        else []
    )
    lengths = [
        {"key": other.key, "frame": other.frame}
        | {name: other.values.get(name) for name in ("time_s", "length_mm", "length_px")}
        | results.reviewed(other)
        for other in frames
    ]
    answer = {"key": record.key, "automatic": record.row(), "frames": lengths, "finding": None}
    try:
        finding = _finding(run, results, record)
    except Missing:
        return answer
    shape = finding.shape() if finding.corrected else None
    values = (shape.values if shape else {} if finding.corrected else record.values) | finding.values
    described = {
        "size": finding.painted.shape[::-1],
        "trace": None if finding.trace is None else finding.trace.round(3).tolist(),
    }
    described |= {"review": finding.state, "corrected": finding.corrected, "reason": finding.reason, "values": values}
    return answer | {"finding": described | {"scale_source": finding.scale and finding.scale.source}}


@router.post(f"{_ITEM}/review")
def review_image(run: TheRun, results: Opened, record: Item, edit: Edit) -> dict[str, Any]:
    """Correct, accept or reject. The review is on disk before the answer is sent."""
    with run.lock:
        finding = _finding(run, results, record)
        if edit.strokes:
            finding = finding.with_strokes(
                [Stroke(stroke.value, stroke.radius, stroke.points) for stroke in edit.strokes]
            )
        finding = finding.with_trace(edit.trace) if edit.trace else finding
        finding = finding.with_ruler(edit.ruler.ends, edit.ruler.mm) if edit.ruler else finding
        results.save(record, finding.with_verdict(edit.verdict) if "verdict" in edit.model_fields_set else finding)
    return read_image(run, results, record)


@router.delete(f"{_ITEM}/review")
def forget_review(run: TheRun, results: Opened, record: Item) -> dict[str, Any]:
    """Go back to the automatic result."""
    with run.lock:
        results.save(record, None)
    return read_image(run, results, record)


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
    finding = _finding(run, results, record)
    layer = draw_classes(finding.painted if (mask := finding.mask) is None else mask)
    return Response(cv2.imencode(".png", cv2.cvtColor(layer, cv2.COLOR_RGBA2BGRA))[1].tobytes(), media_type="image/png")


@router.get(f"{_ITEM}/standard.zip", response_class=Response)
def standard(run: TheRun, results: Opened, record: Item) -> Response:
    """FHIR and .seg.nrrd and, if the source is DICOM, SEG and SR. Those two carry its patient's identity."""
    source = _source(run, record)
    if record.values.get("study_key") and not source:
        raise CervikitError("DICOM output needs the source file; start `serve` with --inputs and the images' folder")
    files = standard_files(record, _finding(run, results, record), source)
    return _zipped(((kind.replace("/", "/cervix"), content) for kind, content in files.items()), "cervix.zip")


@router.get("/runs/{run}/measurements.csv", response_class=Response)
def table(results: Opened) -> Response:
    """The automatic results, with the reviews in the last columns."""
    return download(
        table_text(COLUMNS, results.rows()).encode(errors="backslashreplace"), "measurements.csv", "text/csv"
    )


@router.get("/runs/{run}/dataset.zip", response_class=Response)
def dataset(results: Opened) -> Response:
    """The accepted and corrected images, without names, for `ultrasound train`."""
    return _zipped(dataset_files(results), "dataset.zip")


def _zipped(files: Iterable[tuple[str, bytes]], name: str) -> Response:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for member, data in files:
            archive.writestr(zipfile.ZipInfo(member), data)
    return download(content.getvalue(), name, "application/zip")


def _finding(run: Run, results: Results, record: Record) -> Finding:
    if record.status == FAILED:
        raise Missing("this file could not be read, so there is nothing to review")
    return results.finding(record, None if record.outputs else _original(run, record).shape[1::-1])


def _source(run: Run, record: Record) -> Path | None:
    """The very file that was measured, known by its content."""
    tail = record.file.rpartition("/")[2]
    paths = (source.path for source in run.inputs() if source.name.rpartition("/")[2] == tail)
    return next((path for path in paths if hash_file(path) == record.content_hash), None)


def _original(run: Run, record: Record) -> np.ndarray:
    try:
        if source := _source(run, record):
            return next(islice(read_frames(source), record.frame, None)).image().pixels
    except CervikitError as error:
        raise Missing(str(error)) from error
    raise Missing("these results have no picture of this image; start `serve` with --inputs")
