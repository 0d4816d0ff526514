"""`cervikit labor predict`: every exam after a birth's first, against what was expected before it."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from pathlib import Path

from cervikit.core.arguments import as_flag, as_folder
from cervikit.core.blas import one_blas_thread
from cervikit.core.files import JsonObject, hash_json
from cervikit.core.reports.html import write_report
from cervikit.core.runs.folder import RunFolder
from cervikit.core.runs.losses import stop_unless_pruning
from cervikit.core.runs.progress import Progress, progress_bar
from cervikit.core.runs.records import MEASURED, Record
from cervikit.core.tables.cells import TableLike
from cervikit.core.tables.rows import RowView, views
from cervikit.core.tables.writing import write_rows
from cervikit.labor.birth import STATES, Problem, ProblemRow
from cervikit.labor.cohort.loading import Export, read_export, table_paths
from cervikit.labor.commands.chart_files import ChartFiles
from cervikit.labor.commands.losses import EXAMS_RECORD, hash_exams, lost_charts, lost_results
from cervikit.labor.models.card import NOT_FORECAST
from cervikit.labor.models.model import NO_FORECASTS, NO_VARIANCE, SIMULATED, Model, as_model
from cervikit.labor.prediction.chart import draw_chart
from cervikit.labor.prediction.course import predict_births
from cervikit.labor.prediction.forecasts import NOT_ADVICE, ForecastRow, forecast_births, latest_forecast
from cervikit.labor.prediction.rows import HOW_OFTEN_SLOW, NO_THRESHOLD, BirthSummary, Prediction
from cervikit.labor.reading.columns import Charting

COMMAND = "labor predict"
_PREDICTIONS = "predictions.csv"
_FORECASTS = "forecasts.csv"
_SUMMARY = "summary.csv"
_PROBLEMS = "problems.csv"
_MAX_SHOWN = 48  # charts, or problems, in the report


@dataclass(frozen=True)
class Predictions:
    """The rows of predictions.csv, forecasts.csv and summary.csv, and the problems found in the tables.

    `rows`, `forecasts` and `births` are `predictions`, `forecast_rows` and `summaries` as dictionaries, for pandas.
    """

    folder: Path | None
    predictions: list[Prediction]
    forecast_rows: list[ForecastRow]
    summaries: list[BirthSummary]
    problems: list[Problem]
    notes: list[str]

    @cached_property
    def rows(self) -> list[RowView]:
        return views(self.predictions)

    @cached_property
    def forecasts(self) -> list[RowView]:
        return views(self.forecast_rows)

    @cached_property
    def births(self) -> list[RowView]:
        return views(self.summaries)


def predict(
    exams: TableLike,
    out: Path | str | None = None,
    *,
    model: Model | Path | str,
    births: TableLike | None = None,
    traces: TableLike | None = None,
    charting: Charting | None = None,
    skip_invalid: bool = False,
    charts: bool = True,
    prune: bool = False,
    progress: Progress = False,
) -> Predictions:
    """Set each exam's findings against what `model` expected from the exams before it, and forecast from there.

    `exams`, `births` and `traces` are tables: paths, data frames or lists of dictionaries. `charting` says how they are
    written. `model` is a Model, its folder, or "example". With `out`, the tables and a report are written there, and
    with `charts`, a chart for each birth. `prune` lets go of earlier results in `out` that this run would not replace.
    The mapping that the model keeps is used too. With `skip_invalid`, a cell that can't be read counts as unknown.

    Raises CervikitError if a table or the model can't be read, or if results would be lost without `prune`. With `out`,
    a birth with a fatal problem is listed there and left out; without it, such a birth raises too.
    """
    model = as_model(model)
    charting = Charting.of(charting)
    prune = as_flag(prune, "prune")
    out = None if out is None else as_folder(out, "out")
    skip_invalid = as_flag(skip_invalid, "skip_invalid")
    export = read_export(
        exams,
        births,
        traces,
        charting,
        skip_invalid=skip_invalid,
        out=out,
        remembered=model.card.terms,
        with_hindsight=False,
    )
    if out is None or not export.births:
        export.check("")
    if out is None:
        return _predict(export, model, out=None, charts=None, progress=progress)

    inputs = table_paths(exams, births, traces)
    files = (_PREDICTIONS, _FORECASTS, _SUMMARY, _PROBLEMS)
    folder = RunFolder(out, COMMAND, folders=("charts",), files=files, inputs=inputs)
    losses = lost_results(folder, _PREDICTIONS, exams, export)
    if not charts:
        losses += lost_charts(folder)
    stop_unless_pruning(out, losses, prune=prune)

    options = export.sources.charting.describe() | {"charts": bool(charts), "skip_invalid": skip_invalid}
    with folder:
        chart_files = ChartFiles(folder)
        result = _predict(export, model, out=out, charts=chart_files if charts else None, progress=progress)
        record = Record(
            EXAMS_RECORD,
            0,
            MEASURED,
            outputs=chart_files.paths,
            content_hash=hash_exams(exams),
            options_hash=hash_json(options),
            model_hash=model.folder.hash,
        )
        _write(folder, result, export, model, options)
        folder.replace(record)
    return result


def _predict(
    export: Export, model: Model, *, out: Path | None, charts: ChartFiles | None, progress: Progress
) -> Predictions:
    predictions = []
    forecasts = []
    summaries = []
    by_birth = zip(predict_births(export.births, model), forecast_births(export.births, model), strict=True)
    # The networks are too small to share among cores, and idle threads would spin while the charts are drawn.
    with one_blas_thread(), progress_bar(len(export.births), progress) as advance:
        for (birth, rows), forecast_rows in by_birth:
            chart = None
            ahead = latest_forecast(birth, forecast_rows)
            if charts and (rows or ahead):
                chart = charts.write(birth.id, draw_chart(birth, rows, ahead, simulated=model.simulated))
            forecasts += forecast_rows
            predictions += rows
            summaries.append(BirthSummary.of(birth, rows, forecast_rows, chart=chart, model=model.name))
            advance()
    notes = _notes(predictions, forecasts, export, model)
    return Predictions(out, predictions, forecasts, summaries, export.problems, notes)


def _notes(predictions: list[Prediction], forecasts: list[ForecastRow], export: Export, model: Model) -> list[str]:
    notes = [SIMULATED] if model.simulated else []
    notes += export.notes
    if export.invalid:
        notes.append(f"Births left out for a problem in their rows: {len(export.invalid)}. See problems.csv.")
    outside = {
        _PREDICTIONS: sum(row.outside_cohort is not None for row in predictions),
        _FORECASTS: sum(row.outside_cohort is not None for row in forecasts),
    }
    if counts := " and ".join(f"{count} in {table}" for table, count in outside.items() if count):
        notes.append(
            f"Exams outside the model's cohort, whose numbers may not hold: {counts}. See the column outside_cohort."
        )
    return notes + model_notes(predictions, export, model)


def model_notes(predictions: list[Prediction], export: Export, model: Model) -> list[str]:
    """What the model lacked, or does not give."""
    notes = _missing_inputs(export, model)
    notes += [limit for limit in model.card.limits if NOT_FORECAST in limit]
    if model.outlook is None:
        notes.append(NO_FORECASTS)
    if model.lacks_own_variance:
        notes.append(NO_VARIANCE)
    charted_in_cohort = model.card.scope.ranges
    if "contractions" in charted_in_cohort and predictions and all(row.contractions is None for row in predictions):
        notes.append("The model can use contraction counts, but these exams have none; it predicts without them.")
    if "station_last" not in charted_in_cohort:
        notes.append("The model's cohort had no stations, so none is predicted.")
    return notes


def _missing_inputs(export: Export, model: Model) -> list[str]:
    """Notes on what the model learnt from, and a births table usually holds."""
    scope = model.card.scope
    advice = " Did you leave out --births?" if export.facts is None else ""
    notes = []
    if scope.varies("parity") and (unknown := sum(isnan(birth.facts.parity) for birth in export.births)):
        notes.append(
            f"The model uses parity. Births without one, whose numbers are those of any parity: {unknown}.{advice}"
        )
    exams = [exam for birth in export.births for exam in birth.exams]
    lacking = [name for name in STATES if scope.varies(name) and all(isnan(getattr(exam, name)) for exam in exams)]
    if lacking:
        notes.append(f"The model can use {', '.join(lacking)}, which these tables lack; it predicts without.{advice}")
    return notes


def _write(folder: RunFolder, result: Predictions, export: Export, model: Model, options: JsonObject) -> None:
    summaries = result.summaries
    problems = export.problem_rows()
    write_rows(folder.path / _PREDICTIONS, Prediction, result.predictions)
    if model.outlook:
        write_rows(folder.path / _FORECASTS, ForecastRow, result.forecast_rows)
    else:
        (folder.path / _FORECASTS).unlink(missing_ok=True)  # another model's
    write_rows(folder.path / _SUMMARY, BirthSummary, summaries)
    write_rows(folder.path / _PROBLEMS, ProblemRow, problems)
    counts = {
        "births": len(summaries),
        "predictions": len(result.predictions),
        "left_out": len(export.invalid),
        "slow_progress": sum(summary.slow_progress for summary in summaries),
        "who_alert": sum(summary.who_alert for summary in summaries),
        "acog_arrest": sum(summary.acog_arrest is True for summary in summaries),
        "outside_cohort": sum(summary.outside_cohort is not None for summary in summaries),
    }
    with_charts = [summary for summary in summaries if summary.chart]
    most_flagged_first = sorted(with_charts, key=_count_flags, reverse=True)
    write_report(
        folder.path,
        "labor/predict.html",
        title="Labor progress",
        notes=result.notes,
        counts=counts,
        shown=most_flagged_first[:_MAX_SHOWN],
        problems=problems[:_MAX_SHOWN],
        card=model.card,
        not_advice=NOT_ADVICE,
        slow_caption=f"{HOW_OFTEN_SLOW} {NO_THRESHOLD}",
    )
    folder.describe(model=model.describe(), options=options, counts=counts)


def _count_flags(summary: BirthSummary) -> int:
    return [summary.slow_progress, summary.who_alert, summary.acog_arrest].count(True)
