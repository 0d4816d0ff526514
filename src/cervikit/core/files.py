"""Writing and hashing files."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from cervikit.core.errors import WriteError

JsonObject = dict[str, Any]  # only for what is about to be written as JSON, or has just been read

PARTIAL = ".partial"


@contextmanager
def written_atomically(path: Path) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, never a part of either."""
    partial = path.with_name(f".{os.getpid()}-{secrets.token_hex(4)}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        # The user knows the file by its own name, not by the temporary one.
        cause = error.strerror
        if isinstance(error, PermissionError) and path.exists():
            cause = f"{cause}; if it is open in another program, such as Excel, close it there and try again"
        raise WriteError(error.errno, cause, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes | str, *, durable: bool = False) -> None:
    """`durable` also survives a power cut: for what a person made, and no rerun could."""
    with written_atomically(path) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_json(path: Path, value: Any, *, indent: int | None = None, durable: bool = False) -> None:
    write_atomically(path, json.dumps(value, indent=indent, allow_nan=False) + "\n", durable=durable)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
