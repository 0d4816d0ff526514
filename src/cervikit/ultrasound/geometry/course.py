"""A smooth course through a few points of the canal.

With t running from 0 at the internal os to 1 at the external one, the course lies

    offset(t) = t (1 - t) (a + b t)

to the side of the straight line between them. That allows a bend or an S. Since it only ever advances along that line,
it can't hook.
"""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves

COURSE_POINTS = 101
_MIN_FROM_OS = 0.12  # a point nearer than this to an os says too little about a and b


def course_through(points: Array) -> Array:
    """From (N, 2) points in order, of which the first and the last are the ora, to (COURSE_POINTS, 2)."""
    chord = points[-1] - points[0]
    sideways = curves.perpendicular(chord)
    squared_length = max(float(chord @ chord), 1e-9)
    from_internal_os = points[1:-1] - points[0]
    along = np.clip(from_internal_os @ chord / squared_length, _MIN_FROM_OS, 1 - _MIN_FROM_OS)
    offsets = from_internal_os @ sideways / squared_length
    coefficients = np.linalg.lstsq(_terms(along), offsets, rcond=0.05)[0]

    t = np.linspace(0, 1, COURSE_POINTS)
    course = points[0] + t[:, None] * chord + (_terms(t) @ coefficients)[:, None] * sideways
    return curves.resample(course, COURSE_POINTS)


def _terms(t: Array) -> Array:
    return (t * (1 - t))[:, None] * np.column_stack([np.ones_like(t), 2 * t - 1])
