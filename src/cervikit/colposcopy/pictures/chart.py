"""The whitening curves as SVG. It is drawn from a template, since Matplotlib takes as long to import as a run takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cervikit.colposcopy.whitening.result import CurvePoint, Whitening
from cervikit.core.arrays import Array
from cervikit.core.reports.html import render

_COLOURS = ("#14599c", "#d9480f", "#2b8a3e", "#7a5aa6", "#8a5a00", "#c2255c")
_LEFT_AND_RIGHT = (56, 620)  # of the plot within the template, in pixels
_BOTTOM_AND_TOP = (290, 34)
_MIN_TOP_PERCENT = 20  # so that noise looks small
_MAX_LABEL_LENGTH = 14
_MAX_STEPS = 8  # along an axis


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
    points: str


def draw_curves(points: Sequence[CurvePoint], whitening: Whitening) -> str:
    """A line for each of the first six regions among the `points`. `whitening` says what the axes mean."""
    curves: dict[str, list[tuple[float, float]]] = {}
    times = [0.0]
    values = [0.0]
    for point in points:
        if point.whitening is not None:
            curves.setdefault(point.region, []).append((point.time, point.whitening))
            times.append(point.time)
            values.append(point.whitening)
    x = _Axis(_ticks(min(times), max(*times, 1)), _LEFT_AND_RIGHT)
    y = _Axis(_ticks(min(values), max(*values, _MIN_TOP_PERCENT)), _BOTTOM_AND_TOP)

    lines = []
    for region, colour in zip(curves, _COLOURS, strict=False):
        label = "".join(filter(str.isprintable, region[:_MAX_LABEL_LENGTH]))
        corners = " ".join(f"{x.position(time)},{y.position(value)}" for time, value in curves[region])
        lines.append(_Line(label, colour, corners))
    return render("colposcopy/curves.svg", lines=lines, whitening=whitening, x_labels=x.labels(), y_labels=y.labels())


def _ticks(low: float, high: float) -> Array:
    """Round values in steps of 1, 2 or 5 times a power of ten. A slight dip below a tick does not add another."""
    span = high - low
    power = 10 ** np.floor(np.log10(span / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= _MAX_STEPS)
    first = int(np.floor(low / step + 0.1))
    last = int(np.ceil(high / step))
    return np.arange(first, last + 1) * step
