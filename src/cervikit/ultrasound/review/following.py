"""Deform a mask so that its canal follows a trace that the reviewer moved.

Anchors t_i along the new trace come from s_i along the old one. With d_i a point's distance from t_i, in canal lengths,
the point takes its class from

    shift = exp(-(min_i d_i / REACH)^2) * sum_i w_i (s_i - t_i) / sum_i w_i,    w_i = 1 / (d_i^2 + SOFTENING)^2

away: Shepard's interpolation of the anchors' movements, fading with the distance from the canal.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves

_ANCHORS = 15
_REACH = 0.6
_SOFTENING = 1e-4
_GRID_CELLS = 96  # a side; the shift is smooth, so it is computed coarsely and enlarged


def follow_trace(mask: Array, old: Array, new: Array) -> Array:
    """`old` and `new` are (N, 2) pixels. Which end is the internal os has no bearing on where the tissue lies."""
    sources = curves.resample(oriented(old, like=new), _ANCHORS)
    targets = curves.resample(new, _ANCHORS)
    height, width = mask.shape
    cell_x, cell_y = np.meshgrid(_cell_centres(width), _cell_centres(height))
    cells = np.stack([cell_x, cell_y], axis=-1)

    distances = curves.norm(cells[:, :, None] - targets) / curves.length(new)
    weights = 1 / (distances**2 + _SOFTENING) ** 2
    interpolated = (weights @ (sources - targets)) / weights.sum(axis=-1, keepdims=True)
    fading = np.exp(-((distances.min(axis=-1, keepdims=True) / _REACH) ** 2))
    shift = cv2.resize((interpolated * fading).astype(np.float32), (width, height))

    y, x = np.indices(mask.shape, np.float32)
    return cv2.remap(mask, x + shift[..., 0], y + shift[..., 1], cv2.INTER_NEAREST)


def oriented(trace: Array, like: Array) -> Array:
    """The trace, turned round if it runs against the other."""
    same_way = (trace[-1] - trace[0]) @ (like[-1] - like[0]) >= 0
    return trace if same_way else trace[::-1]


def _cell_centres(pixels: int) -> Array:
    return (np.arange(_GRID_CELLS) + 0.5) * pixels / _GRID_CELLS - 0.5
