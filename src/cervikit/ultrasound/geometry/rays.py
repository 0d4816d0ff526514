"""Thickness, by walking through a mask along straight rays."""

from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy

_REACH_MM = 50.0


class Crossings(NamedTuple):
    """Where each ray that met a class entered and left it, (N, 2, 2), and the class that came next."""

    lines: Array
    beyond: Array
    met: Array

    @property
    def lengths(self) -> Array:
        return curves.norm(self.lines[:, 1] - self.lines[:, 0])


def cross(anatomy: Anatomy, starts: Array, directions: Array, value: int) -> Crossings:
    step = max(float(anatomy.spacing.min()) * 0.75, 0.08)
    distances = np.arange(0, _REACH_MM, step)
    classes = anatomy.classes_at((starts.T[..., None] + directions.T[..., None] * distances).transpose(1, 2, 0))
    inside = classes == value
    entry = inside.argmax(axis=1)
    # Also looking a little ahead, so that grazing one step of a pixelated edge is not taken for leaving.
    left = ~(inside[:, :-2] | inside[:, 2:]) & (distances[:-2] > distances[entry, None])
    leaving = left.argmax(axis=1)
    spans = np.stack([distances[entry], distances[leaving]], axis=1) - step / 2
    lines = starts[:, None] + directions[:, None] * spans[..., None]
    return Crossings(lines, classes[np.arange(len(starts)), leaving], inside.any(axis=1) & left.any(axis=1))


def median_line(lines: Array) -> Array | None:
    """The line of median length among (N, 2, 2), so that the figure reported is one that can be drawn."""
    if not len(lines):
        return None
    return lines[np.argsort(curves.norm(lines[:, 1] - lines[:, 0]))[len(lines) // 2]]
