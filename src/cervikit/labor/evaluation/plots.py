"""The evaluation's figures, all on exams as charted, and from cross-validation unless they say otherwise."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cervikit.core.reports.plots import panels, save_figure
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.rows import (
    CalibrationRow,
    CurveRow,
    ErrorSizeRow,
    ErrorsOf,
    GapRow,
    ImportanceRow,
    Tables,
    VarianceRow,
)
from cervikit.labor.evaluation.tables import CURVE_HOURS
from cervikit.labor.models.forecast import HIGH_PERCENTILE, LOW_PERCENTILE
from cervikit.labor.models.scores import ALL, BY_GAP, BY_LEVEL

_WITH_INTERVALS = (names.DEFAULT, names.STANDARD, names.ADAPTED, names.POPULATION)
_COLOURS = {model: f"C{index}" for index, model in enumerate([*_WITH_INTERVALS, *names.BASELINES])}
_MIN_GROUP_EXAMS = 20


def draw_plots(tables: Tables, folder: Path) -> None:
    save_figure(_gaps(tables.gaps), folder / "gaps.png")
    for model, name in ((names.DEFAULT, "curves"), (names.STANDARD, "curves-5p"), (names.ADAPTED, "curves-5b")):
        rows = [row for row in (*tables.curves, *tables.paper_curves) if row.model == model]
        save_figure(_curves(rows, model), folder / f"{name}.png")
    save_figure(_error_sizes(tables.error_sizes), folder / "error-sizes.png")
    save_figure(_variances(tables.variances), folder / "variances.png")
    save_figure(_calibration(tables.calibration), folder / "calibration.png")
    save_figure(_importance(tables.importance), folder / "importance.png")


def _gaps(rows: list[GapRow]) -> Figure:
    figure, axes = panels(2)
    lines = {}
    for panel, output in zip(axes, OUTPUTS, strict=True):
        for model in names.COMPARED_MODELS:
            wanted = ErrorsOf(data=names.TEST, protocol=names.AS_CHARTED, model=model, output=output)
            if points := [row for row in rows if row.of == wanted]:
                hours = [row.hours for row in points]
                errors = [row.rmse for row in points]
                (lines[model],) = panel.plot(hours, errors, "o-", markersize=3, color=_COLOURS[model])
        panel.set(xlabel="Hours since the last exam", ylabel=f"RMSE of {output}", ylim=(0, None))
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)
    return figure


def _curves(rows: list[CurveRow], model: str) -> Figure:
    figure, axes = panels(3)
    figure.suptitle(f"Population curves: {model}")
    dilation_panel, station_panel, error_panel = axes
    for output, panel in (("dilation", dilation_panel), ("station", station_panel)):
        points = [row for row in rows if row.output == output]
        hours = [row.hours_before_end for row in points]
        lows = [row.low for row in points]
        highs = [row.high for row in points]
        panel.fill_between(hours, lows, highs, alpha=0.2, label="mean 90% interval")
        panel.plot(hours, [row.expected for row in points], label="mean expected")
        if own := [(row.gp_low, row.gp_high) for row in points if row.gp_low is not None]:
            line, _ = panel.plot(hours, np.array(own), ":", color="C1")
            line.set_label("from the process's own variance")
        panel.plot(hours, [row.found for row in points], "k.", label="mean found")
        panel.set(ylabel=output.capitalize())
        error_panel.plot(hours, [row.rmse for row in points], label=output)
    station_panel.invert_yaxis()
    error_panel.set(ylabel="RMSE", ylim=(0, None))
    for panel in axes:
        panel.set(xlabel="Hours before delivery (or the last exam)", xlim=(CURVE_HOURS, 0))
        panel.legend(frameon=False)
    return figure


def _error_sizes(rows: list[ErrorSizeRow]) -> Figure:
    """The paper's Figure 4. The scale is logarithmic, since its point is the rare large errors."""
    rows = [row for row in rows if row.of.protocol == names.AS_CHARTED and row.of.output == "dilation"]
    sets = list(dict.fromkeys(row.of.data for row in rows))
    figure, axes = panels(max(len(sets), 1))
    for panel, data in zip(axes, sets, strict=False):
        for model in names.WITH_CURVES:
            if bins := [row for row in rows if row.of.data == data and row.of.model == model]:
                edges = [0, *(row.below for row in bins)]
                panel.stairs([row.share for row in bins], edges, label=model, color=_COLOURS[model], linewidth=1.5)
        panel.set(title=data.capitalize(), xlabel="Absolute error of dilation, cm", ylabel="Exams, %", yscale="log")
        panel.legend(frameon=False)
    return figure


def _variances(rows: list[VarianceRow]) -> Figure:
    """The paper's Figure 6, with the error that each deviation claims to describe."""
    figure, axes = panels(3)
    for panel, model in zip(axes, (names.MIXED_EFFECTS, names.STANDARD, names.ADAPTED), strict=True):
        wanted = ErrorsOf(data=names.TEST, protocol=names.AS_CHARTED, model=model, output="dilation")
        points = [row for row in rows if row.of == wanted and row.hours != ALL]
        hours = [row.hours for row in points]
        lows = [row.sd_5th for row in points]
        highs = [row.sd_95th for row in points]
        panel.plot(hours, [row.sd for row in points], "o-", markersize=3, color="C0", label="mean own deviation")
        panel.fill_between(hours, lows, highs, alpha=0.2, color="C0", label="its 5th to 95th percentile")
        panel.plot(hours, [row.rmse for row in points], "k.--", linewidth=1, label="RMSE")
        panel.set(title=model, xlabel="Hours since the last exam", ylabel="Dilation, cm")
    top = max(panel.get_ylim()[1] for panel in axes)
    for panel in axes:
        panel.set(ylim=(0, top))
    axes[0].legend(frameon=False, loc="lower right")
    return figure


def _calibration(rows: list[CalibrationRow]) -> Figure:
    figure, (level_panel, gap_panel, tails_panel) = panels(3)
    for model in _WITH_INTERVALS:
        scores = [row.score for row in rows if row.data == names.TEST and row.model == model]
        scores = [score for score in scores if score.output == "dilation" and score.exams >= _MIN_GROUP_EXAMS]
        by_level = [score for score in scores if score.by == BY_LEVEL]
        by_gap = [score for score in scores if score.by == BY_GAP]
        levels = [int(score.group) for score in by_level]
        gaps = [score.group for score in by_gap]
        colour = _COLOURS[model]
        level_panel.plot(levels, [score.coverage for score in by_level], "o-", label=model, color=colour, markersize=4)
        gap_panel.plot(gaps, [score.coverage for score in by_gap], "o-", color=colour, markersize=4)
        tails_panel.plot(levels, [score.below_5th for score in by_level], "v-", color=colour, markersize=4)
        tails_panel.plot(levels, [score.above_95th for score in by_level], "^:", color=colour, markersize=4)
    for panel, label in ((level_panel, "Predicted dilation, cm"), (gap_panel, "Hours since the last exam")):
        panel.set(xlabel=label, ylabel="Dilations in the 90% interval, %")
        panel.axhline(HIGH_PERCENTILE - LOW_PERCENTILE, color="grey", linewidth=1)
    tails_panel.set(xlabel="Predicted dilation, cm", ylabel="▼ below the 5th, ▲ above the 95th, %", ylim=(0, None))
    tails_panel.axhline(LOW_PERCENTILE, color="grey", linewidth=1)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def _importance(rows: list[ImportanceRow]) -> Figure:
    figure, axes = panels(2)
    for panel, model in zip(axes, (names.DEFAULT, names.STANDARD), strict=True):
        bars = [row for row in rows if row.model == model and row.measure == "rise in dilation RMSE"]
        predictors = [row.predictor for row in bars]
        panel.barh(predictors, [row.mean for row in bars], xerr=[row.sd for row in bars], color=_COLOURS[model])
        panel.set(title=model, xlabel="Rise in dilation RMSE when shuffled, cm")
        panel.invert_yaxis()
    return figure
