"""Routes for aligning a sequence and looking at its whitening."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse
from pydantic import Field

from cervikit import colposcopy
from cervikit.colposcopy.photo import fitted_size, resized, size_of
from cervikit.colposcopy.pictures import draw_curves, encode_jpeg
from cervikit.colposcopy.registration import as_rgb
from cervikit.colposcopy.run import COMMAND
from cervikit.core.errors import CervikitError
from cervikit.core.readers import read_frames
from cervikit.core.records import Record
from cervikit.core.run_folder import read_records
from cervikit.core.tables import table_text
from cervikit.web.common import Body, Space, TheRun
from cervikit.web.workspace import Missing

router = APIRouter(prefix="/api/runs/{run}", tags=["colposcopy"])
_SEQUENCE = "/sequences/{key}"
_SHOWN_AREA, _GRID_AREA, _SPOT = 1400 * 1050, 512 * 384, 0.025


class AlignOptions(Body):
    reference: int | None = None
    every: float | None = None
    interval: float | None = None
    baseline: int | None = None
    acid_time: float | None = None


class Region(Body):
    """In the reference's pixels: one point for a small spot, or three or more for an outline."""

    points: Annotated[list[tuple[float, float]], Field(min_length=1, max_length=5000)]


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
    colposcopy.Options(**given)
    if len({source.name.rpartition("/")[0] for source in run.inputs()}) > 1:
        raise CervikitError(
            "these files are from several folders; drop in one sequence at a time, or use the command line"
        )
    workspace.start(
        run, lambda progress: colposcopy.align(run.inputs(), run.results, progress=progress, **given), given
    )
    return run.describe()


@router.get("/sequences")
def list_sequences(records: Records) -> list[dict[str, Any]]:
    return [{"key": key, "name": record.file, "status": record.status} for key, record in records.items()]


@router.get(_SEQUENCE)
def read_sequence(run: TheRun, record: Sequence) -> dict[str, Any]:
    curves = record.values["curves"]
    return record.row() | {
        "chart": draw_curves(curves, record.values) if curves else None,
        "has_originals": bool(run.home or run.originals),
    }


@router.get(f"{_SEQUENCE}/frames/{{frame}}/{{kind}}.jpg", response_class=Response)
def read_frame(run: TheRun, record: Sequence, frame: int, kind: Literal["original", "aligned"]) -> Response:
    row: dict[str, Any] = next((row for row in record.values["frames"] if row["frame"] == frame), {})
    name = f"{record.file}/aligned/{row.get('output')}.png"
    if kind == "aligned" and name in record.outputs:
        pixels = as_rgb(run.results / name)
    elif kind == "original" and (path := _original(run.inputs(), row.get("file"))):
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
    grid = fitted_size(record.values["size"], _GRID_AREA)
    points = np.rint(np.clip(np.divide(region.points, record.values["size"]), -1, 2) * grid).astype(np.int32)
    mask = np.zeros(grid[::-1], np.uint8)
    if len(points) < 3:
        cv2.circle(mask, points[0].tolist(), round(_SPOT * grid[0]), (1,), cv2.FILLED)
    else:
        cv2.fillPoly(mask, [points], (1,))
    values = colposcopy.region_curve(run.results / record.file, mask)
    if all(value is None for value in values):
        raise CervikitError(
            "nothing can be measured there: it is outside the cervix, in glare, or too dark. Choose another place"
        )
    rows = [
        {"region": "your region", "frame": row["frame"], "time": row["time"], "whitening": value}
        for row, value in zip(cervix, values, strict=True)
    ]
    return {"curve": rows, "chart": draw_curves(cervix + rows, record.values), "csv": table_text(list(rows[0]), rows)}


def _original(inputs: list[Any], name: str | None) -> Path | None:
    return next((source.path for source in inputs if source.name == name), None)
