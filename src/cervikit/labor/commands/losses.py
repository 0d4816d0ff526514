"""Which births' results a run of `predict` or `guidelines` would drop from a finished folder."""

import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from cervikit.core.files import hash_file
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import describe_loss
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import table_text
from cervikit.labor.cohort.loading import Export, table_paths

EXAMS_RECORD = "exams"  # these commands keep one record, for the whole exams table


class _WrittenExam(NamedTuple):
    """An exam as a table of results spells it."""

    birth: str
    time: str
    dilation: str


def hash_exams(exams: TableLike) -> str:
    """The content hash of an exams file; empty for a table in memory."""
    return "".join(hash_file(path) for path in table_paths(exams))


def lost_results(folder: RunFolder, table: str, exams: TableLike, export: Export) -> list[str]:
    """The births that have rows in the folder's `table` and would lose them, as phrases for `stop_unless_pruning`.

    An exams table that was corrected where it lies loses only the births that it no longer names. One from another
    folder may be another hospital's with the same ids, so it must also hold each of the earlier exams.
    """
    path = folder.path / table
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        earlier = _read_exams(lines)
    present = _as_written(export)
    names = {exam.birth for exam in present}
    is_another_table = bool(folder.dropped({EXAMS_RECORD: table_paths(exams)}, lambda _: hash_exams(exams)))

    def is_lost(exam: _WrittenExam) -> bool:
        return exam not in present if is_another_table else exam.birth not in names

    lost = dict.fromkeys(exam.birth for exam in earlier if is_lost(exam))
    return describe_loss("the results", list(lost))


def lost_charts(folder: RunFolder) -> list[str]:
    """The charts that a run without charts would delete, as phrases for `stop_unless_pruning`."""
    charts = [chart for record in folder.earlier for chart in record.outputs.values()]
    return describe_loss("the charts", [chart for chart in charts if (folder.path / chart).exists()])


def _as_written(export: Export) -> set[_WrittenExam]:
    """A birth that is left out for a problem still counts by its name, since problems.csv accounts for it."""
    rows: list[dict[str, object]] = [{"birth": name} for name in export.invalid]
    for birth in export.births:
        rows += [{"birth": birth.id, "time": exam.time, "dilation": exam.dilation} for exam in birth.exams]
    text = table_text(("birth", "time", "dilation"), rows)
    return set(_read_exams(io.StringIO(text, newline="")))


def _read_exams(lines: Iterable[str]) -> list[_WrittenExam]:
    rows = csv.DictReader(lines, restval="")
    return [_WrittenExam(row.get("birth", ""), row.get("time", ""), row.get("dilation", "")) for row in rows]
