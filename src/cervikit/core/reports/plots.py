"""Figures for reports, drawn without pyplot's global state."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cervikit.core.files import write_atomically


def panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.6 * count + 0.8, 3.9), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: str) -> str:
    """Matplotlib would read a user's dollar signs as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100, metadata={"Software": None})
    write_atomically(path, content.getvalue())
