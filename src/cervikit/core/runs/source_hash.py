"""A hash of cervikit's own code, so that results are redone when the code that made them has changed."""

import hashlib
import os
from functools import cache
from pathlib import Path

import cervikit

# The cards stand for the small networks that no run names as its model.
_SUFFIXES = (".py", ".html", ".svg", ".json")
_LEFT_OUT = {"cli", "web", "__pycache__"}  # the interfaces only parse and show


@cache
def source_hash() -> str:
    digest = hashlib.sha256()
    for folder, subfolders, files in os.walk(Path(cervikit.__file__).parent):
        subfolders[:] = sorted(set(subfolders) - _LEFT_OUT)
        for name in sorted(name for name in files if name.endswith(_SUFFIXES)):
            content = Path(folder, name).read_bytes()
            digest.update(name.encode())
            digest.update(content.replace(b"\r\n", b"\n"))  # a checkout on Windows is the same code
    return digest.hexdigest()
