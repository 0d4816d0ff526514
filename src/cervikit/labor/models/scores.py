"""Accuracy and calibration of forecasts, overall and by the groups in which they could hide a fault."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.models.forecast import Forecast

Row = dict[str, Any]
CALIBRATION_COLUMNS = ("output", "by", "group", "exams", "rmse", "mae", "coverage", "width", "below_5th", "above_95th")
BY_LEVEL, BY_GAP = "predicted dilation", "hours since the last exam"
_GAP_EDGES = (0, 0.5, 1, 2, 3, 4, 6)


def gap_groups(gaps: Array) -> Iterator[tuple[str, Array]]:
    for low, high in zip(_GAP_EDGES, (*_GAP_EDGES[1:], np.inf), strict=True):
        yield f"{low}–{high}" if high < np.inf else f"{low}+", (gaps >= low) & (gaps < high)


def calibration_rows(forecast: Forecast, findings: Array, gaps: Array, *, least: int = 1) -> list[Row]:
    """Shares are percentages. Groups of fewer than `least` exams are left out."""
    levels = np.rint(forecast.mean[:, 0])
    groups = [("all", "", np.ones(len(gaps), bool))]
    groups += [(BY_LEVEL, str(level), levels == level) for level in range(11)]
    groups += [(BY_GAP, *group) for group in gap_groups(gaps)]
    rows = []
    for index, output in enumerate(OUTPUTS):
        found, (mean, low, high, percentile, _) = (
            findings[:, index],
            (part[:, index] for part in vars(forecast).values()),
        )
        for by, group, members in groups:
            if (members := members & np.isfinite(found - mean)).sum() < (1 if by == "all" else least):
                continue
            errors, inside = (found - mean)[members], ((low <= found) & (found <= high))[members]
            figures = [
                np.sqrt(np.mean(errors**2)),
                np.abs(errors).mean(),
                100 * inside.mean(),
                (high - low)[members].mean(),
            ]
            figures += [100 * np.mean(percentile[members] < 5), 100 * np.mean(percentile[members] > 95)]
            rows.append(
                dict(
                    zip(
                        CALIBRATION_COLUMNS,
                        (output, by, group, len(errors), *np.round(figures, 3).tolist()),
                        strict=True,
                    )
                )
            )
    return rows
