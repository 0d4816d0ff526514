"""Sparse Gaussian process regression (SGPR; Titsias 2009), with the gradient of its bound.

Kuu is the kernel among the M inducing points, Kfu = Kufᵀ that between the N inputs and those points, and Kff that among
the inputs. Qff = Kfu Kuu⁻¹ Kuf approximates Kff. For whitened residuals yₚ (see kernel.py), and without the constant in
2π, the negative of the bound on the log-likelihood is

    loss = Σₚ ½ (yₚᵀ (I + sₚ Qff)⁻¹ yₚ  +  log det(I + sₚ Qff)  +  sₚ tr(Kff − Qff))  −  N log |det W|

One basis V, with Vᵀ Kuu V = I and Vᵀ Kuf Kfu V = diag(λ), makes this diagonal for every output. With the projections
mₚ = Vᵀ Kuf yₚ and the shrinkage dₚ = 1 / (1 + sₚ λ), both vectors of length M:

    yₚᵀ (I + sₚ Qff)⁻¹ yₚ = yₚᵀ yₚ − sₚ Σ dₚ mₚ²
    log det(I + sₚ Qff)   = −Σ log dₚ
    tr Qff                = Σ λ

At an input x, with k = k(x, inducing points), the posterior of yₚ without its noise has

    mean      k αₚ,  where αₚ = V (sₚ dₚ mₚ)
    variance  sₚ (k(x, x) − Σ (1 − dₚ) (k V)²)

The whitening W is what couples the outputs, and it is solved for exactly (whitening.py).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.kernel import Covariance, KernelGradient
from cervikit.labor.models.whitening import best_whitening, whitening_loss

_ROWS_AT_ONCE = 256  # Kfu is never held whole: this many rows of it stay in the processor's cache
_JITTER = 1e-5  # added to the eigenvalues of Kuu


class Spread(NamedTuple):
    """What the posterior variance needs. Both come from a sum over all the exams."""

    basis: Array  # V, (M, M)
    eigenvalues: Array  # λ, (M,)

    def explained(self, Kfu: Array, signal_to_noise: Array) -> Array:
        """Σ (1 − dₚ) (k V)² for each row k of Kfu: (N, P)."""
        shrinkage = 1 / (1 + signal_to_noise * self.eigenvalues[:, None])
        return np.square(Kfu @ self.basis) @ (1 - shrinkage)


class SparseRegression:
    """The regression of residuals (N, P) on inputs (N, D), through inducing points (M, D).

    Its `covariance` is the one given, with the whitening that minimises the loss in place of that one's own.
    """

    def __init__(self, covariance: Covariance, inducing_points: Array, inputs: Array, residuals: Array) -> None:
        self._inducing_points = inducing_points
        self._inputs = inputs
        self._Kuu = covariance.kernel(inducing_points, inducing_points)

        Kuf_Kfu = np.zeros_like(self._Kuu.matrix)
        Kuf_residuals = np.zeros((len(inducing_points), residuals.shape[1]))
        for rows in self._chunks():
            Kfu = covariance.kernel(inputs[rows], inducing_points).matrix
            Kuf_Kfu += Kfu.T @ Kfu
            Kuf_residuals += Kfu.T @ residuals[rows]

        s = covariance.signal_to_noise
        self._V, eigenvalues = _diagonalise(self._Kuu.matrix, Kuf_Kfu)
        self._eigenvalues = eigenvalues[:, None]  # λ, (M, 1)
        self._shrinkage = 1 / (1 + s * self._eigenvalues)  # (M, P), like the projections and alpha
        residual_projections = self._V.T @ Kuf_residuals
        explained = np.einsum("mp,mi,mj->pij", s * self._shrinkage, residual_projections, residual_projections)
        whitening = best_whitening(residuals.T @ residuals - explained, len(residuals))
        self.covariance = replace(covariance, whitening=whitening)
        self._y = residuals @ whitening
        self._projections = residual_projections @ whitening
        self._alpha = self._V @ (s * self._shrinkage * self._projections)

    @property
    def weights(self) -> Array:
        """The αₚ as columns, times W⁻¹: (M, P).

        The residuals' posterior mean at x is k(x, inducing points) times these.
        """
        return self._alpha @ self.covariance.unwhitening

    @property
    def spread(self) -> Spread:
        return Spread(self._V, self._eigenvalues[:, 0])

    def loss_and_gradient(self) -> tuple[float, Covariance]:
        """The loss above, and its gradient by the covariance's parameters. That by W is 0, since W is at its best."""
        covariance = self.covariance
        s = covariance.signal_to_noise
        trace_Kff, trace_gradient = covariance.trace(self._inputs)
        trace_gap = trace_Kff - self._eigenvalues.sum()  # tr(Kff − Qff)
        explained = self._shrinkage * self._projections**2  # dₚ mₚ²

        loss, _ = whitening_loss(covariance.whitening, len(self._inputs))
        loss += 0.5 * (np.vdot(self._y, self._y) - np.log(self._shrinkage).sum())
        loss += 0.5 * s @ (trace_gap - explained.sum(axis=0))

        # The kernel's parameters reach the loss through Kuu, through tr Kff, and through each chunk of Kfu.
        trace_factor = 0.5 * s.sum()
        kernel_gradients = [
            covariance.backward(self._Kuu, self._gradient_by_Kuu()),
            KernelGradient(trace_factor * trace_gradient.log_weights, trace_factor * trace_gradient.log_variances),
        ]
        Kuf_Kfu_gradient = self._gradient_by_Kuf_Kfu()
        for rows in self._chunks():
            Kfu = covariance.kernel(self._inputs[rows], self._inducing_points)
            Kfu_gradient = Kfu.matrix @ (2 * Kuf_Kfu_gradient) - self._y[rows] @ self._alpha.T
            kernel_gradients.append(covariance.backward(Kfu, Kfu_gradient))

        # ∂loss/∂sₚ = ½ (tr(Kff − Qff) + Σ dₚ (λ − dₚ mₚ²))
        s_gradient = 0.5 * (trace_gap + (self._shrinkage * (self._eigenvalues - explained)).sum(axis=0))
        gradient = Covariance(
            log_weights=np.sum([part.log_weights for part in kernel_gradients], axis=0),
            log_variances=np.sum([part.log_variances for part in kernel_gradients], axis=0),
            log_signal_to_noise=s * s_gradient,
            whitening=np.zeros_like(covariance.whitening),
        )
        return loss, gradient

    def _gradient_by_Kuu(self) -> Array:
        """½ Σₚ (V diag(dₚ − 1 + sₚ λ) Vᵀ + αₚ αₚᵀ / sₚ)"""
        s = self.covariance.signal_to_noise
        diagonal = (self._shrinkage - 1 + s * self._eigenvalues).sum(axis=1)
        return 0.5 * ((self._V * diagonal) @ self._V.T + (self._alpha / s) @ self._alpha.T)

    def _gradient_by_Kuf_Kfu(self) -> Array:
        """½ Σₚ (V diag(sₚ (dₚ − 1)) Vᵀ + αₚ αₚᵀ)"""
        diagonal = (self._shrinkage - 1) @ self.covariance.signal_to_noise
        return 0.5 * ((self._V * diagonal) @ self._V.T + self._alpha @ self._alpha.T)

    def _chunks(self) -> list[slice]:
        return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(self._inputs), _ROWS_AT_ONCE)]


def _diagonalise(Kuu: Array, Kuf_Kfu: Array) -> tuple[Array, Array]:
    """V and λ. Neither matrix has a negative eigenvalue, except through rounding."""
    Kuu_eigenvalues, Kuu_eigenvectors = np.linalg.eigh(Kuu)
    inverse_root = Kuu_eigenvectors / np.sqrt(np.maximum(Kuu_eigenvalues, 0) + _JITTER)
    eigenvalues, rotation = np.linalg.eigh(inverse_root.T @ Kuf_Kfu @ inverse_root)
    return inverse_root @ rotation, np.maximum(eigenvalues, 0)
