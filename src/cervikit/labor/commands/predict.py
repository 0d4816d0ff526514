"""`cervikit labor predict`: every exam after a birth's first, against what was expected before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cervikit.core.arguments import as_flag, as_folder
from cervikit.core.files import hash_json
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import Record
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.writing import write_table
from cervikit.labor.birth import Birth, Problem
from cervikit.labor.cohort.loading import PROBLEM_COLUMNS, Export, read_export, table_paths
from cervikit.labor.commands.losses import EXAMS_RECORD, hash_exams, lost_charts, lost_results
from cervikit.labor.models.features import design_of
from cervikit.labor.models.model import SIMULATED, Model
from cervikit.labor.prediction.chart import draw_chart
from cervikit.labor.prediction.rows import COLUMNS, BirthRows, Row, numbers_of
from cervikit.labor.prediction.time_rules import ALERT, ARREST
from cervikit.labor.reading.columns import Charting

COMMAND = "labor predict"
_SUMMARY_COLUMNS = ("birth", "exams", "slow_progress", "who_alert", "acog_arrest", "outside_cohort", "chart", "model")
_TABLES = {"predictions.csv": COLUMNS, "summary.csv": _SUMMARY_COLUMNS, "problems.csv": PROBLEM_COLUMNS}
_BIRTHS_AT_ONCE, _SHOWN = 1000, 48


@dataclass(frozen=True)
class Predictions:
    """The rows of predictions.csv and summary.csv; `pandas.DataFrame(result.rows)` takes them as they are."""

    rows: list[Row]
    births: list[Row]
    problems: list[Problem]
    notes: list[str]


def predict(
    exams: TableLike,
    out: Path | str | None = None,
    *,
    model: Model | Path | str,
    births: TableLike | None = None,
    traces: TableLike | None = None,
    charting: Charting | None = None,
    charts: bool = True,
    prune: bool = False,
    progress: Progress = False,
) -> Predictions:
    """With `out`, a birth with a fatal problem is listed there and left out. Without it, such a birth is an error."""
    model = model if isinstance(model, Model) else Model(model)
    charting = Charting.of(charting)
    out = None if out is None else as_folder(out, "out")
    export = read_export(exams, births, traces, charting)
    if out is None or not export.births:
        export.check("")
    options = charting.describe() | {"charts": bool(charts)}
    if out is None:
        return _predict(export, model, None, options, "", progress)
    inputs = table_paths(exams, births, traces)
    folder = RunFolder(out, COMMAND, folders=("charts",), files=list(_TABLES), inputs=inputs)
    losses = lost_results(folder, "predictions.csv", exams, export)
    if not charts:
        losses += lost_charts(folder)
    stop_unless_pruning(out, losses, prune=as_flag(prune, "prune"))
    with folder:
        return _predict(export, model, folder, options, hash_exams(exams), progress)


def _predict(
    export: Export, model: Model, folder: RunFolder | None, options: dict[str, Any], content: str, progress: Progress
) -> Predictions:
    result = Predictions([], [], export.problems, [SIMULATED] * model.simulated + export.notes)
    drawn: dict[str, str] = {}
    with progress_bar(len(export.births), progress) as advance:
        for birth, rows in predict_births(export.births, model):
            result.rows.extend(rows)
            result.births.append(_summary(birth, rows, model))
            if folder and options["charts"] and rows:
                result.births[-1]["chart"] = name = _chart_name(birth.id, drawn)
                folder.write(name, draw_chart(birth, rows, simulated=model.simulated))
            advance()
    result.notes.extend(_notes(result, export, model))
    if folder:
        _write(folder, result, export, model, options, drawn, content)
    return result


def predict_births(births: Sequence[Birth], model: Model) -> Iterator[tuple[Birth, list[Row]]]:
    for start in range(0, len(births), _BIRTHS_AT_ONCE):
        part = births[start : start + _BIRTHS_AT_ONCE]
        design = design_of(part)
        numbers, features = (
            numbers_of(design.findings, model.predictors.forecast(design)),
            iter(design.features.tolist()),
        )
        for birth in part:
            rows = BirthRows(birth, birth.exams[0], model)
            yield birth, [rows.next(exam, next(features), next(numbers)) for exam in birth.exams[1:]]


def _summary(birth: Birth, rows: list[Row], model: Model) -> Row:
    found = (
        any(row["slow_progress"] for row in rows),
        any(row["who"] == ALERT for row in rows),
        any(row["acog"] == ARREST for row in rows)
        or (None if any(row["acog"].startswith("missing") for row in rows) else False),
        next((row["outside_cohort"] for row in rows if row["outside_cohort"]), None),
    )
    return dict(zip(_SUMMARY_COLUMNS, (birth.id, len(birth.exams), *found, None, model.name), strict=True))


def _chart_name(birth: str, taken: dict[str, str]) -> str:
    """An id is the user's text: it may be no file name at all, or differ from another only in case."""
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", birth)[:80]
    if stem != birth or stem.casefold() in taken or re.fullmatch(r"(?i)-.*|con|prn|aux|nul|com\d|lpt\d", stem):
        stem = f"{stem.lstrip('-')}~{hash_json(birth)[:10]}"
    taken[stem.casefold()] = f"charts/{stem}.svg"
    return taken[stem.casefold()]


def _notes(result: Predictions, export: Export, model: Model) -> Iterator[str]:
    if export.invalid:
        yield f"Births left out for a problem in their rows: {len(export.invalid)}. See problems.csv."
    if outside := sum(bool(row["outside_cohort"]) for row in result.rows):
        yield f"Exams outside the model's cohort, whose numbers may not hold: {outside}. See the column outside_cohort."
    if "contractions" in model.scope.ranges and result.rows and all(row["contractions"] is None for row in result.rows):
        yield "The model can use contraction counts, but these exams have none; it predicts without them."
    if "station_last" not in model.scope.ranges:
        yield "The model's cohort had no stations, so none is predicted."


def _write(
    folder: RunFolder,
    result: Predictions,
    export: Export,
    model: Model,
    options: dict[str, Any],
    charts: dict[str, str],
    content: str,
) -> None:
    for (name, columns), rows in zip(_TABLES.items(), (result.rows, result.births, export.problem_rows()), strict=True):
        write_table(folder.path / name, columns, rows)
    record = Record(
        EXAMS_RECORD,
        0,
        "measured",
        outputs=charts,
        content_hash=content,
        options_hash=hash_json(options),
        model_hash=model.folder.hash,
    )
    folder.replace(record)
    flags = _SUMMARY_COLUMNS[2:6]
    counts = {"births": len(result.births), "predictions": len(result.rows), "left_out": len(export.invalid)}
    counts |= {flag: sum(bool(birth[flag]) for birth in result.births) for flag in flags}
    ranked = sorted(
        (birth for birth in result.births if birth["chart"]),
        key=lambda birth: -sum(bool(birth[flag]) for flag in flags[:3]),
    )
    write_report(
        folder.path,
        "labor/predict.html",
        title="Labor progress",
        notes=result.notes,
        counts=counts,
        shown=ranked[:_SHOWN],
        problems=export.problem_rows()[:_SHOWN],
        card=model.folder.card,
    )
    folder.describe(model=model.describe(), options=options, counts=counts)
