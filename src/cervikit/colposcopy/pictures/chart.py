"""The whitening curves as SVG. It is drawn from a template, since Matplotlib takes as long to import as a run takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.colposcopy.whitening.result import CurvePoint, Whitening
from cervikit.core.arrays import Array
from cervikit.core.reports.html import render

_COLOURS = ("#14599c", "#d9480f", "#2b8a3e", "#7a5aa6", "#8a5a00", "#c2255c")
_DASHES = ("none", "7 3", "2 3")  # for each round of the colours
_MIN_TOP_PERCENT = 20  # so that noise looks small
_MAX_LABEL_LENGTH = 40
_MAX_STEPS = 8  # along an axis
# In pixels.
_MIN_PLOT_HEIGHT = 215
_KEY_HEIGHT = 19
_KEY_MARGIN = 12
_KEY_SAMPLE_WIDTH = 40  # with the space after its label
_LETTER_WIDTH = 8


@dataclass(frozen=True)
class _Frame:
    """The whole picture, and the plot's edges within it."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int


@dataclass(frozen=True)
class _Axis:
    ticks: Array
    ends_px: tuple[int, int]

    def position(self, value: float) -> int:
        return round(np.interp(value, (self.ticks[0], self.ticks[-1]), self.ends_px))

    def labels(self) -> list[tuple[int, str]]:
        return [(self.position(tick), f"{tick:g}") for tick in self.ticks]


@dataclass(frozen=True)
class _Line:
    label: str
    colour: str
    dashes: str
    points: str
    key: tuple[int, int]  # its place in the legend


def draw_curves(points: Sequence[CurvePoint], whitening: Whitening, width: int = 640) -> str:
    """A line for each region among the `points`. `whitening` says what the axes mean.

    The text is sized for a chart that is shown about `width` pixels wide.
    """
    curves: dict[str, list[tuple[float, float]]] = {}
    times = [0.0]
    values = [0.0]
    for point in points:
        if point.whitening is not None:
            curves.setdefault(point.region, []).append((point.time, point.whitening))
            times.append(point.time)
            values.append(point.whitening)

    styles = [(colour, dashes) for dashes in _DASHES for colour in _COLOURS]
    shown = list(curves)[: len(styles)]
    left_out = len(curves) - len(shown)
    labels = [_label(region) for region in shown]
    *keys, left_out_key = _legend([*labels, "so many more, not drawn" if left_out else ""], width)
    top = left_out_key[1] + 16
    bottom = top + max(_MIN_PLOT_HEIGHT, round(0.4 * width))
    frame = _Frame(width, bottom + 50, left=56, right=width - 20, top=top, bottom=bottom)
    x = _Axis(_ticks(min(times), max(*times, 1)), (frame.left, frame.right))
    y = _Axis(_ticks(min(values), max(*values, _MIN_TOP_PERCENT)), (frame.bottom, frame.top))

    lines = []
    for region, label, (colour, dashes), key in zip(shown, labels, styles, keys, strict=False):
        corners = " ".join(f"{x.position(time)},{y.position(value)}" for time, value in curves[region])
        lines.append(_Line(label, colour, dashes, corners, key))
    return render(
        "colposcopy/curves.svg",
        frame=frame,
        lines=lines,
        left_out=left_out,
        left_out_key=left_out_key,
        whitening=whitening,
        x_labels=x.labels(),
        y_labels=y.labels(),
    )


def _label(region: str) -> str:
    label = "".join(filter(str.isprintable, region))
    return label if len(label) <= _MAX_LABEL_LENGTH else f"…{label[1 - _MAX_LABEL_LENGTH :]}"


def _legend(labels: list[str], width: int) -> list[tuple[int, int]]:
    """Where each label starts, in as many lines as they need."""
    places = []
    x, y = _KEY_MARGIN, _KEY_HEIGHT
    for label in labels:
        label_width = _KEY_SAMPLE_WIDTH + _LETTER_WIDTH * len(label)
        if label and x > _KEY_MARGIN and x + label_width > width:
            x, y = _KEY_MARGIN, y + _KEY_HEIGHT
        places.append((x, y))
        x += label_width
    return places


def _ticks(low: float, high: float) -> Array:
    """Round values in steps of 1, 2 or 5 times a power of ten. A slight dip below a tick does not add another."""
    span = high - low
    power = 10 ** np.floor(np.log10(span / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= _MAX_STEPS)
    first = int(np.floor(low / step + 0.1))
    last = int(np.ceil(high / step))
    return np.arange(first, last + 1) * step
