"""The paper's model: a sparse Gaussian process with a neural mean, learnt with each birth as a meta-task."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.labor.models.features import Design
from cervikit.labor.models.inputs import Inputs
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.layers import Adam, Layers
from cervikit.labor.models.likelihoods import SparseFit, birth_covariances, births_loss

TASK_LENGTH = 10  # a longer birth is cut into several tasks, and adapts on its latest exams
_INDUCING, _ROWS_PER_INDUCING = 128, 10
_BIRTHS_PER_STEP = 48
_REFINING_ROWS = 8000
_CHUNK = 512


@dataclass(frozen=True)
class GaussianProcess:
    """`outputs` are 0 for dilation and 1 for station. Predictions are (N, 2), and NaN for an output that is absent."""

    inputs: Inputs
    outputs: Array
    mean: Layers
    within_birth: Covariance
    population_mean: Layers
    population: Covariance
    inducing: Array
    weights: Array

    def standard(self, design: Design) -> Array:
        """The paper's 5p: the posterior mean, given the cohort."""
        inputs, predicted = self.inputs(design.features), np.full((len(design), 2), np.nan)
        for start in range(0, len(design), _CHUNK):
            part = inputs[start : start + _CHUNK]
            pull = self.population.kernel(part, self.inducing)[0] @ self.weights
            predicted[start : start + _CHUNK, self.outputs] = self.population_mean.forward(part)[0][0] + pull
        return predicted

    def adapted(self, design: Design, *, last: int | None = None) -> Array:
        """The paper's 5b: the learnt prior, given this birth's earlier exams. `last` asks for the last rows alone."""
        inputs, covariance = self.inputs(design.features), self.within_birth
        prior = self.mean.forward(inputs)[0][0]
        whitened = (design.findings[:, self.outputs] - prior) @ covariance.whitening
        usable, unwhitening = (
            ~np.isnan(whitened[:, 0]),
            np.exp(covariance.log_strengths)[:, None] * np.linalg.inv(covariance.whitening),
        )
        first, predicted = len(design) - (last or len(design)), np.full((len(design), 2), np.nan)
        for start in range(first, len(design), _CHUNK):
            rows = np.arange(start, min(start + _CHUNK, len(design)))
            window = rows[:, None] + np.arange(1 - TASK_LENGTH, 1)
            inside, window = window[:, :-1] >= 0, np.maximum(window, 0)
            earlier = window[:, :-1]
            present = inside & usable[earlier] & (design.births[earlier] == design.births[rows, None])
            kernel = covariance.kernel(inputs[window], inputs[earlier])[0]
            seen = np.where(present, whitened.T[:, earlier], 0)[..., None]
            solved = np.linalg.solve(birth_covariances(covariance, kernel[:, :-1], present), seen)[..., 0]
            predicted[rows[:, None], self.outputs] = prior[rows] + (solved * kernel[:, -1]).sum(axis=-1).T @ unwhitening
        return predicted[first:]

    @classmethod
    def fit(
        cls,
        design: Design,
        predictors: Sequence[str],
        outputs: Sequence[int],
        rng: np.random.Generator,
        *,
        refine: bool = True,
    ) -> Self:
        """Adam learns the mean and a birth's covariance; L-BFGS-B then fits the cohort's covariance to what is left."""
        design = design[np.flatnonzero(np.isfinite(design.findings[:, outputs]).all(axis=1))]
        if len(design) < 2 * _ROWS_PER_INDUCING:
            raise CervikitError(
                f"only {len(design)} exams can be predicted after the paper's preprocessing; it needs 20"
            )
        standardise = Inputs.fit(design, predictors, mark_unknown=False)
        inputs, findings = standardise(design.features), design.findings[:, outputs]
        mean, within_birth = _learn_prior(inputs, findings, design.births, rng)
        pooled = _pooled_mean(mean, inputs, findings, rng)
        residuals, inducing = findings - pooled.forward(inputs)[0][0], _inducing_points(inputs, rng)
        population = Covariance.initial(inputs.shape[1], np.maximum(residuals.std(axis=0), 0.1))
        if refine:
            rows = rng.permutation(len(inputs))[:_REFINING_ROWS]
            population = _refined(population, inducing, inputs[rows], residuals[rows])
        weights = SparseFit(population, inducing, inputs, residuals).weights
        return cls(standardise, np.array(outputs), mean, within_birth, pooled, population, inducing, weights)


def _learn_prior(inputs: Array, findings: Array, births: Array, rng: np.random.Generator) -> tuple[Layers, Covariance]:
    starts = np.flatnonzero(np.diff(births, prepend=-1))
    place = np.arange(len(births)) - np.repeat(starts, np.diff(starts, append=len(births)))
    tasks = np.flatnonzero(place % TASK_LENGTH == 0)
    lengths = np.diff(tasks, append=len(births))

    mean = Layers.random(1, inputs.shape[1], 32, findings.shape[1], rng, float)
    mean.last_bias[:] = findings.mean(axis=0)
    ridge = inputs.T @ inputs + np.eye(inputs.shape[1])
    mean.direct[:] = np.linalg.solve(ridge, inputs.T @ (findings - findings.mean(axis=0)))
    noise = np.maximum((findings - mean.forward(inputs)[0][0]).std(axis=0), 0.1)
    covariance = Covariance.initial(inputs.shape[1], noise)
    steps, decay = int(np.clip(len(tasks) // 3, 100, 700)), min(100 / len(tasks), 2)
    adam = Adam(mean.parameters + covariance.parameters, [decay, 0, decay, 0, decay, 0, 0, 0, 0, 0, 0], 0.02, steps)
    for _ in range(steps):
        chosen = rng.integers(len(tasks), size=_BIRTHS_PER_STEP)
        offsets = np.arange(lengths[chosen].max())
        present = offsets < lengths[chosen, None]
        rows = tasks[chosen, None] + offsets * present
        predicted, kept = mean.forward(inputs[rows[present]])
        residuals = np.zeros((*rows.shape, findings.shape[1]))
        residuals[present] = findings[rows[present]] - predicted[0]
        _, gradients, by_residual = births_loss(covariance, inputs[rows], residuals, present)
        adam.step(mean.backward(kept, -by_residual[present][None]) + gradients)
    return mean, covariance


def _pooled_mean(mean: Layers, inputs: Array, findings: Array, rng: np.random.Generator) -> Layers:
    """Without adaptation, the mean must also carry what the last findings tell of a birth's own offset."""
    pooled, steps = Layers(*map(np.copy, mean.parameters)), int(np.clip(len(inputs) // 12, 50, 3000))
    decay = min(500 / len(inputs), 2)
    adam = Adam(pooled.parameters, [decay, 0, decay, 0, decay, 0, 0], 0.01, steps)
    for rows in rng.integers(len(inputs), size=(steps, 256)):
        predicted, kept = pooled.forward(inputs[rows])
        adam.step(pooled.backward(kept, predicted - findings[rows]))
    return pooled


def _inducing_points(inputs: Array, rng: np.random.Generator) -> Array:
    """Cluster centres, moved at random: the centre of a small or uniform cluster would be a patient's own row."""
    from scipy.cluster.vq import kmeans2

    count = min(_INDUCING, len(inputs) // _ROWS_PER_INDUCING)
    sample = inputs[rng.permutation(len(inputs))[:5000]]
    sample = sample + rng.normal(0, 0.05, sample.shape)
    if not inputs.shape[1]:
        return sample[:count]
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, which are dropped
        centres, members = kmeans2(sample, sample[:count], iter=6, minit="matrix")
    centres = centres[np.bincount(members, minlength=count) >= 5]
    return centres + rng.normal(0, 0.1, centres.shape)


def _refined(start: Covariance, inducing: Array, inputs: Array, residuals: Array) -> Covariance:
    from scipy.optimize import minimize

    ends = np.cumsum([value.size for value in start.parameters])

    def unpacked(flat: Array) -> Covariance:
        return Covariance(
            *(part.reshape(value.shape) for part, value in zip(np.split(flat, ends), start.parameters, strict=False))
        )

    def objective(flat: Array) -> tuple[float, Array]:
        loss, gradients = SparseFit(unpacked(flat), inducing, inputs, residuals).loss()
        return loss, np.concatenate([gradient.ravel() for gradient in gradients])

    # The whitening stays triangular, so that it can't become singular; its other parameters suffice for the noise.
    size = len(start.whitening)
    mixing = [
        (0.05, 20) if row == column else (-20, 20) if row < column else (0, 0)
        for row in range(size)
        for column in range(size)
    ]
    flat = np.concatenate([value.ravel() for value in start.parameters])
    iterations = int(np.clip(len(inputs) // 100, 15, 30))
    bounds = [(-9, 3)] * ends[-2] + mixing
    return unpacked(
        minimize(
            objective,
            flat,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxfun": iterations + 10, "maxiter": iterations},
        ).x
    )
