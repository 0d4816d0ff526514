"""The paper's study: its tables and figures."""

import os

import numpy as np
import pandas as pd
import pytest
from other_hospital import other_hospital

from cervikit import labor
from cervikit.core.runs.workers import usable_cores
from cervikit.labor.evaluation import names
from cervikit.labor.evaluation.errors import Errors
from cervikit.labor.evaluation.folds import Predicted, assign_folds, split
from cervikit.labor.evaluation.running import run_folds
from cervikit.labor.evaluation.spreads import error_size_rows, variance_rows
from cervikit.labor.models.normal import Normal

EXTERNAL = labor.simulate(40, seed=1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    cohort = labor.simulate(240, arrested=0.1)
    folder = tmp_path_factory.mktemp("study")
    return labor.evaluate(
        cohort.exams, folder, births=cohort.births, external=EXTERNAL.exams, external_births=EXTERNAL.births, folds=4
    )


@pytest.fixture(scope="module")
def dilation_alone(tmp_path_factory):
    table = pd.DataFrame(other_hospital(90))[["birth", "time", "dilation"]]
    return labor.evaluate(table, tmp_path_factory.mktemp("study"), preselected=True, folds=3, select=True)


def by_model(rows, data=names.TEST, protocol=names.AS_CHARTED):
    wanted = (data, protocol, "dilation")
    return {row["model"]: row for row in rows if (row["data"], row["protocol"], row["output"]) == wanted}


def test_the_models_rank_as_expected_in_both_sets(study):
    tables = study.tables
    for data in ("cross-validation", "external"):
        rows = by_model(tables["models"], data)
        assert rows["default"]["rmse"] < rows["GP dilation+station (5p)"]["rmse"] < rows["GP time only (1)"]["rmse"]
        assert rows["mixed effects (2)"]["p_births"] < 0.001
        assert rows["GP dilation+station (5p)"]["p_births"] is not None
    assert rows["default"]["exams"] == len(EXTERNAL.exams) - 40
    slow = {(row["data"], row["percentile"]): row["below_5th"] for row in tables["slow"]}
    assert slow["caesareans", "population"] > slow["cross-validation", "population"]


def test_the_report_shows_every_plot(study):
    plots = [path.name for path in study.folder.glob("plots/*.png")]
    report = (study.folder / "report.html").read_text(encoding="utf-8")
    assert len(plots) == 8 and all(f'src="plots/{name}"' in report for name in plots)


def test_the_report_links_the_tables_that_have_rows(study):
    report = (study.folder / "report.html").read_text(encoding="utf-8")
    assert not study.results.selection
    assert 'href="models.csv"' in report and 'href="selection.csv"' not in report


def test_table_1_has_the_papers_five_fixed_effects(study):
    intercept, *fixed, between_births, noise = study.results.mixed_effects
    five = ["previous dilation", "previous effacement", "previous station", "contractions", "epidural"]
    assert [row.term for row in fixed] == five and intercept.term == "intercept"
    assert 0 < fixed[0].estimate < 1 and fixed[0].p < 0.001
    assert between_births.estimate > between_births.standard_error > 0 and noise.estimate > 0


def test_each_method_has_curves_and_a_process_has_its_own_band(study):
    results = study.results
    assert {row.model for row in results.curves} == {names.DEFAULT}
    assert all(row.gp_low is None for row in results.curves)
    for model in (names.STANDARD, names.ADAPTED):
        rows = [row for row in results.paper_curves if row.model == model]
        assert [row.found for row in rows] == pytest.approx([row.found for row in results.curves])
        assert [row.expected for row in rows] != [row.expected for row in results.curves]
        assert all(row.gp_low < row.expected < row.gp_high for row in rows)


def test_a_models_own_interval_holds_on_exams_like_those_it_learnt_from(study):
    whole = [row for row in study.tables["variances"] if row["hours"] == "all"]
    rows = by_model(whole, protocol=names.PREPROCESSED)
    assert set(rows) == {names.TIME_ONLY, names.MIXED_EFFECTS, names.DILATION_ONLY, names.STANDARD, names.ADAPTED}
    assert all(84 < row["coverage"] < 96 for row in rows.values())
    assert by_model(whole, names.EXTERNAL)[names.STANDARD]["exams"] == len(EXTERNAL.exams) - 40


def test_coverage_and_the_sizes_of_errors_are_counted_over_known_findings():
    findings = np.column_stack([[5.1, 3.4, 7.0, np.nan], np.full(4, np.nan)])
    normal = Normal(np.full((4, 2), 5.0), np.ones((4, 2)))
    fold = Predicted(
        findings=findings,
        births=np.arange(4),
        gaps=np.array([0.2, 0.2, 7, 7]),
        hours_to_end=np.zeros(4),
        normals=dict.fromkeys(names.WITH_CURVES, normal),
        forecasts={},
    )
    rows = [row for row in variance_rows([fold], data="d", protocol="p") if row.of.model == names.STANDARD]
    assert [(row.hours, row.exams, round(row.coverage)) for row in rows] == [
        ("all", 3, 67),
        ("0–0.5", 2, 100),
        ("6+", 1, 0),
    ]
    sizes = [row for row in error_size_rows([fold], data="d", protocol="p") if row.of.model == names.STANDARD]
    assert {row.at_least: round(row.share) for row in sizes if row.exams} == {0: 33, 1.5: 33, 2: 33}


@pytest.mark.parametrize(("difference", "is_tested"), [(1e-5, False), (0.1, True)])
def test_models_that_differ_only_by_rounding_get_no_p_value(difference, is_tested):
    findings = np.random.default_rng(0).uniform(5, 9, (30, 2))
    means = {names.DILATION_ONLY: 5.0, names.STANDARD: 5.0 + difference}
    fold = Predicted(
        findings=findings,
        births=np.arange(30),
        gaps=np.ones(30),
        hours_to_end=np.zeros(30),
        normals={model: Normal.of_means(np.full((30, 2), mean)) for model, mean in means.items()},
        forecasts={},
    )
    _, joint = Errors([fold], data="d", protocol="p", output="dilation").model_rows()
    assert (joint.p_births is not None) == is_tested


def test_folds_keep_births_whole_and_test_each_once():
    parts = [split(list(range(100)), assign_folds(100, 10, 0), fold) for fold in range(10)]
    assert all(list(map(len, part)) == [80, 10, 10] and len(set().union(*part)) == 100 for part in parts)
    assert sorted(birth for part in parts for birth in part.test) == list(range(100))


@pytest.mark.parametrize(("births", "in_workers"), [(100, False), (8000, True)])
def test_the_folds_of_a_large_cohort_go_straight_to_processes(births, in_workers):
    results = run_folds(lambda fold: (fold, os.getpid()), range(3), births=births, scheduler=None, progress=False)
    assert [fold for fold, _ in results] == [0, 1, 2]
    assert {process != os.getpid() for _, process in results} == {in_workers and usable_cores() > 1}


def test_selection_starts_with_the_last_dilation(dilation_alone):
    assert [row.predictor for row in dilation_alone.results.selection if row.chosen][:2] == ["dilation", "gap"]


@pytest.mark.parametrize("protocol", [names.AS_CHARTED, names.PREPROCESSED])
def test_without_stations_the_joint_process_is_the_single_one_and_gets_no_p_value(dilation_alone, protocol):
    rows = by_model(dilation_alone.tables["models"], protocol=protocol)
    joint = rows[names.STANDARD]
    assert joint["rmse"] == rows[names.DILATION_ONLY]["rmse"]
    assert (joint["p_rmse"], joint["p_mae"], joint["p_births"]) == (None, None, None)
    assert rows[names.ADAPTED]["p_births"] is not None
