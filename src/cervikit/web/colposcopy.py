"""Routes for aligning a sequence, and for its frames and maps."""

from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from cervikit import colposcopy
from cervikit.colposcopy.alignment.networks import Networks
from cervikit.colposcopy.alignment.plan import Plan
from cervikit.colposcopy.alignment.reference_frame import open_reference
from cervikit.colposcopy.alignment.results import FrameResult
from cervikit.colposcopy.photo import as_rgb, fitted_size, resized, size_of
from cervikit.colposcopy.pictures.thumbnail import encode_jpeg
from cervikit.colposcopy.sequence import find_sequences
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.images.readers import read_frames
from cervikit.core.runs.progress import Progress
from cervikit.web import colposcopy_review
from cervikit.web.colposcopy_sequences import SEQUENCE, Records, Sequence, describe, file_hashes
from cervikit.web.common import Body, Reader, Space, TheRun
from cervikit.web.runs import Missing

router = APIRouter(prefix="/api/runs/{run}", tags=["colposcopy"])
router.include_router(colposcopy_review.router)
_MAX_SHOWN_AREA = 1400 * 1050  # pixels


class AlignOptions(Body):
    """`interval` is for photos that have no times of their own."""

    reference: int | None = None
    every: float | None = None
    interval: float | None = None
    baseline: int | None = None
    acid_time: float | Literal["swab"] | None = None
    fixed_light: bool | None = None


@router.post("/align", status_code=202)
def align(run: TheRun, options: AlignOptions, workspace: Space) -> JsonObject:
    """Start aligning: the uploaded photos are one sequence, and each video is another."""
    if run.instrument != "colposcopy":
        raise CervikitError("this upload is not for colposcopy")
    checked = colposcopy.Options(
        reference=options.reference,
        every=options.every,
        fallback_interval=options.interval,
        baseline=options.baseline,
        acid_time=options.acid_time,
        fixed_light=bool(options.fixed_light),
    )
    folders = {source.name.rpartition("/")[0] for source in run.inputs()}
    if len(folders) > 1:
        raise CervikitError(
            "these files are from several folders; drop in one sequence at a time, or use the command line"
        )

    def work(progress: Progress) -> None:
        # Other options on the page are meant to replace the results, but a reference that is no use must leave them.
        if checked.reference is not None:
            for sequence in find_sequences(run.found()):
                open_reference(Plan(sequence), checked, Networks())
        colposcopy.align(
            run.found(),
            run.results,
            reference=checked.reference,
            every=checked.every,
            fallback_interval=checked.fallback_interval,
            baseline=checked.baseline,
            acid_time=checked.acid_time,
            fixed_light=checked.fixed_light,
            prune=True,
            progress=progress,
        )

    workspace.start(run, work, options.model_dump())
    return run.describe()


@router.get("/sequences")
def list_sequences(records: Records) -> list[JsonObject]:
    return [{"key": key, "name": record.file, "status": record.status} for key, record in records.items()]


@router.get(SEQUENCE)
def read_sequence(run: TheRun, sequence: Sequence, reader: Reader) -> JsonObject:
    """The final result with its outlines, every reader's review, and this reader's regions."""
    with run.lock:
        return describe(run, sequence, reader)


@router.get(f"{SEQUENCE}/frames/{{frame}}/{{kind}}.jpg", response_class=Response)
def read_frame(run: TheRun, sequence: Sequence, frame: int, kind: Literal["original", "aligned"]) -> Response:
    """In its true shape, with square pixels."""
    result = next((result for result in sequence.result.frames if result.frame == frame), None)
    picture = None
    if result:
        picture = _aligned(sequence, result) if kind == "aligned" else _original(run, sequence, result)
    if picture is None:
        raise Missing(f"there is no {kind} picture of this frame")
    return Response(encode_jpeg(picture), media_type="image/jpeg")


@router.get(f"{SEQUENCE}/maps/{{name}}.jpg", response_class=Response)
def read_map(sequence: Sequence, name: Literal["peak", "time_to_peak", "area", "decay"]) -> Response:
    output = f"{sequence.record.file}/maps/{name}.jpg"
    if output not in sequence.record.outputs:
        raise Missing("this sequence has no whitening maps")
    return FileResponse(sequence.results / output, media_type="image/jpeg")


def _aligned(sequence: Sequence, frame: FrameResult) -> Array | None:
    output = f"{sequence.record.file}/aligned/{frame.output}.png"
    if output not in sequence.record.outputs:
        return None
    return _as_shown(as_rgb(sequence.results / output), sequence.result.pixel_aspect)


def _original(run: TheRun, sequence: Sequence, frame: FrameResult) -> Array | None:
    """From the very file that the frame was made from. Another patient's may have its name."""
    content_hash = file_hashes(run, sequence).get(frame.file)
    path = run.original(content_hash, frame.file) if content_hash else None
    if path is None:
        return None
    for picture in read_frames(path):
        if not picture.in_sequence or picture.index == frame.frame:
            return _as_shown(as_rgb(picture.image().pixels), picture.pixel_aspect)
    return None


def _as_shown(pixels: Array, pixel_aspect: float) -> Array:
    width, height = size_of(pixels)
    area = min(_MAX_SHOWN_AREA, width * pixel_aspect * height)
    return resized(pixels, fitted_size((width, height), area, pixel_aspect=pixel_aspect))
