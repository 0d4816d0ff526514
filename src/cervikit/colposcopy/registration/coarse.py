"""The coarse stage: match patches by their descriptors, and find the warp that most of the matches agree on."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.spline import Evidence, Warp, grid_points
from cervikit.core.arrays import Array

_AROUND = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])
_TOLERANCES = (16, 9, 6)  # working pixels, as the warp is allowed to bend
_STIFFNESS = 4
_MOST_ZOOM, _MOST_SQUEEZE = 3.5, 1.7


@dataclass(frozen=True)
class Coarse:
    """`support` is the share of the cervix in view whose patches agree with the warp; `patches` is how many do."""

    warp: Warp
    evidence: Evidence
    support: float
    patches: float


def match(
    ours: Array, theirs: Array, extent: Size, other_extent: Size, weights: Array, through: Warp | None = None
) -> Coarse | None:
    """From the descriptors of the reference and of a frame, which may have been warped `through` an earlier guess.

    `weights` say how much each part of the reference counts; the cervix is where they are above a half.
    """
    grid, other_grid = size_of(ours), size_of(theirs)
    similarity = ours.reshape(-1, ours.shape[2]) @ theirs.reshape(-1, ours.shape[2]).T
    best, cells = similarity.argmax(axis=1), np.arange(len(similarity))
    # A match counts if the frame's patch likes this one about as well as any other.
    mutual = np.exp((similarity[cells, best] - similarity.max(axis=0)[best]) / Matcher.TEMPERATURE)
    near = np.clip(
        np.column_stack(np.divmod(best, other_grid[0])[::-1])[:, None] + _AROUND, 0, np.subtract(other_grid, 1)
    )
    chances = np.exp(similarity[cells[:, None], near[..., 1] * other_grid[0] + near[..., 0]] / Matcher.TEMPERATURE)
    found = (np.einsum("nk,nkd->nd", chances, near) / chances.sum(axis=1, keepdims=True) + 0.5) / other_grid
    if through:
        found, tolerance = through.at(found * extent), 1.3 * through.zoom * extent[0] / other_grid[0]
        mutual *= ((found > 0) & (found < other_extent)).all(axis=1)
    else:
        found, tolerance = found * other_extent, 1.3 * other_extent[0] / other_grid[0]
    points, weights = grid_points(extent, grid).reshape(-1, 2), cv2.resize(weights, grid).ravel()
    inside = weights > 0.55
    # The speculum moves with the camera, so only the cervix chooses the motion.
    chosen = (mutual > 0.5) & inside
    if chosen.sum() < 6:
        return None
    affine = cv2.estimateAffinePartial2D(
        points[chosen], found[chosen], ransacReprojThreshold=tolerance, maxIters=1500, confidence=0.9999
    )[0]
    if affine is None or not _plausible(affine):
        return None
    weights, whole = mutual * weights, np.column_stack([points, np.ones(len(points))])
    for _ in range(3):
        agreed = weights * _agreement(whole @ affine.T - found, 1.6 * tolerance)
        # A few patches in a row say nothing about shear, so the map keeps close to its last form.
        damping = np.diag([3e3, 3e3, 1e-3])
        affine = (
            affine
            + np.linalg.solve((whole.T * agreed) @ whole + damping, (whole.T * agreed) @ (found - whole @ affine.T)).T
        )
    if not _plausible(affine):
        return None
    warp, shape = Warp.of(extent, affine), grid[::-1]
    observed = ((found - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T - points).T.reshape(2, *shape)
    coarseness = max(extent[0] / grid[0], tolerance / 1.3 / warp.zoom) / 12.8
    for limit in _TOLERANCES:
        agreeing = _agreement(np.moveaxis(observed - warp.displacement(grid), 0, 2), 1.5 * limit * coarseness)
        weight = weights.reshape(shape) * agreeing
        evidence = warp.evidence(weight, 0 * weight, weight, weight * observed)
        warp = warp.fitted(_STIFFNESS, evidence)
    places = whole @ affine.T
    in_view = (inside * ((places > 0) & (places < other_extent)).all(axis=1)).sum()
    patches = float((agreeing.ravel() * mutual * inside).sum())
    return Coarse(warp, evidence, patches / max(float(in_view), 0.15 * len(points)), patches)


def _agreement(errors: Array, limit: float) -> Array:
    """Tukey's biweight."""
    return np.maximum(1 - np.vecdot(errors, errors) / limit**2, 0) ** 2


def _plausible(affine: Array) -> bool:
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False) if np.isfinite(affine).all() else (0, 0)
    return (
        1 / _MOST_ZOOM < shortest <= longest < min(_MOST_ZOOM, _MOST_SQUEEZE * shortest)
        and np.linalg.det(affine[:, :2]) > 0
    )
