"""Rows that a record system still exports, though they were withdrawn: "In Error" and its kin."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from cervikit.core.tables.headings import plain

# These withdraw a row wherever they stand: in a comment, or in place of the value.
_IN_ERROR = re.compile(
    r"\W*(?:(?:entered|charted|documented|recorded|marked)[\s_-]*)?in[\s_-]*error\W*|\W*wrong[\s_-]*(?:patient|chart)\W*",
    re.IGNORECASE,
)
_STATUS_HEADING = re.compile(
    r"(?P<of_result>result|observation|obs|obx)?"
    r"(?:record|row|entry|event|chart|charting|documentation|value|flowsheet|exam|measurement|data)?"
    r"(?:status|validity)(?:cd|code|disp|display|desc|description|name)?"
)
_WITHDRAWN = r"deleted|voided|cancell?ed|retracted|invalid|invalidated|erroneous|superseded|struckout|removed|uncharted"
_WITHDRAWN_STATUS = re.compile(rf"{_WITHDRAWN}|error|errored|void|notvalid|notdone|rejected")
_WITHDRAWN_HL7_CODES = ("d", "w", "x")  # deleted, wrong, and could not be obtained
_DOUBTFUL_STATUS = re.compile(rf"{_WITHDRAWN}|error|wrong|void|mistake")
_FLAG_ENDING = r"(?:flag|ind|yn|yesno)"
_WITHDRAWN_FLAG = re.compile(rf"(?:is)?(?:(?:{_WITHDRAWN}|(?:entered)?inerror){_FLAG_ENDING}?|error{_FLAG_ENDING})")
_VALID_FLAG = re.compile(rf"(?:is)?valid{_FLAG_ENDING}?")
_YES = ("1", "10", "y", "yes", "t", "true", "x")  # 1.0 is 10 in plain form
_NO = ("0", "00", "n", "no", "f", "false")
_CACHED_CELLS = 1024


class Withdrawals:
    """Finds the withdrawn rows of one sheet, from the columns that are not otherwise read."""

    def __init__(self, headings: Sequence[str], read: Collection[int]) -> None:
        unread = [position for position in range(len(headings)) if position not in read]
        tests = {position: _test_for(headings[position]) for position in unread}
        self.positions = {position for position, test in tests.items() if test}
        self._tests = [(position, lru_cache(_CACHED_CELLS)(test or says_in_error)) for position, test in tests.items()]

    def __bool__(self) -> bool:
        return bool(self._tests)

    def include(self, cells: Sequence[str]) -> bool:
        """Raises ValueError for a status that may or may not withdraw the row."""
        return any(test(cells[position]) for position, test in self._tests)


def says_in_error(cell: str) -> bool:
    return _IN_ERROR.fullmatch(cell) is not None


def _test_for(heading: str) -> Callable[[str], bool] | None:
    """How to tell a withdrawn row from its cell, if this is a column of statuses or flags."""
    name = plain(heading)
    if match := _STATUS_HEADING.fullmatch(name):
        codes = _WITHDRAWN_HL7_CODES if match["of_result"] else ()
        return lambda cell: plain(cell) in codes or _is_withdrawn_status(cell)
    if _WITHDRAWN_FLAG.fullmatch(name):
        return lambda cell: plain(cell) in _YES or _is_withdrawn_status(cell)
    if _VALID_FLAG.fullmatch(name):
        return lambda cell: plain(cell) in _NO or _is_withdrawn_status(cell)
    return None


def _is_withdrawn_status(cell: str) -> bool:
    if says_in_error(cell) or _WITHDRAWN_STATUS.fullmatch(plain(cell)):
        return True
    if _DOUBTFUL_STATUS.search(plain(cell)):
        raise ValueError(f"the status {cell[:40]!r} may or may not withdraw this row; write In Error or Final")
    return False
