"""From the folds' predictions to the evaluation's tables."""

from collections.abc import Sequence
from itertools import product
from typing import TypeVar

import numpy as np
import pandas as pd

from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.errors import Errors
from cervikit.labor.evaluation.folds import Fold, Predicted
from cervikit.labor.evaluation.rows import (
    CalibrationRow,
    CurveRow,
    EffectRow,
    FoldRow,
    GapRow,
    ImportanceRow,
    ModelRow,
    SelectionRow,
    SlowRow,
    Tables,
)
from cervikit.labor.evaluation.spreads import error_size_rows, variance_rows
from cervikit.labor.models.design import DILATION
from cervikit.labor.models.forecast import LOW_PERCENTILE, Forecast
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.scores import score_forecast

CURVE_HOURS = 20  # before delivery, as in the paper
_MIN_EXAMS_IN_AN_HOUR = 10  # for a point of a curve
_Row = TypeVar("_Row", ModelRow, FoldRow, GapRow)


def tabulate(folds: Sequence[Fold], selection: list[SelectionRow], effects: list[EffectRow]) -> Tables:
    def has(data: str) -> bool:
        return (data, names.AS_CHARTED) in folds[0].predicted

    def predicted(data: str, protocol: str = names.AS_CHARTED) -> list[Predicted]:
        return [fold.predicted[data, protocol] for fold in folds]

    def each_exam_once(data: str, protocol: str = names.AS_CHARTED) -> list[Predicted]:
        """Every fold predicts the whole external set, so the first stands for them all."""
        return predicted(data, protocol)[: 1 if data == names.EXTERNAL else None]

    def curves(*models: str) -> list[CurveRow]:
        pairs = product(models, OUTPUTS)
        return [row for model, output in pairs for row in _curve(model, output, predicted(names.TEST))]

    tested = [data for data in (names.TEST, names.EXTERNAL) if has(data)]
    model_rows = []
    fold_rows = []
    gap_rows = []
    variances = []
    error_sizes = []
    for data, protocol in product([*tested, names.VALIDATION], (names.PREPROCESSED, names.AS_CHARTED)):
        by_output = [Errors(predicted(data, protocol), data=data, protocol=protocol, output=name) for name in OUTPUTS]
        fold_rows += _by_model([row for errors in by_output for row in errors.fold_rows()])
        if data in tested:
            model_rows += _by_model([row for errors in by_output for row in errors.model_rows()])
            gap_rows += _by_model([row for errors in by_output for row in errors.gap_rows()])
            variances += variance_rows(each_exam_once(data, protocol), data=data, protocol=protocol)
            error_sizes += error_size_rows(each_exam_once(data, protocol), data=data, protocol=protocol)

    slow = _slow(names.TEST, predicted(names.TEST))
    if has(names.CAESAREANS):
        slow += _slow(names.CAESAREANS, predicted(names.CAESAREANS))

    return Tables(
        models=model_rows,
        folds=fold_rows,
        gaps=gap_rows,
        calibration=[row for data in tested for row in _calibration(data, each_exam_once(data))],
        curves=curves(names.DEFAULT),
        importance=_importance(folds),
        slow=slow,
        selection=selection,
        paper_curves=curves(names.STANDARD, names.ADAPTED),
        variances=variances,
        error_sizes=error_sizes,
        mixed_effects=effects,
    )


def _by_model(rows: list[_Row]) -> list[_Row]:
    return sorted(rows, key=lambda row: names.COMPARED_MODELS.index(row.of.model))


def _pooled(folds: Sequence[Predicted], model: str) -> Forecast:
    return Forecast.joined([fold.forecasts[model] for fold in folds])


def _calibration(data: str, folds: Sequence[Predicted]) -> list[CalibrationRow]:
    findings = np.concatenate([fold.findings for fold in folds])
    gaps = np.concatenate([fold.gaps for fold in folds])
    rows = []
    for model in folds[0].forecasts:
        scores = score_forecast(_pooled(folds, model), findings, gaps)
        rows += [CalibrationRow(data=data, model=model, score=score) for score in scores]
    return rows


def _curve(model: str, output: str, folds: Sequence[Predicted]) -> list[CurveRow]:
    column = OUTPUTS.index(output)
    forecast = _pooled(folds, model)
    exams = pd.DataFrame(
        {
            "hour": np.floor(np.concatenate([fold.hours_to_end for fold in folds])),
            "found": np.concatenate([fold.findings[:, column] for fold in folds]),
            "expected": forecast.mean[:, column],
            "low": forecast.low[:, column],
            "high": forecast.high[:, column],
            "half_width": Normal(forecast.mean, forecast.deviation).half_widths[:, column],
        }
    ).dropna(subset=["hour", "found", "expected"])
    exams["squared_error"] = (exams["found"] - exams["expected"]) ** 2
    rows = []
    for _, group in exams[exams["hour"].between(0, CURVE_HOURS - 1)].groupby("hour"):
        if len(group) < _MIN_EXAMS_IN_AN_HOUR:
            continue
        means = group.mean().to_dict()
        has_variance = not np.isnan(means["half_width"])
        row = CurveRow(
            output=output,
            hours_before_end=means["hour"] + 0.5,
            exams=len(group),
            found=means["found"],
            expected=means["expected"],
            low=means["low"],
            high=means["high"],
            rmse=means["squared_error"] ** 0.5,
            model=model,
            gp_low=means["expected"] - means["half_width"] if has_variance else None,
            gp_high=means["expected"] + means["half_width"] if has_variance else None,
        )
        rows.append(row)
    return rows


def _importance(folds: Sequence[Fold]) -> list[ImportanceRow]:
    """For whatever at least two folds could measure."""
    measured = pd.DataFrame([importance for fold in folds for importance in fold.importances])
    rows = []
    for (model, measure, predictor), group in measured.groupby(["model", "measure", "predictor"], sort=False):
        values = group["value"].dropna()
        if len(values) < 2:
            continue
        row = ImportanceRow(
            model=str(model),
            measure=str(measure),
            predictor=str(predictor),
            mean=float(values.mean()),
            sd=float(values.std()),
        )
        rows.append(row)
    return rows


def _slow(data: str, folds: Sequence[Predicted]) -> list[SlowRow]:
    fold_numbers = np.repeat(np.arange(len(folds)), [len(fold.births) for fold in folds])
    births = np.concatenate([fold.births for fold in folds])  # numbered within each fold
    rows = []
    for kind, model in (("own", names.DEFAULT), ("population", names.POPULATION)):
        percentiles = pd.Series(_pooled(folds, model).percentile[:, DILATION])
        is_below = percentiles < LOW_PERCENTILE
        was_ever_below = is_below.groupby([fold_numbers, births]).any()
        exams = int(percentiles.count())
        row = SlowRow(
            data=data,
            percentile=kind,
            exams=exams,
            below_5th=100 * int(is_below.sum()) / max(exams, 1),
            births=len(was_ever_below),
            births_ever_below_5th=100 * int(was_ever_below.sum()) / max(len(was_ever_below), 1),
        )
        rows.append(row)
    return rows
