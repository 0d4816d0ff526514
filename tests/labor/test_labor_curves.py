"""`labor curves`: its bounds and fits against independent answers, and what it refuses."""

from math import inf
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import cli_in_process, rows_of

from cervikit import CervikitError, labor
from cervikit.core.errors import Refusal
from cervikit.labor.durations.bounds import Finding, traverse
from cervikit.labor.durations.lognormal import fit_lognormal
from cervikit.labor.durations.mean_curve import fit_mixed
from cervikit.labor.simulation.course import TrueCourse


@pytest.fixture(scope="module")
def cohort():
    return labor.simulate(400, arrested=0.1, parous=0.3, seed=3)


def row_of(result, step, parity="0", group="(all)"):
    return next(row for row in result.rows if (row["group"], row["parity"], row["step"]) == (group, parity, step))


def sizes(result):
    counts = {}
    for row in result.characteristics:
        counts[row["group"]] = counts.get(row["group"], 0) + row["births"]
    del counts["(all)"]
    return counts


@pytest.mark.parametrize(
    ("dilations", "bounds"),
    [
        ((5, 6, 6, 7), (2, 7)),
        ((5, 5, 8, 9), (0, 2)),  # both centimetres were passed between two exams
        ((6, 6, 6, 7), (3, inf)),  # admitted at 6 cm
        ((5, 6, 6.5, 6), (6, inf)),  # never seen at 7 cm
        ((5, 7, 6, 8), (0, 7)),  # either of the exams that disagree may be right
        ((7, 8, 9, 10), None),
        ((2, 3, 4, 5), None),
    ],
)
def test_the_bounds_from_6_to_7_cm(dilations, bounds):
    assert traverse(list(map(Finding, (0, 1, 3, 7), dilations)), 6) == bounds


def test_the_fit_is_that_of_lifelines():
    """From LogNormalAFTFitter.fit_interval_censoring in lifelines 0.30.3, which needs an older pandas."""
    index = np.arange(60)
    lower = (index * 7 % 11) * 0.25 * (index % 3 > 0)
    upper = np.where(index % 10 == 4, inf, lower + 0.5 + (index * 5 % 7) * 0.4)
    fit = fit_lognormal(lower, upper)
    assert (fit.mu, np.log(fit.sigma)) == pytest.approx((0.28187555, -0.40751765), abs=1e-5)
    assert fit.covariance.ravel() == pytest.approx([0.01153227, -0.00390438, -0.00390438, 0.01937456], rel=0.01)


def test_the_confidence_intervals_hold_the_truth():
    rng = np.random.default_rng(0)
    held = []
    for _ in range(100):
        lower = np.floor(rng.lognormal(0.3, 0.8, 150))
        low, high = fit_lognormal(lower, lower + 1).quantile(0.95).interval
        held.append(low < np.exp(0.3 + 1.645 * 0.8) < high)
    assert 90 <= sum(held) < 100


@pytest.mark.parametrize(("lower", "upper"), [(0, 2), (1, 3), (1, inf)])
def test_bounds_that_one_duration_fits_are_refused(lower, upper):
    spread = np.linspace(1, 1.5, 200)
    with pytest.raises(Refusal, match="not identified"):
        fit_lognormal(lower * spread, upper * spread)


def test_the_mixed_model_is_that_of_statsmodels():
    statsmodels = pytest.importorskip("statsmodels.regression.mixed_linear_model")
    rng = np.random.default_rng(0)
    labors = np.repeat(np.arange(60), rng.integers(2, 8, 60))
    design = np.vander(rng.uniform(-1, 1, len(labors)), 4)
    values = design @ [1, -2, 3, 5] + rng.normal(0, 1, 60)[labors] + rng.normal(0, 0.6, len(labors))
    expected = statsmodels.MixedLM(values, design, labors).fit(reml=False)
    fit = fit_mixed(design, values, labors)
    assert fit.coefficients == pytest.approx(expected.fe_params, abs=1e-4)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(expected.bse_fe, rel=0.25)


def test_frequent_and_exact_exams_give_the_simulators_true_times():
    rng = np.random.default_rng(0)
    courses = [TrueCourse.random(False, False, rng) for _ in range(500)]
    exams = []
    for birth, course in enumerate(courses):
        hours = np.arange(course.hours_at(2.5), course.hours[-1] + 0.25, 0.25)
        for time, dilation in zip(hours - hours[0], np.floor(course.dilation_at(hours)), strict=True):
            exams.append({"birth": birth, "hours": time, "dilation": dilation, "parity": 0})
    result = labor.curves(exams)
    for row in result.duration_rows[1:7]:
        true = [course.hours[row.to_cm] - course.hours[row.from_cm] for course in courses]
        assert row.median_h == pytest.approx(np.median(true), rel=0.1)
        assert row.p95_h == pytest.approx(np.percentile(true, 95), rel=0.2)
    assert row_of(result, "6 to 7 cm")["zhang_p95_h"] == 2.2
    assert row_of(result, "second stage, with epidural")["reason"] == "missing: delivery_time"


def test_the_mean_curve_counts_back_from_full_dilation():
    rng = np.random.default_rng(0)
    exams = []
    for birth in range(80):
        before = [*sorted(rng.uniform(0.2, 6, 4), reverse=True), 0]
        exams += [
            {"birth": birth, "hours": before[0] - hours, "dilation": 10 - 2 * hours + hours**2 / 6} for hours in before
        ]
        exams.append({"birth": birth, "hours": before[0] + 1, "dilation": 10})
    points = {row.hours_before_full: row.dilation for row in labor.curves(exams).curve_rows}
    assert [points[0], points[1], points[3]] == pytest.approx([10, 8.167, 5.5], abs=0.01)


def test_the_second_stage_goes_by_parity_and_epidural():
    rng = np.random.default_rng(0)
    exams = []
    births = []
    true = {True: [], False: []}
    for birth in range(120):
        epidural = birth % 2 == 0
        minutes = round(60 * rng.lognormal(0 if epidural else -1, 0.5))
        true[epidural].append(minutes / 60)
        exams += [{"birth": birth, "hours": 0, "dilation": 5}, {"birth": birth, "hours": 4, "dilation": 10}]
        times = {"epidural_time": 1 if epidural else None, "delivery_time": 4 + minutes / 60}
        births.append({"birth": birth, "parity": 2 + birth % 3, "delivery_mode": "vaginal", **times})
    result = labor.curves(exams, births=births)
    for epidural, step, zhang in ((True, "with", 1.6), (False, "without", 1.1)):
        row = row_of(result, f"second stage, {step} epidural", parity="2+")
        assert row["median_h"] == pytest.approx(np.exp(np.log(true[epidural]).mean()), abs=0.002)
        assert (row["n"], row["zhang_p95_h"]) == (60, zhang)
    row = row_of(result, "7 to 8 cm", parity="2+")
    assert row["median_h"] is None and row["reason"].startswith("not identified")


def test_every_birth_is_accounted_for(cohort):
    rows = labor.curves(cohort.exams, births=cohort.births).cohort
    left_out = {row["reason"]: row["births"] for row in rows if row["status"] == "left out"}
    vaginal = [birth for birth in cohort.birth_rows if birth.delivery_mode == "vaginal"]
    assert left_out["caesarean"] == 400 - len(vaginal)
    assert rows[-1]["births"] == sum(birth.gestational_age >= 37 and not birth.induced for birth in vaginal)
    assert rows[0]["births"] == rows[-1]["births"] + sum(left_out.values()) == 400
    kept = labor.curves(cohort.exams, births=cohort.births, skip_rules="spontaneous,gestational_age")
    assert kept.cohort[-1]["births"] == len(vaginal)


def test_without_a_births_table_every_row_says_that_caesareans_are_in(cohort):
    result = labor.curves(cohort.exams)
    warning = "caesareans could not be left out: there is no births table"
    assert all(warning in row["caution"] for row in result.rows + result.curves)
    assert result.cohort[1]["note"] == warning
    assert {(row["parity"], row["zhang_median_h"]) for row in result.rows} == {("unknown", None)}


def test_not_nulliparous_is_not_taken_for_parity_1(cohort):
    births = [{"birth": birth.birth, "nulliparous": birth.parity == 0} for birth in cohort.birth_rows]
    assert {row["parity"] for row in labor.curves(cohort.exams, births=iter(births)).rows} == {"0", "1+"}


def test_by_induction_keeps_the_induced_and_compares_them(cohort):
    result = labor.curves(cohort.exams, births=cohort.births, by="induced")
    spontaneous, induced = (row_of(result, "5 to 6 cm", group=group) for group in ("no", "yes"))
    assert induced["versus"] == "no"
    assert induced["median_ratio"] == pytest.approx(induced["median_h"] / spontaneous["median_h"], rel=0.01)


def test_by_numbers_text_and_a_flowsheets_measure():
    exams = [{"birth": birth, "hours": 0, "dilation": 4} for birth in range(41)]
    sites = ["North"] * 10 + ["north"] * 10 + ["South"] * 19 + ["Mrs Doe's home", None]
    births = [{"birth": birth, "BMI": 20 + birth / 2, "site": site} for birth, site in enumerate(sites)]
    quartiles = {"under 25": 10, "25 to under 30": 10, "30 to under 35": 10, "35 or more": 11}
    assert sizes(labor.curves(exams, births=births, by="bmi")) == quartiles
    by_site = {"North": 20, "South": 19, "(others)": 1, "(not recorded)": 1}
    assert sizes(labor.curves(exams, births=births, by="site")) == by_site
    flowsheet = [{"birth": birth, "hours": 0, "measure": "dilation", "value": 4} for birth in range(41)]
    flowsheet += [{"birth": birth, "hours": 0, "measure": "Site", "value": site} for birth, site in enumerate(sites)]
    assert sizes(labor.curves(flowsheet, by="site")) == by_site
    for by, message in (("birth", "in common"), ("height", "no such column")):
        with pytest.raises(CervikitError, match=message):
            labor.curves(exams, by=by)
    assert labor.curves(exams).rows[1]["reason"] == "too few labors: 0, of 20 needed"


def test_the_command_names_no_birth_but_in_its_problems(tmp_path):
    cohort = labor.simulate(120, tmp_path)
    exams = tmp_path / "exams.csv"
    exams.write_text(exams.read_text().replace("sim0", "Doe") + "Doe0001,2020-01-01 00:00,ask Doe\n")
    wards = ("<b>$x$ & y", "_east")
    lines = [f"Doe{index + 1:04},{wards[index % 2]},0" for index in range(len(cohort.birth_rows))]
    (tmp_path / "births.csv").write_text("\n".join(["birth,ward,parity", *lines]))
    out = tmp_path / "out"
    arguments = [exams, "--births", tmp_path / "births.csv", "--by", "ward", "--out", out, "--skip-invalid"]
    assert cli_in_process("labor", "curves", *arguments).returncode == 0
    naming = [path.name for path in out.rglob("*.*") if path.suffix != ".png" and b"Doe" in path.read_bytes()]
    assert naming == ["problems.csv"]
    assert {row["group"] for row in rows_of(out / "durations.csv")} == {"(all)", *wards}
    assert "<b>$" not in (out / "report.html").read_text()
    for name in ("durations", "curves"):
        assert set(wards) <= set(ElementTree.parse(out / f"plots/{name}.svg").getroot().itertext())
    with pytest.raises(CervikitError, match="--skip-invalid"):
        labor.curves(exams)
