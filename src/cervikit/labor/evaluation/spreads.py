"""How sure the paper's models are of themselves, and how their errors are spread: its Figures 6 and 4."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.folds import Predicted
from cervikit.labor.evaluation.rows import ErrorSizeRow, ErrorsOf, VarianceRow
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.scores import ALL, GAP_GROUPS, gap_group_numbers, rmse

ERROR_BIN = 0.25  # cm, or stations


def variance_rows(folds: Sequence[Predicted], *, data: str, protocol: str) -> list[VarianceRow]:
    """For each model that has a variance of its own: over all the exams, and by the hours since the last."""
    gap_numbers = gap_group_numbers(np.concatenate([fold.gaps for fold in folds]))
    groups = {ALL: np.ones(len(gap_numbers), bool)}
    groups |= {hours: gap_numbers == number for number, hours in enumerate(GAP_GROUPS)}

    rows = []
    for model, (column, output) in product(_models(folds), enumerate(OUTPUTS)):
        normal = _pooled(folds, model)
        errors = _errors(folds, model)[:, column]
        deviations = normal.deviations[:, column]
        is_inside = np.abs(errors) <= normal.half_widths[:, column]
        for hours, is_member in groups.items():
            scored = is_member & np.isfinite(errors + deviations)
            if not scored.any():
                continue
            low, high = np.percentile(deviations[scored], [5, 95])
            row = VarianceRow(
                of=ErrorsOf(data=data, protocol=protocol, model=model, output=output),
                hours=hours,
                exams=int(scored.sum()),
                sd=float(deviations[scored].mean()),
                sd_5th=float(low),
                sd_95th=float(high),
                rmse=float(rmse(errors[scored])),
                coverage=100 * float(is_inside[scored].mean()),
                width=2 * float(normal.half_widths[scored, column].mean()),
            )
            rows.append(row)
    return rows


def error_size_rows(folds: Sequence[Predicted], *, data: str, protocol: str) -> list[ErrorSizeRow]:
    """A histogram of the absolute errors, up to each model's largest."""
    rows = []
    for model, (column, output) in product(names.WITH_CURVES, enumerate(OUTPUTS)):
        errors = _errors(folds, model)[:, column]
        sizes = np.abs(errors[np.isfinite(errors)])
        for number, exams in enumerate(np.bincount((sizes // ERROR_BIN).astype(int)).tolist()):
            row = ErrorSizeRow(
                of=ErrorsOf(data=data, protocol=protocol, model=model, output=output),
                at_least=number * ERROR_BIN,
                below=(number + 1) * ERROR_BIN,
                exams=exams,
                share=100 * exams / len(sizes),
            )
            rows.append(row)
    return rows


def _models(folds: Sequence[Predicted]) -> list[str]:
    return [model for model in names.COMPARED_MODELS if all(model in fold.normals for fold in folds)]


def _pooled(folds: Sequence[Predicted], model: str) -> Normal:
    return Normal.joined([fold.normals[model] for fold in folds])


def _errors(folds: Sequence[Predicted], model: str) -> Array:
    return np.concatenate([fold.normals[model].means - fold.findings for fold in folds])
