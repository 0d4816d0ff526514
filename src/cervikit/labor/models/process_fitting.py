"""Fit the paper's Gaussian process, in three stages.

1. Adam learns a birth's prior, with each birth as a meta-task (birth_likelihood.py).
2. That prior's mean function is trained further on all the exams, pooled.
3. L-BFGS-B fits the cohort's covariance to what this mean leaves, through inducing points (sparse_regression.py).

Adaptation to a birth needs a fourth, in which L-BFGS-B finishes the birth's covariance that Adam began.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.labor.models.adam import Adam, Group
from cervikit.labor.models.birth_likelihood import BirthsLoss, births_loss
from cervikit.labor.models.design import Design
from cervikit.labor.models.gaussian_process import MAX_TASK_EXAMS, GaussianProcess, Prior
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.sparse_regression import SparseRegression
from cervikit.labor.models.standardiser import Standardiser

_MIN_EXAMS = 20
_MIN_KNOWN_SHARE = 0.5  # of the exams, for a predictor to be used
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
_MAX_TASKS_OPTIMISED = 1500
_TASK_ITERATIONS = 40
_MIN_GAIN = 0.02  # in the log-likelihood, roughly: L-BFGS-B stops after a step that gains less
_LOG_BOUNDS = (-9, 3)  # of the covariance's weights, variances and signal-to-noise ratios


def fit_process(
    design: Design,
    predictors: Sequence[str],
    outputs: Sequence[int],
    rng: np.random.Generator,
) -> GaussianProcess:
    """A process for `outputs` (DILATION, STATION or both) on the features named in `predictors`.

    Generators in the same state give the same inducing points and batches, whatever the outputs. So a comparison of
    two processes can be about their outputs alone.
    Raises CervikitError if too few exams have all the outputs.
    """
    design = _with_findings(design, outputs)
    if len(design) < _MIN_EXAMS:
        raise CervikitError(
            f"only {len(design)} exams can be predicted after the paper's preprocessing; it needs {_MIN_EXAMS}"
        )
    rare = rarely_known(design, predictors)
    standardiser = Standardiser.fit(design, [name for name in predictors if name not in rare], flag_unknown=False)
    inputs = standardiser(design.features)
    findings = design.findings[:, outputs]

    birth_prior = _fit_birth_prior(inputs, findings, design.birth_starts(), rng)
    cohort_mean = _fit_cohort_mean(birth_prior.mean, inputs, findings, rng)
    residuals = findings - cohort_mean.predict_single(inputs)
    inducing_points = _choose_inducing_points(inputs, rng)
    sample = rng.permutation(len(inputs))[:_MAX_EXAMS_OPTIMISED]
    covariance = _fit_cohort_covariance(inducing_points, inputs[sample], residuals[sample])
    regression = SparseRegression(covariance, inducing_points, inputs, residuals)
    return GaussianProcess(
        standardiser=standardiser,
        outputs=np.array(outputs),
        birth_prior=birth_prior,
        cohort_prior=Prior(cohort_mean, regression.covariance),
        inducing_points=inducing_points,
        inducing_weights=regression.weights,
        spread=regression.spread,
    )


def rarely_known(design: Design, predictors: Sequence[str]) -> list[str]:
    """Those that a process leaves out. It can't tell a value that was filled in from one that was charted."""
    return [name for name in predictors if np.isfinite(design.column(name)).sum() < _MIN_KNOWN_SHARE * len(design)]


def fit_adaptation(process: GaussianProcess, design: Design, rng: np.random.Generator) -> GaussianProcess:
    """The fourth stage, on the design that `process` was fitted to. Its `standard` predictions stay as they are.

    Adam's small steps end before they have turned the whitening, so that a birth's stations would hardly inform its
    dilations.
    """
    design = _with_findings(design, process.outputs.tolist())
    prior = process.birth_prior
    inputs = process.standardiser(design.features)
    residuals = design.findings[:, process.outputs] - prior.mean.predict_single(inputs)
    task_starts, task_lengths = _tasks(design.birth_starts(), len(design))
    sample = rng.permutation(len(task_starts))[:_MAX_TASKS_OPTIMISED]
    rows, present = _padded_rows(task_starts[sample], task_lengths[sample])

    def solved(covariance: Covariance) -> BirthsLoss:
        return births_loss(covariance, inputs[rows], residuals[rows], present, solve_whitening=True)

    def loss_and_gradient(covariance: Covariance) -> tuple[float, Covariance]:
        loss = solved(covariance)
        return loss.value, loss.covariance_gradient

    best = _minimise(loss_and_gradient, prior.covariance, _TASK_ITERATIONS)
    return replace(process, birth_prior=Prior(prior.mean, solved(best).covariance))


def _with_findings(design: Design, outputs: Sequence[int]) -> Design:
    return design[np.flatnonzero(np.isfinite(design.findings[:, outputs]).all(axis=1))]


def _fit_birth_prior(inputs: Array, findings: Array, birth_starts: Array, rng: np.random.Generator) -> Prior:
    task_starts, task_lengths = _tasks(birth_starts, len(inputs))
    tasks = len(task_starts)

    mean = _initial_mean(inputs, findings, rng.spawn(1)[0])  # its draws depend on the number of outputs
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
        rows, present = _padded_rows(task_starts[batch], task_lengths[batch])

        forward = mean.forward(inputs[rows[present]])
        residuals = np.zeros((*rows.shape, findings.shape[1]))
        residuals[present] = findings[rows[present]] - forward.outputs[0]
        loss = births_loss(covariance, inputs[rows], residuals, present)

        output_gradient = -loss.residual_gradient[present]
        gradient = mean.backward(forward, output_gradient[None])
        optimiser.step([gradient.weights, [*gradient.biases, gradient.shortcut], loss.covariance_gradient.parameters])
    return Prior(mean, covariance)


def _tasks(birth_starts: Array, rows: int) -> tuple[Array, Array]:
    """The first row and the length of each meta-task: a birth, or MAX_TASK_EXAMS of a longer one."""
    birth_lengths = np.diff(birth_starts, append=rows)
    place_in_birth = np.arange(rows) - np.repeat(birth_starts, birth_lengths)
    starts = np.flatnonzero(place_in_birth % MAX_TASK_EXAMS == 0)
    return starts, np.diff(starts, append=rows)


def _padded_rows(task_starts: Array, task_lengths: Array) -> tuple[Array, Array]:
    """The tasks' rows, (B, T), padded with each task's first; and which of them are not padding."""
    offsets = np.arange(task_lengths.max())
    present = offsets < task_lengths[:, None]
    return task_starts[:, None] + np.where(present, offsets, 0), present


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


def _fit_cohort_covariance(inducing_points: Array, inputs: Array, residuals: Array) -> Covariance:
    def loss_and_gradient(covariance: Covariance) -> tuple[float, Covariance]:
        return SparseRegression(covariance, inducing_points, inputs, residuals).loss_and_gradient()

    iterations = int(np.clip(len(inputs) // 100, 15, 30))
    return _minimise(loss_and_gradient, _initial_covariance(inputs, residuals), iterations)


def _minimise(
    loss_and_gradient: Callable[[Covariance], tuple[float, Covariance]], initial: Covariance, iterations: int
) -> Covariance:
    """Over the kernel and the signal-to-noise ratios. The loss solves for its own whitening at each step."""
    from scipy.optimize import minimize

    start = np.clip(_as_vector(initial), *_LOG_BOUNDS)
    at_start = loss_and_gradient(_from_vector(start, like=initial))
    initial_loss, initial_gradient = at_start
    # L-BFGS-B's first step is as long as the gradient. Unscaled, it ends at the bounds, where the kernel is flat and
    # stays so.
    scale = max(float(np.linalg.norm(_as_vector(initial_gradient))), 1)

    def scaled(vector: Array) -> tuple[float, Array]:
        is_start = np.array_equal(vector, start)
        loss, gradient = at_start if is_start else loss_and_gradient(_from_vector(vector, like=initial))
        return (loss - initial_loss) / scale, _as_vector(gradient) / scale

    result = minimize(
        scaled,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_BOUNDS] * len(start),
        options={"maxfun": iterations + 10, "maxiter": iterations, "ftol": _MIN_GAIN / scale},
    )
    return _from_vector(result.x, like=initial)


def _as_vector(covariance: Covariance) -> Array:
    """Every parameter but the whitening."""
    return np.concatenate([covariance.log_weights.ravel(), covariance.log_variances, covariance.log_signal_to_noise])


def _from_vector(vector: Array, like: Covariance) -> Covariance:
    weights, variances, ratios = np.split(vector, np.cumsum([like.log_weights.size, like.log_variances.size]))
    return Covariance(weights.reshape(like.log_weights.shape), variances, ratios, like.whitening)
