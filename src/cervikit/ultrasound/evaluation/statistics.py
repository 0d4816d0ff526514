"""The paper's tests between models, on one value for each patient."""

from itertools import combinations

import numpy as np
from scipy import stats

from cervikit.core.arrays import Array
from cervikit.ultrasound.evaluation.scores import Row


def wilcoxon_p(differences: Array) -> float:
    """Two-sided signed-rank test."""
    return float(stats.wilcoxon(differences).pvalue) if np.any(differences) else 1.0


def compare_models(values: dict[str, Array], metric: str) -> list[Row]:
    """Friedman's test across three or more models, then each pair. A patient who lacks a value is left out."""
    table = np.array(list(values.values()))
    table = table[:, np.isfinite(table).all(axis=0)]
    common = {"metric": metric, "patients": table.shape[1]}
    if not table.shape[1]:
        return []
    rows: list[Row] = []
    if len(table) > 2:
        p = float(stats.friedmanchisquare(*table).pvalue) if np.ptp(table, axis=0).any() else 1.0
        rows.append(common | {"test": "Friedman", "p": p})
    pairs = list(combinations(zip(values, table, strict=True), 2))
    for (first, first_values), (second, second_values) in pairs:
        p = wilcoxon_p(first_values - second_values)
        row = {
            "test": "Wilcoxon",
            "first": first,
            "second": second,
            "mean_difference": float((first_values - second_values).mean()),
        }
        rows.append(common | row | {"p": p, "p_bonferroni": min(1.0, p * len(pairs))})
    return rows
