"""The coarse stage: match patches by their descriptors, and find the warp that most of the matches agree on.

The patch at p_k of the reference is matched to the place q_k of the frame that is most like it. The warp T minimises

    Σ_k w_k m_k loss(|T(p_k) - q_k|)  +  STIFFNESS * the spline's roughness

where w_k is how much that part of the reference counts, m_k how mutual the match is, and the loss is Tukey's, which
ignores matches beyond a limit. RANSAC gives a first similarity transform. Iteratively reweighted least squares then
makes that an affine map, and bends it with a spline while the limit tightens. The spline's errors are measured in the
reference's pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.colposcopy.photo import Size, size_of
from cervikit.colposcopy.registration.matcher import Matcher
from cervikit.colposcopy.registration.spline import NormalEquations, Warp, grid_points
from cervikit.core.arrays import Array

STIFFNESS = 4
MIN_CERVIX_WEIGHT = 0.55
MAX_ZOOM = 3.5  # in or out
MAX_SQUEEZE = 1.7  # the most that one direction may be enlarged over another
MIN_SUPPORT_BASE = 0.15  # of all patches; a sliver of cervix in view must not count as full support

_NEIGHBOURHOOD = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])

_RANSAC_MIN_MUTUALITY = 0.5
_RANSAC_MIN_MATCHES = 6
_RANSAC_TOLERANCE_PATCHES = 1.3
_RANSAC_MAX_ITERATIONS = 1500
_RANSAC_CONFIDENCE = 0.9999

_AFFINE_STEPS = 3
_AFFINE_LIMIT_TOLERANCES = 1.6
# A few patches in a row say nothing about shear, so each step keeps the linear part close to what it was.
_AFFINE_DAMPING = np.diag([3e3, 3e3, 1e-3])

_SPLINE_LIMITS = (24, 13.5, 9)  # working pixels, for each step, where patches have their usual spacing
_USUAL_PATCH_SPACING = 12.8  # working pixels


@dataclass(frozen=True)
class Coarse:
    """The warp that the matches agree on."""

    warp: Warp
    equations: NormalEquations  # of the matches that agree, which the dense stage goes on fitting too
    support: float  # the share of the cervix in view whose patches agree
    patches: float  # how many do


@dataclass(frozen=True)
class _Matches:
    """One match for each of the N patches on the reference's grid. Points are in working pixels."""

    grid: Size
    points: Array  # (N, 2): p, in the reference
    found: Array  # (N, 2): q, in the frame
    mutuality: Array  # m, from 0 to 1
    tolerance: float  # how far from its true place a right match may be found


def match(
    reference: Array, frame: Array, extent: Size, frame_extent: Size, weights: Array, through: Warp | None = None
) -> Coarse | None:
    """The warp from the reference to a frame, or None if the matches agree on no plausible one.

    `reference` and `frame` are their descriptors, each (rows, columns, channels), and the extents their working sizes.
    The frame's may be those of a copy that was warped `through` an earlier guess. `weights`, an image of any size, say
    how much each part of the reference counts; the cervix is where they exceed MIN_CERVIX_WEIGHT.
    """
    matches = _match_patches(reference, frame, extent, frame_extent, through)
    patch_weights = cv2.resize(weights, matches.grid).ravel()
    on_cervix = patch_weights > MIN_CERVIX_WEIGHT
    match_weights = matches.mutuality * patch_weights

    affine = _ransac_similarity(matches, on_cervix)
    if affine is None or not _is_plausible(affine):
        return None
    affine = _refine_affine(affine, matches, match_weights)
    if not _is_plausible(affine):
        return None
    warp, equations, agreement = _fit_spline(Warp.of(extent, affine), matches, match_weights)

    agreeing_patches = float(np.where(on_cervix, agreement * matches.mutuality, 0).sum())
    in_view = _is_within(_homogeneous(matches.points) @ affine.T, frame_extent)
    cervix_patches = max(float(np.count_nonzero(on_cervix & in_view)), MIN_SUPPORT_BASE * len(matches.points))
    return Coarse(warp, equations, support=agreeing_patches / cervix_patches, patches=agreeing_patches)


def _match_patches(reference: Array, frame: Array, extent: Size, frame_extent: Size, through: Warp | None) -> _Matches:
    grid = size_of(reference)
    frame_grid = size_of(frame)
    channels = reference.shape[2]
    similarity = reference.reshape(-1, channels) @ frame.reshape(-1, channels).T  # (reference's, frame's patches)
    best = similarity.argmax(axis=1)

    # A match is mutual if the frame's patch is about as similar to this one as to any other of the reference's.
    best_similarity = similarity[np.arange(len(similarity)), best]
    best_of_rivals = similarity.max(axis=0)[best]
    mutuality = np.exp((best_similarity - best_of_rivals) / Matcher.TEMPERATURE)

    found_as_shares = (_soft_argmax(similarity, best, frame_grid) + 0.5) / frame_grid
    if through is None:
        found = found_as_shares * frame_extent
        tolerance = _RANSAC_TOLERANCE_PATCHES * frame_extent[0] / frame_grid[0]
    else:
        found = through.at(found_as_shares * extent)
        tolerance = _RANSAC_TOLERANCE_PATCHES * through.zoom * extent[0] / frame_grid[0]
        mutuality[~_is_within(found, frame_extent)] = 0  # the warped copy shows only padding there
    return _Matches(grid, grid_points(extent, grid).reshape(-1, 2), found, mutuality, tolerance)


def _soft_argmax(similarity: Array, best: Array, frame_grid: Size) -> Array:
    """(N, 2) places between the frame's patches: the mean of the 3 × 3 around each best one, by softmax weights."""
    columns, rows = frame_grid
    best_row, best_column = np.divmod(best, columns)
    neighbours = np.column_stack([best_column, best_row])[:, None] + _NEIGHBOURHOOD
    neighbours = np.clip(neighbours, 0, (columns - 1, rows - 1))
    flat_indices = neighbours[..., 1] * columns + neighbours[..., 0]
    softmax_weights = np.exp(np.take_along_axis(similarity, flat_indices, axis=1) / Matcher.TEMPERATURE)
    return np.einsum("nk,nkd->nd", softmax_weights, neighbours) / softmax_weights.sum(axis=1, keepdims=True)


def _ransac_similarity(matches: _Matches, on_cervix: Array) -> Array | None:
    """A (2, 3) turn, zoom and shift. The speculum moves with the camera, so only the cervix chooses it."""
    chosen = on_cervix & (matches.mutuality > _RANSAC_MIN_MUTUALITY)
    if np.count_nonzero(chosen) < _RANSAC_MIN_MATCHES:
        return None
    affine, _ = cv2.estimateAffinePartial2D(
        matches.points[chosen],
        matches.found[chosen],
        ransacReprojThreshold=matches.tolerance,
        maxIters=_RANSAC_MAX_ITERATIONS,
        confidence=_RANSAC_CONFIDENCE,
    )
    return affine


def _refine_affine(affine: Array, matches: _Matches, weights: Array) -> Array:
    """Each step adds (Xᵀ W X + damping)⁻¹ Xᵀ W r, for homogeneous points X and residuals r."""
    points = _homogeneous(matches.points)
    for _ in range(_AFFINE_STEPS):
        residuals = matches.found - points @ affine.T
        robust_weights = weights * _biweight(residuals, _AFFINE_LIMIT_TOLERANCES * matches.tolerance)
        weighted_points = points.T * robust_weights
        step = np.linalg.solve(weighted_points @ points + _AFFINE_DAMPING, weighted_points @ residuals)
        affine = affine + step.T
    return affine


def _fit_spline(warp: Warp, matches: _Matches, weights: Array) -> tuple[Warp, NormalEquations, Array]:
    """The bent warp, with the last step's equations and how far each match agreed in it, from 0 to 1."""
    columns, rows = matches.grid
    linear = warp.affine[:, :2]
    shift = warp.affine[:, 2]
    found_in_reference = (matches.found - shift) @ np.linalg.inv(linear).T
    observed = (found_in_reference - matches.points).T.reshape(2, rows, columns)

    # Matches are only as precise as the coarser of the two grids of patches.
    reference_spacing = warp.extent[0] / columns
    frame_spacing = matches.tolerance / _RANSAC_TOLERANCE_PATCHES / warp.zoom
    coarseness = max(reference_spacing, frame_spacing) / _USUAL_PATCH_SPACING

    for limit in _SPLINE_LIMITS:
        residuals = np.moveaxis(observed - warp.displacement(matches.grid), 0, 2)
        agreement = _biweight(residuals, limit * coarseness)
        robust_weights = weights.reshape(rows, columns) * agreement
        alike_in_x_and_y = np.eye(2)[:, :, None, None] * robust_weights
        equations = warp.normal_equations(alike_in_x_and_y, robust_weights * observed)
        warp = warp.fitted(STIFFNESS, equations)
    return warp, equations, agreement.ravel()


def _biweight(residuals: Array, limit: float) -> Array:
    """Tukey's weight for each of (..., 2) residuals r: (1 - |r|² / limit²)², and 0 beyond the limit."""
    return np.maximum(1 - np.vecdot(residuals, residuals) / limit**2, 0) ** 2


def _is_plausible(affine: Array) -> bool:
    """Whether a camera could have moved so: no mirroring, and no more zoom or squeeze than the limits."""
    if not np.isfinite(affine).all():
        return False
    linear = affine[:, :2]
    max_stretch, min_stretch = np.linalg.svd(linear, compute_uv=False)
    is_within_zoom = min_stretch > 1 / MAX_ZOOM and max_stretch < MAX_ZOOM
    return bool(is_within_zoom and max_stretch < MAX_SQUEEZE * min_stretch and np.linalg.det(linear) > 0)


def _homogeneous(points: Array) -> Array:
    return np.column_stack([points, np.ones(len(points))])


def _is_within(points: Array, extent: Size) -> Array:
    x, y = points.T
    width, height = extent
    return (x > 0) & (x < width) & (y > 0) & (y < height)
