"""Routes for making an upload, changing its files and following its job."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, StringConstraints

from cervikit.colposcopy.sequence import find_sequences
from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject
from cervikit.core.limits import MAX_UPLOAD_BYTES
from cervikit.web.common import FILE_BODY, NAME_RULES, Body, Name, Space, TheRun, received
from cervikit.web.runs import Instrument, Run
from cervikit.web.upload_files import MAX_FILES, Chosen

router = APIRouter(prefix="/api", tags=["uploads"])
FileName = Annotated[str, StringConstraints(**NAME_RULES)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f]*$")]


class ExpectedFile(Body):
    """`size` in bytes and `modified`, in milliseconds since 1970, tell files of one name apart."""

    name: FileName
    size: int | None = None
    modified: int | None = None


class Expected(Body):
    """The files that are about to be sent. While one is missing, a job starts only after `go-without-missing`."""

    expected: list[ExpectedFile] = Field([], max_length=MAX_FILES)

    def chosen(self) -> list[Chosen]:
        return [Chosen(file.name, file.size, file.modified) for file in self.expected]


class NewRun(Expected):
    """`options` are kept to be offered again if the upload is interrupted. A job takes those of its own request."""

    instrument: Instrument
    name: Title = ""
    options: dict[str, bool | int | float | str | None] = Field({}, max_length=20)


class Naming(Body):
    name: Title


class Removal(Body):
    """`files` were kept or passed over. `missing` ones are no longer expected."""

    files: list[str] = Field([], max_length=MAX_FILES)
    missing: list[str] = Field([], max_length=MAX_FILES)


@router.get("/runs")
def list_runs(workspace: Space) -> JsonObject:
    """Every upload and opened results folder, and where the uploads are kept."""
    runs = [run.describe() for run in list(workspace.runs.values())]
    return {"workspace": str(workspace.folder), "most_upload_bytes": MAX_UPLOAD_BYTES, "runs": runs}


@router.post("/runs", status_code=201)
def create_run(new: NewRun, workspace: Space) -> JsonObject:
    return workspace.create(new.instrument, new.name, new.options, new.chosen()).describe()


@router.get("/runs/{run}")
def read_run(run: TheRun) -> JsonObject:
    """Its `state` is new, running, cancelling, cancelled, failed or done. A change of its files makes it new again."""
    return run.describe()


@router.patch("/runs/{run}")
def name_run(run: TheRun, naming: Naming) -> JsonObject:
    """An empty name brings back the automatic one."""
    run.rename(naming.name)
    return run.describe()


@router.delete("/runs/{run}", status_code=204)
def delete_run(run: TheRun, workspace: Space) -> None:
    """Delete an upload, with its results and reviews."""
    workspace.delete(run)


@router.post("/runs/{run}/cancel")
def cancel_run(run: TheRun, workspace: Space) -> JsonObject:
    """What is finished stays, and starting again does the rest."""
    workspace.cancel(run)
    return run.describe()


@router.get("/runs/{run}/files")
def list_files(run: TheRun) -> JsonObject:
    """The files that were kept, each with how it was `chosen`, and the missing ones."""
    with run.lock:
        files = run.upload.files
        kept = [{"name": source.name, "chosen": files.kept[source.name].chosen.stored()} for source in files.inputs()]
        missing = [file.stored() for file in files.missing]
    return {"kept": kept, "missing": missing, "most_upload_bytes": MAX_UPLOAD_BYTES}


@router.put("/runs/{run}/files", openapi_extra=FILE_BODY)
async def add_file(
    run: TheRun,
    name: Name,
    request: Request,
    modified: Annotated[int | None, Query(description="As it was given among the `expected`.")] = None,
) -> JsonObject:
    """A file that is no image, DICOM or video is not kept, and is listed as passed over.

    If its name is taken, the same content is one file, and other content gets the `name` in the answer.
    """

    def add(path: Path) -> JsonObject:
        with _reference_kept(run):
            kept = run.add(Chosen(name, path.stat().st_size, modified), path)
        return {"kept": bool(kept), "name": kept.name if kept else name}

    async with received(request, name) as path:
        return await run_in_threadpool(add, path)


@router.post("/runs/{run}/expect")
def expect_files(run: TheRun, more: Expected) -> JsonObject:
    run.expect(more.chosen())
    return run.describe()


@router.post("/runs/{run}/go-without-missing")
def go_without_missing(run: TheRun) -> JsonObject:
    """Let a job start on the files that arrived. The missing ones are listed with its results, as passed over."""
    run.go_without_missing()
    return run.describe()


@router.post("/runs/{run}/remove")
def remove_files(run: TheRun, removal: Removal) -> JsonObject:
    """Remove files by name. Their reviews stay, and count again if the files come back. Start the job again after."""
    with _reference_kept(run):
        run.remove(set(removal.files), set(removal.missing))
    return run.describe()


@contextmanager
def _reference_kept(run: Run) -> Iterator[None]:
    """A chosen reference is a photo's number. When photos come or go, it follows its photo, or goes with it."""
    with run.lock:
        number = run.job.options.get("reference")
        if not isinstance(number, int) or not run.results.exists():
            yield
            return
        before = _photo_names(run)
        yield
        if 0 <= number < len(before):
            after = _photo_names(run)
            run.job.options["reference"] = after.index(before[number]) if before[number] in after else None
            run.store()


def _photo_names(run: Run) -> list[str]:
    """In the order of their frame numbers. There are none unless the upload has just one sequence of photos."""
    with suppress(CervikitError):
        of_photos = [sequence for sequence in find_sequences(run.found()) if not sequence.multi_frame]
        if len(of_photos) == 1:
            return [source.name for source in of_photos[0].files]
    return []
