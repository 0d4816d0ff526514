"""The paper's covariance, (Gaussian + Matérn + linear) × coregionalisation, with its gradients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array

KERNELS = ("Gaussian", "Matérn", "linear")


@dataclass(frozen=True)
class Covariance:
    """Each kernel weighs each input by exp(`log_weights`), (3, D); the first two have exp(`log_variances`).

    Residuals (N, P) times `whitening` (P, P) are independent outputs with unit noise, each with the kernel times
    exp(`log_strengths`). Any coregionalisation and noise can be written so, and then nothing larger than one output's
    matrix is ever factorised.
    """

    log_weights: Array
    log_variances: Array
    log_strengths: Array
    whitening: Array

    @classmethod
    def initial(cls, inputs: int, noise: Array) -> Self:
        weights = np.log([[0.1], [0.3], [0.03]]).repeat(inputs, axis=1)
        return cls(weights, np.log([0.3, 0.3]), np.full(len(noise), -1.0), np.diag(1 / noise))

    @property
    def parameters(self) -> list[Array]:
        return list(vars(self).values())

    def kernel(self, first: Array, second: Array) -> tuple[Array, list[Array]]:
        """(..., N, D) and (..., M, D) to (..., N, M), and what `backward` needs."""
        weights, variances = np.exp(self.log_weights), np.exp(self.log_variances)
        gaussian = variances[0] * np.exp(-0.5 * _squared_distances(first, second, weights[0]))
        distance = np.sqrt(3 * _squared_distances(first, second, weights[1]))
        falloff = variances[1] * np.exp(-distance)
        matern = falloff * (1 + distance)
        return gaussian + matern + first @ (second * weights[2]).mT, [first, second, gaussian, matern, falloff]

    def trace(self, inputs: Array) -> tuple[float, list[Array]]:
        """The sum of the kernel's diagonal, and its gradients by `log_weights` and `log_variances`."""
        by_weights, by_variances = np.zeros_like(self.log_weights), len(inputs) * np.exp(self.log_variances)
        by_weights[2] = np.exp(self.log_weights[2]) * np.square(inputs).sum(axis=0)
        return by_weights.sum() + by_variances.sum(), [by_weights, by_variances]

    def backward(self, kept: list[Array], by_kernel: Array) -> list[Array]:
        """The gradients of `log_weights` and `log_variances`, given the kernel's."""
        first, second, gaussian, matern, falloff = kept
        axes = tuple(range(first.ndim - 1))

        def spread(pull: Array) -> Array:
            own = (pull.sum(-1)[..., None] * first - 2 * pull @ second) * first
            return own.sum(axes) + (pull.sum(-2)[..., None] * second * second).sum(axes)

        on_gaussian = by_kernel * gaussian
        by_weights = [
            -0.5 * spread(on_gaussian),
            -1.5 * spread(by_kernel * falloff),
            ((by_kernel @ second) * first).sum(axes),
        ]
        return [np.exp(self.log_weights) * by_weights, np.array([on_gaussian.sum(), np.vdot(by_kernel, matern)])]

    def whitening_loss(self, count: int) -> tuple[float, Array]:
        """What the change of variables adds to the negative log-likelihood of `count` rows, and its gradient."""
        return -count * np.linalg.slogdet(self.whitening)[1], -count * np.linalg.inv(self.whitening).T


def _squared_distances(first: Array, second: Array, weights: Array) -> Array:
    squares = first @ (-2 * weights * second).mT
    squares += ((first * first) @ weights)[..., None]
    squares += ((second * second) @ weights)[..., None, :]
    return np.maximum(squares, 0, out=squares)
