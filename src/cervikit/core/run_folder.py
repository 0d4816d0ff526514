"""An `--out` folder: one atomic record per item, from which its tables and report are derived."""

import hashlib
import hmac
import json
import platform
import secrets
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cervikit
from cervikit.core.errors import CervikitError
from cervikit.core.files import hash_json, write_atomically, write_json

FORMAT_VERSION = 1
_MARKER = ".cervikit-run.json"
_SALT = ".salt"
_RECORDS = "records"
_LIBRARIES = ("numpy", "cv2", "onnxruntime", "PIL", "pydicom", "av", "scipy", "torch", "monai")


@dataclass(frozen=True)
class Record:
    """One image or frame. `outputs` are its files by folder, as paths below the run folder."""

    file: str
    frame: int
    status: str
    reason: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    content_hash: str = ""
    options_hash: str = ""
    model_hash: str = ""
    format_version: int = FORMAT_VERSION

    @property
    def key(self) -> str:
        return hash_json([self.file, self.frame])[:24]

    def row(self) -> dict[str, Any]:
        return {"file": self.file, "frame": self.frame, "status": self.status, "reason": self.reason} | self.values


def output_folders(folder: Path) -> list[str]:
    """The subfolders that cervikit wrote, if this is a run folder."""
    return _marker(folder).get("folders", [])


def read_records(folder: Path, command: str) -> list[Record]:
    """The records that `command` left in `folder`, by file and frame; none if it is not that command's folder."""
    records = []
    for path in (folder / _RECORDS).glob("*.json") if _marker(folder).get("command") == command else ():
        try:
            records.append(Record(**json.loads(path.read_bytes())))
        except (TypeError, ValueError) as error:
            raise CervikitError(f"{path}: the record is damaged; delete it and run the command again") from error
    return sorted(records, key=lambda record: (record.file, record.frame))


def _marker(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _MARKER).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError as error:
        raise CervikitError(f"{folder / _MARKER}: the file is damaged") from error


class RunFolder:
    def __init__(
        self,
        path: Path | str,
        command: str,
        *,
        folders: Sequence[str] = (),
        files: Sequence[str] = (),
        inputs: Iterable[Path] = (),
    ) -> None:
        """Claim `path` for a command that writes these `folders` and `files`, unless that would harm anything."""
        self.path, self.command, self._started = Path(path), command, time.perf_counter()
        self._salt_lock = threading.Lock()
        folders = [*folders, _RECORDS]
        marker = _marker(self.path)
        if marker.get("format_version", 0) > FORMAT_VERSION:
            raise CervikitError(f"{self.path}: this folder was written by a newer cervikit; upgrade, or choose another")
        if marker.get("command", command) != command:
            raise CervikitError(f"{self.path}: this folder holds the results of `{marker['command']}`; choose another")
        names = [*folders, *files, "report.html", "run.json"]
        if not marker and (foreign := [name for name in names if (self.path / name).exists()]):
            raise CervikitError(f"{self.path}: its {foreign[0]} was not written by cervikit; choose another folder")
        written = [(self.path / name).resolve() for name in folders]
        inputs, replaced = list(inputs), {name.casefold() for name in files}
        for clash in (path for path in inputs if path.name.casefold() in replaced):
            if clash.resolve().parent == self.path.resolve():
                raise CervikitError(f"{clash}: the results would overwrite this input; choose another output folder")
        for parent in {path.parent for path in inputs}:
            if any(map(parent.resolve().is_relative_to, written)):
                raise CervikitError(f"{parent}: the results would overwrite these inputs; choose another output folder")
        try:
            write_json(self.path / _MARKER, {"format_version": FORMAT_VERSION, "command": command, "folders": folders})
        except OSError as error:
            raise CervikitError(f"{self.path}: the output folder could not be written: {error.strerror}") from error

    def save(self, record: Record, files: dict[str, bytes]) -> None:
        """The record goes last, so that one which exists has all its outputs."""
        for name, content in files.items():
            self.write(name, content)
        write_json(self.path / _RECORDS / f"{record.key}.json", vars(record))

    def write(self, name: str, content: bytes | str) -> None:
        write_atomically(self.path / name, content)

    def discard(self, stale: Iterable[Record], current: Sequence[Record]) -> None:
        """Delete what `stale` records wrote, except where a current record has taken its place."""
        kept = {name for record in current for name in self._files_of(record)}
        ours = {self.path / name for name in output_folders(self.path)}
        for name in {name for record in stale for name in self._files_of(record)} - kept:
            if (self.path / name).parent in ours:
                (self.path / name).unlink(missing_ok=True)

    @staticmethod
    def _files_of(record: Record) -> list[str]:
        return [f"{_RECORDS}/{record.key}.json", *record.outputs.values()]

    def salt(self) -> bytes:
        """A secret made once for this folder, and readable by its owner alone."""
        path = self.path / _SALT
        with self._salt_lock:
            if not path.exists():
                write_atomically(path, secrets.token_hex(32))
                path.chmod(0o600)
        return path.read_bytes()

    def describe(self, **details: Any) -> None:
        """Write run.json."""
        loaded = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if sys.modules.get(name)}
        versions = {"cervikit": cervikit.__version__, "python": platform.python_version()} | loaded
        run = {"format_version": FORMAT_VERSION, "command": self.command, "versions": versions} | details
        run["timings"] = {"total_s": round(time.perf_counter() - self._started, 3)}
        write_json(self.path / "run.json", run, indent=2)


def salted_key(identifier: bytes, salt: bytes) -> str:
    """Equal for equal identifiers, and of no use in finding them without the salt."""
    return "k" + hmac.new(salt, identifier, hashlib.sha256).hexdigest()[:15]
