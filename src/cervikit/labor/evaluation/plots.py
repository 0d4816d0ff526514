"""The evaluation's figures, all from cross-validation on exams as charted."""

from pathlib import Path

from matplotlib.figure import Figure

from cervikit.core.reports.plots import panels, save_figure
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.rows import CalibrationRow, CurveRow, ErrorsOf, GapRow, ImportanceRow, Tables
from cervikit.labor.evaluation.tables import CURVE_HOURS
from cervikit.labor.models.forecast import HIGH_PERCENTILE, LOW_PERCENTILE
from cervikit.labor.models.scores import BY_GAP, BY_LEVEL

_WITH_INTERVALS = (names.DEFAULT, names.STANDARD, names.ADAPTED, names.POPULATION)
_COLOURS = {model: f"C{index}" for index, model in enumerate([*_WITH_INTERVALS, *names.BASELINES])}
_MIN_GROUP_EXAMS = 20


def draw_plots(tables: Tables, folder: Path) -> None:
    save_figure(_gaps(tables.gaps), folder / "gaps.png")
    save_figure(_curves(tables.curves), folder / "curves.png")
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


def _curves(rows: list[CurveRow]) -> Figure:
    figure, axes = panels(3)
    dilation_panel, station_panel, error_panel = axes
    for output, panel in (("dilation", dilation_panel), ("station", station_panel)):
        points = [row for row in rows if row.output == output]
        hours = [row.hours_before_end for row in points]
        lows = [row.low for row in points]
        highs = [row.high for row in points]
        panel.fill_between(hours, lows, highs, alpha=0.2, label="mean 90% interval")
        panel.plot(hours, [row.expected for row in points], label="mean expected")
        panel.plot(hours, [row.found for row in points], "k.", label="mean found")
        panel.set(ylabel=output.capitalize())
        error_panel.plot(hours, [row.rmse for row in points], label=output)
    station_panel.invert_yaxis()
    error_panel.set(ylabel="RMSE", ylim=(0, None))
    for panel in axes:
        panel.set(xlabel="Hours before delivery (or the last exam)", xlim=(CURVE_HOURS, 0))
        panel.legend(frameon=False)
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
