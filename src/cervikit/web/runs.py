"""One upload or opened results folder, with its files and the state of its job."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_file, write_json
from cervikit.core.runs.folder import command_of, read_records
from cervikit.core.runs.inputs import Found, Input, find_inputs, natural_order
from cervikit.core.runs.records import RECORDS
from cervikit.web.upload_files import Chosen, Kept, UploadFiles

FORMAT_VERSION = 1
ABOUT = "upload.json"
Instrument = Literal["ultrasound", "colposcopy"]
State = Literal["new", "running", "cancelling", "cancelled", "failed", "done"]
COMMANDS: dict[Instrument, str] = {"ultrasound": "ultrasound measure", "colposcopy": "colposcopy align"}


class Missing(CervikitError):
    """There is no such run, image or frame."""


@cache
def _cached_hash(path: Path, _size: int, _modified: int) -> str:
    return hash_file(path)


@dataclass
class Job:
    """`options` are the request's, kept so that the page can offer them again. `done` of `total` steps are made."""

    state: State = "new"
    options: JsonObject = field(default_factory=dict)
    done: int = 0
    total: int | None = None
    error: str | None = None


@dataclass
class Upload:
    """What an upload has besides results. `name` is the user's, and `number` tells it from others that have none."""

    home: Path
    number: int
    created: datetime
    name: str = ""
    goes_without_missing: bool = False

    @cached_property
    def files(self) -> UploadFiles:
        return UploadFiles(self.home)

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        names = [source.name for source in self.files.inputs()] + [file.name for file in self.files.missing]
        if not names:
            return f"Upload {self.number}"
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        return f"Upload {self.number}: {names[0]}{more}"

    def describe(self) -> JsonObject:
        kept = list(self.files.kept.values())
        return {
            "name": self.name,
            "created": self.created.isoformat(timespec="seconds"),
            "files": len(kept),
            "passed_over": sorted(self.files.passed_over, key=natural_order),
            "missing": [file.name for file in self.files.missing],
            "goes_without_missing": self.goes_without_missing,
            "renamed": [{"name": file.name, "chosen_as": file.chosen.name} for file in kept if file.renamed],
            "repeated": [file.name for file in kept if file.repeated],
        }


@dataclass
class Run:
    """An upload and its results; or a results folder of the user's, whose inputs may be among `originals`."""

    id: str
    instrument: Instrument
    results: Path
    uploaded: Upload | None = None
    originals: Sequence[Path] = ()
    job: Job = field(default_factory=Job)
    opened: tuple[int, Any] | None = None  # the results as last read, and when their records had last changed
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        return self.job.state in ("running", "cancelling")

    @property
    def upload(self) -> Upload:
        """For what only an upload can do."""
        if not self.uploaded:
            raise CervikitError("this is a results folder of your own, and only an upload can be changed here")
        return self.uploaded

    @cached_property
    def _found(self) -> list[Input]:
        return find_inputs(self.originals) if self.originals else []

    def inputs(self) -> list[Input]:
        with self.lock:
            return self.uploaded.files.inputs() if self.uploaded else self._found

    def found(self) -> Found:
        """The uploaded files that are inputs, and those that were passed over or never arrived."""
        with self.lock:
            return self.upload.files.found()

    def original(self, content_hash: str, name: str) -> Path | None:
        """The very file that a result was made from, known by its content. Files of its name are tried first."""
        tail = name.rpartition("/")[2]
        for source in sorted(self.inputs(), key=lambda source: source.name.rpartition("/")[2] != tail):
            with suppress(OSError):
                status = source.path.stat()
                if _cached_hash(source.path, status.st_size, status.st_mtime_ns) == content_hash:
                    return source.path
        return None

    def expect(self, files: Sequence[Chosen]) -> None:
        with self._changing_files() as uploaded:
            self.upload.goes_without_missing = False
            self.store()
            uploaded.expect(files)

    def add(self, chosen: Chosen, received: Path) -> Kept | None:
        with self._changing_files() as uploaded:
            return uploaded.add(chosen, received, self._name_for(chosen))

    def remove(self, names: Collection[str], missing: Collection[str]) -> None:
        """The files' own results go with them. Their reviews stay."""
        with self._changing_files() as uploaded:
            uploaded.remove(names)
            uploaded.give_up(missing)
            for record in read_records(self.results, COMMANDS[self.instrument]):
                if record.file in names:
                    record.withdraw(self.results, set())

    def go_without_missing(self) -> None:
        with self.lock:
            self.upload.goes_without_missing = True
            self.store()

    def rename(self, name: str) -> None:
        with self.lock:
            self.upload.name = name
            self.store()

    @contextmanager
    def _changing_files(self) -> Iterator[UploadFiles]:
        """Results of other files are not finished ones, and that is stored before any file changes."""
        with self.lock:
            if self.busy:
                raise CervikitError("the files can't be changed while they are worked on; cancel the job first")
            files = self.upload.files
            if self.job.state != "new":
                self.job = Job("new", self.job.options)
                self.store()
            yield files

    def _name_for(self, chosen: Chosen) -> str:
        """A sequence is one folder, so a photo that is added on its own joins the folder of the others."""
        if self.instrument != "colposcopy" or "/" in chosen.name:
            return chosen.name
        folders = {name.rpartition("/")[0] for name in self.upload.files.kept}
        return f"{folders.pop()}/{chosen.name}" if len(folders) == 1 and "" not in folders else chosen.name

    def store(self) -> None:
        """Write what a restart must know of an upload."""
        with self.lock:
            about = {
                "format_version": FORMAT_VERSION,
                "instrument": self.instrument,
                "options": self.job.options,
                "started": self.job.state != "new",
                "done": self.job.state == "done",
                "error": self.job.error,
                "number": self.upload.number,
                "created": self.upload.created.isoformat(),
                "name": self.upload.name,
                "goes_without_missing": self.upload.goes_without_missing,
            }
            write_json(self.upload.home / ABOUT, about)

    def read(self, instrument: Instrument, load: Callable[[Path], Any]) -> Any:
        """The results, read again only if a run has rewritten them."""
        if instrument != self.instrument or not command_of(self.results):
            raise Missing(f"there are no {instrument} results here yet")
        with self.lock:
            records = self.results / RECORDS
            changed = records.stat().st_mtime_ns if records.exists() else 0
            if not self.opened or self.opened[0] != changed:
                self.opened = changed, load(self.results)
            return self.opened[1]

    @property
    def title(self) -> str:
        with self.lock:
            return self.uploaded.title if self.uploaded else self.results.name

    def describe(self) -> JsonObject:
        """As the API gives it."""
        with self.lock:
            of_upload = self.uploaded.describe() if self.uploaded else {"passed_over": []}
            return of_upload | {
                "id": self.id,
                "instrument": self.instrument,
                "title": self.title,
                "uploaded": bool(self.uploaded),
                "folder": str(self.uploaded.home if self.uploaded else self.results),
                "has_results": self.results.exists(),
                "state": self.job.state,
                "options": self.job.options,
                "done": self.job.done,
                "total": self.job.total,
                "error": self.job.error,
            }
