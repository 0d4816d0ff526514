"""The models' mathematics against independent libraries, and their gradients against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.baselines import MixedEffects
from cervikit.labor.models.charted import ChartedNetwork, Grid
from cervikit.labor.models.features import PAPER_PREDICTORS, design_of
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.kernel import Covariance
from cervikit.labor.models.layers import Layers
from cervikit.labor.models.likelihoods import SparseFit, births_loss
from cervikit.labor.simulation.cohort import Course, examine

RNG = np.random.default_rng(0)
INPUTS, RESIDUALS, INDUCING, NEW = (RNG.normal(size=shape) for shape in ((40, 3), (40, 2), (7, 3), (5, 3)))
COVARIANCE = Covariance(
    RNG.normal(-1, 0.5, (3, 3)), np.log([0.7, 1.4]), np.log([0.5, 2.0]), np.array([[1.2, 0.4], [-0.3, 2.0]])
)


@pytest.fixture(scope="module")
def design():
    return design_of(read_export(labor.simulate(150).exams).births)


def assert_gradients(loss, parameters, gradients):
    for parameter, gradient in zip(parameters, gradients, strict=True):
        direction = np.random.default_rng(1).normal(size=parameter.shape) * 1e-6
        parameter += direction
        above = loss()
        parameter -= 2 * direction
        below = loss()
        parameter += direction
        assert (above - below) / 2 == pytest.approx(np.vdot(gradient, direction), rel=1e-3, abs=1e-11)


def test_gradients_of_the_sparse_bound():
    def fit():
        return SparseFit(COVARIANCE, INDUCING, INPUTS, RESIDUALS).loss()

    assert_gradients(lambda: fit()[0], COVARIANCE.parameters, fit()[1])


def test_gradients_of_the_births_likelihood_which_ignores_padding():
    arguments = (
        COVARIANCE,
        INPUTS.reshape(8, 5, 3),
        RESIDUALS.reshape(8, 5, 2),
        np.arange(5) <= np.arange(8)[:, None] % 5,
    )
    _, gradients, by_residual = births_loss(*arguments)
    assert_gradients(
        lambda: births_loss(*arguments)[0], [*COVARIANCE.parameters, arguments[2]], [*gradients, by_residual]
    )
    padded, exact = (births_loss(COVARIANCE, *(part[1:2, :size] for part in arguments[1:]))[0] for size in (5, 2))
    assert padded == pytest.approx(exact)


def test_gradients_of_the_network():
    findings = np.column_stack([RNG.integers(0, 21, 40) / 2, RNG.integers(-3, 3, 40)])
    findings[3, 1], grid = np.nan, Grid.of(np.tile(findings, (4, 1)))
    network = ChartedNetwork(Layers.random(1, 3, 6, 2 * (5 + grid.values.shape[1]), RNG, float), grid, np.zeros(2))
    arguments = INPUTS[None], network._shapes(findings[::-1])[None], grid.shares(findings)[None].astype(float)
    gradients = network.loss_and_gradients(*arguments)[1]
    assert_gradients(lambda: network.loss_and_gradients(*arguments)[0][0], network.layers.parameters, gradients)


def gpytorch_matrices(covariance, first, second):
    """(Gaussian + Matérn + linear) × coregionalisation between two sets of inputs, and one exam's noise."""
    gpytorch, torch = pytest.importorskip("gpytorch"), pytest.importorskip("torch")
    kernels, weights, size = gpytorch.kernels, torch.tensor(np.exp(covariance.log_weights)), first.shape[1]
    parts = [
        kernels.ScaleKernel(part).double()
        for part in (kernels.RBFKernel(ard_num_dims=size), kernels.MaternKernel(1.5, ard_num_dims=size))
    ]
    for part, weight, variance in zip(parts, weights, np.exp(covariance.log_variances), strict=False):
        part.base_kernel.lengthscale, part.outputscale = weight**-0.5, torch.tensor(variance)
    linear = kernels.LinearKernel(ard_num_dims=size).double()
    linear.variance = weights[2]
    kernel, mixing = (
        kernels.MultitaskKernel(parts[0] + parts[1] + linear, 2, rank=2).double(),
        np.linalg.inv(covariance.whitening).T,
    )
    kernel.task_covar_module.initialize(
        covar_factor=torch.tensor(mixing * np.exp(covariance.log_strengths / 2)), var=torch.full((2,), 1e-12)
    )
    return kernel(torch.tensor(first), torch.tensor(second)).to_dense().detach().numpy(), mixing @ mixing.T


def test_the_sparse_process_is_titsiass_on_gpytorchs_kernel():
    from scipy.stats import multivariate_normal

    pairs = (INPUTS, INPUTS), (INPUTS, INDUCING), (INDUCING, INDUCING), (NEW, INDUCING)
    (full, noise), (across, _), (among, _), (new, _) = (gpytorch_matrices(COVARIANCE, *pair) for pair in pairs)
    noise, projection = np.kron(np.eye(40), noise), np.linalg.solve(among, across.T)
    low_rank = across @ projection
    bound = (
        multivariate_normal(cov=low_rank + noise).logpdf(RESIDUALS.ravel())
        - np.trace(np.linalg.solve(noise, full - low_rank)) / 2
    )
    fit = SparseFit(COVARIANCE, INDUCING, INPUTS, RESIDUALS)
    assert -fit.loss()[0] - 40 * np.log(2 * np.pi) == pytest.approx(bound, rel=1e-4)
    expected = new @ projection @ np.linalg.solve(low_rank + noise, RESIDUALS.ravel())
    assert (COVARIANCE.kernel(NEW, INDUCING)[0] @ fit.weights).ravel() == pytest.approx(expected, abs=1e-3)


def test_with_every_input_inducing_it_is_gpytorchs_exact_process():
    gpytorch, torch = pytest.importorskip("gpytorch"), pytest.importorskip("torch")
    single = Covariance(
        np.log([[0.25] * 3, [1.0] * 3, [1e-12] * 3]), np.log([1, 1e-12]), np.zeros(1), np.array([[2.0]])
    )

    class Exact(gpytorch.models.ExactGP):
        def forward(self, inputs):
            return gpytorch.distributions.MultivariateNormal(
                torch.zeros(len(inputs)).double(), 0.25 * self.kernel(inputs).to_dense()
            )

    exact = Exact(torch.tensor(INPUTS), torch.tensor(RESIDUALS[:, 0]), gpytorch.likelihoods.GaussianLikelihood())
    exact.kernel = gpytorch.kernels.RBFKernel()
    exact.double().initialize(**{"kernel.lengthscale": 2.0, "likelihood.noise": 0.25})
    ours = single.kernel(NEW, INPUTS)[0] @ SparseFit(single, INPUTS, INPUTS, RESIDUALS[:, :1]).weights
    assert ours[:, 0] == pytest.approx(exact.eval()(torch.tensor(NEW)).mean.detach().numpy(), abs=1e-3)


def test_adaptation_is_the_exact_posterior_given_the_earlier_exams(design):
    process = GaussianProcess.fit(design, PAPER_PREDICTORS, [0, 1], np.random.default_rng(0))
    rows = np.flatnonzero(design.births == np.flatnonzero(np.bincount(design.births) == 5)[0])
    inputs = process.inputs(design.features[rows])
    prior, (full, noise) = process.mean.forward(inputs)[0][0], gpytorch_matrices(process.within_birth, inputs, inputs)
    pull = full[8:, :8] @ np.linalg.solve(
        full[:8, :8] + np.kron(np.eye(4), noise), (design.findings[rows] - prior)[:4].ravel()
    )
    assert process.adapted(design)[rows[-1]] == pytest.approx(prior[-1] + pull, abs=1e-4)


def test_inducing_points_are_nobodys_rows(design):
    repeated = design[np.arange(len(design)) % 5]
    process = GaussianProcess.fit(
        replace(repeated, births=design.births), PAPER_PREDICTORS, [0, 1], np.random.default_rng(0)
    )
    distances = np.abs(process.inducing[:, None] - process.inputs(repeated.features)).max(axis=-1)
    assert distances.min() > 0.01


def test_mixed_effects_match_statsmodels(design):
    statsmodels = pytest.importorskip("statsmodels.api")
    design = replace(design, findings=design.findings + np.random.default_rng(0).normal(0, 1, 150)[design.births, None])
    ours = MixedEffects.fit(design, PAPER_PREDICTORS)
    table = np.column_stack([np.ones(len(design)), ours.inputs(design.features)])
    theirs = statsmodels.MixedLM(design.findings[:, 0], table, design.births).fit()
    assert ours.effects == pytest.approx(theirs.fe_params, abs=2e-3)
    assert (ours.birth_variance, ours.noise_variance) == pytest.approx((theirs.cov_re[0, 0], theirs.scale), rel=5e-3)
    # One more exam of the last birth has all its others behind it, as statsmodels' own random effect has.
    expected = table[-1] @ theirs.fe_params + theirs.random_effects[149].iloc[0]
    assert ours.predict(design.joined(design[-1:]))[-1, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("parous", "induced", "hours"),
    [(False, False, (3.8, 11.8)), (False, True, (5.5, 16.8)), (True, False, (2.4, 8.8)), (True, True, (4.4, 16.2))],
)
def test_simulated_labors_take_the_published_hours_from_4_cm(parous, induced, hours):
    rng = np.random.default_rng(0)
    courses = np.array([Course.random(parous, induced, rng).hours for _ in range(5000)])
    assert np.percentile(courses[:, 10] - courses[:, 4], [50, 95]) == pytest.approx(hours, rel=0.06)


def test_simulated_examiners_and_cohorts_match_the_published_ones():
    rng = np.random.default_rng(0)
    true = rng.uniform(2, 9.5, 20000)
    apart = np.abs(examine(true, rng) - examine(true, rng))
    assert (np.mean(apart == 0), np.mean(apart >= 2)) == pytest.approx((0.49, 0.11), abs=0.015)
    births = read_export(labor.simulate(2000).exams).births
    assert np.mean([len(birth.exams) for birth in births]) == pytest.approx(5.9, abs=0.2)
    assert np.mean(design_of(births).column("gap") < 3) == pytest.approx(0.9, abs=0.015)
    assert np.mean([birth.exams[-1].station >= 0 for birth in births]) == pytest.approx(0.95, abs=0.02)
