"""The paper's models on wards that chart a finding in only a part of labor, and on labors unlike the cohort's."""

import numpy as np
import pandas as pd
import pytest

from cervikit import labor
from cervikit.labor.prediction.course import STRAY_MEAN

COHORT = pd.DataFrame(labor.simulate(150, seed=2).exams)
NEW = pd.DataFrame(labor.simulate(100, seed=3).exams)
WARDS = {
    "effacement": lambda exams: exams.assign(effacement=exams.effacement.where(exams.dilation <= 6)),
    "station": lambda exams: exams.assign(station=exams.station.where(exams.dilation >= 8)),
    "contractions": lambda exams: exams.assign(contractions=exams.contractions.where(exams.birth <= "sim00002")),
}


def fitted(exams, folder, method="paper"):
    return labor.fit(exams, folder, preselected=True, method=method)


def dilation_error(exams, model):
    rows = pd.DataFrame(labor.predict(exams, model=model).rows)
    return np.sqrt(np.mean((rows.dilation_mean - rows.dilation) ** 2))


@pytest.mark.parametrize("column", WARDS)
def test_a_sparse_column_is_no_worse_than_none(tmp_path, column):
    charted = WARDS[column]
    model = fitted(charted(COHORT), tmp_path / "sparse")
    without = fitted(COHORT.drop(columns=column), tmp_path / "without")
    assert dilation_error(charted(NEW), model) < 1.05 * dilation_error(NEW.drop(columns=column), without)
    assert any("paper" in note and column in note for note in model.notes)
    assert not any("paper" in note for note in without.notes)


def test_adaptation_uses_exams_that_lack_a_station(tmp_path):
    model = fitted(COHORT, tmp_path, "paper-adapted")
    only_at_first = NEW.assign(station=NEW.station.mask(NEW.birth.duplicated()))
    assert dilation_error(only_at_first, model) < 1.05 * dilation_error(NEW, model)


def test_a_mean_far_outside_its_interval_is_marked(tmp_path):
    slow = pd.DataFrame({"birth": "slow", "time": [0, 6, 12, 18], "dilation": [1, 2, 2, 3]})
    slow = slow.assign(effacement=[40, 50, 50, 60], station=[-3, -3, -3, -2])
    cohort = labor.simulate(1000, arrested=0.15)
    model = labor.fit(cohort.exams, tmp_path, births=cohort.births, method="paper")
    rows = labor.predict(slow, model=model).rows
    strays = [row["dilation_mean"] > row["dilation_high"] + 1 for row in rows]
    assert any(strays) and not all(strays)
    assert [STRAY_MEAN in (row["outside_cohort"] or "") for row in rows] == strays
