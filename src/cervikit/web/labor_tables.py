"""The route that reads the user's tables into labors that the page can edit. Nothing that it is sent is kept."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from cervikit import labor
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.limits import MAX_TABLE_BYTES, check_limit
from cervikit.core.runs.inputs import natural_order
from cervikit.labor.cohort.loading import Export, read_export
from cervikit.labor.commands.follow import transcripts
from cervikit.labor.reading.times import DateOrder
from cervikit.labor.reading.values import StationScale
from cervikit.web.common import FILE_BODY, Name, received
from cervikit.web.labor_wording import about_tables
from cervikit.web.upload_files import safe_suffix

router = APIRouter()
_MAX_BIRTHS = 2000
_MAX_PROBLEMS_A_BIRTH = 10


class Tables(BaseModel):
    """The body is the exams table `name`, followed by any births table and then any mapping, of the sizes given."""

    name: Name
    births_name: Annotated[str, Field(max_length=500)] = "births.csv"
    births_bytes: Annotated[int, Field(ge=0)] = 0
    mapping_name: Annotated[str, Field(max_length=500)] = "mapping.csv"
    mapping_bytes: Annotated[int, Field(ge=0)] = 0
    model: str | None = None
    station: StationScale | None = None
    date_order: DateOrder | None = None
    timezone: Annotated[str | None, Field(max_length=60)] = None
    skip_invalid: bool = False


class _Files(NamedTuple):
    exams: Path
    births: Path | None
    mapping: Path | None


def model_named(request: Request, name: str | None) -> labor.Model | None:
    if name is not None and name not in request.app.state.labor_models:
        raise CervikitError("there is no model of that name; start `serve` with --labor-model")
    model: labor.Model | None = request.app.state.labor_models.get(name)
    return model


@router.post("/table", openapi_extra=FILE_BODY)
async def read_table(request: Request, given: Annotated[Tables, Query()]) -> JsonObject:
    """Each of `births` can be sent to /follow. So can the `labor` of each one that is `left_out`, once it is mended.

    The tables are read as `labor predict` reads them, with the mapping that `model` keeps.
    """
    model = model_named(request, given.model)
    async with received(request, given.name) as body:
        with TemporaryDirectory(dir=body.parent) as folder:
            return await run_in_threadpool(lambda: _read(_split(body, given, Path(folder)), given, model))


def _split(body: Path, given: Tables, folder: Path) -> _Files:
    """The body is cut back to the exams table."""
    paths: list[Path | None] = []
    with body.open("r+b") as file:
        end = body.stat().st_size
        for name, size in ((given.mapping_name, given.mapping_bytes), (given.births_name, given.births_bytes)):
            if size > end:
                raise CervikitError(f"{name}: expected {size} bytes of it, and got fewer")
            check_limit(size, MAX_TABLE_BYTES, "bytes", name)
            end -= size
            file.seek(end)
            path = folder / f"{len(paths)}-{body.stem}{safe_suffix(name)}"
            path.write_bytes(file.read(size))
            paths.append(path if size else None)
        file.truncate(end)
    mapping, births = paths
    return _Files(body, births, mapping)


def _read(files: _Files, given: Tables, model: labor.Model | None) -> JsonObject:
    def worded(text: str) -> str:
        """With the user's names for the files, which were saved under names of ours."""
        names = ((files.mapping, given.mapping_name), (files.births, given.births_name), (files.exams, given.name))
        for path, name in names:
            text = text.replace(str(path), name).replace(path.name, name) if path else text
        return about_tables(text)

    try:
        charting = labor.Charting(
            station=given.station, date_order=given.date_order, timezone=given.timezone, mapping=files.mapping
        )
        export = read_export(
            files.exams,
            files.births,
            charting=charting,
            skip_invalid=given.skip_invalid,
            remembered=model.card.terms if model else None,
            with_hindsight=False,
            keep_rows=True,
        )
        if not export.births and not export.invalid:
            raise CervikitError(f"{given.name}: the table has no exams")
    except CervikitError as error:
        raise CervikitError(worded(str(error))) from error

    left_out = sorted(export.invalid, key=natural_order)[:_MAX_BIRTHS]
    labors = _labors(export, [birth.id for birth in export.births[:_MAX_BIRTHS]] + left_out)
    if files.exams.stem in labors:  # a table without ids is named after its file
        labors[files.exams.stem]["birth"] = Path(given.name).stem
    problems = _problems_by_birth(export)
    notes = export.notes + [str(problem) for problem in export.problems if not problem.fatal][:_MAX_PROBLEMS_A_BIRTH]
    if max(len(export.births), len(export.invalid)) > _MAX_BIRTHS:
        notes.append(f"Only the first {_MAX_BIRTHS:,} births are listed. Split the table to see the others here.")
    return {
        "births": [labors[birth.id] for birth in export.births[:_MAX_BIRTHS]],
        "left_out": [{"labor": labors[name], "problems": list(map(worded, problems[name]))} for name in left_out],
        "counts": {"births": len(export.births) + len(export.invalid), "left_out": len(export.invalid)},
        "notes": list(map(worded, notes)),
    }


def _labors(export: Export, ids: list[str]) -> dict[str, JsonObject]:
    """By id, each with the settings under which an exam that is added to it should be read."""
    read = export.transcriber
    settings = {
        "station": read and read.station,
        "date_order": read and read.date_order,
        "timezone": export.sources.charting.timezone,
    }
    return {transcript.birth: asdict(transcript) | settings for transcript in transcripts(export, ids)}


def _problems_by_birth(export: Export) -> dict[str, list[str]]:
    """The first few of those that left it out."""
    problems = defaultdict(list)
    for problem in export.problems:
        if problem.fatal:
            problems[problem.birth].append(str(problem))
    for lines in problems.values():
        if (more := len(lines) - _MAX_PROBLEMS_A_BIRTH) > 0:
            lines[_MAX_PROBLEMS_A_BIRTH:] = [f"And {more} more."]
    return problems
