"""One item's result in a run folder, with the hashes that say whether it still holds."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json, write_atomically, write_json

FORMAT_VERSION = 1
RECORDS = "records"
MEASURED = "measured"
REFUSED = "refused"
FAILED = "failed"


@dataclass(frozen=True)
class Record:
    """One image, frame, trace or sequence. `outputs` are its files, as paths below the run folder.

    A file's first record has its number of `frames`, once they are all done.
    """

    file: str
    frame: int
    status: str
    reason: str = ""
    values: JsonObject = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    content_hash: str = ""
    options_hash: str = ""
    model_hash: str = ""
    frames: int = 0

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            stored = json.loads(path.read_bytes())
            return cls(
                file=stored["file"],
                frame=stored["frame"],
                status=stored["status"],
                reason=stored["reason"],
                values=stored["values"],
                outputs=stored["outputs"],
                content_hash=stored["content_hash"],
                options_hash=stored["options_hash"],
                model_hash=stored["model_hash"],
                frames=stored["frames"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise CervikitError(f"{path}: the record is damaged; run the command that wrote it again") from error

    @property
    def key(self) -> str:
        return hash_json([self.file, self.frame])[:24]

    def row(self) -> JsonObject:
        """Its stored values under their columns' names, for `TableRow.from_view`."""
        return {"file": self.file, "frame": self.frame, "status": self.status, "reason": self.reason} | self.values

    def stored(self, folder: Path) -> "Record | None":
        """What the folder holds for this file and frame. A damaged record is as good as none."""
        try:
            return Record.read(self.path(folder))
        except (FileNotFoundError, CervikitError):
            return None

    def still_holds(self, wanted: "Record", folder: Path) -> bool:
        """A failure never does, since its cause may have passed."""
        same = all(
            getattr(self, name) == getattr(wanted, name) for name in ("content_hash", "options_hash", "model_hash")
        )
        return same and self.status != FAILED and all((folder / name).exists() for name in self.outputs.values())

    def save(self, folder: Path, files: Mapping[str, bytes] | None = None) -> None:
        """The record goes last, so that one which exists has all its outputs."""
        for name, content in (files or {}).items():
            write_atomically(folder / name, content)
        stored = {
            "file": self.file,
            "frame": self.frame,
            "status": self.status,
            "reason": self.reason,
            "values": self.values,
            "outputs": self.outputs,
            "content_hash": self.content_hash,
            "options_hash": self.options_hash,
            "model_hash": self.model_hash,
            "frames": self.frames,
            "format_version": FORMAT_VERSION,
        }
        write_json(self.path(folder), stored)

    def withdraw(self, folder: Path, keep: Collection[str] = ()) -> None:
        """Delete the record first, for the same reason, and then its outputs but those to `keep`."""
        self.path(folder).unlink(missing_ok=True)
        for name in self.outputs.values():
            parts = PurePosixPath(name.replace("\\", "/")).parts
            if name not in keep and len(parts) > 1 and ".." not in parts and not Path(name).anchor:
                (folder / name).unlink(missing_ok=True)

    def path(self, folder: Path) -> Path:
        return folder / RECORDS / f"{self.key}.json"
