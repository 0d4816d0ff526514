"""Numbers as tables write them: with a decimal point or comma, and perhaps with thousands set apart."""

import math
import re
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal[".", ","]

_PLAIN = r"[+-]?[0-9]*[.,]?[0-9]+(?:e[+-]?[0-9]+)?"  # 1080.5 or 1080,5
# 1,080.5 or 1.080,5 or 1 080,5: one separator sets apart the thousands, and another the decimals.
_GROUPED = (
    r"[+-]?[1-9][0-9]{0,2}(?P<separator>[.,'\u2019 \u00a0\u202f])[0-9]{3}(?:(?P=separator)[0-9]{3})*"
    r"(?:(?!(?P=separator))[.,][0-9]+)?"
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\s*[^\W\d_]+)?")
_ENDS_IN_DECIMALS = re.compile(
    r"[+-]?(?:[0-9]*|[0-9]+,[0-9,]+(?=\.)|[0-9]+\.[0-9.]+(?=,))([.,])[0-9]+(?:\s*[^\W\d_]+)?"
)


def as_number(text: str, unit: str = "", mark: DecimalMark | None = None) -> float | None:
    """None if it is no number. `unit` is a pattern that may follow it.

    `1,080` and `1.080` are decimals, unless `mark` says that the other sign marks those.
    """
    is_thousands = mark is not None and doubtful_mark(text) not in (None, mark)
    if not is_thousands and (match := re.fullmatch(rf"({_PLAIN})\s*(?:{unit})?", text, re.IGNORECASE)):
        digits = match[1]
    elif match := re.fullmatch(rf"({_GROUPED})\s*(?:{unit})?", text, re.IGNORECASE):
        digits = match[1].replace(match["separator"], "")
    else:
        return None
    value = float(digits.replace(",", "."))
    return value if math.isfinite(value) else None


def doubtful_mark(text: str) -> str | None:
    """The comma of `1,080` or the point of `1.080`, which could set apart either thousands or decimals."""
    match = _THOUSANDS_OR_DECIMALS.fullmatch(text)
    return match[1] if match else None


def decimal_mark(texts: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of a column, if the cells that can be read only one way agree on it."""
    matches = (_ENDS_IN_DECIMALS.fullmatch(text) for text in texts if not doubtful_mark(text))
    marks = {match[1] for match in matches if match}
    if len(marks) != 1:
        return None
    return "." if "." in marks else ","
