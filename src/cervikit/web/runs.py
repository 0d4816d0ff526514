"""One upload or opened results folder, with its files and the state of its job."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_file, hash_json, write_json
from cervikit.core.images.readers import SUFFIXES, is_readable
from cervikit.core.runs.folder import command_of
from cervikit.core.runs.inputs import IMAGES, Found, Input, find_inputs, natural_order
from cervikit.core.runs.passed_over import HIDDEN, PassedOver, unreadable
from cervikit.core.runs.records import RECORDS
from cervikit.core.tables.cells import TABLE_SUFFIXES

Instrument = Literal["ultrasound", "colposcopy"]
State = Literal["new", "running", "cancelling", "cancelled", "failed", "done"]
_UPLOADS = "uploads"
_NAMES = "names"
_PASSED_OVER = "passed-over"
_MAX_FILES = 20_000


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
class Job:
    """`options` are the request's, kept so that the page can offer them again. `done` of `total` steps are made."""

    state: State = "new"
    options: JsonObject | None = None
    done: int = 0
    total: int | None = None
    error: str | None = None


@dataclass
class Run:
    """Uploaded files and their results, below `home`; or a results folder of the user's, which has no home here."""

    id: str
    instrument: Instrument
    results: Path
    home: Path | None = None
    originals: Sequence[Path] = ()
    job: Job = field(default_factory=Job)
    opened: tuple[int, Any] | None = None  # the results as last read, and when their records had last changed
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def busy(self) -> bool:
        return self.job.state in ("running", "cancelling")

    @cached_property
    def uploads(self) -> dict[str, Path]:
        """By the user's name for each, which is kept in a note beside the file."""
        if not self.home:
            return {}
        notes = [json.loads(path.read_bytes()) for path in sorted((self.home / _NAMES).glob("*.json"))]
        return {note["name"]: self.home / _UPLOADS / note["stored"] for note in notes}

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
            if name in self.uploads or len(self.uploads) + len(self.passed_over) >= _MAX_FILES:
                raise CervikitError(
                    f"{name}: there is a file of this name already, or there are over {_MAX_FILES:,} files"
                )
            if is_hidden(name) or not is_readable(received):
                write_json(self.home / _PASSED_OVER / f"{hash_json(name)[:24]}.json", {"name": name})
                self.passed_over.add(name)
                return False
            stored = self.home / _UPLOADS / f"file{len(self.uploads) + 1:05d}{safe_suffix(name)}"
            stored.parent.mkdir(exist_ok=True)
            received.replace(stored)
            write_json(self.home / _NAMES / f"{_stem(stored)}.json", {"name": name, "stored": stored.name})
            self.uploads[name] = stored
        return True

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
        if not self.home:
            return self.results.name
        first = min(self.uploads, key=natural_order, default="Empty")
        return f"{first} and {len(self.uploads) - 1} more" if len(self.uploads) > 1 else first

    def describe(self) -> JsonObject:
        """As the API gives it."""
        return {
            "id": self.id,
            "instrument": self.instrument,
            "title": self.title,
            "uploaded": bool(self.home),
            "folder": str(self.home or self.results),
            "passed_over": sorted(self.passed_over, key=natural_order),
            "state": self.job.state,
            "options": self.job.options or {},
            "done": self.job.done,
            "total": self.job.total,
            "error": self.job.error,
        }
