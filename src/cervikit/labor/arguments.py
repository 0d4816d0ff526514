"""Arguments as Python users pass them, checked and made plain."""

import os
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from cervikit.core.errors import CervikitError


def whole_number(value: Any, name: str) -> int:
    if not isinstance(value, Real) or not float(value).is_integer():
        raise CervikitError(f"expected {name} to be a whole number, not {value!r}")
    return int(value) if isinstance(value, Integral) else int(float(value))


def real_number(value: Any, name: str) -> float:
    if not isinstance(value, Real):
        raise CervikitError(f"expected {name} to be a number, not {value!r}")
    return float(value)


def names(value: Any, name: str) -> list[str]:
    """From any collection of names, or from text with commas between them."""
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if not isinstance(value, Iterable):
        raise CervikitError(f"expected {name} to be a list of names, not {value!r}")
    return [str(part) for part in value]


def folder_path(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise CervikitError(f"expected {name} to be a folder's path, not a {type(value).__name__}")
    return Path(value)
