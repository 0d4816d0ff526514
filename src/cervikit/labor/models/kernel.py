"""The paper's covariance: (Gaussian + Matérn + linear kernel) × coregionalisation, with its gradients.

Each of the three kernels has its own weight w for each input. With r² = Σᵢ wᵢ (xᵢ − yᵢ)² for inputs x and y:

    k(x, y) = σ²_G exp(−r² / 2)  +  σ²_M (1 + √3 r) exp(−√3 r)  +  Σᵢ wᵢ xᵢ yᵢ

The P outputs are correlated, and so is their noise. Both are described by a whitening matrix W: the columns of
(residuals · W) are independent processes, the p-th with the covariance

    sₚ k(x, y) + unit noise

So the coregionalisation matrix is B = W⁻ᵀ diag(s) W⁻¹, and the noise's covariance is W⁻ᵀ W⁻¹. Any pair of those can be
written so, and then nothing larger than one output's matrix is ever factorised.

Station informs dilation only as far as the sₚ differ and W mixes the outputs. With equal sₚ, B is proportional to the
noise, and outputs that are found at the same exams are then predicted as if each were alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cervikit.core.arrays import Array

KERNELS = ("Gaussian", "Matérn", "linear")
GAUSSIAN, MATERN, LINEAR = range(len(KERNELS))


class Kernel(NamedTuple):
    """The kernel between two sets of inputs, with the terms that its gradient needs."""

    matrix: Array
    x: Array
    y: Array
    gaussian: Array
    matern: Array
    matern_decay: Array  # σ²_M exp(−√3 r)


class KernelGradient(NamedTuple):
    """A gradient by the kernel's own parameters."""

    log_weights: Array
    log_variances: Array


@dataclass(frozen=True)
class Covariance:
    """The parameters of the equations above. A gradient by them is held in this class too."""

    log_weights: Array  # log w, (3, D), in the order of KERNELS
    log_variances: Array  # log σ²_G and log σ²_M
    log_signal_to_noise: Array  # log s, (P,)
    whitening: Array  # W, (P, P)

    @classmethod
    def initial(cls, inputs: int, noise: Array) -> Self:
        """Where fitting starts: independent outputs whose noise has the deviations `noise`, (P,).

        The signal-to-noise ratios differ, since equal ones would leave the direction of W undecided.
        """
        return cls(
            log_weights=np.log([[0.1], [0.3], [0.03]]).repeat(inputs, axis=1),
            log_variances=np.log([0.3, 0.3]),
            log_signal_to_noise=-1.0 - np.arange(len(noise)),
            whitening=np.diag(1 / noise),
        )

    @property
    def parameters(self) -> list[Array]:
        """In the order of the fields."""
        return [self.log_weights, self.log_variances, self.log_signal_to_noise, self.whitening]

    @property
    def signal_to_noise(self) -> Array:
        return np.exp(self.log_signal_to_noise)

    @cached_property
    def unwhitening(self) -> Array:
        """W⁻¹. It is kept, so it is not for a covariance that is still being changed in place."""
        return np.linalg.inv(self.whitening)

    @property
    def coregionalisation(self) -> Array:
        """B, (P, P)."""
        return (self.unwhitening.T * self.signal_to_noise) @ self.unwhitening

    @property
    def noise(self) -> Array:
        """Its covariance, (P, P)."""
        return self.unwhitening.T @ self.unwhitening

    def deviations(self, inputs: Array, explained: Array) -> Array:
        """Of the findings at inputs (N, D). Each whitened process has the variance sₚ (k(x, x) − explained) + 1."""
        prior = np.exp(self.log_variances).sum() + np.square(inputs) @ np.exp(self.log_weights[LINEAR])
        whitened_variances = self.signal_to_noise * (prior[:, None] - explained) + 1
        return np.sqrt(whitened_variances @ np.square(self.unwhitening))

    def kernel(self, x: Array, y: Array) -> Kernel:
        """k between inputs x (..., N, D) and y (..., M, D). Its matrix is (..., N, M)."""
        weights = np.exp(self.log_weights)
        variances = np.exp(self.log_variances)
        gaussian = variances[GAUSSIAN] * np.exp(-0.5 * _squared_distances(x, y, weights[GAUSSIAN]))
        root3_r = np.sqrt(3 * _squared_distances(x, y, weights[MATERN]))
        matern_decay = variances[MATERN] * np.exp(-root3_r)
        matern = matern_decay * (1 + root3_r)
        linear = x @ (y * weights[LINEAR]).mT
        return Kernel(gaussian + matern + linear, x, y, gaussian, matern, matern_decay)

    def backward(self, kernel: Kernel, matrix_gradient: Array) -> KernelGradient:
        """A loss's gradient by the kernel's parameters, given its gradient by `kernel.matrix`.

        ∂k/∂wᵢ is −0.5 (xᵢ − yᵢ)² σ²_G exp(−r² / 2) for the Gaussian, −1.5 (xᵢ − yᵢ)² σ²_M exp(−√3 r) for the Matérn,
        and xᵢ yᵢ for the linear kernel. For the logarithms, ∂k/∂log θ = θ ∂k/∂θ.
        """
        through_gaussian = matrix_gradient * kernel.gaussian
        through_matern = matrix_gradient * kernel.matern_decay
        weight_gradients = [
            -0.5 * _sum_of_squared_differences(kernel.x, kernel.y, through_gaussian),
            -1.5 * _sum_of_squared_differences(kernel.x, kernel.y, through_matern),
            _sum_over_rows((matrix_gradient @ kernel.y) * kernel.x),
        ]
        return KernelGradient(
            log_weights=np.exp(self.log_weights) * weight_gradients,
            log_variances=np.array([through_gaussian.sum(), np.vdot(matrix_gradient, kernel.matern)]),
        )

    def trace(self, inputs: Array) -> tuple[float, KernelGradient]:
        """Σ k(x, x) = Σ (σ²_G + σ²_M + Σᵢ wᵢ xᵢ²) over inputs (N, D), and its gradient."""
        variance_terms = len(inputs) * np.exp(self.log_variances)
        weight_terms = np.zeros_like(self.log_weights)
        weight_terms[LINEAR] = np.exp(self.log_weights[LINEAR]) * np.square(inputs).sum(axis=0)
        # Each term is proportional to one parameter, and so is its own gradient by that parameter's logarithm.
        return weight_terms.sum() + variance_terms.sum(), KernelGradient(weight_terms, variance_terms)


def _squared_distances(x: Array, y: Array, weights: Array) -> Array:
    """r² for every pair, (..., N, M). Expanding the square makes it a matrix product."""
    squares = x @ (-2 * weights * y).mT
    squares += ((x * x) @ weights)[..., None]
    squares += ((y * y) @ weights)[..., None, :]
    return np.maximum(squares, 0, out=squares)  # rounding can take it below zero


def _sum_of_squared_differences(x: Array, y: Array, factors: Array) -> Array:
    """Σ factor · (xᵢ − yᵢ)² over every pair, for each input i: (D,). The square is expanded here too."""
    terms_with_x = (factors.sum(-1)[..., None] * x - 2 * factors @ y) * x
    terms_of_y_alone = factors.sum(-2)[..., None] * y * y
    return _sum_over_rows(terms_with_x) + _sum_over_rows(terms_of_y_alone)


def _sum_over_rows(values: Array) -> Array:
    """(..., D) to (D,)."""
    return values.sum(tuple(range(values.ndim - 1)))
