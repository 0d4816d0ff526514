"""The whitening W that couples dilation with station (see kernel.py), solved for exactly.

Let R be the residuals of N exams, wₚ a column of W, and Cₚ the covariance of the p-th whitened process. With
Gₚ = Rᵀ Cₚ⁻¹ R, both the cohort's loss and the births' depend on W as

    ½ Σₚ wₚᵀ Gₚ wₚ  −  N log |det W|  +  ½ N σ²_min Σ W²

The last term keeps W finite where a cohort's findings never vary. A search would hardly turn W, because the loss is
thousands of times more curved along its scale than along its direction.
"""

import numpy as np

from cervikit.core.arrays import Array

_MIN_NOISE = 0.01  # σ_min, in cm or stations


def best_whitening(G: Array, exams: int) -> Array:
    """For one or two outputs, from the Gₚ, (P, P, P).

    At the minimum W diagonalises both Gₚ, so the wₚ are their generalised eigenvectors, scaled to wₚᵀ Gₚ wₚ = N.
    Giving w₁ the smaller eigenvalue makes the determinant the larger.
    """
    from scipy.linalg import eigh

    G = G + exams * _MIN_NOISE**2 * np.eye(len(G))
    _, directions = eigh(G[0], G[-1])
    return directions * np.sqrt(exams / np.einsum("ip,pij,jp->p", directions, G, directions))


def whitening_loss(whitening: Array, exams: int) -> tuple[float, Array]:
    """The two terms above that the residuals have no part in, and their gradient by W."""
    loss = 0.5 * np.square(_MIN_NOISE * whitening).sum() - np.linalg.slogdet(whitening).logabsdet
    gradient = _MIN_NOISE**2 * whitening - np.linalg.inv(whitening).T
    return exams * loss, exams * gradient
