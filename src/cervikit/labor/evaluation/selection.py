"""The paper's choice of predictors: add whichever most lowers the dilation process's error, while any does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.blas import one_blas_thread
from cervikit.core.errors import CervikitError
from cervikit.labor.birth import Birth
from cervikit.labor.cohort.inclusion import preprocess
from cervikit.labor.evaluation.folds import rmse, split
from cervikit.labor.models.features import design_of
from cervikit.labor.models.gaussian_process import GaussianProcess

# The user's name for each candidate, and its feature. The paper did not try the gap.
CANDIDATES = {name: f"{name}_last" for name in ("dilation", "effacement", "station")}
CANDIDATES |= {name: name for name in ("contractions", "epidural", "induced", "ruptured", "hours", "gap")}
SELECTION_COLUMNS = ("step", "predictor", "rmse", "chosen")
_FOLDS = 3
_LEAST_GAIN = 0.001  # of the RMSE


def features_of(predictors: Sequence[str]) -> list[str]:
    if not predictors or set(predictors) - CANDIDATES.keys():
        raise CervikitError(f"expected predictors among {', '.join(CANDIDATES)}, not {', '.join(predictors)!r}")
    return [CANDIDATES[name] for name in dict.fromkeys(predictors)]


def select_predictors(births: Sequence[Birth], assigned: Array, seed: int) -> list[dict[str, Any]]:
    """Every candidate's validation RMSE at each step, over the first folds."""
    pairs = [[design_of(preprocess(part)[0]) for part in split(births, assigned, fold)[:2]] for fold in range(_FOLDS)]

    def error(names: list[str]) -> float:
        errors = []
        for training, validation in pairs:
            process = GaussianProcess.fit(training, features_of(names), [0], np.random.default_rng(seed), refine=False)
            errors.append(process.standard(validation) - validation.findings)
        return float(rmse(np.concatenate(errors))[0])

    chosen, rows, least = list[str](), list[dict[str, Any]](), np.inf
    left = [name for name, feature in CANDIDATES.items() if np.isfinite(pairs[0][0].column(feature)).any()]
    with one_blas_thread():
        while left:
            errors = {name: error([*chosen, name]) for name in left}
            best = min(errors, key=errors.__getitem__)
            gains = errors[best] < (1 - _LEAST_GAIN) * least
            rows += [
                {"step": len(chosen) + 1, "predictor": name, "rmse": value, "chosen": gains and name == best}
                for name, value in errors.items()
            ]
            if not gains:
                break
            chosen.append(best)
            left.remove(best)
            least = errors[best]
    return rows
