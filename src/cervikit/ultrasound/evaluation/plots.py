"""The pictures in the reports of `evaluate` and `compare`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from cervikit.core.reports.plots import panels, plain, save_figure
from cervikit.ultrasound.evaluation.agreement import Comparison
from cervikit.ultrasound.evaluation.reader_agreement import RaterAgreement
from cervikit.ultrasound.evaluation.summaries import ClassSummary
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.measurement.caliper import SHORT_MM

# As shares of the distance between two classes.
_GROUP_WIDTH = 0.8
_BARS_WIDTH = 0.75
_CROWD = 200  # so many points hide one another
_MAX_RATER_PAIRS = 3


def plot_class_scores(summaries: Sequence[ClassSummary], path: Path) -> None:
    figure, (dice, hausdorff) = panels(2)
    _draw_bars(dice, summaries, "dice")
    dice.set(title="Dice, mean and SD", ylim=(0, 1))
    _draw_bars(hausdorff, summaries, "hausdorff")
    hausdorff.set(title="Hausdorff distance (pixels), mean and SD", ylim=(0, None))
    figure.legend(*dice.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)


def _draw_bars(panel: Axes, summaries: Sequence[ClassSummary], metric: str) -> None:
    """A group of bars for each class, with one bar for each model."""
    models = list(dict.fromkeys(summary.model for summary in summaries))
    scored_classes = {summary.mask_class.name for summary in summaries}
    classes = [name for name in NAMES if name in scored_classes]
    for place, model in enumerate(models):
        rows = [row for row in summaries if row.model == model and getattr(row, metric) is not None]
        offset = (place + 0.5) * _GROUP_WIDTH / len(models) - _GROUP_WIDTH / 2
        label = plain(model)
        if any(row.basis.seen_in_training for row in rows):
            label += " (scored on its training images)"
        panel.bar(
            x=[classes.index(row.mask_class.name) + offset for row in rows],
            height=[getattr(row, metric) for row in rows],
            width=_BARS_WIDTH / len(models),
            yerr=[getattr(row, f"{metric}_sd") or 0 for row in rows],
            label=label,
        )
    panel.set_xticks(range(len(classes)), classes)


def plot_agreement(comparison: Comparison, path: Path) -> None:
    figure, (scatter, bland_altman, errors) = panels(3)
    ours = np.array([pair.measured_mm for pair in comparison.compared], float)
    theirs = np.array([pair.sonographer_mm for pair in comparison.compared], float)
    opacity = 1 if len(ours) < _CROWD else 0.4

    scatter.scatter(theirs, ours, s=16, alpha=opacity, linewidths=0)
    scatter.axline((SHORT_MM, SHORT_MM), slope=1, color="grey", linewidth=1)
    scatter.axhline(SHORT_MM, color="grey", linestyle=":", linewidth=1)
    scatter.axvline(SHORT_MM, color="grey", linestyle=":", linewidth=1)
    scatter.set(title="Lengths", xlabel="Sonographer (mm)", ylabel="cervikit (mm)")

    bland_altman.scatter((ours + theirs) / 2, ours - theirs, s=16, alpha=opacity, linewidths=0)
    for name, style in (("bias_mm", "-"), ("lower_limit_mm", "--"), ("upper_limit_mm", "--")):
        line = comparison.overall.get(name)
        if line and line.value is not None:
            bland_altman.axhline(line.value, color="grey", linestyle=style, linewidth=1)
        if line and line.low is not None and line.high is not None:
            bland_altman.axhspan(line.low, line.high, color="grey", alpha=0.15, linewidth=0)
    bland_altman.set(title="Bland-Altman", xlabel="Mean of the two (mm)", ylabel="cervikit − sonographer (mm)")

    included = [pair for pair in comparison.pairs if pair.in_summary]
    errors.hist([pair.percent_error for pair in included if pair.percent_error is not None], bins=15)
    errors.set(title="Percent error", xlabel="% of the sonographer's length", ylabel=f"{comparison.by.capitalize()}s")
    save_figure(figure, path)


def plot_rater_agreement(agreements: Sequence[RaterAgreement], path: Path) -> None:
    """Bland-Altman plots, of the first few pairs if there are many."""
    shown = [agreement for agreement in agreements if agreement.n][:_MAX_RATER_PAIRS]
    figure, plots = panels(len(shown))
    for plot, agreement in zip(plots, shown, strict=True):
        first, second = agreement.lengths.T
        plot.scatter((first + second) / 2, first - second, s=16, alpha=1 if agreement.n < _CROWD else 0.4, linewidths=0)
        lines = ((agreement.bias_mm, "-"), (agreement.lower_limit_mm, "--"), (agreement.upper_limit_mm, "--"))
        for level, style in lines:
            if level is not None:
                plot.axhline(level, color="grey", linestyle=style, linewidth=1)
        title = plain(f"{agreement.first}\n− {agreement.second}")
        plot.set(title=title, xlabel="Mean of the two (mm)", ylabel="Difference (mm)")
    save_figure(figure, path)
