"""The files of one upload: those that were kept, those that were passed over, and those that are still to come.

Each has a note of its own on the disk, so taking in one file costs the same however many there are.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_file, hash_json, write_json
from cervikit.core.images.readers import SUFFIXES, is_readable
from cervikit.core.runs.inputs import IMAGES, Found, Input, natural_order
from cervikit.core.runs.passed_over import HIDDEN, PassedOver, unreadable
from cervikit.core.tables.cells import TABLE_SUFFIXES

MAX_FILES = 20_000
NEVER_ARRIVED = "it was chosen for the upload, but the copying stopped before it arrived"
_UPLOADS = "uploads"
_NAMES = "names"
_PASSED_OVER = "passed-over"
_MISSING = "missing"
_STEM_PREFIX = "file"


def safe_suffix(name: str) -> str:
    """All of a user's file name that may reach a path."""
    known = [suffix for suffix in (*SUFFIXES, *TABLE_SUFFIXES) if name.lower().endswith(suffix)]
    return max(known, key=len, default="")


@dataclass(frozen=True)
class Chosen:
    """A file as its sender knows it. `modified` is in milliseconds since 1970."""

    name: str
    size: int | None = None
    modified: int | None = None

    @classmethod
    def of(cls, note: JsonObject) -> "Chosen":
        return cls(note["name"], note.get("size"), note.get("modified"))

    def stored(self) -> JsonObject:
        return {"name": self.name, "size": self.size, "modified": self.modified}


@dataclass(frozen=True)
class Kept:
    """A file under its `name` in the results. It is `renamed` if another had its name, `repeated` if it came twice."""

    name: str
    path: Path
    chosen: Chosen
    renamed: bool = False
    repeated: bool = False

    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0]


class UploadFiles:
    """What is below an upload's `home`. The caller lets one change happen at a time."""

    def __init__(self, home: Path) -> None:
        self._home = home
        kept = [self._as_kept(note) for note in self._notes(_NAMES).values()]
        self.kept = {file.name: file for file in kept}
        self.passed_over: set[str] = {note["name"] for note in self._notes(_PASSED_OVER).values()}
        self._missing = {path: Chosen.of(note) for path, note in self._notes(_MISSING).items()}
        self._last_number = max((int(file.stem.removeprefix(_STEM_PREFIX)) for file in kept), default=0)
        self._inputs: list[Input] | None = None

    def _notes(self, folder: str) -> dict[Path, JsonObject]:
        return {path: json.loads(path.read_bytes()) for path in sorted((self._home / folder).glob("*.json"))}

    def _as_kept(self, note: JsonObject) -> Kept:
        path = self._home / _UPLOADS / note["stored"]
        chosen = Chosen.of(note.get("chosen", note))
        return Kept(note["name"], path, chosen, note.get("renamed", False), note.get("repeated", False))

    @property
    def missing(self) -> list[Chosen]:
        """The files that were announced and have not arrived."""
        return list(self._missing.values())

    def inputs(self) -> list[Input]:
        if self._inputs is None:
            files = sorted(self.kept.values(), key=lambda file: natural_order(file.name))
            self._inputs = [Input(file.path, file.name, file.stem) for file in files]
        return self._inputs

    def found(self) -> Found:
        """The inputs, and every other file that was chosen, with the reason that it is none."""
        others = [PassedOver(name, HIDDEN if _is_hidden(name) else unreadable(IMAGES)) for name in self.passed_over]
        others += [PassedOver(file.name, NEVER_ARRIVED) for file in self.missing]
        return Found(list(self.inputs()), sorted(others, key=lambda entry: natural_order(entry.file)))

    def expect(self, files: Sequence[Chosen]) -> None:
        """Note the files that are about to be sent. Each is missing until it arrives."""
        self._check_room(len(self._missing) + len(files))
        last_number = max((int(path.stem) for path in self._missing), default=0)
        for number, file in enumerate(files, last_number + 1):
            path = self._home / _MISSING / f"{number:06d}.json"
            write_json(path, file.stored())
            self._missing[path] = file

    def add(self, chosen: Chosen, received: Path, name: str) -> Kept | None:
        """Take in a file, under `name` if that is free. Of one that is no image or video, only the name is kept."""
        self._check_room(1)
        if _is_hidden(name) or not is_readable(received):
            write_json(self._passed_over_note(name), {"name": name})
            self.passed_over.add(name)
            kept = None
        else:
            kept = self._keep(chosen, received, name)
        self._tick_off(chosen)
        return kept

    def remove(self, names: Collection[str]) -> None:
        """Forget the files of these names, whether they were kept or passed over."""
        for name in names:
            if file := self.kept.pop(name, None):
                self._inputs = None
                self._name_note(file).unlink()
                file.path.unlink(missing_ok=True)
            self._passed_over_note(name).unlink(missing_ok=True)
            self.passed_over.discard(name)

    def give_up(self, names: Collection[str]) -> None:
        """No longer expect the missing files of these names."""
        for path in [path for path, file in self._missing.items() if file.name in names]:
            path.unlink()
            del self._missing[path]

    def _keep(self, chosen: Chosen, received: Path, wanted_name: str) -> Kept:
        name = wanted_name
        for copy in count(2):
            namesake = self.kept.get(name)
            if namesake is None:
                break
            if hash_file(namesake.path) == hash_file(received):
                return self._note(replace(namesake, repeated=True))
            name = _numbered(wanted_name, copy)
        self._last_number += 1
        path = self._home / _UPLOADS / f"{_STEM_PREFIX}{self._last_number:05d}{safe_suffix(name)}"
        path.parent.mkdir(exist_ok=True)
        received.replace(path)
        return self._note(Kept(name, path, chosen, renamed=name != wanted_name))

    def _note(self, file: Kept) -> Kept:
        note = {"name": file.name, "stored": file.path.name, "chosen": file.chosen.stored()}
        write_json(self._name_note(file), note | {"renamed": file.renamed, "repeated": file.repeated})
        self.kept[file.name] = file
        self._inputs = None
        return file

    def _tick_off(self, arrived: Chosen) -> None:
        """Of several missing files with its name, the one with its size and date has arrived."""
        namesakes = [path for path, file in self._missing.items() if file.name == arrived.name]
        if namesakes:
            path = next((path for path in namesakes if self._missing[path] == arrived), namesakes[0])
            path.unlink()
            del self._missing[path]

    def _check_room(self, more: int) -> None:
        if len(self.kept) + len(self.passed_over) + more > MAX_FILES:
            raise CervikitError(f"an upload takes at most {MAX_FILES:,} files; divide them among several uploads")

    def _name_note(self, file: Kept) -> Path:
        return self._home / _NAMES / f"{file.stem}.json"

    def _passed_over_note(self, name: str) -> Path:
        return self._home / _PASSED_OVER / f"{hash_json(name)[:24]}.json"


def _is_hidden(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".")


def _numbered(name: str, copy: int) -> str:
    """Such as 2~2.jpg, which in the order of names comes straight after 2.jpg. "2 (2).jpg" would come before it."""
    end = len(name) - len(safe_suffix(name))
    return f"{name[:end]}~{copy}{name[end:]}"
