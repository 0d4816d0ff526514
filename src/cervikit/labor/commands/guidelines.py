"""`cervikit labor guidelines`: the time rules alone, for those who have no model."""

from math import inf, isnan
from pathlib import Path

from cervikit.core.arguments import as_flag, as_folder
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.records import MEASURED, Record
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table
from cervikit.labor.cohort.loading import PROBLEM_COLUMNS, read_export, table_paths
from cervikit.labor.commands.losses import EXAMS_RECORD, hash_exams, lost_results
from cervikit.labor.commands.predict import Predictions
from cervikit.labor.prediction.rows import GUIDELINE_COLUMNS
from cervikit.labor.prediction.time_rules import ALERT, ARREST, Guidelines
from cervikit.labor.reading.columns import Charting

_COLUMNS = ("birth", "time", "dilation", *GUIDELINE_COLUMNS)
_SHOWN = 200


def guidelines(
    exams: TableLike,
    out: Path | str | None = None,
    *,
    births: TableLike | None = None,
    charting: Charting | None = None,
    prune: bool = False,
) -> Predictions:
    """One row for each exam. Fatal problems are treated as `predict` treats them."""
    charting = Charting.of(charting)
    out = None if out is None else as_folder(out, "out")
    export, rows = read_export(exams, births, None, charting), []
    if out is None or not export.births:
        export.check("")
    for birth in export.births:
        rules = Guidelines(birth.facts.get("rupture_time", inf))
        for exam in birth.exams:
            values = (birth.id, exam.time, None if isnan(exam.dilation) else exam.dilation, *rules.add(exam))
            rows.append(dict(zip(_COLUMNS, values, strict=True)))
    if out is not None:
        folder = RunFolder(
            out, "labor guidelines", files=("guidelines.csv", "problems.csv"), inputs=table_paths(exams, births)
        )
        stop_unless_pruning(out, lost_results(folder, "guidelines.csv", exams, export), prune=as_flag(prune, "prune"))
        with folder:
            folder.replace(Record(EXAMS_RECORD, 0, MEASURED, content_hash=hash_exams(exams)))
            write_table(folder.path / "guidelines.csv", _COLUMNS, rows)
            write_table(folder.path / "problems.csv", PROBLEM_COLUMNS, export.problem_rows())
            met = [row for row in rows if row["who"] == ALERT or row["acog"] == ARREST]
            counts = {"exams": len(rows), "meet a rule": len(met), "births left out": len(export.invalid)}
            write_report(
                folder.path,
                "labor/guidelines.html",
                title="WHO and ACOG time rules",
                notes=export.notes,
                counts=counts,
                met=met[:_SHOWN],
            )
            folder.describe(model=None, options=charting.describe(), counts=counts)
    return Predictions(rows, [], export.problems, export.notes)
