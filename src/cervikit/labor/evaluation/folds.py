"""The folds of the paper's protocol. Each fits every model on its training births, and predicts the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import Birth
from cervikit.labor.cohort.inclusion import Cohort
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.importance import Importance, kernel_importance, permutation_importance
from cervikit.labor.models.baselines import MixedEffects, Polynomial, fixed_effects_for
from cervikit.labor.models.design import DILATION, STATION, Design, design_of
from cervikit.labor.models.forecast import Forecast
from cervikit.labor.models.forecasters import (
    Forecaster,
    NetworkForecaster,
    ProcessForecaster,
    forecast,
    preprocessed,
    process_prediction,
    training_design,
)
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.grid import Grid
from cervikit.labor.models.normal import Normal
from cervikit.labor.models.process_fitting import fit_adaptation, fit_process

Predict = Callable[[Design], Normal]


class Split(NamedTuple):
    training: list[Birth]
    validation: list[Birth]
    test: list[Birth]


@dataclass(frozen=True)
class FoldJob:
    training: list[Birth]
    sets: dict[str, list[Birth]]  # to predict, by their names in names.py
    features: Sequence[str]  # of the paper's models
    seed: Sequence[int]


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """One fold's predictions for the N exams of one set of births, under one protocol."""

    findings: Array  # (N, 2)
    births: Array  # (N,), like the next two
    gaps: Array
    hours_to_end: Array
    normals: dict[str, Normal]  # by model
    forecasts: dict[str, Forecast]  # by model; only for exams as charted


@dataclass(frozen=True)
class Fold:
    predicted: dict[tuple[str, str], Predicted]  # by set and protocol
    importances: list[Importance]


def assign_folds(births: int, folds: int, seed: int) -> Array:
    """For each birth, the fold that tests on it."""
    return np.random.default_rng(seed).permutation(births) % folds


def split(births: Sequence[Birth], assigned: Array, fold: int) -> Split:
    """A fold tests on its own births, validates on the next fold's, and trains on the rest."""
    next_fold = (fold + 1) % (assigned.max() + 1)
    is_test = assigned == fold
    is_validation = assigned == next_fold
    return Split(
        training=list(compress(births, ~is_test & ~is_validation)),
        validation=list(compress(births, is_validation)),
        test=list(compress(births, is_test)),
    )


def plan_folds(
    cohort: Cohort, external: Cohort | None, assigned: Array, features: Sequence[str], seed: int
) -> list[FoldJob]:
    """Every fold predicts the whole external set, and its own share of the caesareans."""
    folds = int(assigned.max()) + 1
    jobs = []
    for fold in range(folds):
        parts = split(cohort.births, assigned, fold)
        sets = {names.TEST: parts.test, names.VALIDATION: parts.validation}
        if external:
            sets[names.EXTERNAL] = external.births
        if cohort.caesareans:
            sets[names.CAESAREANS] = cohort.caesareans[fold::folds]
        jobs.append(FoldJob(parts.training, sets, features, seed=(seed, fold)))
    return jobs


def run_fold(job: FoldJob) -> Fold:
    rng = np.random.default_rng(job.seed)
    prepared = design_of(preprocessed(job.training))
    process = _fit_process(job, prepared, job.features, prepared.complete_outputs())
    process = fit_adaptation(process, prepared, rng)
    baselines = _fit_baselines(job, prepared, process)
    as_charted, grid = training_design(job.training, rng)
    forecasters: dict[str, Forecaster] = {
        names.STANDARD: ProcessForecaster.fit(process, as_charted, grid, rng, adapt=False),
        names.ADAPTED: ProcessForecaster.fit(process, as_charted, grid, rng, adapt=True),
        names.DEFAULT: NetworkForecaster.fit_on_history(as_charted, grid, rng),
        names.POPULATION: NetworkForecaster.fit_on_last_findings(as_charted, grid, rng),
    }
    # Under the paper's protocol dilation never falls, so the default must be fitted to such exams too.
    default_on_prepared = NetworkForecaster.fit_on_history(prepared, Grid.of(prepared.findings), rng)
    on_prepared: dict[str, Predict] = baselines | {
        names.STANDARD: partial(process_prediction, process, adapt=False),
        names.ADAPTED: partial(process_prediction, process, adapt=True),
        names.DEFAULT: lambda design: Normal.of_means(default_on_prepared.predict(design).means),
    }

    predicted = {}
    for name, births in job.sets.items():
        predicted[name, names.PREPROCESSED] = _predict(preprocessed(births), on_prepared, forecasters={})
        predicted[name, names.AS_CHARTED] = _predict(births, baselines, forecasters)

    test = design_of(job.sets[names.TEST])
    importances = []
    for model in (names.DEFAULT, names.STANDARD):
        importances += permutation_importance(model, forecasters[model], test, rng)
    return Fold(predicted, importances + kernel_importance(process))


def _fit_process(job: FoldJob, design: Design, predictors: Sequence[str], outputs: Sequence[int]) -> GaussianProcess:
    """All a fold's processes draw the same random numbers, so that chance plays the least part in comparing them."""
    return fit_process(design, predictors, outputs, np.random.default_rng([*job.seed, 1]))


def _fit_baselines(job: FoldJob, design: Design, joint: GaussianProcess) -> dict[str, Predict]:
    processes = {names.TIME_ONLY: _fit_process(job, design, ["hours"], [DILATION])}
    if STATION in joint.outputs:
        processes[names.DILATION_ONLY] = _fit_process(job, design, job.features, [DILATION])
        processes[names.STATION_ONLY] = _fit_process(job, design, job.features, [STATION])
    else:
        processes[names.DILATION_ONLY] = joint  # one model under two names, so their comparison gets no p-value

    baselines: dict[str, Predict] = {
        names.POLYNOMIAL: Polynomial.fit(design).predict,
        names.MIXED_EFFECTS: MixedEffects.fit(design, fixed_effects_for(job.features)).predict,
    }
    for model, process in processes.items():
        baselines[model] = partial(process_prediction, process, adapt=False)
    return baselines


def _predict(births: list[Birth], models: dict[str, Predict], forecasters: dict[str, Forecaster]) -> Predicted:
    design = design_of(births)
    forecasts = {model: forecast(forecaster, design) for model, forecaster in forecasters.items()}
    normals = {model: predict(design) for model, predict in models.items()}
    normals |= {model: Normal(expected.mean, expected.deviation) for model, expected in forecasts.items()}
    hours_to_end = [birth.end_hours - exam.hours for birth in births for exam in birth.exams[1:]]
    return Predicted(
        findings=design.findings,
        births=design.births,
        gaps=design.column("gap").copy(),  # a view would keep every feature in memory
        hours_to_end=np.array(hours_to_end),
        normals=normals,
        forecasts=forecasts,
    )
