"""Plane curves as (N, 2) arrays of (x, y) points."""

import numpy as np

from cervikit.core.arrays import Array

_KERNEL_SIGMAS = 3  # how far a Gaussian reaches to each side
_MAX_PAIRS_AT_ONCE = 60_000  # small products stay in the cache, and do not wake BLAS threads that would then spin


def norm(vectors: Array) -> Array:
    """The length of each of (..., 2) vectors."""
    return np.hypot(vectors[..., 0], vectors[..., 1])


def unit(vectors: Array) -> Array:
    """Each of (..., 2) vectors at length 1. A zero vector stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def perpendicular(vectors: Array) -> Array:
    """Each (x, y) as (-y, x): a quarter turn, clockwise on the screen."""
    return vectors[..., ::-1] * (-1, 1)


def arc_positions(points: Array) -> Array:
    """Distance along the curve to each point, from 0."""
    return np.concatenate([[0.0], norm(points[1:] - points[:-1]).cumsum()])


def length(points: Array) -> float:
    return float(norm(points[1:] - points[:-1]).sum())


def interpolate(wanted: Array, positions: Array, points: Array) -> Array:
    """The curve's points at the `wanted` positions, given the rising position of each of its own."""
    return np.array([np.interp(wanted, positions, coordinate) for coordinate in points.T]).T


def resample(points: Array, count: int) -> Array:
    """`count` points evenly spaced along the curve, with the same ends."""
    positions = arc_positions(points)
    return interpolate(np.linspace(0, positions[-1], count), positions, points)


def thinned(points: Array, max_count: int) -> Array:
    """Every n-th point, so that no more than `max_count` are left."""
    stride = 1 + len(points) // max_count
    return points[::stride]


def smooth(points: Array, sigma: float) -> Array:
    """Gaussian smoothing over `sigma` samples. The ends stay put, and a straight line stays straight.

    That comes from continuing the curve by its reflection through each end point. SciPy's filters have no such mode,
    and importing them would slow the start of every command and worker that measures.
    """
    radius = min(int(_KERNEL_SIGMAS * sigma), len(points) - 1)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-6)) ** 2)
    before = 2 * points[0] - points[radius:0:-1]
    after = 2 * points[-1] - points[-2 : -radius - 2 : -1]
    padded = np.concatenate([before, points, after])
    return np.array([np.convolve(coordinate, kernel, "valid") for coordinate in padded.T]).T / kernel.sum()


def nearest(queries: Array, points: Array) -> Array:
    """For each query, the index of the nearest of `points`.

    |q - p|² is |q|² - 2 q·p + |p|². The first term is the same for every p, and the rest is one matrix product:
    (qx, qy, 1) · (-2 px, -2 py, |p|²).
    """
    origin = points[0]  # small coordinates keep that difference exact enough in float32
    points = points - origin
    point_terms = np.vstack([-2 * points.T, norm(points) ** 2])
    query_terms = np.ones((len(queries), 3), point_terms.dtype)
    query_terms[:, :2] = queries - origin

    indices = np.empty(len(queries), np.intp)
    batch_size = max(_MAX_PAIRS_AT_ONCE // len(points), 1)
    for first in range(0, len(queries), batch_size):
        batch = slice(first, first + batch_size)
        indices[batch] = (query_terms[batch] @ point_terms).argmin(axis=1)
    return indices
