"""Where uploads and their results are kept, and the jobs that turn the one into the other."""

import json
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_file, hash_json, write_json
from cervikit.core.images.readers import SUFFIXES, is_readable
from cervikit.core.runs.batch import explain
from cervikit.core.runs.folder import WORKSPACE_MARKER, command_of
from cervikit.core.runs.inputs import IMAGES, Found, Input, find_inputs, natural_order
from cervikit.core.runs.passed_over import HIDDEN, PassedOver, describe_passed_over, unreadable
from cervikit.core.runs.progress import Progress, Stopped
from cervikit.core.tables.cells import TABLE_SUFFIXES

Instrument = Literal["ultrasound", "colposcopy"]
_COMMANDS: dict[str | None, Instrument] = {"ultrasound measure": "ultrasound", "colposcopy align": "colposcopy"}
_ABOUT = "upload.json"
_PASSED_OVER = "passed-over"
_MOST_FILES = 20_000


class Missing(CervikitError):
    """There is no such run, image or frame."""


def safe_suffix(name: str) -> str:
    """All of a user's file name that may reach a path."""
    known = [suffix for suffix in (*SUFFIXES, *TABLE_SUFFIXES) if name.lower().endswith(suffix)]
    return max(known, key=len, default="")


def is_hidden(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".")


def _stem(stored: Path) -> str:
    return stored.name.partition(".")[0]


@cache
def _cached_hash(path: Path, _size: int, _modified: int) -> str:
    return hash_file(path)


@dataclass
class Run:
    """Uploaded files and their results, below `home`; or a results folder of the user's, which has no home here."""

    id: str
    instrument: Instrument
    results: Path
    home: Path | None = None
    originals: Sequence[Path] = ()
    job: dict[str, Any] = field(default_factory=lambda: {"state": "new"})
    opened: tuple[int, Any] | None = None  # the results as last read, and run.json's time then
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        return self.job["state"] in ("running", "cancelling")

    @cached_property
    def uploads(self) -> dict[str, Path]:
        """By the user's name for each, which is kept in a note beside the file."""
        notes = sorted(self.home.glob("names/*.json")) if self.home else ()
        return {
            (note := json.loads(path.read_bytes()))["name"]: path.parents[1] / "uploads" / note["stored"]
            for path in notes
        }

    @cached_property
    def passed_over(self) -> set[str]:
        """The names of the uploaded files that were not kept."""
        notes = self.home.glob(f"{_PASSED_OVER}/*.json") if self.home else ()
        return {json.loads(path.read_bytes())["name"] for path in notes}

    @cached_property
    def _found(self) -> list[Input]:
        return find_inputs(self.originals) if self.originals else []

    def inputs(self) -> list[Input]:
        if not self.home:
            return self._found
        names = sorted(self.uploads, key=natural_order)
        return [Input(self.uploads[name], name, _stem(self.uploads[name])) for name in names]

    def found(self) -> Found:
        """The uploads that are inputs, and those that were passed over."""
        names = sorted(self.passed_over, key=natural_order)
        return Found(
            self.inputs(), [PassedOver(name, HIDDEN if is_hidden(name) else unreadable(IMAGES)) for name in names]
        )

    def original(self, content_hash: str, name: str) -> Path | None:
        """The very file that a result was made from, known by its content. Files of its name are tried first."""
        tail = name.rpartition("/")[2]
        for source in sorted(self.inputs(), key=lambda source: source.name.rpartition("/")[2] != tail):
            with suppress(OSError):
                status = source.path.stat()
                if _cached_hash(source.path, status.st_size, status.st_mtime_ns) == content_hash:
                    return source.path
        return None

    def add(self, name: str, received: Path) -> bool:
        """Take in a file. Of one that is no image or video, only the name is kept."""
        if not self.home or self.busy:
            raise CervikitError("files can be added only to an upload that is not being worked on")
        with self.lock:
            if name in self.uploads or len(self.uploads) + len(self.passed_over) >= _MOST_FILES:
                raise CervikitError(
                    f"{name}: there is a file of this name already, or there are over {_MOST_FILES:,} files"
                )
            if is_hidden(name) or not is_readable(received):
                write_json(self.home / _PASSED_OVER / f"{hash_json(name)[:24]}.json", {"name": name})
                self.passed_over.add(name)
                return False
            stored = self.home / "uploads" / f"file{len(self.uploads) + 1:05d}{safe_suffix(name)}"
            stored.parent.mkdir(exist_ok=True)
            received.replace(stored)
            write_json(self.home / "names" / f"{_stem(stored)}.json", {"name": name, "stored": stored.name})
            self.uploads[name] = stored
        return True

    def read(self, instrument: Instrument, load: Callable[[Path], Any]) -> Any:
        """The results, read again only if a run has rewritten them."""
        if instrument != self.instrument or not command_of(self.results):
            raise Missing(f"there are no {instrument} results here yet")
        with self.lock:
            changed = (self.results / "records").stat().st_mtime_ns if (self.results / "records").exists() else 0
            if not self.opened or self.opened[0] != changed:
                self.opened = changed, load(self.results)
            return self.opened[1]

    def describe(self) -> dict[str, Any]:
        names = sorted(self.uploads, key=natural_order)
        title = (
            self.results.name
            if not self.home
            else f"{names[0]} and {len(names) - 1} more"
            if names[1:]
            else "".join(names) or "Empty"
        )
        return {
            "id": self.id,
            "instrument": self.instrument,
            "title": title,
            "uploaded": bool(self.home),
            "folder": str(self.home or self.results),
            "passed_over": sorted(self.passed_over, key=natural_order),
        } | self.job


class Workspace:
    def __init__(self, folder: Path, results: Sequence[Path] = (), originals: Sequence[Path] = ()) -> None:
        self.folder, self.runs, self._jobs = folder.absolute(), dict[str, Run](), ThreadPoolExecutor(1)
        for path in (path.absolute() for path in results):
            if (instrument := _COMMANDS.get(command_of(path))) is None:
                raise CervikitError(f"{path}: expected the results of `ultrasound measure` or `colposcopy align`")
            run = Run(hash_json(str(path))[:16], instrument, path, None, originals, {"state": "done"})
            self.runs[run.id] = run
        if self.folder.exists() and not (self.folder / WORKSPACE_MARKER).exists() and any(self.folder.iterdir()):
            raise CervikitError(f"{folder}: this folder holds other files; give --workspace a new one")
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        (self.folder / WORKSPACE_MARKER).touch()
        self._lock = FileLock(self.folder / ".lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout as error:
            raise CervikitError(
                f"{folder}: another `cervikit serve` is using this workspace; give --workspace another"
            ) from error
        self.scratch = self.folder / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        for about in sorted(self.folder.glob(f"*/{_ABOUT}"), key=lambda path: path.stat().st_mtime):
            if re.fullmatch("[0-9a-f]{16}", about.parent.name):
                stored, home = json.loads(about.read_bytes()), about.parent
                job = {"state": "done" if stored.get("done") else "cancelled", "options": stored.get("options", {})}
                self.runs[home.name] = Run(home.name, stored["instrument"], home / "results", home, job=job)

    def close(self) -> None:
        for run in self.runs.values():
            self.cancel(run)
        self._jobs.shutdown()
        self._lock.release()

    def get(self, name: str) -> Run:
        if name not in self.runs:
            raise Missing("there is no such upload or results folder; it may have been deleted")
        return self.runs[name]

    def create(self, instrument: Instrument) -> Run:
        home = self.folder / secrets.token_hex(8)
        write_json(home / _ABOUT, {"format_version": 1, "instrument": instrument})
        self.runs[home.name] = Run(home.name, instrument, home / "results", home)
        return self.runs[home.name]

    def delete(self, run: Run) -> None:
        if not run.home or run.busy:
            raise CervikitError("cancel the job first" if run.home else "cervikit deletes only what was uploaded to it")
        del self.runs[run.id]
        shutil.rmtree(run.home)

    def start(self, run: Run, work: Callable[[Progress], object], options: dict[str, Any]) -> None:
        """Jobs take turns, since each uses every core."""
        with run.lock:
            if not run.home or run.busy or not run.uploads:
                left = describe_passed_over(run.found().passed_over) if run.passed_over else ""
                raise CervikitError(
                    f"a job needs uploaded images or video, and no other job running on them. {left}".strip()
                )
            run.job = {"state": "running", "done": 0, "total": None, "options": options}
        about, home = {"format_version": 1, "instrument": run.instrument, "options": options}, run.home

        def progress(done: int, total: int | None) -> None:
            if run.job["state"] == "cancelling":
                raise Stopped
            run.job |= {"done": done, "total": total}

        def job() -> None:
            try:
                write_json(home / _ABOUT, about)
                progress(0, None)
                work(progress)
                write_json(home / _ABOUT, about | {"done": True})
                run.job |= {"state": "done"}
            except Stopped:
                run.job |= {"state": "cancelled"}
            except Exception as error:
                reason = (
                    f"the results could not be written: {error.strerror}"
                    if isinstance(error, OSError)
                    else explain(error).reason
                )
                run.job |= {"state": "failed", "error": reason}

        self._jobs.submit(job)

    def cancel(self, run: Run) -> None:
        if run.busy:
            run.job |= {"state": "cancelling"}
