"""The models' mathematics against independent libraries, and their gradients against finite differences."""

from dataclasses import replace

import numpy as np
import pytest

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.adam import Adam, Group
from cervikit.labor.models.baselines import MixedEffects
from cervikit.labor.models.birth_likelihood import births_loss
from cervikit.labor.models.categorical import BASIS_FUNCTIONS, CategoricalNetwork
from cervikit.labor.models.design import DILATION, STATION, design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.kernel import GAUSSIAN, LINEAR, MATERN, Covariance
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.process_fitting import fit_process
from cervikit.labor.models.sparse_regression import SparseRegression
from cervikit.labor.simulation.course import TrueCourse, examine

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(40, 3))
RESIDUALS = RNG.normal(size=(40, 2))
INDUCING_POINTS = RNG.normal(size=(7, 3))
NEW = RNG.normal(size=(5, 3))
COVARIANCE = Covariance(
    log_weights=RNG.normal(-1, 0.5, (3, 3)),
    log_variances=np.log([0.7, 1.4]),
    log_signal_to_noise=np.log([0.5, 2.0]),
    whitening=np.array([[1.2, 0.4], [-0.3, 2.0]]),
)


@pytest.fixture(scope="module")
def design():
    return design_of(read_export(labor.simulate(150).exams).births)


def papers_process(design):
    return fit_process(design, PAPER_PREDICTORS, [DILATION, STATION], np.random.default_rng(0))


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
    def loss_and_gradient():
        return SparseRegression(COVARIANCE, INDUCING_POINTS, INPUTS, RESIDUALS).loss_and_gradient()

    _, gradient = loss_and_gradient()
    assert_gradients(lambda: loss_and_gradient()[0], COVARIANCE.parameters, gradient.parameters)


def test_gradients_of_the_births_likelihood_which_ignores_padding():
    inputs = INPUTS.reshape(8, 5, 3)
    residuals = RESIDUALS.reshape(8, 5, 2)
    present = np.arange(5) <= np.arange(8)[:, None] % 5

    def loss(rows=...):
        return births_loss(COVARIANCE, inputs[rows], residuals[rows], present[rows])

    gradients = [*loss().covariance_gradient.parameters, loss().residual_gradient]
    assert_gradients(lambda: loss().value, [*COVARIANCE.parameters, residuals], gradients)
    assert loss(np.s_[1:2, :5]).value == pytest.approx(loss(np.s_[1:2, :2]).value)  # a birth of two exams


def test_gradients_of_the_network():
    findings = np.column_stack([RNG.integers(0, 21, 40) / 2, RNG.integers(-3, 3, 40)])
    grid = Grid.of(np.tile(findings, (4, 1)))
    findings[3, STATION] = np.nan
    outputs = 2 * (BASIS_FUNCTIONS + grid.size)
    perceptrons = Perceptrons.random(members=1, inputs=3, width=6, outputs=outputs, rng=RNG, dtype=float)
    network = CategoricalNetwork(perceptrons, grid, default_anchors=np.zeros(2))
    basis = network.basis(network.known_anchors(findings[::-1]))
    batch = (INPUTS[None], basis[None], grid.targets(findings)[None].astype(float))
    assert_gradients(lambda: network.loss(*batch)[0], perceptrons.parameters, network.gradient(*batch).parameters)


def test_adam_decays_only_the_group_that_asks_for_it():
    decayed = np.ones(1)
    free = np.ones(1)
    optimiser = Adam([Group([decayed], weight_decay=1), Group([free])], learning_rate=0.1, steps=200)
    for _ in range(200):
        optimiser.step([[decayed - 3], [free - 3]])  # the gradients of ½ (x − 3)²
    assert free == pytest.approx(3, abs=0.02)
    assert decayed == pytest.approx(1, abs=0.1)


def gpytorch_kernel(covariance, x, y):
    """(Gaussian + Matérn + linear) × coregionalisation between two sets of inputs."""
    kernels = pytest.importorskip("gpytorch").kernels
    torch = pytest.importorskip("torch")
    weights = torch.tensor(np.exp(covariance.log_weights))
    variances = torch.tensor(np.exp(covariance.log_variances))
    size = x.shape[1]

    def scaled(base, index):
        kernel = kernels.ScaleKernel(base).double()
        kernel.base_kernel.lengthscale = weights[index] ** -0.5
        kernel.outputscale = variances[index]
        return kernel

    gaussian = scaled(kernels.RBFKernel(ard_num_dims=size), GAUSSIAN)
    matern = scaled(kernels.MaternKernel(1.5, ard_num_dims=size), MATERN)
    linear = kernels.LinearKernel(ard_num_dims=size).double()
    linear.variance = weights[LINEAR]
    kernel = kernels.MultitaskKernel(gaussian + matern + linear, 2, rank=2).double()
    factor = np.linalg.inv(covariance.whitening).T * np.sqrt(covariance.signal_to_noise)
    kernel.task_covar_module.initialize(covar_factor=torch.tensor(factor), var=torch.full((2,), 1e-12))
    return kernel(torch.tensor(x), torch.tensor(y)).to_dense().detach().numpy()


def noise_of(covariance, exams):
    return np.kron(np.eye(exams), np.linalg.inv(covariance.whitening @ covariance.whitening.T))


def test_the_sparse_process_is_titsiass_on_gpytorchs_kernel():
    from scipy.stats import multivariate_normal

    Kff = gpytorch_kernel(COVARIANCE, INPUTS, INPUTS)
    Kfu = gpytorch_kernel(COVARIANCE, INPUTS, INDUCING_POINTS)
    Kuu = gpytorch_kernel(COVARIANCE, INDUCING_POINTS, INDUCING_POINTS)
    noise = noise_of(COVARIANCE, exams=40)
    projection = np.linalg.solve(Kuu, Kfu.T)
    Qff = Kfu @ projection
    y = RESIDUALS.ravel()
    bound = multivariate_normal(cov=Qff + noise).logpdf(y) - np.trace(np.linalg.solve(noise, Kff - Qff)) / 2

    regression = SparseRegression(COVARIANCE, INDUCING_POINTS, INPUTS, RESIDUALS)
    loss, _ = regression.loss_and_gradient()
    assert -loss - 40 * np.log(2 * np.pi) == pytest.approx(bound, rel=1e-4)
    expected = gpytorch_kernel(COVARIANCE, NEW, INDUCING_POINTS) @ projection @ np.linalg.solve(Qff + noise, y)
    ours = COVARIANCE.kernel(NEW, INDUCING_POINTS).matrix @ regression.weights
    assert ours.ravel() == pytest.approx(expected, abs=1e-3)


def test_with_every_input_inducing_it_is_gpytorchs_exact_process():
    gpytorch = pytest.importorskip("gpytorch")
    torch = pytest.importorskip("torch")
    gaussian_alone = Covariance(
        log_weights=np.log([[0.25] * 3, [1.0] * 3, [1e-12] * 3]),
        log_variances=np.log([1, 1e-12]),
        log_signal_to_noise=np.zeros(1),
        whitening=np.array([[2.0]]),
    )

    class Exact(gpytorch.models.ExactGP):
        def forward(self, inputs):
            mean = torch.zeros(len(inputs)).double()
            return gpytorch.distributions.MultivariateNormal(mean, 0.25 * self.kernel(inputs).to_dense())

    exact = Exact(torch.tensor(INPUTS), torch.tensor(RESIDUALS[:, 0]), gpytorch.likelihoods.GaussianLikelihood())
    exact.kernel = gpytorch.kernels.RBFKernel()
    exact.double().initialize(**{"kernel.lengthscale": 2.0, "likelihood.noise": 0.25})
    weights = SparseRegression(gaussian_alone, INPUTS, INPUTS, RESIDUALS[:, :1]).weights
    ours = gaussian_alone.kernel(NEW, INPUTS).matrix @ weights
    assert ours[:, 0] == pytest.approx(exact.eval()(torch.tensor(NEW)).mean.detach().numpy(), abs=1e-3)


def test_adaptation_is_the_exact_posterior_given_the_earlier_exams(design):
    process = papers_process(design)
    birth_of_five_rows = np.flatnonzero(np.bincount(design.births) == 5)[0]
    rows = np.flatnonzero(design.births == birth_of_five_rows)
    inputs = process.standardiser(design.features[rows])
    prior_mean = process.birth_prior.mean.predict_single(inputs)
    covariance = process.birth_prior.covariance

    residuals = (design.findings[rows] - prior_mean)[:4].ravel()
    K = gpytorch_kernel(covariance, inputs[:4], inputs[:4]) + noise_of(covariance, exams=4)
    correction = gpytorch_kernel(covariance, inputs[4:], inputs[:4]) @ np.linalg.solve(K, residuals)
    assert process.adapted(design)[rows[-1]] == pytest.approx(prior_mean[-1] + correction, abs=1e-4)


def test_inducing_points_are_nobodys_rows(design):
    repeated = design[np.arange(len(design)) % 5]
    process = papers_process(replace(repeated, births=design.births))
    distances = np.abs(process.inducing_points[:, None] - process.standardiser(repeated.features)).max(axis=-1)
    assert distances.min() > 0.01


def test_mixed_effects_match_statsmodels(design):
    statsmodels = pytest.importorskip("statsmodels.api")
    design = replace(design, findings=design.findings + np.random.default_rng(0).normal(0, 1, 150)[design.births, None])
    ours = MixedEffects.fit(design, PAPER_PREDICTORS)
    table = np.column_stack([np.ones(len(design)), ours.standardiser(design.features)])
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
    courses = np.array([TrueCourse.random(parous, induced, rng).hours for _ in range(5000)])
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
