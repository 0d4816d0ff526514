"""The hidden file that makes a folder a run folder, and says what in it is cervikit's."""

import json
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.errors import CervikitError
from cervikit.core.files import write_json
from cervikit.core.runs.records import FORMAT_VERSION

MARKER = ".cervikit-run.json"


@dataclass(frozen=True)
class Marker:
    """`folders` and `files` are the command's outputs.

    `places` are short hashes of the folders that the last run read from. A folder from 0.2.0 has none.
    """

    command: str
    folders: list[str]
    files: list[str]
    places: list[str] | None
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> "Marker | None":
        """None if this is no run folder."""
        try:
            stored = json.loads((folder / MARKER).read_bytes())
            return cls(
                command=stored["command"],
                folders=stored["folders"],
                files=stored.get("files", []),
                places=stored.get("places"),
                format_version=stored["format_version"],
            )
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (KeyError, TypeError, ValueError) as error:
            raise CervikitError(f"{folder / MARKER}: the file is damaged") from error

    def write(self, folder: Path) -> None:
        stored = {
            "format_version": self.format_version,
            "command": self.command,
            "folders": self.folders,
            "files": self.files,
            "places": self.places,
        }
        write_json(folder / MARKER, stored)
