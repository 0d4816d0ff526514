"""Limits of agreement, the intraclass correlation and kappa of two methods, where a patient may have several pairs."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from cervikit.core.arrays import Array
from cervikit.ultrasound.evaluation.intervals import (
    MIN_PATIENTS,
    TAIL,
    Clusters,
    Estimate,
    Patients,
    jackknife_error,
    mean_by_patient,
)

_LIMITS_IN_SD = 1.96  # 95% of normal differences lie within them
_MIN_PAIRS_FOR_ICC = 3


@dataclass(frozen=True)
class Limits:
    """Bland and Altman's mean difference, and the limits for 95% of single differences."""

    bias: Estimate
    lower: Estimate
    upper: Estimate


def limits_of_agreement(differences: Array, patients: Patients) -> Limits | None:
    """None with fewer than two differences.

    Their variance is that between patients plus that within one (Bland and Altman 2007, where the true value varies).
    A limit's interval joins those of the bias and the standard deviation by the method of variance estimates recovery.
    """
    if len(differences) < 2:
        return None
    bias = mean_by_patient(differences, patients) or Estimate.without_interval(differences.mean())
    sd = _standard_deviation(differences - bias.value, Clusters(patients))
    lower = bias.value - _LIMITS_IN_SD * sd.value
    upper = bias.value + _LIMITS_IN_SD * sd.value
    bias_margin = bias.high - bias.value
    outwards = float(np.hypot(bias_margin, _LIMITS_IN_SD * (sd.high - sd.value)))
    inwards = float(np.hypot(bias_margin, _LIMITS_IN_SD * (sd.value - sd.low)))
    return Limits(
        bias=bias,
        lower=Estimate(lower, lower - outwards, lower + inwards),
        upper=Estimate(upper, upper - inwards, upper + outwards),
    )


def _standard_deviation(centred: Array, clusters: Clusters) -> Estimate:
    if len(clusters) == 1 or np.allclose(centred, 0):
        return Estimate.without_interval(centred.std(ddof=1))
    sizes = clusters.sizes
    sums = clusters.sums(centred)
    parts = (np.ones_like(sizes), sizes, sizes**2, sums, sums**2 / sizes, clusters.sums(centred**2))
    between, within = _variance_terms(*(part.sum() for part in parts))
    variance = float(between + within)
    if len(clusters) < MIN_PATIENTS:
        return Estimate.without_interval(np.sqrt(variance))

    # Satterthwaite's degrees of freedom hold for normal differences. A few gross errors make the variance far less
    # certain than that, which the jackknife shows.
    within_freedom = max(len(centred) - len(clusters), 1)
    between_freedom = max(clusters.effective_count - 1, 1)
    if_normal = 2 * between**2 / between_freedom + 2 * within**2 / within_freedom
    as_observed = jackknife_error(lambda *totals: np.add(*_variance_terms(*totals)), *parts) ** 2
    freedom = 2 * variance**2 / max(if_normal, as_observed)
    low, high = np.sqrt(variance * freedom / stats.chi2.ppf([1 - TAIL, TAIL], freedom))
    return Estimate(float(np.sqrt(variance)), float(low), float(high))


def _variance_terms(
    patients: Array, count: Array, squared_sizes: Array, total: Array, squared_means: Array, squares: Array
) -> tuple[Array, Array]:
    """The two mean squares of a one-way analysis of variance, weighted so that they add up to a value's variance.

    `squared_means` is the total of each patient's squared mean times her number of values.
    """
    between = (squared_means - total**2 / count) / (patients - 1)
    within = (squares - squared_means) / np.maximum(count - patients, 1)
    typical_size = (count - squared_sizes / count) / (patients - 1)
    return between / typical_size, within * (1 - 1 / typical_size)


def intraclass_correlation(first: Array, second: Array, patients: Patients) -> Estimate | None:
    """ICC(A,1), also called ICC(2,1): the absolute agreement of single measurements, so that a bias lowers it.

    None with fewer than three pairs, or if they all have the same mean. The interval is made on Fisher's z.
    """
    means = (first + second) / 2
    if len(means) < _MIN_PAIRS_FOR_ICC or not np.ptp(means):
        return None
    clusters = Clusters(patients)
    differences = first - second
    parts = [clusters.sizes, *map(clusters.sums, (means, means**2, differences, differences**2))]
    icc = float(_icc(*(part.sum() for part in parts)))
    if len(clusters) < MIN_PATIENTS:
        return Estimate.without_interval(icc)
    with np.errstate(all="ignore"):  # perfect agreement has no z, and so no interval
        margin = clusters.t_quantile * jackknife_error(lambda *totals: np.arctanh(_icc(*totals)), *parts)
        low, high = np.tanh(np.arctanh(icc) + np.array([-margin, margin]))
    return Estimate(icc, float(low), float(high)) if np.isfinite(margin) else Estimate.without_interval(icc)


def _icc(count: Array, means: Array, squared_means: Array, differences: Array, squared_differences: Array) -> Array:
    """From totals over the pairs, by the mean squares of a two-way analysis of variance."""
    of_pairs = 2 * (squared_means - means**2 / count) / (count - 1)
    of_methods = differences**2 / count / 2
    residual = (squared_differences - differences**2 / count) / (count - 1) / 2
    return (of_pairs - residual) / (of_pairs + residual + 2 * (of_methods - residual) / count)


def cohens_kappa(first: Array, second: Array, patients: Patients) -> Estimate | None:
    """Agreement beyond chance between two boolean ratings. None if there are none, or all of them are alike."""
    if len(np.unique([first, second])) < 2:
        return None
    clusters = Clusters(patients)
    parts = [clusters.sizes, *map(clusters.sums, (first, second, first == second))]
    kappa = float(_kappa(*(part.sum() for part in parts)))
    if len(clusters) < MIN_PATIENTS:
        return Estimate.without_interval(kappa)
    with np.errstate(all="ignore"):  # without the only patient who is short, there is no kappa
        margin = clusters.t_quantile * jackknife_error(_kappa, *parts)
    # No disagreement in the sample does not make kappa certain.
    if not margin > 0:
        return Estimate.without_interval(kappa)
    return Estimate(kappa, max(kappa - margin, -1.0), min(kappa + margin, 1.0))


def _kappa(count: Array, first: Array, second: Array, agreeing: Array) -> Array:
    """From the numbers of pairs, of each rater's true ratings, and of pairs that agree."""
    by_chance = (first * second + (count - first) * (count - second)) / count**2
    return (agreeing / count - by_chance) / (1 - by_chance)
