"""The models' mathematics against independent libraries, and their gradients against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from related_outputs import EXAMS_PER_BIRTH, related_outputs, with_noise_for_station

from cervikit import labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.adam import Adam, Group
from cervikit.labor.models.baselines import MixedEffects, fixed_effects_for
from cervikit.labor.models.birth_likelihood import births_loss
from cervikit.labor.models.categorical import BASIS_FUNCTIONS, CategoricalNetwork
from cervikit.labor.models.design import DILATION, STATION, design_of
from cervikit.labor.models.features import PAPER_PREDICTORS
from cervikit.labor.models.forecasters import preprocessed, process_prediction
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.kernel import GAUSSIAN, LINEAR, MATERN, Covariance
from cervikit.labor.models.perceptron import Perceptrons
from cervikit.labor.models.process_fitting import fit_adaptation, fit_process
from cervikit.labor.models.scores import rmse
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


@pytest.mark.parametrize("solve_whitening", [False, True])
def test_gradients_of_the_births_likelihood_which_ignores_padding(solve_whitening):
    inputs = INPUTS.reshape(8, 5, 3)
    residuals = RESIDUALS.reshape(8, 5, 2)
    present = np.arange(5) <= np.arange(8)[:, None] % 5

    def loss(rows=...):
        return births_loss(COVARIANCE, inputs[rows], residuals[rows], present[rows], solve_whitening=solve_whitening)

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


def gpytorch_multitask_kernel(covariance):
    """(Gaussian + Matérn + linear) × coregionalisation."""
    kernels = pytest.importorskip("gpytorch").kernels
    torch = pytest.importorskip("torch")
    weights = torch.tensor(np.exp(covariance.log_weights))
    variances = torch.tensor(np.exp(covariance.log_variances))
    size = weights.shape[1]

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
    return kernel


def gpytorch_kernel(covariance, x, y):
    torch = pytest.importorskip("torch")
    return gpytorch_multitask_kernel(covariance)(torch.tensor(x), torch.tensor(y)).to_dense().detach().numpy()


def gpytorch_posterior(covariance, inputs, residuals, new, inducing_points=None):
    """The means and deviations of the findings' residuals at `new`, from GPyTorch's own multitask regression.

    With inducing points it is Titsias's: their Nyström kernel stands in everywhere but among the new inputs.
    """
    gpytorch = pytest.importorskip("gpytorch")
    torch = pytest.importorskip("torch")
    to_linear_operator = pytest.importorskip("linear_operator").to_linear_operator
    kernel = gpytorch_multitask_kernel(covariance)
    likelihood = gpytorch.likelihoods.MultitaskGaussianLikelihood(2, rank=2, has_global_noise=False).double()
    likelihood.task_noise_covar_factor.data = torch.tensor(np.linalg.inv(covariance.whitening).T)

    class Multitask(gpytorch.models.ExactGP):
        def forward(self, x):
            K = kernel(x).to_dense()
            if inducing_points is not None:
                u = torch.tensor(inducing_points)
                Kfu = kernel(x, u).to_dense()
                Q = Kfu @ torch.linalg.solve(kernel(u).to_dense(), Kfu.T)
                among_new = np.s_[residuals.size :, residuals.size :]
                Q[among_new] = K[among_new]
                K = Q
            return gpytorch.distributions.MultitaskMultivariateNormal(x.new_zeros(len(x), 2), to_linear_operator(K))

    model = Multitask(torch.tensor(inputs), torch.tensor(residuals), likelihood).eval()
    with torch.no_grad(), gpytorch.settings.max_cholesky_size(10_000):
        posterior = likelihood(model(torch.tensor(new)))
        return posterior.mean.numpy(), posterior.stddev.numpy()


def titsias_bound(covariance):
    from scipy.stats import multivariate_normal

    Kff = gpytorch_kernel(covariance, INPUTS, INPUTS)
    Kfu = gpytorch_kernel(covariance, INPUTS, INDUCING_POINTS)
    Qff = Kfu @ np.linalg.solve(gpytorch_kernel(covariance, INDUCING_POINTS, INDUCING_POINTS), Kfu.T)
    noise = np.kron(np.eye(len(INPUTS)), np.linalg.inv(covariance.whitening @ covariance.whitening.T))
    fit = multivariate_normal(cov=Qff + noise).logpdf(RESIDUALS.ravel())
    return fit - np.trace(np.linalg.solve(noise, Kff - Qff)) / 2


def test_the_sparse_process_is_titsiass_on_gpytorchs_kernel():
    regression = SparseRegression(COVARIANCE, INDUCING_POINTS, INPUTS, RESIDUALS)
    loss, _ = regression.loss_and_gradient()
    assert -loss - 40 * np.log(2 * np.pi) == pytest.approx(titsias_bound(regression.covariance), rel=1e-4)
    expected, _ = gpytorch_posterior(regression.covariance, INPUTS, RESIDUALS, NEW, INDUCING_POINTS)
    assert COVARIANCE.kernel(NEW, INDUCING_POINTS).matrix @ regression.weights == pytest.approx(expected, abs=1e-3)


def test_no_other_whitening_gives_a_higher_bound():
    best = SparseRegression(COVARIANCE, INDUCING_POINTS, INPUTS, RESIDUALS).covariance
    nudges = 0.02 * np.concatenate([np.eye(4), -np.eye(4)]).reshape(8, 2, 2)
    others = [*(best.whitening + nudges), best.whitening[:, ::-1].copy()]
    assert max(titsias_bound(replace(best, whitening=other)) for other in others) < titsias_bound(best)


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
    # The mean depends only on the ratio of signal to noise, which solving for the whitening leaves at 1.
    exact.double().initialize(**{"kernel.lengthscale": 2.0, "likelihood.noise": 0.25})
    weights = SparseRegression(gaussian_alone, INPUTS, INPUTS, RESIDUALS[:, :1]).weights
    ours = gaussian_alone.kernel(NEW, INPUTS).matrix @ weights
    assert ours[:, 0] == pytest.approx(exact.eval()(torch.tensor(NEW)).mean.detach().numpy(), abs=1e-3)


def wavy_exams(births, seed):
    """Both findings rise and fall with the contractions, faster than the mean function follows."""
    rng = np.random.default_rng(seed)
    rows = []
    for birth in range(births):
        for place, contractions in enumerate(np.cumsum([0, *rng.integers(20, 80, 4)]).tolist()):
            wave = 0.7 * np.sin(contractions / 15)
            findings = {
                "dilation": round(1 + 2 * place + wave + rng.uniform(-0.3, 0.3), 1),
                "effacement": 10 * int(rng.integers(5, 10)),
                "station": round(place - 3 + 2 * wave + rng.uniform(-0.5, 0.5)),
            }
            rows.append({"birth": f"b{birth:02}", "time": 2 * place, "contractions": contractions} | findings)
    return rows


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A process as `fit` stores it, and the exams that it learnt from."""
    exams = wavy_exams(70, seed=0)
    folder = tmp_path_factory.mktemp("model")
    labor.fit(exams, folder, preselected=True, method="paper")
    assert labor.Model(folder).card.cohort.births == 70
    return folder, design_of(preprocessed(read_export(exams).births))


def test_the_fitted_model_predicts_gpytorchs_means_and_deviations(fitted):
    folder, training = fitted
    model = labor.Model(folder)
    process = model.forecasters.own.process
    new_exams = wavy_exams(12, seed=1)
    inputs = process.standardiser(training.features)
    new = process.standardiser(design_of(read_export(new_exams).births).features)
    mean = process.cohort_prior.mean.predict_single

    corrections, deviations = gpytorch_posterior(
        process.cohort_prior.covariance, inputs, training.findings - mean(inputs), new, process.inducing_points
    )
    rows = labor.predict(new_exams, model=model).predictions
    assert np.abs(corrections).max() > 0.1  # or the mean function alone would pass
    expected = np.clip(mean(new) + corrections, [0, -5], [10, 5])
    assert np.array([(row.dilation_mean, row.station_mean) for row in rows]) == pytest.approx(expected, abs=1e-3)
    assert np.array([(row.dilation_gp_sd, row.station_gp_sd) for row in rows]) == pytest.approx(deviations, abs=1e-3)


def test_adaptation_is_gpytorchs_posterior_given_the_earlier_exams(design, tmp_path):
    labor.fit(labor.simulate(40, seed=1).exams, tmp_path, preselected=True, method="paper-adapted")
    process = labor.Model(tmp_path).forecasters.own.process
    birth_of_five_rows = np.flatnonzero(np.bincount(design.births) == 5)[0]
    rows = np.flatnonzero(design.births == birth_of_five_rows)
    inputs = process.standardiser(design.features[rows])
    prior_mean = process.birth_prior.mean.predict_single(inputs)
    residuals = design.findings[rows] - prior_mean

    ours = process.adapted(design)
    for earlier in (1, 4):
        correction, deviations = gpytorch_posterior(
            process.birth_prior.covariance, inputs[:earlier], residuals[:earlier], inputs[[earlier]]
        )
        assert ours.means[rows[earlier]] == pytest.approx(prior_mean[earlier] + correction[0], abs=1e-4)
        assert ours.deviations[rows[earlier]] == pytest.approx(deviations[0], abs=1e-4)


def test_replacing_station_with_noise_changes_the_dilation_weights():
    design, _ = related_outputs(80, seed=0)
    process = papers_process(design)
    inputs = process.standardiser(design.features)
    residuals = design.findings - process.cohort_prior.mean.predict_single(inputs)
    noisy = np.column_stack([residuals[:, DILATION], RNG.permutation(residuals[:, STATION])])

    # The mean function, the kernel and the inducing points stay, so only the coregionalisation can carry the change.
    before, after = (
        SparseRegression(process.cohort_prior.covariance, process.inducing_points, inputs, given).weights[:, DILATION]
        for given in (residuals, noisy)
    )
    assert before == pytest.approx(process.inducing_weights[:, DILATION])
    assert np.linalg.norm(after - before) > 0.3 * np.linalg.norm(before)


@pytest.mark.parametrize(("shared_by", "adapt"), [("cohort", False), ("birth", True)])
def test_a_station_that_carries_information_helps_dilation_and_noise_does_not(shared_by, adapt):
    design, _ = related_outputs(160, seed=0, shared_by=shared_by)
    new, truth = related_outputs(400, seed=1, shared_by=shared_by)
    is_later = np.arange(len(new)) % EXAMS_PER_BIRTH > 0

    def error(training, test, outputs):
        process = fit_process(training, PAPER_PREDICTORS, outputs, np.random.default_rng(0))
        if adapt:
            process = fit_adaptation(process, training, np.random.default_rng(0))
        return rmse((process_prediction(process, test, adapt=adapt).means[:, DILATION] - truth)[is_later])

    alone = error(design, new, [DILATION])
    assert error(design, new, [DILATION, STATION]) < 0.7 * alone
    with_noise = error(with_noise_for_station(design, 2), with_noise_for_station(new, 3), [DILATION, STATION])
    assert with_noise == pytest.approx(alone, rel=0.15)


def test_inducing_points_are_nobodys_rows(design):
    repeated = design[np.arange(len(design)) % 5]
    process = papers_process(replace(repeated, births=design.births))
    distances = np.abs(process.inducing_points[:, None] - process.standardiser(repeated.features)).max(axis=-1)
    assert distances.min() > 0.01


def birth_variance_error(result):
    """From the textbook's information matrix for REML, in the births' variance and the noise's."""
    X, y = result.model.exog, result.model.endog
    derivatives = [np.equal.outer(result.model.groups, result.model.groups).astype(float), np.eye(len(y))]
    precision = np.linalg.inv(result.cov_re[0, 0] * derivatives[0] + result.scale * derivatives[1])
    P = precision - precision @ X @ np.linalg.solve(X.T @ precision @ X, X.T @ precision)
    products = [P @ derivative for derivative in derivatives]
    information = [[y @ a @ (b @ (P @ y)) - np.vdot(a, b.T) / 2 for a in products] for b in products]
    return np.sqrt(np.linalg.inv(information)[0, 0])


def test_mixed_effects_match_statsmodels(design):
    statsmodels = pytest.importorskip("statsmodels.api")
    design = replace(design, findings=design.findings + np.random.default_rng(0).normal(0, 1, 150)[design.births, None])
    ours = MixedEffects.fit(design, fixed_effects_for(PAPER_PREDICTORS))
    five = ["dilation_last", "effacement_last", "station_last", "contractions", "epidural"]
    table = np.column_stack([np.ones(len(design)), *map(design.column, five)])
    theirs = statsmodels.MixedLM(design.findings[:, 0], table, design.births).fit()
    values, errors = np.transpose(ours.coefficients())
    assert values == pytest.approx(theirs.fe_params, rel=2e-3)
    assert errors == pytest.approx(theirs.bse_fe, rel=0.01)
    assert ours.birth_variance_error == pytest.approx(birth_variance_error(theirs), rel=0.02)
    assert (ours.birth_variance, ours.noise_variance) == pytest.approx((theirs.cov_re[0, 0], theirs.scale), rel=5e-3)
    # One more exam of the last birth has all its others behind it, as statsmodels' own random effect has.
    expected = table[-1] @ theirs.fe_params + theirs.random_effects[149].iloc[0]
    means, deviations = ours.predict(design.joined(design[-1:]))
    assert means[-1, 0] == pytest.approx(expected, abs=0.01)
    assert deviations[-1, 0] ** 2 == pytest.approx(theirs.scale + theirs.random_effects_cov[149].iloc[0, 0], rel=5e-3)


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
