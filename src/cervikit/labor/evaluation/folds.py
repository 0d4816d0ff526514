"""One fold of the paper's protocol: fit every model on its training births, and predict the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS, Birth
from cervikit.labor.cohort.inclusion import preprocess
from cervikit.labor.models.baselines import MixedEffects, fit_polynomial
from cervikit.labor.models.charted import Grid
from cervikit.labor.models.features import FEATURES, GROUPS, Design, columns_of, design_of
from cervikit.labor.models.forecast import Forecast
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.kernel import KERNELS
from cervikit.labor.models.model import forecast, training_design
from cervikit.labor.models.predictors import CalibratedProcess, Network, process_means

PAPER, CHARTED = "paper's preprocessing", "as charted"
VALIDATION, TEST, EXTERNAL, CAESAREANS = "validation", "cross-validation", "external", "caesareans"
DEFAULT, POPULATION, STANDARD, ADAPTED = "default", "population", "GP dilation+station (5p)", "GP adapted (5b)"
# Each model, and those that it is tested against for dilation and for station: the paper's pairs, and then ours.
MODELS: dict[str, tuple[str | None, str | None]] = {
    "GP time only (1)": (None, None),
    "polynomial": ("GP time only (1)", None),
    "mixed effects (2)": ("GP time only (1)", None),
    "GP dilation (3)": ("mixed effects (2)", None),
    "GP station (4)": (None, None),
    STANDARD: ("GP dilation (3)", "GP station (4)"),
    ADAPTED: (STANDARD, STANDARD),
    DEFAULT: (ADAPTED, ADAPTED),
}
# A finding's age is nearly always the gap, and would stand in for it.
_AGES = tuple(name for name in FEATURES if name.endswith("_age"))
_SHUFFLED_TOGETHER = {group: [name for name in names if name not in _AGES] for group, names in GROUPS.items()}
_SHUFFLED_TOGETHER["gap"] += _AGES


@dataclass(frozen=True)
class Scored:
    """One set of births under one protocol. Only exams as charted have `forecasts`."""

    findings: Array
    births: Array
    gaps: Array
    hours_to_end: Array
    means: dict[str, Array]
    forecasts: dict[str, Forecast]


@dataclass(frozen=True)
class Fold:
    scored: dict[tuple[str, str], Scored]  # by set and protocol
    importance: dict[tuple[str, str, str], float]  # by model, measure and predictor


def assign_folds(births: int, folds: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(births) % folds


def split(births: Sequence[Birth], assigned: Array, fold: int) -> tuple[list[Birth], list[Birth], list[Birth]]:
    """Training, validation and test births."""
    turns = ((assigned - fold) % (assigned.max() + 1)).clip(max=2)
    training, validation, test = (
        [birth for birth, turn in zip(births, turns, strict=True) if turn == wanted] for wanted in (2, 1, 0)
    )
    return training, validation, test


def run_fold(
    training: list[Birth], sets: dict[str, list[Birth]], predictors: Sequence[str], seed: Sequence[int]
) -> Fold:
    rng, prepared = np.random.default_rng(seed), design_of(preprocess(training)[0])
    outputs = np.flatnonzero(np.isfinite(prepared.findings).any(axis=0)).tolist()
    process = GaussianProcess.fit(prepared, predictors, outputs, rng)
    means = _baselines(prepared, predictors, outputs, rng)
    charted, grid = training_design(training, rng)
    distributions: dict[str, Network | CalibratedProcess] = {
        STANDARD: CalibratedProcess.fit(process, charted, grid, rng, adapt=False),
        ADAPTED: CalibratedProcess.fit(process, charted, grid, rng, adapt=True),
        DEFAULT: Network.on_history(charted, grid, rng),
        POPULATION: Network.on_population(charted, grid, rng),
    }
    # Under the paper's protocol dilation never falls, so the default must be fitted to such exams too.
    on_prepared = Network.on_history(prepared, Grid.of(prepared.findings), rng)
    scored = {}
    for name, births in sets.items():
        for protocol, exams in ((PAPER, preprocess(births)[0]), (CHARTED, births)):
            design = design_of(exams)
            found = {model: forecast(predictor, design) for model, predictor in distributions.items()}
            expected = {model: predict(design) for model, predict in means.items()}
            expected |= {model: found[model].mean for model in (STANDARD, ADAPTED)}
            expected[DEFAULT] = on_prepared.predict(design)[0] if protocol == PAPER else found[DEFAULT].mean
            left = [
                birth.facts.get("delivery_time", birth.exams[-1].hours) - exam.hours
                for birth in exams
                for exam in birth.exams[1:]
            ]
            scored[name, protocol] = Scored(
                design.findings,
                design.births,
                design.column("gap").copy(),
                np.array(left),
                expected,
                found if protocol == CHARTED else {},
            )
    importance = _permutation_importance(distributions, design_of(sets[TEST]), rng) | _kernel_weights(process)
    return Fold(scored, importance)


def _baselines(
    design: Design, predictors: Sequence[str], outputs: list[int], rng: np.random.Generator
) -> dict[str, Callable[[Design], Array]]:
    processes = {
        "GP time only (1)": (["hours"], 0),
        "GP dilation (3)": (predictors, 0),
        "GP station (4)": (predictors, 1),
    }
    means: dict[str, Callable[[Design], Array]] = {
        name: partial(process_means, GaussianProcess.fit(design, inputs, [output], rng), adapt=False)
        for name, (inputs, output) in processes.items()
        if output in outputs
    }
    return means | {
        "polynomial": fit_polynomial(design),
        "mixed effects (2)": MixedEffects.fit(design, predictors).predict,
    }


def _permutation_importance(
    models: dict[str, Network | CalibratedProcess], design: Design, rng: np.random.Generator
) -> dict[tuple[str, str, str], float]:
    """The rise in RMSE when one group of features is shuffled among the test exams."""
    found: dict[tuple[str, str, str], float] = {}
    for model in (DEFAULT, STANDARD):
        before = rmse(models[model].predict(design)[0] - design.findings)
        for group, names in _SHUFFLED_TOGETHER.items():
            features, columns = design.features.copy(), columns_of(names)
            features[:, columns] = features[rng.permutation(len(design))][:, columns]
            after = rmse(models[model].predict(Design(features, design.findings, design.births))[0] - design.findings)
            found |= {
                (model, f"rise in {output} RMSE", group): rise
                for output, rise in zip(OUTPUTS, after - before, strict=True)
            }
    return found


def _kernel_weights(process: GaussianProcess) -> dict[tuple[str, str, str], float]:
    """Each predictor's share of each kernel's weights: the paper's own measure of importance."""
    groups = [
        next(group for group, names in GROUPS.items() if column in columns_of(names))
        for column in process.inputs.columns
    ]
    weights = np.exp(process.population.log_weights)
    return {
        (STANDARD, f"share of the {kernel} kernel", group): share
        for kernel, row in zip(KERNELS, weights / weights.sum(axis=1, keepdims=True), strict=True)
        for group, share in zip(groups, row, strict=True)
    }


def mean_known(values: Array) -> Array:
    """Down the first axis; NaN, without a warning, where nothing is known."""
    counts = np.isfinite(values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def rmse(errors: Array) -> Array:
    return np.sqrt(mean_known(errors**2))
