"""The one final result of an image: its review where there is one, and otherwise the automatic result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cervikit.core.files import hash_json
from cervikit.core.runs.records import REFUSED, Record
from cervikit.ultrasound.measurement.result import length_values
from cervikit.ultrasound.review.record_values import record_aspect, record_scale, result_identity
from cervikit.ultrasound.review.store import Review

MEASURED = "measured"
ACCEPTED = "accepted"
CORRECTED = "corrected"
REJECTED = "rejected"
ORA = ("internal_os_x", "internal_os_y", "external_os_x", "external_os_y")
_ROUNDING_PX = 0.03  # a stored trace has three decimals, and the tables two


@dataclass(frozen=True, eq=False)
class Final:
    """`status` is the record's or, after a review, measured, refused or rejected.

    `values` are the measures that still hold. After a correction those are the ora, the lengths and `short`.
    """

    record: Record
    review: Review | None
    status: str
    reason: str
    values: Mapping[str, Any]

    @classmethod
    def of(cls, record: Record, review: Review | None, *, cine_rejected: bool = False) -> "Final":
        if cine_rejected:
            return cls(record, review, REJECTED, "a reviewer rejected the whole cine", {})
        if review is None:
            return cls(record, None, record.status, record.reason, record.values)
        if review.verdict == REJECTED:
            return cls(record, review, REJECTED, "a reviewer rejected it", {})
        if review.trace is None:
            return cls(record, review, REFUSED, review.reason, {})
        values = length_values(review.trace, review.own_scale or record_scale(record), record_aspect(record))
        if not review.corrected and _same_trace(values, record.values):
            values = record.values
        return cls(record, review, MEASURED, "", values)

    @property
    def state(self) -> str | None:
        """accepted, rejected or corrected; None without a review."""
        return self.review.state if self.review else None

    @property
    def is_automatic(self) -> bool:
        """Whether the automatic mask and measures stand, accepted or not."""
        return self.values is self.record.values

    @property
    def caliper_mm(self) -> float | None:
        return self.values.get("caliper_mm")

    @property
    def length_mm(self) -> float | None:
        return self.values.get("length_mm")

    @property
    def length_px(self) -> float | None:
        return self.values.get("length_px")

    @property
    def short(self) -> bool | None:
        return self.values.get("short")

    @property
    def may_be_open(self) -> bool:
        return bool(self.values.get("may_be_open"))

    @property
    def revision(self) -> str:
        """Changes whenever the automatic result or the review does."""
        return hash_json([result_identity(self.record), self.review and self.review.revision, self.status])[:24]


def _same_trace(reviewed: Mapping[str, Any], automatic: Mapping[str, Any]) -> bool:
    """An accepted trace outlasts a run with another model, whose own trace then differs."""
    if automatic.get("length_px") is None:
        return False
    return all(abs(reviewed[name] - automatic[name]) <= _ROUNDING_PX for name in ("length_px", *ORA))
