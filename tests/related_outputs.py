"""Simulated exams in which station says something about dilation that the dilations themselves hardly show."""

import numpy as np

from cervikit.labor.models.design import Design
from cervikit.labor.models.features import FEATURES, columns_of

EXAMS_PER_BIRTH = 5
DILATION_NOISE = 1.0
STATION_NOISE = 0.2


def related_outputs(births, seed, *, shared_by="cohort"):
    """A design, and its dilations without their noise.

    Both outputs rise with the last dilation and share one departure from that line. Station is found five times as
    precisely as dilation. The departure is the whole cohort's, a function of the last dilation and the contractions,
    or else each birth's own constant.
    """
    rng = np.random.default_rng(seed)
    exams = births * EXAMS_PER_BIRTH
    birth_numbers = np.arange(exams) // EXAMS_PER_BIRTH
    last = rng.uniform(1, 9, exams)
    contractions = rng.uniform(0, 300, exams)
    if shared_by == "cohort":
        departure = 0.8 * np.sin(last) * np.cos(contractions / 45)
    else:
        departure = rng.normal(0, 0.8, births)[birth_numbers]

    features = np.full((exams, len(FEATURES)), np.nan)
    features[:, columns_of(["dilation_last", "contractions"])] = np.column_stack([last, contractions])
    true_dilation = 1 + 0.8 * last + departure
    dilation = true_dilation + rng.normal(0, DILATION_NOISE, exams)
    station = -3 + 0.4 * last + departure + rng.normal(0, STATION_NOISE, exams)
    return Design(features, np.column_stack([dilation, station]), birth_numbers), true_dilation


def with_noise_for_station(design, seed):
    """The same dilations, beside stations that say nothing."""
    findings = design.findings.copy()
    findings[:, 1] = np.random.default_rng(seed).normal(0, 1, len(design))
    return Design(design.features, findings, design.births)
