"""The paper's choice of predictors: add whichever most lowers the dilation process's error, while any does."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.labor.birth import Birth
from cervikit.labor.evaluation.folds import split
from cervikit.labor.evaluation.rows import SelectionRow
from cervikit.labor.models.design import DILATION, Design, design_of
from cervikit.labor.models.forecasters import preprocessed
from cervikit.labor.models.process_fitting import fit_process
from cervikit.labor.models.scores import rmse

# The user's name for each candidate, and its feature. The paper did not try the gap.
CANDIDATES = {
    "dilation": "dilation_last",
    "effacement": "effacement_last",
    "station": "station_last",
    "contractions": "contractions",
    "epidural": "epidural",
    "induced": "induced",
    "ruptured": "ruptured",
    "hours": "hours",
    "gap": "gap",
}
PAPERS_CHOICE = ("dilation", "effacement", "station", "contractions", "epidural", "induced")
_FOLDS_USED = 3
_MIN_GAIN = 0.001  # as a share of the RMSE


class _Designs(NamedTuple):
    training: Design
    validation: Design


def features_of(predictors: Sequence[str]) -> list[str]:
    """Raises CervikitError unless the predictors are some of CANDIDATES."""
    if not predictors or set(predictors) - CANDIDATES.keys():
        raise CervikitError(f"expected predictors among {', '.join(CANDIDATES)}, not {', '.join(predictors)!r}")
    return [CANDIDATES[name] for name in dict.fromkeys(predictors)]


def select_predictors(births: Sequence[Birth], assigned: Array, seed: int) -> list[SelectionRow]:
    """Every candidate's validation RMSE at each step, over the first folds."""
    folds = []
    for fold in range(_FOLDS_USED):
        parts = split(births, assigned, fold)
        folds.append(_Designs(design_of(preprocessed(parts.training)), design_of(preprocessed(parts.validation))))
    remaining = [name for name, feature in CANDIDATES.items() if np.isfinite(folds[0].training.column(feature)).any()]

    chosen: list[str] = []
    rows = []
    error_so_far = inf
    with one_blas_thread():
        while remaining:
            errors = {name: _validation_rmse([*chosen, name], folds, seed) for name in remaining}
            best = min(errors, key=lambda name: errors[name])
            is_gain = errors[best] < (1 - _MIN_GAIN) * error_so_far
            for name, error in errors.items():
                is_chosen = is_gain and name == best
                rows.append(SelectionRow(step=len(chosen) + 1, predictor=name, rmse=error, chosen=is_chosen))
            if not is_gain:
                break
            chosen.append(best)
            remaining.remove(best)
            error_so_far = errors[best]
    return rows


def _validation_rmse(predictors: Sequence[str], folds: Sequence[_Designs], seed: int) -> float:
    errors = []
    for training, validation in folds:
        rng = np.random.default_rng(seed)
        process = fit_process(training, features_of(predictors), [DILATION], rng)
        errors.append(process.standard(validation).means - validation.findings)
    return float(rmse(np.concatenate(errors))[DILATION])
