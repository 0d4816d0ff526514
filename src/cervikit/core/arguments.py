"""Take a Python caller's arguments in any natural form, or say what was expected. Each raises CervikitError."""

import math
import os
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError


def as_number(value: object, name: str) -> float:
    """A finite float, from Python's numbers or NumPy's."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise CervikitError(f"expected {name} to be a number, not {value!r}")
    return float(value)


def as_whole_number(value: object, name: str) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if not isinstance(value, Real | np.ndarray) or not as_number(value, name).is_integer():
        raise CervikitError(f"expected {name} to be a whole number, not {value!r}")
    return int(as_number(value, name))


def as_flag(value: object, name: str) -> bool:
    """Text is refused, because "no" would count as true."""
    if value is not None and not isinstance(value, int | np.integer | np.bool_):
        raise CervikitError(f"expected {name} to be True or False, not {value!r}")
    return bool(value)


def as_array(value: object, name: str) -> Array:
    """An array of numbers, from anything that NumPy can make one of."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise CervikitError(f"expected {name} to be an array of numbers, with rows of equal length") from error
    if array.dtype.kind not in "biuf":
        raise CervikitError(f"expected {name} to be an array of numbers, not {type(value).__name__}")
    return array


def as_names(value: object, name: str) -> list[str]:
    """From any collection of names, or from text with commas between them."""
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if not isinstance(value, Iterable):
        raise CervikitError(f"expected {name} to be a list of names, not {value!r}")
    return [str(part) for part in value]


def as_folder(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise CervikitError(f"expected {name} to be a folder's path, not a {type(value).__name__}")
    return Path(value)


def check_option_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise CervikitError(f"there is no option {name!r}; expected one of {', '.join(known)}")
