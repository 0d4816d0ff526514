"""Rows that a record system still exports, though they were withdrawn: "In Error" and its kin."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache, partial

from cervikit.core.tables.headings import plain

CellTest = Callable[[str], bool]

# These withdraw a row wherever they stand: in a comment, or in place of the value.
_IN_ERROR = re.compile(
    r"\W*(?:(?:entered|charted|documented|recorded|marked)[\s_-]*)?in[\s_-]*error\W*"
    r"|\W*wrong[\s_-]*(?:patient|chart)\W*",
    re.IGNORECASE,
)

# The patterns below are for the plain form of a heading or cell.
_STATUS_HEADING = re.compile(
    r"(?P<of_result>result|observation|obs|obx)?"
    r"(?:record|row|entry|event|chart|charting|documentation|value|flowsheet|exam|measurement|data)?"
    r"(?:status|validity)(?:cd|code|disp|display|desc|description|name)?"
)
_WITHDRAWN = (
    r"deleted|voided|cancell?ed|retracted|invalid|invalidated|erroneous|superseded|struckout|removed|uncharted"
    r"|withdrawn|revoked|rescinded|nullified|annulled|discarded|erased|stricken|struckthrough|crossedout"
)
_WITHDRAWN_STATUS = re.compile(rf"{_WITHDRAWN}|error|errored|void|notvalid|notdone|notperformed|rejected|obsolete")
_WITHDRAWN_HL7_CODES = ("d", "w", "x")  # deleted, wrong, and could not be obtained
_DOUBTFUL_STATUS = re.compile(rf"{_WITHDRAWN}|error|wrong|void|mistake|incorrect|withdraw|disregard|donotuse")
_STANDING_STATUS = re.compile(
    r"|final|finali[sz]ed|auth|authverified|authenticated|verified|validated|valid|signed|filed|charted|confirmed"
    r"|complete|completed|done|active|ok|modified|modifiedamendedcorrected|amended|corrected|edited|preliminary"
    r"|measured|refused|failed"  # cervikit's own
)
_STANDING_HL7_CODES = ("f", "c", "p")  # final, corrected and preliminary

_FLAG_ENDING = r"(?:flag|ind|yn|yesno)"
_WITHDRAWN_FLAG = re.compile(rf"(?:is)?(?:(?:{_WITHDRAWN}|(?:entered)?inerror){_FLAG_ENDING}?|error{_FLAG_ENDING})")
_VALID_FLAG = re.compile(rf"(?:is)?valid{_FLAG_ENDING}?")
# A woman voids her bladder, and a catheter is removed. Only a column such as `void_reason` shows that rows are meant.
_CLINICAL_FLAG = re.compile(rf"(?:voided|removed){_FLAG_ENDING}?")
_AUDIT_HEADING = re.compile(r"(?:voided|void)(?:by|reason)|datevoided")

_YES = re.compile(r"1(?:[.,]0+)?|y|yes|t|true|x", re.IGNORECASE)
_NO = re.compile(r"0(?:[.,]0+)?|n|no|f|false", re.IGNORECASE)
_CACHED_CELLS = 1024


class Withdrawals:
    """Finds the withdrawn rows of one sheet, from the columns that are not otherwise read.

    `positions` are those of its statuses and flags. `unknown_statuses` are, by heading, those that it has met and
    does not know; their rows stand.
    """

    def __init__(self, headings: Sequence[str], read: Collection[int]) -> None:
        self.positions: set[int] = set()
        self.unknown_statuses: dict[str, set[str]] = {}
        self._has_audit_columns = any(_AUDIT_HEADING.fullmatch(plain(heading)) for heading in headings)
        self._tests: dict[int, CellTest] = {}
        for position, heading in enumerate(headings):
            if position in read:
                continue
            test = self._test_for(heading)
            if test:
                self.positions.add(position)
            self._tests[position] = lru_cache(_CACHED_CELLS)(test or says_in_error)

    def withdrawing_position(self, cells: Sequence[str]) -> int | None:
        """Of the cell that withdraws this row, if one does. Raises ValueError for one that may or may not."""
        for position, withdraws in self._tests.items():
            if withdraws(cells[position]):
                return position
        return None

    def _test_for(self, heading: str) -> CellTest | None:
        """How to tell a withdrawn row from its cell, if this is a column of statuses or flags."""
        name = plain(heading)
        if match := _STATUS_HEADING.fullmatch(name):
            return partial(self._status_withdraws, heading=heading.strip(), is_hl7=bool(match["of_result"]))
        if _CLINICAL_FLAG.fullmatch(name) and not self._has_audit_columns:
            return partial(_refuse_yes, heading=heading.strip())
        if _WITHDRAWN_FLAG.fullmatch(name):
            return partial(_flag_withdraws, when=_YES)
        if _VALID_FLAG.fullmatch(name):
            return partial(_flag_withdraws, when=_NO)
        return None

    def _status_withdraws(self, cell: str, *, heading: str, is_hl7: bool) -> bool:
        status = plain(cell)
        if is_hl7 and status in _WITHDRAWN_HL7_CODES + _STANDING_HL7_CODES:
            return status in _WITHDRAWN_HL7_CODES
        if _is_withdrawn_status(cell):
            return True
        if not _STANDING_STATUS.fullmatch(status):
            self.unknown_statuses.setdefault(heading, set()).add(cell.strip())
        return False


def says_in_error(cell: str) -> bool:
    return _IN_ERROR.fullmatch(cell) is not None


def _flag_withdraws(cell: str, *, when: re.Pattern[str]) -> bool:
    return when.fullmatch(cell.strip()) is not None or _is_withdrawn_status(cell)


def _refuse_yes(cell: str, *, heading: str) -> bool:
    if _YES.fullmatch(cell.strip()):
        raise ValueError(
            f"a yes under {heading!r} may withdraw this row, or be about the patient; head the column `In error` "
            "for the one, or say what it is about, as in `Bladder voided`, for the other"
        )
    return says_in_error(cell)


def _is_withdrawn_status(cell: str) -> bool:
    if says_in_error(cell) or _WITHDRAWN_STATUS.fullmatch(plain(cell)):
        return True
    if _DOUBTFUL_STATUS.search(plain(cell)):
        raise ValueError(f"the status {cell[:40]!r} may or may not withdraw this row; write In Error or Final")
    return False
