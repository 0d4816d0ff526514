"""The figures of each epoch of the paper's networks, and their plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cervikit.core.reports.plots import panels, save_figure
from cervikit.core.tables.rows import TableRow

_MAX_TRIALS_IN_LEGEND = 10


@dataclass(frozen=True, kw_only=True)
class Epoch(TableRow):
    """One pass over the training images. Epochs count from 1."""

    epoch: int
    loss: float
    validation_loss: float
    validation_dice: float


@dataclass(frozen=True)
class TrialEpoch(TableRow):
    """A row of epochs.csv. A trial is one architecture with one choice of settings."""

    trial: str
    figures: Epoch


def plot_epochs(rows: Sequence[TrialEpoch], path: Path) -> None:
    figure, (loss, validation_loss, validation_dice) = panels(3)
    trials = dict.fromkeys(row.trial for row in rows)
    for trial in trials:
        history = [row.figures for row in rows if row.trial == trial]
        numbers = [epoch.epoch for epoch in history]
        loss.plot(numbers, [epoch.loss for epoch in history], ".-", label=trial)
        validation_loss.plot(numbers, [epoch.validation_loss for epoch in history], ".-")
        validation_dice.plot(numbers, [epoch.validation_dice for epoch in history], ".-")
    loss.set(title="Loss", xlabel="Epoch")
    validation_loss.set(title="Validation loss", xlabel="Epoch")
    validation_dice.set(title="Validation Dice", xlabel="Epoch")
    if len(trials) <= _MAX_TRIALS_IN_LEGEND:
        figure.legend(*loss.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save_figure(figure, path)
