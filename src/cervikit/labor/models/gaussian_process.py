"""The paper's model, a Gaussian process with a neural mean function, and its two ways to predict.

process_fitting.py fits it. kernel.py defines k, the whitening W and the signal-to-noise ratios s.
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.models.birth_likelihood import noisy_covariances
from cervikit.labor.models.design import Design
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.standardiser import Standardiser

MAX_TASK_EXAMS = 10  # a longer birth is cut into several meta-tasks, and adapts on its latest exams
_ROWS_AT_ONCE = 512  # bounds the memory


@dataclass(frozen=True)
class Prior:
    """The mean function μ and the covariance of a process."""

    mean: Perceptrons  # an ensemble of one
    covariance: Covariance


@dataclass(frozen=True)
class GaussianProcess:
    """Both predictions are (N, 2), with NaN for an output that the process does not model."""

    standardiser: Standardiser
    outputs: Array  # (P,): DILATION, STATION or both
    birth_prior: Prior  # of the exams within one birth
    cohort_prior: Prior  # of all the cohort's exams, pooled
    inducing_points: Array  # (M, D)
    inducing_weights: Array  # (M, P)

    def standard(self, design: Design) -> Array:
        """The paper's 5p, the posterior mean given the cohort: μ(x) + k(x, inducing points) · inducing weights."""
        inputs = self.standardiser(design.features)
        predicted = np.full((len(design), len(OUTPUTS)), np.nan)
        for first in range(0, len(design), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            prior_mean = self.cohort_prior.mean.predict_single(inputs[rows])
            Kfu = self.cohort_prior.covariance.kernel(inputs[rows], self.inducing_points).matrix
            predicted[rows, self.outputs] = prior_mean + Kfu @ self.inducing_weights
        return predicted

    def adapted(self, design: Design, start: int = 0) -> Array:
        """The paper's 5b, the posterior mean given the same birth's earlier exams, for the rows from `start` on.

        With X the inputs of those exams, K = k(X, X), and yₚ their whitened residuals, it is

            μ(x) + zᵀ W⁻¹,  where zₚ = sₚ k(x, X) (sₚ K + I)⁻¹ yₚ
        """
        covariance = self.birth_prior.covariance
        inputs = self.standardiser(design.features)
        prior_mean = self.birth_prior.mean.predict_single(inputs)
        whitened = (design.findings[:, self.outputs] - prior_mean) @ covariance.whitening
        has_findings = ~np.isnan(whitened[:, 0])  # whitening mixes the outputs, so one NaN spoils them all
        scaled_unwhitening = covariance.signal_to_noise[:, None] * np.linalg.inv(covariance.whitening)  # diag(s) W⁻¹

        predicted = np.full((len(design), len(OUTPUTS)), np.nan)
        for first in range(start, len(design), _ROWS_AT_ONCE):
            rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(design)))

            # A row's window is the rows before it, and then itself. Those of other births count as padding.
            window = rows[:, None] + np.arange(1 - MAX_TASK_EXAMS, 1)
            exists = window[:, :-1] >= 0
            window = np.maximum(window, 0)
            earlier = window[:, :-1]
            is_same_birth = design.births[earlier] == design.births[rows, None]
            present = exists & is_same_birth & has_findings[earlier]

            kernel = covariance.kernel(inputs[window], inputs[earlier]).matrix
            K = kernel[:, :-1]
            k_to_earlier = kernel[:, -1]
            y = np.where(present, whitened.T[:, earlier], 0)  # (P, rows, earlier)
            alpha = np.linalg.solve(noisy_covariances(covariance, K, present), y[..., None])[..., 0]
            correction = (alpha * k_to_earlier).sum(axis=-1).T @ scaled_unwhitening
            predicted[rows[:, None], self.outputs] = prior_mean[rows] + correction
        return predicted[start:]
