"""Routes for measuring ultrasound, settling disagreements and handing results on. A blind reader has none of them."""

import io
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from cervikit import ultrasound
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.images.image import encode_png
from cervikit.core.images.readers import read_frames
from cervikit.core.tables.writing import table_text
from cervikit.ultrasound.results.standard_files import NEEDS_SOURCE, files_of_image, find_origin
from cervikit.ultrasound.results.tables import MeasurementRow
from cervikit.ultrasound.results.training_set import TrainingSet
from cervikit.ultrasound.review.author import Author, Role
from cervikit.ultrasound.review.final import MEASURED
from cervikit.ultrasound.review.finding import Verdict
from cervikit.web.common import FILE_BODY, Body, Space, TheRun, download, download_name, received
from cervikit.web.runs import Missing
from cervikit.web.ultrasound_desk import QuickDesk, TheDesk
from cervikit.web.ultrasound_review import IMAGE, Revised, Ruler, changed

router = APIRouter(prefix="/api", tags=["ultrasound"])


class MeasureOptions(Body):
    mm_per_pixel: float | None = None
    override_scale: bool = False
    uterus: Literal["left", "right"] | None = None


class Settlement(Revised):
    """With a `reader`, her reading in that `role` is taken over. Otherwise it is the finding of this server's reader.

    `revision` is the image's `readings_revision`.
    """

    verdict: Verdict = "accepted"
    reader: str | None = None
    role: Role = "open"


@router.post("/ultrasound/measure", openapi_extra=FILE_BODY)
async def measure_one(
    request: Request, mm_per_pixel: float | None = None, uterus: Literal["left", "right"] | None = None
) -> JsonObject:
    """Measure one image or single-frame DICOM file. Nothing is kept."""

    def measure(path: Path) -> JsonObject:
        if (frame := next(read_frames(path))).in_sequence:
            raise CervikitError("this file has several frames; upload it to a run instead")
        result = ultrasound.measure_image(frame.image(), mm_per_pixel, model=request.app.state.model, uterus=uterus)
        trace = None if result.trace is None else result.trace.round(2).tolist()
        return {"status": result.status, "reason": result.reason, "length_mm": None} | result.values | {"trace": trace}

    async with received(request, "") as path:
        return await run_in_threadpool(measure, path)


@router.post("/runs/{run}/measure", status_code=202)
def measure_run(run: TheRun, options: MeasureOptions, workspace: Space, request: Request) -> JsonObject:
    """Start measuring the uploaded files. With `override_scale`, `mm_per_pixel` is also for those with a scale."""
    if run.instrument != "ultrasound":
        raise CervikitError("this upload is not for ultrasound")
    if options.override_scale and options.mm_per_pixel is None:
        raise CervikitError("to replace the files' own scales, give the millimetres per pixel")
    given = options.model_dump()
    model = request.app.state.model.folder.path
    workspace.start(
        run,
        lambda progress: ultrasound.measure(
            run.found(), run.results, model=model, prune=True, progress=progress, **given
        ),
        given,
    )
    return run.describe()


@router.post(f"{IMAGE}/ruler")
def try_ruler(desk: TheDesk, key: str, ruler: Ruler) -> JsonObject:
    """The height of a pixel by this ruler, if the cervix could be of that size. Nothing is saved."""
    with desk.run.lock:
        scale = desk.finding(desk.record(key)).with_ruler(ruler.ends, ruler.mm).scale
    return {"mm_per_pixel": scale and scale.y}


@router.get(f"{IMAGE}/original.png", response_class=Response)
def original(desk: QuickDesk, key: str) -> Response:
    """The whole screen, with its depth ticks, calipers and any name."""
    return Response(encode_png(desk.original(desk.record(key))), media_type="image/png")


@router.post(f"{IMAGE}/settlement")
def settle(desk: TheDesk, key: str, settlement: Settlement) -> JsonObject:
    """Give the file its final result where readers disagree. Their own readings stay."""
    record = desk.record(key)
    results = desk.results
    with desk.run.lock:
        if settlement.reader is None:
            frame = record
            finding = desk.finding(record)
        elif reading := results.consensus[record.file].reading_of(Author.of(settlement.reader, settlement.role)):
            frame = reading.summary.shown.record
            finding = reading.summary.shown.finding(results.automatic)
        else:
            raise Missing("that reader has no such reading of this image")
        finding = finding.with_verdict(settlement.verdict, whole_cine=settlement.verdict == "rejected")
        return changed(desk, record, partial(results.settle, frame, finding, revision=settlement.revision))


@router.delete(f"{IMAGE}/settlement")
def withdraw_settlement(desk: TheDesk, key: str, revision: str | None = None) -> JsonObject:
    """Only the reader's own."""
    record = desk.record(key)
    return changed(desk, record, partial(desk.results.settle, record, None, revision=revision))


@router.get(f"{IMAGE}/standard.zip", response_class=Response)
def standard(desk: TheDesk, key: str) -> Response:
    """Of the final result: FHIR and Slicer's files and, from DICOM, SEG and SRs. Those carry the patient's identity."""
    record = desk.record(key)
    results = desk.results
    with desk.run.lock:
        if results.final(record).status != MEASURED:
            raise CervikitError("this image has no final length to hand on")
        origin = find_origin(results, record, desk.source) if record.model_hash else None
        if not origin and results.final(record).automatic.is_dicom_image:
            raise CervikitError(NEEDS_SOURCE)
        files = files_of_image(results, record, origin)
    what = f"frame {record.frame}" if results.final(record).automatic.facts.in_sequence else "files"
    members = ((kind.replace("/", "/cervix"), content) for kind, content in files.items())
    return _zipped(members, download_name(record.file, what, "zip"))


@router.get("/runs/{run}/measurements.csv", response_class=Response)
def table(desk: TheDesk) -> Response:
    """The automatic results, with the final ones and the reviews in the last columns."""
    with desk.run.lock:
        text = table_text(MeasurementRow.columns(), desk.results.rows())
    return download(text.encode(errors="backslashreplace"), download_name(desk.run, "measurements", "csv"), "text/csv")


@router.get("/runs/{run}/dataset")
def describe_dataset(desk: TheDesk) -> JsonObject:
    """What dataset.zip would hold, and why other reviewed images are left out."""
    with desk.run.lock:
        training_set = TrainingSet.of(desk.results)
    return {
        "images": len(training_set.examples),
        "corrected": training_set.corrected,
        "patients": training_set.patients,
        "without_patient": training_set.without_patient,
        "left_out": training_set.left_out,
    }


@router.get("/runs/{run}/dataset.zip", response_class=Response)
def dataset(desk: TheDesk) -> Response:
    """The accepted images, without names, for `ultrasound train`."""
    with desk.run.lock:
        training_set = TrainingSet.of(desk.results)
    # The set is made to be shared, and a run's title may be a patient's name.
    return _zipped(training_set.files(), download_name(None, "training set", "zip"))


def _zipped(files: Iterable[tuple[str, bytes]], name: str) -> Response:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for member, data in files:
            archive.writestr(zipfile.ZipInfo(member), data)
    return download(content.getvalue(), name, "application/zip")
