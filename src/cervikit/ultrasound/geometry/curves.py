"""Plane curves as (N, 2) arrays of (x, y) points."""

import numpy as np

from cervikit.core.arrays import Array


def norm(vectors: Array) -> Array:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def perpendicular(vectors: Array) -> Array:
    return vectors[..., ::-1] * (-1, 1)


def arc_positions(points: Array) -> Array:
    """Distance along the curve to each point, from 0."""
    return np.concatenate([[0.0], norm(points[1:] - points[:-1]).cumsum()])


def length(points: Array) -> float:
    return float(norm(points[1:] - points[:-1]).sum())


def interpolate(wanted: Array, positions: Array, points: Array) -> Array:
    return np.array([np.interp(wanted, positions, axis) for axis in points.T]).T


def resample(points: Array, count: int) -> Array:
    """`count` points evenly spaced along the curve, with the same ends."""
    positions = arc_positions(points)
    return interpolate(np.linspace(0, positions[-1], count), positions, points)


def smooth(points: Array, sigma: float) -> Array:
    """Gaussian smoothing over `sigma` samples. The ends stay put, and a straight line stays straight."""
    radius = min(int(3 * sigma), len(points) - 1)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 1e-6)) ** 2)
    before, after = 2 * points[0] - points[radius:0:-1], 2 * points[-1] - points[-2 : -radius - 2 : -1]
    padded = np.concatenate([before, points, after])
    return np.array([np.convolve(axis, kernel, "valid") for axis in padded.T]).T / kernel.sum()


def nearest(queries: Array, points: Array) -> Array:
    """For each query, the index of the nearest of `points`."""
    centre = points[0]
    points = points - centre
    # Squared distances, less each query's own constant, as one product.
    terms = np.vstack([-2 * points.T, norm(points) ** 2])
    padded = np.ones((len(queries), 3), terms.dtype)
    padded[:, :2] = queries - centre
    # Small products stay in the cache, and do not wake BLAS threads that would then spin.
    rows = max(60_000 // len(points), 1)
    return np.concatenate([(padded[at : at + rows] @ terms).argmin(axis=1) for at in range(0, len(queries) or 1, rows)])
