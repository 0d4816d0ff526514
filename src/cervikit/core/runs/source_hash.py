"""A hash of cervikit's own code, so that results are redone when the code that made them has changed."""

import hashlib
from functools import cache
from pathlib import Path

import cervikit

# The cards stand for the small networks that no run names as its model.
_SUFFIXES = (".py", ".html", ".svg", ".json")
_INTERFACES = ("cli", "web")  # they only parse and show


@cache
def source_hash() -> str:
    root = Path(cervikit.__file__).parent
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.suffix in _SUFFIXES):
        if not name.startswith(_INTERFACES):
            digest.update(name.encode())
            digest.update((root / name).read_bytes().replace(b"\r\n", b"\n"))  # a checkout on Windows is the same code
    return digest.hexdigest()
