"""The picture in the report of `evaluate`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cervikit.colposcopy.evaluation.summaries import PositionSummary


def plot_dice_by_position(rows: Sequence[PositionSummary], path: Path) -> None:
    from cervikit.core.reports.plots import panels, save_figure  # Matplotlib would slow every command's start

    figure, (whole, in_view) = panels(2)
    for method in dict.fromkeys(row.summary.method for row in rows):
        own = [row for row in rows if row.summary.method == method]
        positions = [row.position for row in own]
        dice = np.array([row.summary.means.dice for row in own], float)
        dice_in_view = np.array([row.summary.means.dice_in_view for row in own], float)
        whole.plot(positions, dice, "o-", markersize=3, label=method)
        in_view.plot(positions, dice_in_view, "o-", markersize=3)
    whole.set_ylabel("Dice with the reference's cervix")
    in_view.set_ylabel("The same, within the frame's view")
    for panel in (whole, in_view):
        panel.set_xlabel("Place in the sequence")
        panel.locator_params("x", integer=True)
    if rows:
        whole.legend(frameon=False)
    save_figure(figure, path)
