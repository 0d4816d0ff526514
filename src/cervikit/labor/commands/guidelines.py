"""`cervikit labor guidelines`: the time rules alone, for those who have no model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cervikit.core.arguments import as_flag, as_folder
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import MEASURED, Record
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.labor.birth import Problem, ProblemRow
from cervikit.labor.cohort.loading import Export, read_export, table_paths
from cervikit.labor.commands.losses import EXAMS_RECORD, hash_exams, lost_results
from cervikit.labor.prediction.rows import GuidelineRow, guideline_rows
from cervikit.labor.reading.columns import Charting

_GUIDELINES = "guidelines.csv"
_PROBLEMS = "problems.csv"
_MAX_EXAMS_SHOWN = 200


@dataclass(frozen=True)
class GuidelineResults:
    """`exams` are the rows of guidelines.csv, and `rows` the same as dictionaries, for `pandas.DataFrame`."""

    folder: Path | None
    exams: list[GuidelineRow]
    problems: list[Problem]
    notes: list[str]

    @cached_property
    def rows(self) -> list[RowView]:
        return views(self.exams)


def guidelines(
    exams: TableLike,
    out: Path | str | None = None,
    *,
    births: TableLike | None = None,
    charting: Charting | None = None,
    prune: bool = False,
    progress: Progress = False,
) -> GuidelineResults:
    """Apply WHO's and ACOG's time rules to each exam. The arguments, and what is raised, are as for `predict`."""
    charting = Charting.of(charting)
    prune = as_flag(prune, "prune")
    out = None if out is None else as_folder(out, "out")
    export = read_export(exams, births, None, charting)
    if out is None or not export.births:
        export.check("")

    rows = []
    with progress_bar(len(export.births), progress) as advance:
        for birth in export.births:
            rows += guideline_rows(birth)
            advance()
    if out is not None:
        folder = RunFolder(out, "labor guidelines", files=(_GUIDELINES, _PROBLEMS), inputs=table_paths(exams, births))
        stop_unless_pruning(out, lost_results(folder, _GUIDELINES, exams, export), prune=prune)
        with folder:
            folder.replace(Record(EXAMS_RECORD, 0, MEASURED, content_hash=hash_exams(exams)))
            _write(folder, rows, export, charting)
    return GuidelineResults(out, rows, export.problems, export.notes)


def _write(folder: RunFolder, rows: list[GuidelineRow], export: Export, charting: Charting) -> None:
    write_rows(folder.path / _GUIDELINES, GuidelineRow, rows)
    write_rows(folder.path / _PROBLEMS, ProblemRow, export.problem_rows())
    met = [row for row in rows if row.meets_a_rule]
    counts = {"exams": len(rows), "meet a rule": len(met), "births left out": len(export.invalid)}
    write_report(
        folder.path,
        "labor/guidelines.html",
        title="WHO and ACOG time rules",
        notes=export.notes,
        counts=counts,
        met=met[:_MAX_EXAMS_SHOWN],
    )
    folder.describe(model=None, options=charting.describe(), counts=counts)
