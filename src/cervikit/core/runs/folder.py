"""An `--out` folder: one atomic record per item, from which its tables and report are derived."""

import hashlib
import hmac
import os
import platform
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

import cervikit
from cervikit.core.arguments import as_folder
from cervikit.core.errors import CervikitError
from cervikit.core.files import PARTIAL, JsonObject, hash_json, write_atomically, write_json
from cervikit.core.models.onnx_network import PROVIDER
from cervikit.core.runs.marker import MARKER, Marker
from cervikit.core.runs.passed_over import TABLE as PASSED_OVER
from cervikit.core.runs.records import FAILED, FORMAT_VERSION, RECORDS, Record
from cervikit.core.runs.source_hash import source_hash

_SALT = ".salt"
_LOCK = ".cervikit-lock"
WORKSPACE_MARKER = ".cervikit-workspace"
REVIEWS = "reviews"
_EVERY_RUN_WRITES = ("report.html", "run.json", PASSED_OVER)
_WAIT_FOR_LOCK_S = 3
_LIBRARIES = ("numpy", "cv2", "onnxruntime", "PIL", "pydicom", "av", "scipy", "torch", "monai")


def output_folders(folder: Path) -> list[str]:
    """The subfolders that cervikit wrote, if this is a run folder."""
    marker = Marker.read(folder)
    return [*marker.folders, REVIEWS, *_hidden_outputs(folder)] if marker else []


def output_files(folder: Path) -> list[str]:
    """The files that cervikit keeps at the top of this folder, if it is a run folder."""
    marker = Marker.read(folder)
    return [*marker.files, *_EVERY_RUN_WRITES, _SALT, *_hidden_outputs(folder)] if marker else []


def _hidden_outputs(folder: Path) -> list[str]:
    return [path.name for path in folder.glob(".cervikit-*")]


def command_of(folder: Path) -> str | None:
    """The command whose results the folder holds, if any. Raises CervikitError if its format is a newer one."""
    marker = Marker.read(folder)
    if marker and marker.format_version > FORMAT_VERSION:
        raise CervikitError(f"{folder}: this folder was written by a newer cervikit; upgrade, or choose another")
    return marker.command if marker else None


def read_records(folder: Path, command: str) -> list[Record]:
    """The records that `command` left in `folder`, by file and frame; none if it is not that command's folder."""
    if command_of(folder) != command:
        return []
    records = map(Record.read, (folder / RECORDS).glob("*.json"))
    return sorted(records, key=lambda record: (record.file, record.frame))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Runs and reviews take turns at writing to a folder. A review takes a moment, so it is waited for."""
    try:
        with FileLock(folder / _LOCK, timeout=_WAIT_FOR_LOCK_S):
            yield
    except Timeout as error:
        raise CervikitError(
            f"{folder}: another run is writing to this folder; wait for it, or choose another"
        ) from error


def check_reachable(folder: Path) -> None:
    """A worker without the shared drive would otherwise write results that nobody gets."""
    if not (folder / MARKER).exists():
        raise CervikitError(
            f"{folder}: the output folder is gone, or a worker can't see it; it must be on shared storage"
        )


class RunFolder:
    """Within a `with` block, the folder is this run's alone."""

    def __init__(
        self,
        path: Path | str,
        command: str,
        *,
        folders: Sequence[str] = (),
        files: Sequence[str] = (),
        inputs: Iterable[Path] = (),
    ) -> None:
        """Check that a command which writes these `folders` and `files` would harm nothing in `path`."""
        self.path = as_folder(path, "out")
        self.command = command
        self._started = time.perf_counter()
        self._held = ExitStack()
        if (earlier_command := command_of(self.path)) not in (None, command):
            raise CervikitError(f"{self.path}: this folder holds the results of `{earlier_command}`; choose another")
        earlier = Marker.read(self.path)
        folders = [*folders, RECORDS]
        inputs = list(inputs)
        self._check_nothing_foreign(earlier, folders, files)
        self._check_inputs_are_safe(inputs, folders, files)

        self._places = {parent: _place(parent) for parent in {path.parent for path in inputs}}
        places = sorted(set(self._places.values()))
        self._earlier_places = set(places if not earlier or earlier.places is None else earlier.places)
        known_folders = earlier.folders if earlier else []
        self._marker = Marker(command, list(dict.fromkeys([*known_folders, *folders])), list(files), places)

    def _check_nothing_foreign(self, earlier: Marker | None, folders: Sequence[str], files: Sequence[str]) -> None:
        if earlier:
            new_names = sorted(set(folders) - set(earlier.folders))
        else:
            new_names = [*sorted(folders), *files, *_EVERY_RUN_WRITES]
        for name in new_names:
            if (self.path / name).exists():
                raise CervikitError(f"{self.path}: its {name} was not written by cervikit; choose another folder")

    def _check_inputs_are_safe(self, inputs: Sequence[Path], folders: Sequence[str], files: Sequence[str]) -> None:
        here = self.path.resolve()
        replaced = {name.casefold() for name in files}
        for path in inputs:
            if path.name.casefold() in replaced and path.resolve().parent == here:
                raise CervikitError(f"{path}: the results would overwrite this input; choose another output folder")
        written = {(self.path / name).resolve() for name in folders}
        for parent in {path.parent for path in inputs}:
            if not written.isdisjoint([parent.resolve(), *parent.resolve().parents]):
                raise CervikitError(f"{parent}: the results would overwrite these inputs; choose another output folder")

    @cached_property
    def earlier(self) -> list[Record]:
        """The records that the last run left, by file and frame. A damaged one is as good as none."""
        records = []
        for path in (self.path / RECORDS).glob("*.json"):
            with suppress(CervikitError):
                records.append(Record.read(path))
        return sorted(records, key=lambda record: (record.file, record.frame))

    def dropped(self, items: Mapping[str, Sequence[Path]], content_hash: Callable[[str], str]) -> list[str]:
        """The names of the finished results that a run on these items would drop.

        `items` are the files of each item, by its record's name. `content_hash` gives what a name's record would
        hold; it is called only if some result seems to be going. A file that was edited where it lies is redone,
        and content that moved is found again, so neither is a loss.
        """
        finished = {record.file: record.content_hash for record in self.earlier if record.status != FAILED}
        readable = {name for name, paths in items.items() if all(os.access(path, os.R_OK) for path in paths)}
        in_place = {name for name in readable if all(map(self._was_read_before, items[name]))}
        at_risk = {name: content for name, content in finished.items() if name not in in_place}
        if not at_risk:
            return []
        present = set(map(content_hash, readable))
        return [name for name, content in at_risk.items() if content not in present]

    def _was_read_before(self, path: Path) -> bool:
        """Whether the last run read from this file's folder. If not, an equal name may be another site's file."""
        return (self._places.get(path.parent) or _place(path.parent)) in self._earlier_places

    def __enter__(self) -> Self:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._held.enter_context(locked(self.path))
            self._marker.write(self.path)
        except OSError as error:
            self._held.close()
            raise CervikitError(f"{self.path}: the output folder could not be written: {error.strerror}") from error
        for name in ("", *self._marker.folders):
            for left_by_a_kill in (self.path / name).glob(f".*-*{PARTIAL}"):
                left_by_a_kill.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def write(self, name: str, content: bytes | str) -> None:
        write_atomically(self.path / name, content)

    def replace(self, record: Record) -> None:
        """For a command with one item: save its record, and delete the outputs that only the last run had."""
        if earlier := record.stored(self.path):
            earlier.withdraw(self.path, set(record.outputs.values()))
        record.save(self.path)

    def keep_only(self, records: Sequence[Record]) -> None:
        """Delete every other record, with the outputs that none of these has taken over."""
        keys = {record.key for record in records}
        outputs = {name for record in records for name in record.outputs.values()}
        for path in [path for path in (self.path / RECORDS).glob("*.json") if path.stem not in keys]:
            with suppress(CervikitError):
                Record.read(path).withdraw(self.path, outputs)

    @staticmethod
    def hash_options(options: JsonObject) -> str:
        """Other code may measure otherwise, so it counts as another option."""
        return hash_json([source_hash(), options])

    def salt(self) -> bytes:
        """A secret made once for this folder, and readable by its owner alone."""
        path = self.path / _SALT
        if not path.exists():
            write_atomically(path, secrets.token_hex(32))
            path.chmod(0o600)
        return path.read_bytes()

    def describe(self, **details: Any) -> None:
        """Write run.json."""
        loaded = {
            name: str(sys.modules[name].__version__)
            for name in _LIBRARIES
            if hasattr(sys.modules.get(name), "__version__")
        }
        versions = {"cervikit": cervikit.__version__, "python": platform.python_version()} | loaded
        run = {"format_version": FORMAT_VERSION, "command": self.command, "versions": versions} | details
        if "onnxruntime" in loaded:
            run["onnx_provider"] = PROVIDER
        run["timings"] = {"total_s": round(time.perf_counter() - self._started, 3)}
        write_json(self.path / "run.json", run, indent=2)


def _place(folder: Path) -> str:
    """Tells input folders apart, and is too short to give their paths away."""
    return hash_json(str(folder.resolve()))[:6]


def salted_key(identifier: bytes, salt: bytes) -> str:
    """Equal for equal identifiers, and of no use in finding them without the salt."""
    return "k" + hmac.new(salt, identifier, hashlib.sha256).hexdigest()[:15]
