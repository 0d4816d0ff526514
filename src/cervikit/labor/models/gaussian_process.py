"""The paper's model, a Gaussian process with a neural mean function, and its two ways to predict.

process_fitting.py fits it. kernel.py defines k, the whitening W and the signal-to-noise ratios s.
"""

from dataclasses import dataclass

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.models.design import Design
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.sparse_regression import Spread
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
    """Both predictions are NaN for an output that the process does not model."""

    standardiser: Standardiser
    outputs: Array  # (P,): DILATION, STATION or both
    birth_prior: Prior  # of the exams within one birth
    cohort_prior: Prior  # of all the cohort's exams, pooled
    inducing_points: Array  # (M, D)
    inducing_weights: Array  # (M, P)
    spread: Spread | None  # a model that 0.4.0 or earlier fitted has none, and so no deviation for 5p

    def standard(self, design: Design) -> Normal:
        """The paper's 5p, the posterior given the cohort. The mean is μ(x) + k(x, inducing points) · their weights."""
        covariance = self.cohort_prior.covariance
        inputs = self.standardiser(design.features)
        predicted = Normal.unknown(len(design))
        for first in range(0, len(design), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            prior_mean = self.cohort_prior.mean.predict_single(inputs[rows])
            Kfu = covariance.kernel(inputs[rows], self.inducing_points).matrix
            predicted.means[rows, self.outputs] = prior_mean + Kfu @ self.inducing_weights
            if self.spread:
                explained = self.spread.explained(Kfu, covariance.signal_to_noise)
                predicted.deviations[rows, self.outputs] = covariance.deviations(inputs[rows], explained)
        return predicted

    def adapted(self, design: Design, start: int = 0) -> Normal:
        """The paper's 5b, the posterior given the same birth's earlier exams, for the rows from `start` on.

        Let y be the residuals of all that those exams found, C their covariance, noise included, and c their covariance
        with the new findings. Then the mean is μ(x) + cᵀ C⁻¹ y, and cᵀ C⁻¹ c of the variance is explained.

        The outputs are not whitened here, since an exam that found only one of them must still count.
        """
        covariance = self.birth_prior.covariance
        inputs = self.standardiser(design.features)
        prior_mean = self.birth_prior.mean.predict_single(inputs)
        residuals = design.findings[:, self.outputs] - prior_mean

        means, deviations = Normal.unknown(len(design))
        for first in range(start, len(design), _ROWS_AT_ONCE):
            rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(design)))

            # A row's window is the rows before it, and then itself. Those of other births count as padding.
            window = rows[:, None] + np.arange(1 - MAX_TASK_EXAMS, 1)
            exists = window[:, :-1] >= 0
            window = np.maximum(window, 0)
            earlier = window[:, :-1]
            is_same_birth = exists & (design.births[earlier] == design.births[rows, None])
            y = np.where(is_same_birth[..., None], residuals[earlier], np.nan).reshape(len(rows), -1)

            kernel = covariance.kernel(inputs[window], inputs[earlier]).matrix
            shift, explained = _conditioned(covariance, kernel, y)
            prior_deviations = covariance.deviations(inputs[rows], explained=np.zeros_like(explained))
            places = (rows[:, None], self.outputs)
            means[places] = prior_mean[rows] + shift
            deviations[places] = np.sqrt(np.square(prior_deviations) - explained)
        return Normal(means[start:], deviations[start:])


def _conditioned(covariance: Covariance, kernel: Array, y: Array) -> tuple[Array, Array]:
    """cᵀ C⁻¹ y and the diagonal of cᵀ C⁻¹ c, each (N, P).

    `kernel` is (N, T + 1, T): the T earlier exams and then the new one, against the earlier ones. `y` is (N, T × P), by
    exam and then by output, and NaN where nothing was found.
    """
    rows, findings = y.shape
    exams = kernel.shape[-1]
    is_found = ~np.isnan(y)
    signal = np.einsum("ntu,pq->ntpuq", kernel, covariance.coregionalisation).reshape(rows, -1, findings)
    noise = np.einsum("tu,pq->tpuq", np.eye(exams), covariance.noise).reshape(findings, findings)
    both_found = is_found[:, :, None] & is_found[:, None, :]
    C = np.where(both_found, signal[:, :findings] + noise, np.eye(findings))
    c = signal[:, findings:].mT * is_found[..., None]
    gains = np.linalg.solve(C, c)
    return np.einsum("nfp,nf->np", gains, np.where(is_found, y, 0)), (gains * c).sum(axis=1)
