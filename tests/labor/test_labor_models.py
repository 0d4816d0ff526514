import json
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, rows_of
from hypothesis import assume, given
from hypothesis import strategies as st
from labor_parts import example_with
from other_hospital import boosted_rmse, other_hospital

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.models.design import design_of
from cervikit.labor.models.forecasters import Forecasters, ProcessForecaster, training_design
from cervikit.labor.models.training import fit_forecasters, fit_outlook

METHODS = ("default", "paper", "paper-adapted")
TRAINING = other_hospital(1500)
NEW = other_hospital(2500, seed=1)
EXPECTED = [f"{output}_{name}" for output in ("dilation", "station") for name in ("mean", "low", "high")]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The default is fitted as `fit` does it. The paper's two share a process, and are not scored for a card."""
    births = read_export(TRAINING).births
    rng = np.random.default_rng(0)
    adapted = Forecasters.fit(births, "paper-adapted", rng)
    standard = ProcessForecaster.fit(adapted.own.process, *training_design(births, rng), rng, adapt=False)
    fitted = {
        "default": fit_forecasters(births, "default", np.random.default_rng(0)).part,
        "paper": replace(adapted, own=standard),
        "paper-adapted": adapted,
    }
    return {
        method: example_with(tmp_path_factory.mktemp("model"), forecasters=forecasters, method=method)
        for method, forecasters in fitted.items()
    }


@pytest.fixture(scope="module")
def predicted(models):
    """Each method's predictions for NEW."""
    return {method: pd.DataFrame(labor.predict(NEW, model=model).rows) for method, model in models.items()}


def exams(*dilations, gap=2, **more):
    return [
        {"birth": "a", "time": gap * index, "dilation": dilation, "effacement": 80, "station": -1} | more
        for index, dilation in enumerate(dilations)
    ]


def cervikit(*arguments):
    blocked = "import sys; sys.modules['torch'] = None; from cervikit.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", blocked, "labor", *map(str, arguments)], capture_output=True, text=True
    )


def test_the_default_is_no_worse_than_boosting_on_a_cohort_from_another_simulator(predicted):
    found = predicted["default"]
    ours = [np.sqrt(((found[name] - found[f"{name}_mean"]) ** 2).mean()) for name in ("dilation", "station")]
    assert (ours <= boosted_rmse(*(design_of(read_export(rows).births) for rows in (TRAINING, NEW)))).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("output", ["dilation", "station"])
def test_intervals_hold_at_every_level_and_gap(predicted, method, output):
    found = predicted[method]
    found = found.assign(gap=found.groupby("birth").hours.diff().fillna(found.hours)).dropna(subset=output)
    low, high, percentile = (found[f"{output}_{name}"] for name in ("low", "high", "percentile"))
    shares = pd.DataFrame(
        {"outside": ~found[output].between(low, high), "below": percentile < 5, "above": percentile > 95}
    )
    for groups in (found.dilation_mean.round(), found.gap.clip(upper=3).astype(int)):
        large = shares.groupby(groups).mean()[groups.value_counts().sort_index() >= 500]
        assert large.outside.max() <= 0.13 and large[["below", "above"]].max().max() <= 0.08
    assert (high - low).mean() <= 3.6 * np.sqrt(((found[output] - found[f"{output}_mean"]) ** 2).mean())
    assert (2 * low % 1 == 0).all() and found.dilation_low.min() >= 0 and found.dilation_high.max() <= 10


def test_only_the_papers_methods_have_a_deviation_of_their_own_and_it_is_about_their_error(predicted):
    assert predicted["default"][["dilation_gp_sd", "station_gp_sd"]].isna().all(axis=None)
    for found in (predicted["paper"], predicted["paper-adapted"]):
        for output in ("dilation", "station"):
            in_deviations = (found[output] - found[f"{output}_mean"]) / found[f"{output}_gp_sd"]
            assert 0.9 < in_deviations.std() < 1.25  # it learnt from exams in which dilation never falls


def test_a_process_that_was_stored_without_its_variance_says_so():
    result = labor.predict(exams(4, 6), model=ROOT / "tests/stored/0.2.0/labor/model-paper")
    assert result.rows[0]["dilation_mean"] and result.rows[0]["dilation_gp_sd"] is None
    assert any("no gp_sd" in note for note in result.notes)


@pytest.mark.parametrize("method", METHODS)
@given(birth=st.integers(0, 60), place=st.integers(1, 20), seed=st.integers(0, 99))
def test_an_exams_own_findings_and_all_that_follows_leave_its_prediction_unchanged(models, method, birth, place, seed):
    rows = [row for row in NEW[:600] if row["birth"] == f"b{birth}"]
    rng = np.random.default_rng(seed)
    place = 1 + place % (len(rows) - 1)
    changed = [
        row
        | {
            "dilation": rng.choice([None, 0, 4, 10]),
            "effacement": rng.choice([None, 30]),
            "station": rng.integers(-5, 6),
        }
        for row in rows[place : place + 1 + seed % 4]
    ]
    changed[1:] = [
        row | {"time": row["time"] + 1, "contractions": row["contractions"] + 50, "epidural": True}
        for row in changed[1:]
    ]
    before = labor.predict(rows, model=models[method]).rows[place - 1]
    try:
        after = labor.predict(rows[:place] + changed, model=models[method]).rows[place - 1]
    except CervikitError as error:
        # Random findings can make the times look wrong to the reader, and then there is nothing to predict.
        assume(not str(error).startswith("the exams table, row"))
        raise
    assert [before[name] for name in EXPECTED] == [after[name] for name in EXPECTED]


@pytest.mark.parametrize("method", METHODS)
def test_one_exam_at_a_time_gives_the_tables_rows(models, method):
    monitors = {}
    rows = []
    for exam in NEW[:300]:
        values = {name: value for name, value in exam.items() if name != "birth"}
        if (monitor := monitors.get(exam["birth"])) is None:
            monitors[exam["birth"]] = labor.Monitor(models[method], birth=exam["birth"])
            assert monitors[exam["birth"]].add(**values)["dilation_mean"] is None
            continue
        expected = monitor.expect(**{name: values[name] for name in ("time", "contractions", "epidural", "induced")})
        rows.append(monitor.add(**values))
        assert [expected[name] for name in EXPECTED] == [rows[-1][name] for name in EXPECTED]
    assert rows == labor.predict(NEW[:300], model=models[method]).rows


@pytest.mark.parametrize("method", METHODS)
def test_a_model_that_is_read_is_stored_again_as_it_was(models, method, tmp_path):
    model = models[method]
    assert labor.Model.write(tmp_path, model.forecasters, model.outlook, model.card).folder.hash == model.folder.hash


def test_the_monitor_refuses_a_bad_exam_and_goes_on():
    monitor = labor.Monitor(labor.Model("example"))
    monitor.add("2026-03-01 23:00", dilation="4-5", effacement="80%", station="-1/3", epidural="yes")
    for time, values in (
        ("2026-03-01 22:00", {}),
        (3, {}),
        ("2026-03-02 01:00", {"dilation": 12}),
        ("2026-03-02 01:00", {"cm": 5}),
    ):
        with pytest.raises(CervikitError):
            monitor.add(time, **values)
    assert monitor.add("2026-03-02 01:00", dilation=6)["hours"] == 2


def test_intervals_widen_with_the_gap(models):
    soon, late = (labor.predict(exams(4, 5, gap=gap), model=models["default"]).rows[0] for gap in (0.3, 4))
    assert late["dilation_high"] - late["dilation_low"] > soon["dilation_high"] - soon["dilation_low"]


@pytest.mark.parametrize("absent", [("contractions",), ("epidural", "induced"), ("effacement", "station")])
def test_charts_that_lack_a_column_stay_calibrated(models, absent):
    found = pd.DataFrame(
        labor.predict(pd.DataFrame(NEW[:4000]).drop(columns=list(absent)), model=models["default"]).rows
    )
    assert found.dilation.between(found.dilation_low, found.dilation_high).mean() > 0.9


def test_the_population_percentile_ignores_the_earlier_rate_and_flags_a_stall():
    stalled, brisk = (
        labor.predict(exams(*dilations), model="example").rows[-1] for dilations in ((6, 6, 6, 6), (2, 4, 6, 6))
    )
    assert stalled["dilation_population_percentile"] == brisk["dilation_population_percentile"]
    assert stalled["dilation_percentile"] != brisk["dilation_percentile"]
    assert stalled["slow_progress"] and not brisk["slow_progress"]


def test_input_outside_the_cohort_is_flagged():
    rows = exams(3, 4, gap=40) + exams(3, 4, birth="b") + exams(3, 4, birth="c") + exams(None, 4, birth="d")
    births = [{"birth": "b", "parity": 1, "gestational_age": 33}]
    flags = [row["outside_cohort"] for row in labor.predict(rows, model="example", births=births).rows]
    assert "hours since the last exam 40" in flags[0] and flags[1:] == [
        "not at least 35 weeks; parity 1 (cohort: 0)",
        None,
        "no earlier dilation",
    ]


@pytest.fixture(scope="module")
def outlooks():
    return {}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["identical", "dilation alone", "small"])
def test_odd_cohorts_end_in_a_model(tmp_path, monkeypatch, outlooks, method, kind):
    def once_for_each_cohort(*arguments, **options):
        """The forecasts are the same whatever the method."""
        if kind not in outlooks:
            outlooks[kind] = fit_outlook(*arguments, **options)
        return outlooks[kind]

    monkeypatch.setattr(sys.modules[labor.fit.__module__], "fit_outlook", once_for_each_cohort)
    rows = {
        "identical": [row for birth in range(30) for row in exams(5, 5, 5, 5, birth=birth, contractions=0) * 2],
        "dilation alone": pd.DataFrame(TRAINING[:400])[["birth", "time", "dilation"]],
        "small": TRAINING[:180],
    }[kind]
    row = labor.predict(exams(5, 5), model=labor.fit(rows, tmp_path, preselected=True, method=method)).rows[0]
    assert 0 <= row["dilation_low"] <= 6 and 4 < row["dilation_mean"] < 8
    assert (row["station_mean"] is None) == (row["station_percentile"] is None) == (kind == "dilation alone")


def test_a_tiny_cohort_is_refused_and_a_fit_is_repeatable(tmp_path):
    with pytest.raises(CervikitError, match="too small: 1 births"):
        labor.fit(exams(3, 5), tmp_path, preselected=True)
    first, second = (labor.fit(TRAINING[:300][::order], tmp_path, preselected=True).folder.hash for order in (1, -1))
    assert first == second


@pytest.mark.parametrize(
    ("dilations", "more", "who", "acog"),
    [
        ((4, 4, 4, 4), {}, "not applicable", "not applicable"),
        ((5, 5, 5), {}, "no alert", "not applicable"),
        ((5, 5, 4, 5), {}, "alert", "not applicable"),
        ((8, 9, 9), {}, "alert", "no arrest"),
        ((6, 6, 6), {}, "no alert", "missing: ruptured, adequate"),
        ((6, 6, 6), {"ruptured": "no"}, "no alert", "no arrest"),
        ((6, 6, 6), {"ruptured": "yes", "adequate": "yes"}, "no alert", "arrest"),
        ((6, 6, 6), {"ruptured": "yes", "adequate": "no", "oxytocin": "yes"}, "no alert", "no arrest"),
        ((6, 6, 6, 6), {"ruptured": "yes", "adequate": "no"}, "alert", "missing: oxytocin"),
        ((6, 6, 6, 6), {"ruptured": "yes", "oxytocin": "yes"}, "alert", "arrest"),
        ((6, 6, None), {}, "missing: dilation", "missing: dilation"),
    ],
)
def test_time_rules(dilations, more, who, acog):
    row = labor.guidelines(exams(*dilations, **more)).rows[-1]
    assert (row["who"], row["acog"]) == (who, acog)


def test_acogs_clock_starts_at_rupture():
    rows = labor.guidelines(exams(6, 6, 6, 6, adequate="yes"), births=[{"birth": "a", "rupture_time": 1}]).rows
    assert [row["acog"] for row in rows[2:]] == ["no arrest", "arrest"]


def test_from_an_export_to_a_report_without_torch(tmp_path):
    assert cervikit("simulate", "--births", 60, "--arrested", 0.1, "--out", tmp_path / "cohort").returncode == 0
    table = tmp_path / "cohort/exams.csv"
    births = tmp_path / "cohort/births.csv"
    for path in (table, births):
        path.write_text(path.read_text().replace("sim0", "MRN-Doe"))
    refused = cervikit("fit", table, "--out", tmp_path / "model")
    assert refused.returncode == 2 and "--preselected" in refused.stderr
    assert cervikit("fit", table, "--births", births, "--method", "paper", "--out", tmp_path / "model").returncode == 0
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir())
    assert b"MRN-Doe" not in stored and b"2020-" not in stored and str(tmp_path).encode() not in stored
    assert cervikit("predict", table, "--out", tmp_path / "out").returncode == 2
    table.write_text(table.read_text() + "bad,2020-06-01 10:00,14\n")
    done = cervikit("predict", table, "--model", tmp_path / "model", "--out", tmp_path / "out")
    assert done.returncode == 1 and "dilation '14'" in done.stderr and len(rows_of(tmp_path / "out/problems.csv")) == 1
    assert len(rows_of(tmp_path / "out/predictions.csv")) == len(rows_of(table)) - 61
    for path in (tmp_path / "out").rglob("[!.]*.*"):
        assert str(tmp_path) not in path.read_text()
        assert "SIMULATED" in path.read_text() or path.suffix == ".json" or path.name == "problems.csv"
    assert json.loads((tmp_path / "out/run.json").read_text())["model"]["simulated"]


def test_ids_stay_text_and_stale_charts_go(tmp_path):
    names = ["../<script>x</script>", "=1+1", "Ab", "aB", "con"]
    result = labor.predict(
        [row for name in names for row in exams(3, 5, birth=name, gap=1.23456789)], tmp_path, model="example"
    )
    charts = [tmp_path / birth["chart"] for birth in result.births]
    assert len({chart.name.lower() for chart in charts if chart.parent == tmp_path / "charts"}) == 5
    assert all(
        "no threshold for intervening" in "".join(ElementTree.parse(chart).getroot().itertext()) for chart in charts
    )
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert "'=1+1,1.23456789," in (tmp_path / "predictions.csv").read_text()
    labor.predict(exams(3, 5), tmp_path, model="example", prune=True)
    assert [path.name for path in (tmp_path / "charts").iterdir()] == ["a.svg"]
