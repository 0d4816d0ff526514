"""The hours that remain, and the chance of a caesarean."""

import re
from itertools import groupby

import numpy as np
import pytest
from helpers import ROOT, rows_of
from hypothesis import given
from hypothesis import strategies as st
from labor_parts import example_with
from other_hospital import boosted_outlook, other_hospital_with_caesareans

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.outlook import OutlookForecaster
from cervikit.labor.models.outlook_design import outlook_design
from cervikit.labor.models.outlook_scores import score_outlook

NUMBERS = [f"to_{end}_{part}_h" for end in ("full", "birth") for part in ("median", "low", "high")]
NUMBERS.append("caesarean_probability")


@pytest.fixture(scope="module")
def cohort():
    return other_hospital_with_caesareans(1500, seed=0)


@pytest.fixture(scope="module")
def model(cohort, tmp_path_factory):
    outlook = OutlookForecaster.fit(read_export(*cohort).births, with_caesareans=True, rng=np.random.default_rng(0))
    return example_with(tmp_path_factory.mktemp("model"), outlook=outlook)


def table(*dilations, hours=2):
    return [
        {"birth": "a", "time": hours * number, "dilation": dilation, "effacement": 80, "station": -1}
        for number, dilation in enumerate(dilations)
    ]


def numbers(row):
    return [row[name] for name in NUMBERS]


def design_of(exams, births):
    return outlook_design(dict(enumerate(read_export(exams, births).births)))


def test_the_outcomes_count_from_each_exam_and_a_caesarean_never_reaches_full_dilation():
    exams = table(4, 7, 10, 9, 10) + [exam | {"birth": "b"} for exam in table(5, 5)]
    births = [
        {"birth": "a", "delivery_mode": "vaginal", "delivery_time": 9},
        {"birth": "b", "delivery_mode": "caesarean", "delivery_time": 3},
    ]
    expected = [[4, 9, 0], [2, 7, 0], [2, 3, 0], [np.nan, 3, 1], [np.nan, 1, 1]]
    np.testing.assert_array_equal(design_of(exams, births).findings, expected)


def test_on_other_births_it_is_calibrated_and_no_worse_than_boosting(cohort, model):
    test = design_of(*other_hospital_with_caesareans(3000, seed=1))
    whole, *groups = score_outlook(model.outlook.predict(test.features), test, min_group_exams=700)
    error, brier = boosted_outlook(design_of(*cohort), test)
    assert whole.to_full_mae_h <= error
    assert whole.brier <= min(brier, whole.brier_of_share)
    assert len(groups) >= 8
    assert all(87 <= group.to_full_coverage <= 94 and 87 <= group.to_birth_coverage <= 94 for group in groups)


def test_there_is_a_row_for_each_exam_short_of_full_dilation(tmp_path, model):
    labor.predict(table(3, None, 7, 10, None), tmp_path, model=model)
    rows = rows_of(tmp_path / "forecasts.csv")
    assert [row["time"] for row in rows] == ["0", "2", "4"]
    for row in rows:
        assert 0 <= float(row["to_full_low_h"]) < float(row["to_full_median_h"]) < float(row["to_full_high_h"])
    assert float(rows[2]["to_full_median_h"]) < float(rows[0]["to_full_median_h"])


def test_a_stall_lengthens_the_forecast_and_makes_a_caesarean_likelier(model):
    stalled, brisk = (labor.predict(table(*cm), model=model).forecasts[-1] for cm in ((6, 6, 6, 6), (2, 4, 6)))
    assert stalled["to_full_median_h"] > brisk["to_full_median_h"]
    assert stalled["caesarean_probability"] > 2 * brisk["caesarean_probability"]


def test_nothing_is_forecast_before_a_dilation_is_known(model):
    first, second = labor.predict(table(None, 4), model=model).forecasts
    assert numbers(first) == [None] * len(NUMBERS)
    assert None not in numbers(second)


@given(st.lists(st.integers(2, 10), min_size=2, max_size=6), st.integers(1, 5), st.integers(1, 6))
def test_no_later_exam_nor_the_outcome_changes_a_forecast(model, dilations, count, blank):
    exams = table(*(None if place == blank else cm for place, cm in enumerate([2, *sorted(dilations)])))
    outcome = [{"birth": "a", "delivery_mode": "caesarean", "delivery_time": 2 * len(exams)}]
    earlier = labor.predict(exams[:count], model=model).forecasts
    assert labor.predict(exams, model=model, births=outcome).forecasts[: len(earlier)] == earlier


def test_the_monitor_gives_the_same_rows(cohort, model):
    exams = next(list(rows) for _, rows in groupby(cohort[0], lambda exam: exam["birth"]))
    monitor = labor.Monitor(model, birth=exams[0]["birth"])
    with pytest.raises(CervikitError, match="at least one exam"):
        monitor.forecast()
    followed = []
    for exam in exams:
        monitor.add(**{name: value for name, value in exam.items() if name != "birth"})
        followed.append(monitor.forecast())
    first_stage = list(map(numbers, labor.predict(exams, model=model).forecasts))
    complete = [[None] * len(NUMBERS) for exam in exams if exam["dilation"] == 10]
    assert first_stage and complete
    assert list(map(numbers, followed)) == first_stage + complete


def test_the_chart_draws_it_ahead_even_after_one_exam(tmp_path, model):
    (row,) = labor.predict(table(5), tmp_path, model=model).forecasts
    chart = (tmp_path / "charts/a.svg").read_text(encoding="utf-8")
    assert f"a median {row['to_full_median_h']:.1f} h more" in chart
    assert "no reason to intervene" in chart
    (x,) = re.findall(r'stroke-width="9" d="M(\d+),62h0"', chart)
    last_tick = int(re.findall(r'y="413">(\d+)<', chart)[-1])
    assert (int(x) - 52) / 568 * last_tick == pytest.approx(row["to_full_median_h"], abs=0.05)


def test_caesareans_that_end_badly_are_learnt_from_too(tmp_path):
    simulated = labor.simulate(200, arrested=0.3, seed=3)
    births = [birth | {"newborn_icu": birth["delivery_mode"] == "caesarean"} for birth in simulated.births]
    card = labor.fit(simulated.exams, tmp_path, births=births).card
    caesareans = sum(birth["newborn_icu"] for birth in births)
    assert (card.outlook.births, card.outlook.caesareans, card.cohort.births) == (200, caesareans, 200 - caesareans)
    assert card.outlook.scores[0].brier is not None
    assert "Brier" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("preselected", [True, False])
def test_what_the_cohort_can_not_tell_is_empty(tmp_path, preselected):
    simulated = labor.simulate(100, seed=3)
    model = labor.fit(
        simulated.exams, tmp_path, births=None if preselected else simulated.births, preselected=preselected
    )
    (row,) = labor.predict(table(5), model=model).forecasts
    assert row["caesarean_probability"] is None
    assert (row["to_birth_median_h"] is None) == preselected
    assert 2 < row["to_full_median_h"] < 7
    assert any("caesarean is not forecast" in note for note in model.notes)


def test_an_earlier_model_predicts_without_forecasts(tmp_path, model):
    earlier = next(
        card.parent for card in (ROOT / "tests/stored/0.2.0").rglob("card.json") if "labor progress" in card.read_text()
    )
    labor.predict(table(4, 6), tmp_path, model=model)
    result = labor.predict(table(4, 6), tmp_path, model=earlier)
    assert (len(result.rows), result.forecasts) == (1, [])
    assert not (tmp_path / "forecasts.csv").exists()
    assert any("Fit it again" in note for note in result.notes)
    with pytest.raises(CervikitError, match="Fit it again"):
        labor.Monitor(earlier).forecast()
