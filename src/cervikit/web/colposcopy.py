"""Routes for aligning a sequence and looking at its whitening."""

from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse
from pydantic import Field

from cervikit import colposcopy
from cervikit.colposcopy.alignment.file_hashes import recorded_hashes
from cervikit.colposcopy.alignment.job import Plan, open_reference
from cervikit.colposcopy.commands.align import COMMAND
from cervikit.colposcopy.photo import as_rgb, fitted_size, resized, size_of
from cervikit.colposcopy.pictures import draw_curves, encode_jpeg
from cervikit.colposcopy.sequence import find_sequences, hash_if_readable
from cervikit.colposcopy.whitening.curves import measure_curve, on_grid, open_stack
from cervikit.core.errors import CervikitError
from cervikit.core.images.readers import read_frames
from cervikit.core.runs.folder import read_records
from cervikit.core.runs.progress import Progress
from cervikit.core.runs.records import Record
from cervikit.core.tables.writing import table_text
from cervikit.web.common import Body, Space, TheRun
from cervikit.web.workspace import Missing, Run

router = APIRouter(prefix="/api/runs/{run}", tags=["colposcopy"])
_SEQUENCE = "/sequences/{key}"
_SHOWN_AREA, _GRID_AREA, _SPOT = 1400 * 1050, 512 * 384, 0.025


class AlignOptions(Body):
    """`interval` is for photos that have no times of their own."""

    reference: int | None = None
    every: float | None = None
    interval: float | None = None
    baseline: int | None = None
    acid_time: float | None = None
    fixed_light: bool | None = None


class Region(Body):
    """In the reference's pixels: one point for a small spot, or three or more for an outline.

    `frame` is the one that it was drawn on, which must be aligned.
    """

    points: Annotated[list[tuple[float, float]], Field(min_length=1, max_length=5000)]
    frame: int | None = None


def _records(run: TheRun) -> dict[str, Record]:
    return run.read("colposcopy", lambda folder: {record.key: record for record in read_records(folder, COMMAND)})


Records = Annotated[dict[str, Record], Depends(_records)]


def _record(key: str, records: Records) -> Record:
    if key not in records:
        raise Missing("there is no such sequence in these results")
    return records[key]


Sequence = Annotated[Record, Depends(_record)]


@router.post("/align", status_code=202)
def align(run: TheRun, options: AlignOptions, workspace: Space) -> dict[str, Any]:
    """Start aligning: the uploaded photos are one sequence, and each video is another."""
    if run.instrument != "colposcopy":
        raise CervikitError("this upload is not for colposcopy")
    given = options.model_dump()
    chosen: dict[str, Any] = given | {"interval": None, "fallback_interval": options.interval}
    settings = colposcopy.Options(**chosen)
    if len({source.name.rpartition("/")[0] for source in run.inputs()}) > 1:
        raise CervikitError(
            "these files are from several folders; drop in one sequence at a time, or use the command line"
        )

    def work(progress: Progress) -> None:
        # Other options on the page are meant to replace the results, but a reference that is no use must leave them.
        if settings.reference is not None:
            for sequence in find_sequences(run.inputs()):
                open_reference(Plan(sequence), settings)
        colposcopy.align(run.inputs(), run.results, prune=True, progress=progress, **chosen)

    workspace.start(run, work, given)
    return run.describe()


@router.get("/sequences")
def list_sequences(records: Records) -> list[dict[str, Any]]:
    return [{"key": key, "name": record.file, "status": record.status} for key, record in records.items()]


@router.get(_SEQUENCE)
def read_sequence(run: TheRun, record: Sequence) -> dict[str, Any]:
    curves = record.values["curves"]
    file_hashes = _file_hashes(run, record)
    return record.row() | {
        "chart": draw_curves(curves, record.values) if curves else None,
        "has_originals": any(run.original(content, name) for name, content in file_hashes.items()),
    }


@router.get(f"{_SEQUENCE}/frames/{{frame}}/{{kind}}.jpg", response_class=Response)
def read_frame(run: TheRun, record: Sequence, frame: int, kind: Literal["original", "aligned"]) -> Response:
    row: dict[str, Any] = next((row for row in record.values["frames"] if row["frame"] == frame), {})
    name = f"{record.file}/aligned/{row.get('output')}.png"
    if kind == "aligned" and name in record.outputs:
        pixels = as_rgb(run.results / name)
    elif kind == "original" and (path := _original(run, record, row.get("file", ""))):
        frames = read_frames(path)
        first = next(frames)
        pixels = as_rgb(
            (next(islice(frames, frame - 1, None)) if first.in_sequence and frame else first).image().pixels
        )
    else:
        raise Missing(f"there is no {kind} picture of this frame")
    size = fitted_size(size_of(pixels), min(_SHOWN_AREA, pixels.shape[0] * pixels.shape[1]))
    return Response(encode_jpeg(resized(pixels, size)), media_type="image/jpeg")


@router.get(f"{_SEQUENCE}/maps/{{name}}.jpg", response_class=Response)
def read_map(run: TheRun, record: Sequence, name: Literal["peak", "time_to_peak", "area", "decay"]) -> Response:
    if (output := f"{record.file}/maps/{name}.jpg") not in record.outputs:
        raise Missing("this sequence has no whitening maps")
    return FileResponse(run.results / output, media_type="image/jpeg")


@router.post(f"{_SEQUENCE}/curve")
def read_curve(run: TheRun, record: Sequence, region: Region) -> dict[str, Any]:
    """A region's whitening in each frame, beside the whole cervix's."""
    cervix = [row for row in record.values["curves"] if row["region"] == "cervix"]
    if not cervix:
        raise CervikitError("this sequence has no whitening curves")
    aligned = {row["frame"] for row in record.values["frames"] if row.get("output")}
    if region.frame is not None and region.frame not in aligned:
        raise CervikitError("this frame is not aligned, so no place in it has a curve")
    grid = fitted_size(record.values["size"], _GRID_AREA)
    points = np.rint(np.clip(np.divide(region.points, record.values["size"]), -1, 2) * grid).astype(np.int32)
    mask = np.zeros(grid[::-1], np.uint8)
    if len(points) < 3:
        radius = _SPOT * grid[0]
        axes = (round(radius), round(radius * record.values.get("pixel_aspect", 1)))
        cv2.ellipse(mask, points[0].tolist(), axes, 0, 0, 360, (1,), cv2.FILLED)
    else:
        cv2.fillPoly(mask, [points], (1,))
    stack = open_stack(run.results / record.file)
    values = measure_curve(stack, on_grid(mask, size_of(stack[0]))).whitening
    if all(value is None for value in values):
        raise CervikitError(
            "nothing can be measured there: it is outside the cervix, in glare, or too dark. Choose another place"
        )
    rows = [
        {"region": "your region", "frame": row["frame"], "time": row["time"], "whitening": value}
        for row, value in zip(cervix, values, strict=True)
    ]
    return {"curve": rows, "chart": draw_curves(cervix + rows, record.values), "csv": table_text(list(rows[0]), rows)}


def _original(run: Run, record: Record, name: str) -> Path | None:
    """The very file that a frame was made from. Another patient's may have its name."""
    content_hash = _file_hashes(run, record).get(name)
    return run.original(content_hash, name) if content_hash else None


def _file_hashes(run: Run, record: Record) -> dict[str, str]:
    return recorded_hashes(record, run.inputs(), _hash_of)


def _hash_of(path: Path) -> str:
    try:
        return _hash_of_version(path, path.stat().st_mtime_ns)
    except OSError:
        return ""


@cache
def _hash_of_version(path: Path, _modified: int) -> str:
    return hash_if_readable(path)
