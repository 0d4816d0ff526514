"""The two marginal likelihoods that the Gaussian process is fitted to. Constants of 2π are left out."""

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.kernel import Covariance

_CHUNK = 256  # rows whose kernel stays in the processor's cache
JITTER = 1e-5


def birth_covariances(covariance: Covariance, kernel: Array, present: Array) -> Array:
    """(P, B, T, T) for whitened outputs, from a kernel (B, T, T). Rows that only pad a birth stand apart."""
    masked = kernel * (present[:, :, None] & present[:, None, :])
    return np.exp(covariance.log_strengths)[:, None, None, None] * masked + np.eye(kernel.shape[-1])


def births_loss(
    covariance: Covariance, inputs: Array, residuals: Array, present: Array
) -> tuple[float, list[Array], Array]:
    """Each birth as its own exact process: inputs (B, T, D), residuals (B, T, P), and which rows are `present`.

    Returns the negative log-likelihood, and its gradients by the covariance's parameters and by the residuals.
    """
    kernel, kept = covariance.kernel(inputs, inputs)
    full, residuals = birth_covariances(covariance, kernel, present), residuals * present[..., None]
    inverse, whitened = np.linalg.inv(full), np.moveaxis(residuals @ covariance.whitening, -1, 0)[..., None]
    solved = inverse @ whitened
    by_full = 0.5 * (inverse - solved * solved.mT) * (present[:, :, None] & present[:, None, :])
    by_scaled = np.exp(covariance.log_strengths)[:, None, None, None] * by_full
    by_whitened = np.moveaxis(solved[..., 0], 0, -1)
    loss, by_whitening = covariance.whitening_loss(int(present.sum()))
    loss += 0.5 * np.vdot(whitened, solved) + np.log(np.linalg.cholesky(full).diagonal(axis1=-1, axis2=-2)).sum()
    gradients = [
        *covariance.backward(kept, by_scaled.sum(axis=0)),
        (by_scaled * kernel).sum(axis=(1, 2, 3)),
        by_whitening + np.einsum("btp,btq->pq", residuals, by_whitened),
    ]
    return loss, gradients, by_whitened @ covariance.whitening.T


class SparseFit:
    """Titsias's sparse regression of residuals (N, P) on inputs (N, D), through `inducing` points (M, D)."""

    def __init__(self, covariance: Covariance, inducing: Array, inputs: Array, residuals: Array) -> None:
        self._covariance, self._inducing, self._inputs, self._residuals = covariance, inducing, inputs, residuals
        self._whitened, self._strengths = residuals @ covariance.whitening, np.exp(covariance.log_strengths)
        among, self._kept = covariance.kernel(inducing, inducing)
        # With the inducing values made independent, every matrix inverted below is the identity plus a square.
        values, vectors = np.linalg.eigh(among)
        self._basis = vectors / np.sqrt(np.maximum(values, 0) + JITTER)
        products, moments = np.zeros_like(among), np.zeros((len(inducing), residuals.shape[1]))
        for rows in self._chunks():
            across = covariance.kernel(inputs[rows], inducing)[0]
            products += across.T @ across
            moments += across.T @ self._whitened[rows]
        spectrum, rotation = np.linalg.eigh(self._basis.T @ products @ self._basis)
        self._spectrum, self._basis = np.maximum(spectrum, 0)[:, None], self._basis @ rotation
        self._moments, self._shrunk = self._basis.T @ moments, 1 / (1 + self._strengths * self._spectrum)
        self._weights = self._basis @ (self._strengths * self._shrunk * self._moments)

    @property
    def weights(self) -> Array:
        """(M, P): the posterior mean is the kernel to the inducing points times these."""
        return self._weights @ np.linalg.inv(self._covariance.whitening)

    def loss(self) -> tuple[float, list[Array]]:
        """The negative of the bound on the log-likelihood, and its gradients by the covariance's parameters."""
        covariance, basis, weights = self._covariance, self._basis, self._weights
        strengths, spectrum, shrunk = self._strengths, self._spectrum, self._shrunk
        trace, by_trace = covariance.trace(self._inputs)
        unexplained, explained = trace - spectrum.sum(), shrunk * self._moments**2
        loss, by_whitening = covariance.whitening_loss(len(self._inputs))
        loss += 0.5 * (np.vdot(self._whitened, self._whitened) - np.log(shrunk).sum())
        loss += 0.5 * strengths @ (unexplained - explained.sum(axis=0))
        by_strengths = 0.5 * strengths * (unexplained + (shrunk * (spectrum - explained)).sum(axis=0))
        by_products = 0.5 * ((basis * ((shrunk - 1) @ strengths)) @ basis.T + weights @ weights.T)
        by_among = 0.5 * (
            (basis * (shrunk - 1 + strengths * spectrum).sum(axis=1)) @ basis.T + (weights / strengths) @ weights.T
        )
        parts = [covariance.backward(self._kept, by_among), [0.5 * strengths.sum() * part for part in by_trace]]
        for rows in self._chunks():
            across, kept = covariance.kernel(self._inputs[rows], self._inducing)
            parts.append(covariance.backward(kept, across @ (2 * by_products) - self._whitened[rows] @ weights.T))
            by_whitening += self._residuals[rows].T @ (self._whitened[rows] - across @ weights)
        return loss, [*(np.sum(part, axis=0) for part in zip(*parts, strict=True)), by_strengths, by_whitening]

    def _chunks(self) -> list[slice]:
        return [slice(start, start + _CHUNK) for start in range(0, len(self._inputs), _CHUNK)]
