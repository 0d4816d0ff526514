"""The evaluation's figures, all from cross-validation on exams as charted."""

from pathlib import Path
from typing import Any

from cervikit.core.reports.plots import panels, save_figure
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation.folds import ADAPTED, CHARTED, DEFAULT, MODELS, POPULATION, STANDARD, TEST
from cervikit.labor.models.scores import BY_GAP, BY_LEVEL, Row

_COLOURS = dict(
    zip([DEFAULT, STANDARD, ADAPTED, POPULATION, *list(MODELS)[:5]], (f"C{index}" for index in range(9)), strict=True)
)
_LEAST_EXAMS = 20


def draw_plots(tables: dict[str, list[Row]], folder: Path) -> None:
    for name, draw in (
        ("gaps", _gaps),
        ("curves", _curves),
        ("calibration", _calibration),
        ("importance", _importance),
    ):
        save_figure(draw(tables[name]), folder / f"{name}.png")


def _columns(rows: list[Row], *names: str, **wanted: Any) -> list[list[Any]]:
    chosen = [row for row in rows if wanted.items() <= row.items()]
    return [[row[name] for row in chosen] for name in names]


def _gaps(rows: list[Row]) -> Any:
    figure, axes = panels(2)
    for panel, output in zip(axes, OUTPUTS, strict=True):
        for model in MODELS:
            hours, errors = _columns(rows, "hours", "rmse", data=TEST, protocol=CHARTED, model=model, output=output)
            if hours:
                panel.plot(hours, errors, "o-", markersize=3, label=model, color=_COLOURS[model])
        panel.set(xlabel="Hours since the last exam", ylabel=f"RMSE of {output}", ylim=(0, None))
    handles = {line.get_label(): line for panel in axes for line in panel.lines}
    figure.legend(handles.values(), map(str, handles), loc="outside right center", frameon=False)
    return figure


def _curves(rows: list[Row]) -> Any:
    figure, axes = panels(3)
    for panel, output in zip(axes, OUTPUTS, strict=False):
        hours, found, expected, low, high, errors = _columns(
            rows, "hours_before_end", "found", "expected", "low", "high", "rmse", output=output
        )
        panel.fill_between(hours, low, high, alpha=0.2, label="mean 90% interval")
        panel.plot(hours, expected, label="mean expected")
        panel.plot(hours, found, "k.", label="mean found")
        panel.set(ylabel=output.capitalize())
        axes[2].plot(hours, errors, label=output)
    axes[1].invert_yaxis()
    axes[2].set(ylabel="RMSE", ylim=(0, None))
    for panel in axes:
        panel.set(xlabel="Hours before delivery (or the last exam)", xlim=(20, 0))
        panel.legend(frameon=False)
    return figure


def _calibration(rows: list[Row]) -> Any:
    figure, axes = panels(3)
    rows = [row for row in rows if row["exams"] >= _LEAST_EXAMS and row["data"] == TEST and row["output"] == "dilation"]
    for model in (DEFAULT, STANDARD, ADAPTED, POPULATION):
        style: dict[str, Any] = {"color": _COLOURS[model], "markersize": 4}
        levels, coverage, below, above = _columns(
            rows, "group", "coverage", "below_5th", "above_95th", model=model, by=BY_LEVEL
        )
        levels = list(map(int, levels))
        axes[0].plot(levels, coverage, "o-", label=model, **style)
        axes[1].plot(*_columns(rows, "group", "coverage", model=model, by=BY_GAP), "o-", **style)
        axes[2].plot(levels, below, "v-", levels, above, "^:", **style)
    for panel, label in zip(axes[:2], ("Predicted dilation, cm", "Hours since the last exam"), strict=True):
        panel.set(xlabel=label, ylabel="Dilations in the 90% interval, %")
        panel.axhline(90, color="grey", linewidth=1)
    axes[2].set(xlabel="Predicted dilation, cm", ylabel="▼ below the 5th, ▲ above the 95th, %", ylim=(0, None))
    axes[2].axhline(5, color="grey", linewidth=1)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def _importance(rows: list[Row]) -> Any:
    figure, axes = panels(2)
    for panel, model in zip(axes, (DEFAULT, STANDARD), strict=True):
        names, means, spreads = _columns(rows, "predictor", "mean", "sd", model=model, measure="rise in dilation RMSE")
        panel.barh(names, means, xerr=spreads, color=_COLOURS[model])
        panel.set(title=model, xlabel="Rise in dilation RMSE when shuffled, cm")
        panel.invert_yaxis()
    return figure
