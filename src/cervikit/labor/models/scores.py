"""Accuracy and calibration of forecasts, overall and by the groups in which they could hide a fault."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.tables.rows import TableRow
from cervikit.labor.birth import COMPLETE, OUTPUTS
from cervikit.labor.models.design import DILATION
from cervikit.labor.models.forecast import HIGH_PERCENTILE, LOW_PERCENTILE, Forecast

ALL = "all"
BY_LEVEL = "predicted dilation"
BY_GAP = "hours since the last exam"
_GAP_EDGES_HOURS = (0, 0.5, 1, 2, 3, 4, 6)
GAP_GROUPS = (*(f"{low}–{high}" for low, high in pairwise(_GAP_EDGES_HOURS)), f"{_GAP_EDGES_HOURS[-1]}+")


@dataclass(frozen=True, kw_only=True)
class Score(TableRow):
    """One output's forecasts in one group of exams. Errors and widths are in cm or stations, and shares in percent."""

    output: str
    by: str  # ALL, BY_LEVEL or BY_GAP
    group: str
    exams: int
    rmse: float
    mae: float
    coverage: float  # the share of findings in the 90% interval
    width: float  # the interval's mean width
    below_5th: float
    above_95th: float


def rmse(errors: Array) -> Array:
    """Of the known errors, down the first axis; NaN, without a warning, where none is known."""
    counts = np.isfinite(errors).sum(axis=0)
    return np.sqrt(np.nansum(errors**2, axis=0) / np.where(counts > 0, counts, np.nan))


def gap_group_numbers(gaps: Array) -> Array:
    """Each gap's place in GAP_GROUPS. A group includes its lower edge."""
    return np.digitize(gaps, _GAP_EDGES_HOURS) - 1


def score_forecast(forecast: Forecast, findings: Array, gaps: Array, *, min_group_exams: int = 1) -> list[Score]:
    """Against findings (N, 2): for all the exams, for each predicted centimetre, and by `gaps` (N,) in hours."""
    levels = np.rint(forecast.mean[:, DILATION])
    gap_numbers = gap_group_numbers(gaps)
    groups = [(ALL, "", np.ones(len(gaps), bool))]
    groups += [(BY_LEVEL, str(level), levels == level) for level in range(int(COMPLETE) + 1)]
    groups += [(BY_GAP, name, gap_numbers == number) for number, name in enumerate(GAP_GROUPS)]

    can_be_scored = np.isfinite(findings - forecast.mean)
    scores = []
    for index, output in enumerate(OUTPUTS):
        for by, group, is_member in groups:
            rows = is_member & can_be_scored[:, index]
            min_exams = 1 if by == ALL else min_group_exams
            if rows.sum() >= min_exams:
                scores.append(_score(forecast[rows, index], findings[rows, index], output, by, group))
    return scores


def _score(forecast: Forecast, found: Array, output: str, by: str, group: str) -> Score:
    errors = found - forecast.mean
    is_inside = (forecast.low <= found) & (found <= forecast.high)
    return Score(
        output=output,
        by=by,
        group=group,
        exams=len(found),
        rmse=_rounded(float(rmse(errors))),
        mae=_rounded(np.abs(errors).mean()),
        coverage=_percent(is_inside),
        width=_rounded((forecast.high - forecast.low).mean()),
        below_5th=_percent(forecast.percentile < LOW_PERCENTILE),
        above_95th=_percent(forecast.percentile > HIGH_PERCENTILE),
    )


def _percent(holds: Array) -> float:
    return _rounded(100 * holds.mean())


def _rounded(value: float) -> float:
    return float(np.round(value, 3))
