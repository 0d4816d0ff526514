"""Thickness, by walking through a mask along straight rays."""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy

RAY_LENGTH_MM = 50.0  # more than any plausible lip is thick
_STEP_PIXELS = 0.75
_MIN_STEP_MM = 0.08
_LOOK_AHEAD_STEPS = 2  # so that grazing one step of a pixelated edge is not taken for leaving


@dataclass(frozen=True)
class Crossings:
    """Where each of N rays passed through one class."""

    lines: Array  # (N, 2, 2): the points at which it entered and left
    class_beyond: Array  # the class that came next
    is_complete: Array  # whether it both entered and left; if not, the other two mean nothing

    @property
    def lengths(self) -> Array:
        return _lengths(self.lines)


def cross(anatomy: Anatomy, starts: Array, directions: Array, value: int) -> Crossings:
    """Follow a ray from each of (N, 2) `starts` along its unit direction, until it is through class `value`."""
    step = max(float(anatomy.spacing.min()) * _STEP_PIXELS, _MIN_STEP_MM)
    distances = np.arange(0, RAY_LENGTH_MM, step)
    # Built as (2, rays, steps), so that the look-up finds each coordinate contiguous.
    coordinates = starts.T[..., None] + directions.T[..., None] * distances
    classes = anatomy.classes_at(coordinates.transpose(1, 2, 0))
    inside = classes == value
    entry = inside.argmax(axis=1)

    stays_outside = ~(inside[:, :-_LOOK_AHEAD_STEPS] | inside[:, _LOOK_AHEAD_STEPS:])
    has_left = stays_outside & (distances[:-_LOOK_AHEAD_STEPS] > distances[entry, None])
    departure = has_left.argmax(axis=1)

    # Each edge lies between the first step past it and the step before.
    edges = np.stack([distances[entry], distances[departure]], axis=1) - step / 2
    return Crossings(
        lines=starts[:, None] + directions[:, None] * edges[..., None],
        class_beyond=classes[np.arange(len(starts)), departure],
        is_complete=inside.any(axis=1) & has_left.any(axis=1),
    )


def median_line(lines: Array) -> Array:
    """The line of median length among (N, 2, 2), so that the figure reported is one that can be drawn."""
    by_length = np.argsort(_lengths(lines))
    return lines[by_length[len(lines) // 2]]


def _lengths(lines: Array) -> Array:
    return curves.norm(lines[:, 1] - lines[:, 0])
