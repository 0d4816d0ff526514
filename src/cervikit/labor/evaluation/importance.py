"""How much each predictor matters to a model, in one fold."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.labor.birth import OUTPUTS
from cervikit.labor.evaluation.names import STANDARD
from cervikit.labor.models.design import Design
from cervikit.labor.models.features import FEATURES, GROUPS, columns_of
from cervikit.labor.models.forecasters import Forecaster
from cervikit.labor.models.gaussian_process import GaussianProcess
from cervikit.labor.models.kernel import KERNELS
from cervikit.labor.models.scores import rmse


class Importance(NamedTuple):
    model: str
    measure: str
    predictor: str  # a key of GROUPS
    value: float


def permutation_importance(
    model: str, forecaster: Forecaster, design: Design, rng: np.random.Generator
) -> list[Importance]:
    """The rise in each output's RMSE when one group of features is shuffled among the exams."""

    def error(features: Array) -> Array:
        return rmse(forecaster.predict(replace(design, features=features)).means - design.findings)

    unshuffled = error(design.features)
    importances = []
    for group in GROUPS:
        columns = columns_of(_shuffled_with(group))
        features = design.features.copy()
        features[:, columns] = features[rng.permutation(len(design))][:, columns]
        for output, rise in zip(OUTPUTS, error(features) - unshuffled, strict=True):
            importances.append(Importance(model, f"rise in {output} RMSE", group, rise))
    return importances


def kernel_importance(process: GaussianProcess) -> list[Importance]:
    """Each predictor's share of each kernel's weights: the paper's own measure."""
    groups = [_group_of(FEATURES[column]) for column in process.standardiser.columns]
    importances = []
    for kernel, weights in zip(KERNELS, np.exp(process.cohort_prior.covariance.log_weights), strict=True):
        for group, share in zip(groups, weights / weights.sum(), strict=True):
            importances.append(Importance(STANDARD, f"share of the {kernel} kernel", group, share))
    return importances


def _shuffled_with(group: str) -> list[str]:
    """A finding's age is nearly always the gap and would stand in for it, so the ages are shuffled with the gap."""
    ages = [name for name in FEATURES if name.endswith("_age")]
    if group == "gap":
        return [*GROUPS[group], *ages]
    return [name for name in GROUPS[group] if name not in ages]


def _group_of(feature: str) -> str:
    return next(group for group, names in GROUPS.items() if feature in names)
