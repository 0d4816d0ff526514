"""Fit the paper's Gaussian process, in three stages.

1. Adam learns a birth's prior, with each birth as a meta-task (birth_likelihood.py).
2. That prior's mean function is trained further on all the exams, pooled.
3. L-BFGS-B fits the cohort's covariance to what this mean leaves, through inducing points (sparse_regression.py).
"""

import warnings
from collections.abc import Sequence

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.labor.models.adam import Adam, Group
from cervikit.labor.models.birth_likelihood import births_loss
from cervikit.labor.models.design import Design
from cervikit.labor.models.gaussian_process import MAX_TASK_EXAMS, GaussianProcess, Prior
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.sparse_regression import SparseRegression
from cervikit.labor.models.standardiser import Standardiser

_MIN_EXAMS = 20
_MEAN_WIDTH = 32  # units in each hidden layer
_MIN_INITIAL_NOISE = 0.1  # cm, or stations
_TASKS_PER_STEP = 48
_EXAMS_PER_STEP = 256
_MAX_WEIGHT_DECAY = 2

_MAX_INDUCING_POINTS = 128
_EXAMS_PER_INDUCING_POINT = 10
_MAX_EXAMS_CLUSTERED = 5000
_MIN_CLUSTER_SIZE = 5
_EXAM_BLUR = 0.05  # deviations of the noise that is added, in standardised units
_CENTRE_BLUR = 0.1

_MAX_EXAMS_OPTIMISED = 8000
_LOG_BOUNDS = (-9, 3)  # of the covariance's weights, variances and signal-to-noise ratios
_WHITENING_DIAGONAL_BOUNDS = (0.05, 20)
_WHITENING_UPPER_BOUNDS = (-20, 20)


def fit_process(
    design: Design,
    predictors: Sequence[str],
    outputs: Sequence[int],
    rng: np.random.Generator,
    *,
    optimise_covariance: bool = True,
) -> GaussianProcess:
    """A process for `outputs` (DILATION, STATION or both) on the features named in `predictors`.

    Without `optimise_covariance` the cohort's covariance keeps its initial values, which is much quicker.
    Raises CervikitError if too few exams have all the outputs.
    """
    is_complete = np.isfinite(design.findings[:, outputs]).all(axis=1)
    design = design[np.flatnonzero(is_complete)]
    if len(design) < _MIN_EXAMS:
        raise CervikitError(
            f"only {len(design)} exams can be predicted after the paper's preprocessing; it needs {_MIN_EXAMS}"
        )
    standardiser = Standardiser.fit(design, predictors, flag_unknown=False)
    inputs = standardiser(design.features)
    findings = design.findings[:, outputs]

    birth_prior = _fit_birth_prior(inputs, findings, design.birth_starts(), rng)
    cohort_mean = _fit_cohort_mean(birth_prior.mean, inputs, findings, rng)
    residuals = findings - cohort_mean.predict_single(inputs)
    inducing_points = _choose_inducing_points(inputs, rng)
    covariance = _initial_covariance(inputs, residuals)
    if optimise_covariance:
        sample = rng.permutation(len(inputs))[:_MAX_EXAMS_OPTIMISED]
        covariance = _optimise_covariance(covariance, inducing_points, inputs[sample], residuals[sample])
    return GaussianProcess(
        standardiser=standardiser,
        outputs=np.array(outputs),
        birth_prior=birth_prior,
        cohort_prior=Prior(cohort_mean, covariance),
        inducing_points=inducing_points,
        inducing_weights=SparseRegression(covariance, inducing_points, inputs, residuals).weights,
    )


def _fit_birth_prior(inputs: Array, findings: Array, birth_starts: Array, rng: np.random.Generator) -> Prior:
    task_starts = _task_starts(birth_starts, len(inputs))
    task_lengths = np.diff(task_starts, append=len(inputs))
    tasks = len(task_starts)

    mean = _initial_mean(inputs, findings, rng)
    covariance = _initial_covariance(inputs, findings - mean.predict_single(inputs))
    steps = int(np.clip(tasks // 3, 100, 700))
    decay = min(100 / tasks, _MAX_WEIGHT_DECAY)
    groups = [
        Group(mean.weights, weight_decay=decay),
        Group([*mean.biases, mean.shortcut]),
        Group(covariance.parameters),
    ]
    optimiser = Adam(groups, learning_rate=0.02, steps=steps)
    for _ in range(steps):
        batch = rng.integers(tasks, size=_TASKS_PER_STEP)
        offsets = np.arange(task_lengths[batch].max())
        present = offsets < task_lengths[batch, None]
        rows = task_starts[batch, None] + np.where(present, offsets, 0)  # (B, T), padded with each task's first row

        forward = mean.forward(inputs[rows[present]])
        residuals = np.zeros((*rows.shape, findings.shape[1]))
        residuals[present] = findings[rows[present]] - forward.outputs[0]
        loss = births_loss(covariance, inputs[rows], residuals, present)

        output_gradient = -loss.residual_gradient[present]
        gradient = mean.backward(forward, output_gradient[None])
        optimiser.step([gradient.weights, [*gradient.biases, gradient.shortcut], loss.covariance_gradient.parameters])
    return Prior(mean, covariance)


def _task_starts(birth_starts: Array, rows: int) -> Array:
    """The first row of each meta-task: a birth, or MAX_TASK_EXAMS of a longer one."""
    birth_lengths = np.diff(birth_starts, append=rows)
    place_in_birth = np.arange(rows) - np.repeat(birth_starts, birth_lengths)
    return np.flatnonzero(place_in_birth % MAX_TASK_EXAMS == 0)


def _initial_mean(inputs: Array, findings: Array, rng: np.random.Generator) -> Perceptrons:
    """A network that starts as the ridge regression of the findings on the inputs."""
    mean = Perceptrons.random(
        members=1, inputs=inputs.shape[1], width=_MEAN_WIDTH, outputs=findings.shape[1], rng=rng, dtype=float
    )
    centre = findings.mean(axis=0)
    ridge = inputs.T @ inputs + np.eye(inputs.shape[1])
    mean.output_bias[:] = centre
    mean.shortcut[:] = np.linalg.solve(ridge, inputs.T @ (findings - centre))
    return mean


def _initial_covariance(inputs: Array, residuals: Array) -> Covariance:
    noise = np.maximum(residuals.std(axis=0), _MIN_INITIAL_NOISE)
    return Covariance.initial(inputs.shape[1], noise)


def _fit_cohort_mean(birth_mean: Perceptrons, inputs: Array, findings: Array, rng: np.random.Generator) -> Perceptrons:
    """By least squares. Unadapted, the mean must also carry what the last findings tell of a birth's offset."""
    mean = birth_mean.map(np.copy)
    steps = int(np.clip(len(inputs) // 12, 50, 3000))
    decay = min(500 / len(inputs), _MAX_WEIGHT_DECAY)
    groups = [Group(mean.weights, weight_decay=decay), Group([*mean.biases, mean.shortcut])]
    optimiser = Adam(groups, learning_rate=0.01, steps=steps)
    for rows in rng.integers(len(inputs), size=(steps, _EXAMS_PER_STEP)):
        forward = mean.forward(inputs[rows])
        gradient = mean.backward(forward, forward.outputs - findings[rows])
        optimiser.step([gradient.weights, [*gradient.biases, gradient.shortcut]])
    return mean


def _choose_inducing_points(inputs: Array, rng: np.random.Generator) -> Array:
    """Centres of k-means clusters, blurred: the centre of a small or uniform cluster would be a patient's own row."""
    from scipy.cluster.vq import kmeans2

    count = min(_MAX_INDUCING_POINTS, len(inputs) // _EXAMS_PER_INDUCING_POINT)
    sample = inputs[rng.permutation(len(inputs))[:_MAX_EXAMS_CLUSTERED]]
    sample = sample + rng.normal(0, _EXAM_BLUR, sample.shape)
    if inputs.shape[1] == 0:  # every predictor was constant, so there is nothing to cluster
        return sample[:count]
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, which are dropped
        centres, cluster_of_row = kmeans2(sample, sample[:count], iter=6, minit="matrix")
    cluster_sizes = np.bincount(cluster_of_row, minlength=count)
    centres = centres[cluster_sizes >= _MIN_CLUSTER_SIZE]
    return centres + rng.normal(0, _CENTRE_BLUR, centres.shape)


def _optimise_covariance(initial: Covariance, inducing_points: Array, inputs: Array, residuals: Array) -> Covariance:
    from scipy.optimize import minimize

    def loss_and_gradient(vector: Array) -> tuple[float, Array]:
        regression = SparseRegression(_from_vector(vector, like=initial), inducing_points, inputs, residuals)
        loss, gradient = regression.loss_and_gradient()
        return loss, _as_vector(gradient)

    iterations = int(np.clip(len(inputs) // 100, 15, 30))
    result = minimize(
        loss_and_gradient,
        _as_vector(initial),
        jac=True,
        method="L-BFGS-B",
        bounds=_bounds(initial),
        options={"maxfun": iterations + 10, "maxiter": iterations},
    )
    return _from_vector(result.x, like=initial)


def _as_vector(covariance: Covariance) -> Array:
    return np.concatenate([values.ravel() for values in covariance.parameters])


def _from_vector(vector: Array, like: Covariance) -> Covariance:
    parameters = []
    start = 0
    for values in like.parameters:
        parameters.append(vector[start : start + values.size].reshape(values.shape))
        start += values.size
    return Covariance(*parameters)


def _bounds(covariance: Covariance) -> list[tuple[float, float]]:
    """For each entry of `_as_vector`. The whitening stays upper triangular, so that it can't become singular."""
    logarithms = covariance.log_weights.size + covariance.log_variances.size + covariance.log_signal_to_noise.size
    bounds: list[tuple[float, float]] = [_LOG_BOUNDS] * logarithms
    for row, column in np.ndindex(covariance.whitening.shape):
        if row == column:
            bounds.append(_WHITENING_DIAGONAL_BOUNDS)
        elif row < column:
            bounds.append(_WHITENING_UPPER_BOUNDS)
        else:
            bounds.append((0, 0))
    return bounds
