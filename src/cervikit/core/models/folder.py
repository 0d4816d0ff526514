"""A model is a folder of data: card.json, and the files that it lists with their hashes. Nothing in it is executed."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject, hash_json, write_atomically, write_json
from cervikit.core.models.fingerprints import CARD_ENTRY, TrainingImages

FORMAT_VERSION = 2
# A folder is written in the oldest format that can hold it. Format 2 added the ultrasound model's backbone and heads.
FIRST_FORMAT = 1
CARD = "card.json"
BUNDLED = Path(__file__).parents[2] / "weights"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    card: JsonObject

    @classmethod
    def open(cls, path: Path | str | None, task: str, *, bundled: Path | None = None) -> "ModelFolder":
        """The model for `task` in `path`, or in a training run's folder. None or "bundled" is the one in `bundled`.

        Raises CervikitError if it is no model folder, is damaged or of a newer format, or is for another task.
        """
        if bundled and (path is None or (isinstance(path, str) and path == "bundled")):
            path = bundled
        if not isinstance(path, str | os.PathLike):
            raise CervikitError(f"expected a model for {task}, or its folder, not {type(path).__name__}")
        path = Path(path)
        if not (path / CARD).exists() and (path / "model" / CARD).exists():
            path /= "model"  # a training run's folder
        try:
            card = json.loads((path / CARD).read_bytes())
            version = int(card["format_version"])
            found_task = card["task"]
            card["files"] = dict(card["files"])
        except OSError as error:
            raise CervikitError(f"{path}: this is not a model folder: {CARD} could not be read") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CervikitError(f"{path / CARD}: the card is damaged") from error
        if version > FORMAT_VERSION:
            raise CervikitError(
                f"{path}: the model has format {version}, but this cervikit reads up to {FORMAT_VERSION}; upgrade it"
            )
        if found_task != task:
            raise CervikitError(f"{path}: expected a model for {task}, but this one is for {found_task}")
        return cls(path, card)

    @classmethod
    def write(cls, path: Path, card: JsonObject, files: dict[str, bytes]) -> "ModelFolder":
        for name, content in files.items():
            write_atomically(path / name, content)
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        card = {"format_version": FIRST_FORMAT} | card | {"files": hashes}
        write_json(path / CARD, card, indent=2)
        return cls(path, card)

    @contextmanager
    def reading_card(self) -> Iterator[JsonObject]:
        """Yields the card. An entry that the block finds missing or wrong becomes an error that names the file."""
        try:
            yield self.card
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CervikitError(f"{self.path / CARD}: the card has a missing or unknown entry: {error}") from error

    def amend(self, **entries: Any) -> None:
        write_json(self.path / CARD, self.card | entries, indent=2)

    @property
    def bundled(self) -> bool:
        return self.path.is_relative_to(BUNDLED)

    @property
    def hash(self) -> str:
        """Covers the card, and through it every file."""
        return hash_json(self.card)

    def has_hash(self, recorded: str) -> bool:
        """Whether a run that recorded this hash used this model, perhaps before its card listed training images."""
        without_images = {key: value for key, value in self.card.items() if key != CARD_ENTRY}
        return recorded in (self.hash, hash_json(without_images))

    @cached_property
    def training_images(self) -> TrainingImages:
        with self.reading_card() as card:
            return TrainingImages.from_card(card)

    def read(self, name: str) -> bytes:
        if name not in self.card["files"] or Path(name).name != name:
            raise CervikitError(f"{self.path / CARD}: the card does not list {name} among the folder's own files")
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise CervikitError(f"{self.path / name}: the model's file could not be read: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != self.card["files"][name]:
            raise CervikitError(f"{self.path / name}: the file is damaged or altered: its SHA-256 is not the card's")
        return content
