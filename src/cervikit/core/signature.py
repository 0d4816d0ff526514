"""Who saved a review, and when."""

import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

from cervikit.core.errors import CervikitError
from cervikit.core.files import JsonObject

UNNAMED = "unnamed"
_MAX_NAME_LENGTH = 60


def reader_name(typed: str | None) -> str:
    """The name as it is stored and shown. Without one, the reader is `UNNAMED`."""
    if typed is None:
        return UNNAMED
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not name or len(name) > _MAX_NAME_LENGTH or not name.isprintable():
        raise CervikitError(f"a reader's name has 1 to {_MAX_NAME_LENGTH} printable characters, not {typed!r}")
    return name


def reader_key(name: str) -> str:
    """What tells readers apart. Someone who types her name in another case is still one reader."""
    return name.casefold()


@dataclass(frozen=True)
class Signature:
    """`time` is unknown for a review that was stored without a signature."""

    reader: str = UNNAMED
    time: datetime | None = None

    @classmethod
    def now(cls, reader: str) -> "Signature":
        return cls(reader, datetime.now(UTC))

    @classmethod
    def from_stored(cls, review: JsonObject) -> "Signature":
        time = review.get("time")
        return cls(review.get("reader", UNNAMED), datetime.fromisoformat(time) if time else None)

    def stored(self) -> JsonObject:
        return {"reader": self.reader, "time": self.time and self.time.isoformat()}

    @property
    def time_text(self) -> str | None:
        """For tables: in UTC, to the second."""
        return self.time.isoformat(timespec="seconds") if self.time else None
