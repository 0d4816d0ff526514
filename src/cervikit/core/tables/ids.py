"""Ids that a program took for numbers, which would split one patient in two, or merge several."""

import re
from collections.abc import Iterable

PERSON_COLUMNS = ("birth", "patient")
ID_COLUMNS = (*PERSON_COLUMNS, "file", "record")

_WITH_DECIMALS = re.compile(r"(?P<whole>[0-9]+)[.,](?P<decimals>[0-9]+)")
_WITH_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]+)?e\+[0-9]{2,3}", re.IGNORECASE)
_MIN_ROUNDED_DIGITS = 12  # Excel shows a number this long, and saves it to CSV, with only its first digits
_MAX_KEPT_DIGITS = 6


def without_zero_decimals(ids: list[str]) -> list[str]:
    """`1001.0` is 1001, unless an id such as `1001.1` shows that the decimals are part of the name."""
    matches = [match for match in map(_WITH_DECIMALS.fullmatch, set(ids)) if match]
    if not matches or any(match["decimals"] not in ("0", "00") for match in matches):
        return ids
    whole = {match[0]: match["whole"] for match in matches}
    return [whole.get(text, text) for text in ids]


def first_rounded(ids: Iterable[str]) -> str | None:
    """An id that a spreadsheet has rounded, if there is one."""
    distinct = dict.fromkeys(ids)
    for text in distinct:
        if _WITH_EXPONENT.fullmatch(text):
            return text
    # Opened once more, 1.23457E+11 becomes 123457000000.
    long_ids = [text for text in distinct if text.isdigit() and len(text) >= _MIN_ROUNDED_DIGITS]
    if long_ids and all(1 < len(text.rstrip("0")) <= _MAX_KEPT_DIGITS for text in long_ids):
        return long_ids[0]
    return None
