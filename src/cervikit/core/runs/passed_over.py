"""Files that were among the inputs but were not read. Each is counted and listed, so that none vanishes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from cervikit.core.tables.writing import write_table

TABLE = "passed_over.csv"
HIDDEN = "it is a hidden file"
_KINDS_NAMED = 4


@dataclass(frozen=True)
class PassedOver:
    """One row of passed_over.csv."""

    file: str
    reason: str


def unreadable(what: str) -> str:
    """The reason for a file that is not `what` the command reads."""
    return f"it is no {what} that cervikit reads"


def write_passed_over(folder: Path, passed_over: Sequence[PassedOver]) -> list[str]:
    """Write passed_over.csv, or remove an earlier run's. Returns the notes for the report and the terminal."""
    if not passed_over:
        (folder / TABLE).unlink(missing_ok=True)
        return []
    write_table(folder / TABLE, ("file", "reason"), map(asdict, passed_over))
    return [f"{describe_passed_over(passed_over)}; {TABLE} lists them."]


def describe_passed_over(passed_over: Sequence[PassedOver]) -> str:
    """Such as "3 files were passed over (2 .pdf, 1 .txt)"."""
    kinds = Counter(_kind(entry.file) for entry in passed_over)
    commonest = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(_KINDS_NAMED))
    if len(kinds) > _KINDS_NAMED:
        commonest += " and others"
    subject = "1 file was" if len(passed_over) == 1 else f"{len(passed_over)} files were"
    return f"{subject} passed over ({commonest})"


def _kind(name: str) -> str:
    path = PurePosixPath(name)
    if path.name.startswith("."):
        return "hidden"
    return path.suffix.lower() or "without an extension"
