"""Deform a mask so that its canal follows another trace: one that a reviewer moved, or that the model reports.

Anchors t_i along the new trace come from s_i along the old one. With d_i a point's distance from t_i, in canal lengths,
the point takes its class from

    shift = exp(-(min_i d_i / REACH)^2) * sum_i w_i (s_i - t_i) / sum_i w_i,    w_i = 1 / (d_i^2 + SOFTENING)^2

away: Shepard's interpolation of the anchors' movements, fading with the distance from the canal.
"""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves

MAX_MISFIT = 0.10  # of a trace's length, for a mask to go with it
_ANCHORS = 15
_REACH = 0.6
_SOFTENING = 1e-4
_GRID_CELLS = 96  # a side; the shift is smooth, so it is computed coarsely and enlarged


def follow_trace(mask: Array, old: Array, new: Array) -> Array:
    """`old` and `new` are (N, 2) pixels. Which end is the internal os has no bearing on where the tissue lies."""
    height, width = mask.shape
    return cv2.remap(mask, *source_positions((width, height), old, new, _GRID_CELLS), cv2.INTER_NEAREST)


def source_positions(size: tuple[int, int], old: Array, new: Array, grid_cells: int) -> tuple[Array, Array]:
    """Where each pixel of an image of this (width, height) comes from: x and y, each float32."""
    sources = curves.resample(oriented(old, like=new), _ANCHORS)
    targets = curves.resample(new, _ANCHORS)
    width, height = size
    cell_x, cell_y = np.meshgrid(_cell_centres(width, grid_cells), _cell_centres(height, grid_cells))
    cells = np.stack([cell_x, cell_y], axis=-1)

    distances = curves.norm(cells[:, :, None] - targets) / curves.length(new)
    weights = 1 / (distances**2 + _SOFTENING) ** 2
    interpolated = (weights @ (sources - targets)) / weights.sum(axis=-1, keepdims=True)
    fading = np.exp(-((distances.min(axis=-1, keepdims=True) / _REACH) ** 2))
    shift = cv2.resize((interpolated * fading).astype(np.float32), (width, height))

    y, x = np.indices((height, width), np.float32)
    return x + shift[..., 0], y + shift[..., 1]


def misfit(own: Array, trace: Array) -> float:
    """How far a mask's own trace is from another: at the worse os, or in length if that is more."""
    misplaced = curves.norm(oriented(own, trace)[[0, -1]] - trace[[0, -1]]).max()
    return float(max(misplaced, abs(curves.length(own) - curves.length(trace))))


def oriented(trace: Array, like: Array) -> Array:
    """The trace, turned round if it runs against the other."""
    same_way = (trace[-1] - trace[0]) @ (like[-1] - like[0]) >= 0
    return trace if same_way else trace[::-1]


def _cell_centres(pixels: int, cells: int) -> Array:
    return (np.arange(cells) + 0.5) * pixels / cells - 0.5
