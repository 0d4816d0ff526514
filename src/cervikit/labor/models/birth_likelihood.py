"""The marginal likelihood of births as meta-tasks: each birth is an exact Gaussian process of its own.

Let K be the kernel among a birth's exams and yₚ its whitened residuals for output p (see kernel.py). With
Cₚ = sₚ K + I, and without the constant in 2π, the negative log-likelihood of N exams is

    loss = Σ over births and outputs of ½ (yₚᵀ Cₚ⁻¹ yₚ + log det Cₚ)  −  N log |det W|

With αₚ = Cₚ⁻¹ yₚ, its gradients are ∂loss/∂yₚ = αₚ and ∂loss/∂Cₚ = ½ (Cₚ⁻¹ − αₚ αₚᵀ).

Births are padded to one length T, and `present` (B, T) tells exams from padding. Padding has no residual and no
covariance with anything, so it adds nothing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.whitening import best_whitening, whitening_loss


class BirthsLoss(NamedTuple):
    value: float
    covariance: Covariance
    covariance_gradient: Covariance
    residual_gradient: Array  # (B, T, P)


def _noisy_covariances(covariance: Covariance, K: Array, present: Array) -> Array:
    """Cₚ for each output and birth, (P, B, T, T), from the kernel K (B, T, T)."""
    s = covariance.signal_to_noise[:, None, None, None]
    return s * (K * _both_present(present)) + np.eye(K.shape[-1])


def births_loss(
    covariance: Covariance, inputs: Array, residuals: Array, present: Array, *, solve_whitening: bool = False
) -> BirthsLoss:
    """For inputs (B, T, D) and residuals (B, T, P) from the mean function.

    With `solve_whitening`, the whitening that suits these births best takes the place of the covariance's own.
    """
    exams = int(present.sum())
    residuals = residuals * present[..., None]
    kernel = covariance.kernel(inputs, inputs)
    C = _noisy_covariances(covariance, kernel.matrix, present)
    C_inverse = np.linalg.inv(C)
    if solve_whitening:
        G = (residuals.mT @ C_inverse @ residuals).sum(axis=1)
        covariance = replace(covariance, whitening=best_whitening(G, exams))
    y = np.moveaxis(residuals @ covariance.whitening, -1, 0)[..., None]  # (P, B, T, 1)
    alpha = C_inverse @ y

    loss, whitening_gradient = whitening_loss(covariance.whitening, exams)
    half_log_determinants = np.log(np.linalg.cholesky(C).diagonal(axis1=-1, axis2=-2))
    loss += 0.5 * np.vdot(y, alpha) + half_log_determinants.sum()

    C_gradient = 0.5 * (C_inverse - alpha * alpha.mT) * _both_present(present)
    K_gradient_by_output = covariance.signal_to_noise[:, None, None, None] * C_gradient
    kernel_gradient = covariance.backward(kernel, K_gradient_by_output.sum(axis=0))
    y_gradient = np.moveaxis(alpha[..., 0], 0, -1)  # (B, T, P)
    gradient = Covariance(
        log_weights=kernel_gradient.log_weights,
        log_variances=kernel_gradient.log_variances,
        log_signal_to_noise=(K_gradient_by_output * kernel.matrix).sum(axis=(1, 2, 3)),
        whitening=whitening_gradient + np.einsum("btp,btq->pq", residuals, y_gradient),
    )
    return BirthsLoss(loss, covariance, gradient, residual_gradient=y_gradient @ covariance.whitening.T)


def _both_present(present: Array) -> Array:
    """(B, T, T), for each pair of a birth's rows."""
    return present[:, :, None] & present[:, None, :]
