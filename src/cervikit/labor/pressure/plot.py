"""A picture of a trace, with its contractions and its lost signal."""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.reports.html import render
from cervikit.labor.pressure.waves import Detection

# trace.svg is laid out for these.
_STRIP_S = 90 * 60
_MAX_MMHG = 127
_STEP_S = 3


@dataclass(frozen=True)
class _Strip:
    """Spans are (start, end), in seconds from the strip's start. `steps` lead on from `first_mmhg`, as an SVG path."""

    minute: int
    first_mmhg: int
    steps: str
    contractions: list[list[int]]
    lost: list[list[int]]


def plot_trace(found: Detection) -> str:
    """SVG: strips of 90 minutes, one below the other."""
    heights = np.nan_to_num(np.clip(found.pressure, 0, _MAX_MMHG)).astype(int)
    contractions = np.column_stack([found.starts, found.ends])
    signal_changes = np.diff(np.isfinite(found.lost_at), prepend=False, append=False)
    lost = np.flatnonzero(signal_changes).reshape(-1, 2)
    strips = []
    for start_s in range(0, len(heights), _STRIP_S):
        line = heights[start_s : start_s + _STRIP_S : _STEP_S]
        strips.append(
            _Strip(
                minute=start_s // 60,
                first_mmhg=int(line[0]),
                steps="".join([f" {_STEP_S},{rise}" for rise in np.diff(line).tolist()]),
                contractions=_within_strip(contractions, start_s),
                lost=_within_strip(lost, start_s),
            )
        )
    return render("labor/trace.svg", strips=strips)


def _within_strip(spans: Array, start_s: int) -> list[list[int]]:
    clipped = np.clip(spans - start_s, 0, _STRIP_S).astype(int)
    return [[start, end] for start, end in clipped.tolist() if end > start]
