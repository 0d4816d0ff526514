"""From the folds' predictions to the paper's tables, and ours."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation import folds as protocol
from cervikit.labor.evaluation.folds import CHARTED, MODELS, PAPER, Fold, Scored, mean_known, rmse
from cervikit.labor.models.forecast import Forecast
from cervikit.labor.models.scores import CALIBRATION_COLUMNS, Row, calibration_rows, gap_groups

_KEYS = ("data", "protocol", "model", "output")
COLUMNS = {
    "models": (*_KEYS, "exams", "rmse", "rmse_sd", "mae", "mae_sd", "versus", "p_rmse", "p_mae", "p_births"),
    "folds": (*_KEYS, "fold", "exams", "rmse", "mae"),
    "gaps": (*_KEYS, "hours", "exams", "rmse"),
    "calibration": ("data", "model", *CALIBRATION_COLUMNS),
    "curves": ("output", "hours_before_end", "exams", "found", "expected", "low", "high", "rmse"),
    "importance": ("model", "measure", "predictor", "mean", "sd"),
    "slow": ("data", "percentile", "exams", "below_5th", "births", "births_ever_below_5th"),
}
_LEAST_FOR_A_CURVE = 10


def tabulate(folds: Sequence[Fold]) -> dict[str, list[Row]]:
    sets = {key: [fold.scored[key] for fold in folds] for key in folds[0].scored}
    tested = [name for name in (protocol.TEST, protocol.EXTERNAL) if (name, CHARTED) in sets]
    tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for data, way in product([*tested, protocol.VALIDATION], (PAPER, CHARTED)):
        for model, (index, output) in product(MODELS, enumerate(OUTPUTS)):
            errors = _errors(sets[data, way], model, index)
            if not any(np.isfinite(part).any() for part in errors):
                continue
            key = dict(zip(_KEYS, (data, way, model, output), strict=True))
            tables["folds"] += [
                key
                | {
                    "fold": number,
                    "exams": int(np.isfinite(part).sum()),
                    "rmse": float(rmse(part)),
                    "mae": float(_mae(part)),
                }
                for number, part in enumerate(errors, 1)
            ]
            if data in tested:
                tables["models"].append(key | _compared(sets[data, way], errors, MODELS[model][index], index, data))
                tables["gaps"] += [key | row for row in _by_gap(sets[data, way], np.concatenate(errors))]
    for data in tested:
        parts = sets[data, CHARTED][: 1 if data == protocol.EXTERNAL else None]  # each exam counts once
        for model in parts[0].forecasts:
            rows = calibration_rows(pooled(parts, model), _joined(parts, "findings"), _joined(parts, "gaps"))
            tables["calibration"] += [{"data": data, "model": model} | row for row in rows]
    tables["curves"] = list(_curves(sets[protocol.TEST, CHARTED]))
    for key3 in dict.fromkeys(key for fold in folds for key in fold.importance):
        if len(values := [value for fold in folds if np.isfinite(value := fold.importance.get(key3, np.nan))]) > 1:
            tables["importance"].append(
                dict(zip(COLUMNS["importance"], (*key3, float(np.mean(values)), _sd(values)), strict=True))
            )
    for data in (protocol.TEST, protocol.CAESAREANS):
        tables["slow"] += [{"data": data} | row for row in _slow(sets.get((data, CHARTED), []))]
    return tables


def pooled(parts: Sequence[Scored], model: str) -> Forecast:
    return Forecast.joined([part.forecasts[model] for part in parts])


def _joined(parts: Sequence[Scored], name: str) -> Array:
    return np.concatenate([getattr(part, name) for part in parts])


def _errors(parts: Sequence[Scored], model: str, output: int) -> list[Array]:
    return [(part.means.get(model, np.nan) - part.findings)[:, output] for part in parts]


def _mae(errors: Array) -> Array:
    return mean_known(np.abs(errors))


def _sd(values: Sequence[float] | Array) -> float:
    return float(np.nanstd(values, ddof=1))


def _compared(parts: Sequence[Scored], errors: list[Array], versus: str | None, output: int, data: str) -> Row:
    """Means and deviations over the folds. `p_rmse` and `p_mae` pair the folds; `p_births` pairs the births."""
    external = data == protocol.EXTERNAL
    row: Row = {
        "exams": sum(int(np.isfinite(part).sum()) for part in errors[: 1 if external else None]),
        "versus": versus,
    }
    others = _errors(parts, versus, output) if versus else []
    for name, measure in (("rmse", rmse), ("mae", _mae)):
        own = np.array([measure(part) for part in errors])
        row |= {name: float(np.nanmean(own)), f"{name}_sd": _sd(own)}
        row[f"p_{name}"] = _paired_p(own - [measure(part) for part in others]) if versus else None
    if versus:
        gains = [
            np.bincount(part.births, np.nan_to_num(own**2 - other**2))[np.unique(part.births)]
            for part, own, other in zip(parts, errors, others, strict=True)
        ]
        row["p_births"] = _paired_p(np.mean(gains, axis=0) if external else np.concatenate(gains))
    return row


def _paired_p(differences: Array) -> float | None:
    from scipy import stats

    differences = differences[np.isfinite(differences)]
    return (
        float(stats.ttest_1samp(differences, 0).pvalue)
        if len(differences) > 1 and np.ptp(differences) > 1e-12
        else None
    )


def _by_gap(parts: Sequence[Scored], errors: Array) -> Iterator[Row]:
    for name, members in gap_groups(_joined(parts, "gaps")):
        if count := int(np.isfinite(errors[members]).sum()):
            yield {"hours": name, "exams": count, "rmse": float(rmse(errors[members]))}


def _curves(parts: Sequence[Scored]) -> Iterator[Row]:
    forecast, findings = pooled(parts, protocol.DEFAULT), _joined(parts, "findings")
    hours = np.floor(_joined(parts, "hours_to_end"))
    for (index, output), hour in product(enumerate(OUTPUTS), range(20)):
        members = (hours == hour) & np.isfinite((findings - forecast.mean)[:, index])
        if members.sum() >= _LEAST_FOR_A_CURVE:
            means = [
                float(part[members, index].mean()) for part in (findings, forecast.mean, forecast.low, forecast.high)
            ]
            error = float(rmse((findings - forecast.mean)[members, index]))
            yield dict(zip(COLUMNS["curves"], (output, hour + 0.5, int(members.sum()), *means, error), strict=True))


def _slow(parts: Sequence[Scored]) -> Iterator[Row]:
    """How often dilation falls below each kind of 5th percentile, in percent."""
    for model, name in ((protocol.DEFAULT, "own"), (protocol.POPULATION, "population")) if parts else ():
        percentiles = pooled(parts, model).percentile[:, 0]
        ever = [part.births[part.forecasts[model].percentile[:, 0] < 5] for part in parts]
        exams, births = int(np.isfinite(percentiles).sum()), sum(len(np.unique(part.births)) for part in parts)
        shares = (
            100 * int((percentiles < 5).sum()) / max(exams, 1),
            100 * sum(len(np.unique(part)) for part in ever) / max(births, 1),
        )
        yield dict(zip(COLUMNS["slow"][1:], (name, exams, shares[0], births, shares[1]), strict=True))
