"""Take a Python caller's arguments in any natural form, or say what was expected."""

import math
from collections.abc import Collection, Iterable
from numbers import Real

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
    number = as_number(value, name)
    if not number.is_integer():
        raise CervikitError(f"expected {name} to be a whole number, not {value!r}")
    return int(number)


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


def check_option_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise CervikitError(f"there is no option {name!r}; expected one of {', '.join(known)}")
