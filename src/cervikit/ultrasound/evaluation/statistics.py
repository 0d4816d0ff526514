"""The paper's tests between models, on one value for each patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import stats

from cervikit.core.arrays import Array
from cervikit.core.datasets.score_tables import score_table
from cervikit.core.models.held_out import UNKNOWN, scored_on
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.evaluation.scores import ClassScore

_TESTED_METRICS = ("dice", "jaccard", "hausdorff")


@dataclass(frozen=True, kw_only=True)
class ModelTest(TableRow):
    """A row of tests.csv. Friedman's test is of all models, and has no pair, difference or correction."""

    metric: str
    test: str  # "Friedman" or "Wilcoxon"
    first: str | None = None
    second: str | None = None
    patients: int
    mean_difference: float | None = None  # the first model's minus the second's
    p: float
    p_bonferroni: float | None = None
    scored_on: str = UNKNOWN


def wilcoxon_p(differences: Array) -> float:
    """Of the two-sided signed-rank test."""
    if not np.any(differences):
        return 1.0
    return float(stats.wilcoxon(differences).pvalue)


def compare_models(scores: Sequence[ClassScore]) -> list[ModelTest]:
    """The tests of each metric, on the images that are in the summary. There are none for a single model."""
    included = [score for score in scores if score.in_summary]
    models = list(dict.fromkeys(score.model for score in included))
    if len(models) < 2:
        return []
    table = score_table(ClassScore, included).assign(patient=[score.patient for score in included])
    # Frames of one patient are not independent, so each patient gives one value: her mean over frames and classes.
    by_patient = table.groupby(["model", "patient"], sort=False)
    tests = []
    for metric in _TESTED_METRICS:
        means = by_patient[metric].mean()
        for test in compare_values({model: means[model].to_numpy() for model in models}, metric):
            tested_models = models if test.first is None else [test.first, test.second]
            seen = (score.seen_in_training for score in included if score.model in tested_models)
            tests.append(replace(test, scored_on=scored_on(seen)))
    return tests


def compare_values(values: Mapping[str, Array], metric: str) -> list[ModelTest]:
    """Friedman's test across three or more models, then Wilcoxon's of each pair.

    `values` has each model's value for each of the same patients. A patient who lacks one is left out.
    """
    is_complete = np.isfinite(list(values.values())).all(axis=0)
    patients = int(is_complete.sum())
    if not patients:
        return []
    complete = {model: by_patient[is_complete] for model, by_patient in values.items()}
    tests = []
    if len(complete) > 2:
        p = _friedman_p(list(complete.values()))
        tests.append(ModelTest(metric=metric, test="Friedman", patients=patients, p=p))
    pairs = list(combinations(complete, 2))
    for first, second in pairs:
        differences = complete[first] - complete[second]
        p = wilcoxon_p(differences)
        test = ModelTest(
            metric=metric,
            test="Wilcoxon",
            first=first,
            second=second,
            patients=patients,
            mean_difference=float(differences.mean()),
            p=p,
            p_bonferroni=min(1.0, p * len(pairs)),
        )
        tests.append(test)
    return tests


def _friedman_p(values_by_model: list[Array]) -> float:
    if not np.ptp(values_by_model, axis=0).any():
        return 1.0  # the models agree on every patient
    return float(stats.friedmanchisquare(*values_by_model).pvalue)
