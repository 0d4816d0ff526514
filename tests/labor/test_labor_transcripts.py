"""A birth that is taken out of its tables to be edited gives the numbers that it gave in them."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from messy_flowsheet import ANSWERS, write_export

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.commands.follow import follow, saved_tables, transcripts
from cervikit.labor.prediction.rows import HOW_OFTEN_SLOW, Prediction
from cervikit.labor.reading.clock_changes import may_span_clock_change
from cervikit.labor.reading.times import EPOCH
from cervikit.labor.reading.transcript import Transcript

MODEL = labor.Model("example")
PARIS = labor.Charting(timezone="Europe/Paris")


def numbers(rows):
    return [{name: value for name, value in row.view().items() if name != "time"} for row in rows]


def taken_out(exams, births=None, charting=None):
    export = read_export(exams, births, None, charting, with_hindsight=False, keep_rows=True)
    return transcripts(export, [birth.id for birth in export.births] + sorted(export.invalid))


def assert_same_results(exams, births, charting, folder):
    """On its own, and again once it is saved and read back with no option."""
    predicted = labor.predict(exams, model=MODEL, births=births, charting=charting)
    judged = labor.guidelines(exams, births=births, charting=charting)
    zone = labor.Charting(timezone=charting and charting.timezone)
    for transcript in taken_out(exams, births, charting):
        expected = [
            numbers(row for row in rows if row.birth == transcript.birth)
            for rows in (predicted.predictions, predicted.forecast_rows, judged.exams, judged.step_rows)
        ]
        alone = follow(transcript, MODEL, zone)
        found = (alone.predictions[1:], alone.forecasts, alone.assessment.exams, alone.assessment.steps)
        assert list(map(numbers, found)) == expected

        saved = saved_tables(transcript, MODEL, zone)
        (folder / "saved.csv").write_text(saved.exams)
        (folder / "saved-birth.csv").write_text(saved.births or "")
        tables = {"exams": folder / "saved.csv", "births": saved.births and folder / "saved-birth.csv"}
        again, judged_again = labor.predict(**tables, model=MODEL), labor.guidelines(**tables)
        found = (again.predictions, again.forecast_rows, judged_again.exams, judged_again.step_rows)
        assert list(map(numbers, found)) == expected


def test_simulated_births(tmp_path):
    cohort = labor.simulate(12, arrested=0.4, parous=0.4, seed=5)
    assert_same_results(cohort.exams, cohort.births, PARIS, tmp_path)


def test_a_hospitals_flowsheet_with_its_mapping(tmp_path):
    write_export(tmp_path, 9)
    headings = {
        **{"PAT_ENC_CSN_ID": "birth", "CSN": "birth", "FLO_MEAS_NAME": "measure", "MEAS_VALUE": "value"},
        **{"OB Effacement": "effacement", "OB Fetal Station": "station", "Membrane Status": "ruptured"},
        **{"Uterine Work": "montevideo_units", "Outcome": "delivery_mode", "Delivery DTTM": "delivery_time"},
        "Gest Age": "gestational_age",
    }
    mapping = [{"kind": "heading", "text": text, "means": means} for text, means in headings.items()]
    mapping += [
        {"kind": "value", "under": under, "text": text, "means": means}
        for text, means in ANSWERS.items()
        for under in ("dilation", "station", "ruptured", "delivery_mode")
    ]
    charting = labor.Charting(mapping=mapping, date_order="mdy")
    assert_same_results(tmp_path / "flowsheet.csv", tmp_path / "deliveries.csv", charting, tmp_path)


@pytest.mark.parametrize(
    ("exams", "births"),
    [
        (
            "birth,minutes,dilation,effacement,Station (-3 to +3)\na,0,4,1,-1\na,140,6,1,-2 to -1\nb,0,3,0.5,0",
            "birth,nulliparous,epidural_time (min)\na,no,70\nb,yes,",
        ),
        (
            "birth,time,dilation,oxytocin,montevideo_units,ruptured\n"
            "a,0,6,1,210,y\na,1,,off,,\na,2,,1,180-220,\na,8,6,1,>200,\nb,0,5,12,,\nb,3,,,,",
            None,
        ),
        ("time,dilation,parity\n03:15,10,G2P1\n23:30,8,\n20:00,5,", "pushing_time,delivery_time\n03:30,06:00"),
        (
            "birth,time,dilation\na,2026-03-28 22:00 CET,6\na,2026-03-29T03:30+02:00,6\na,2026-03-29T09:00+02:00,10",
            "birth,pushing_time,delivery_time,rupture_time\na,2026-03-29T07:30Z,unknown,2026-03-28 23:00 CET",
        ),
        ("birth,time,dilation,parity\na,0,4,10\na,0,5,10\na,20,6,\na,40,7,\nb,0,4,1\nb,1,5,1\nb,2,6,1\nb,3,7,1", None),
    ],
    ids=["thirds and fractions", "rates between exams", "clock times, newest first", "offsets", "a conflict"],
)
def test_cells_whose_meaning_rests_on_their_table(exams, births, tmp_path):
    (tmp_path / "exams.csv").write_text(exams)
    (tmp_path / "births.csv").write_text(births or "")
    assert_same_results(tmp_path / "exams.csv", births and tmp_path / "births.csv", None, tmp_path)


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ("birth,time,dilation,effacement\na,0,4,80\nb,0,4,1", "exam 1: effacement '1 ?'"),
        ("birth,time,dilation,contractions\na,0,4,0\nb,0,4,9\nb,1,5,3", "exam 2: contractions '3 ?'"),
        ("birth,time,dilation,parity\na,0,4,\nb,0,4,10", "parity '10 ?'"),
        ("birth,date,time,AM/PM,dilation\na,2026-05-01,8:00,PM,4\nb,2026-05-01,9:00,,4", "exam 1: time '2026-05-01 09"),
        ("birth,time,dilation\na,0,4\nb,soon,4", "exam 1: time 'soon ?'"),
        ("birth,time,dilation\na,0,4\nb,0,4\nb,,16", "exam 2: dilation '16 ?'"),
    ],
)
def test_a_problem_is_not_lost_with_the_rest_of_its_table(table, cell, tmp_path):
    (tmp_path / "exams.csv").write_text(table)
    _, left_out = taken_out(tmp_path / "exams.csv")
    with pytest.raises(CervikitError, match="is in doubt") as refusal:
        follow(left_out, None, labor.Charting())
    assert str(refusal.value).startswith(cell)


def typed(*times, **details):
    return Transcript("a", 0, [{"time": time, "dilation": "10"} for time in times], details)


@pytest.mark.parametrize(
    ("times", "charting", "last"),
    [
        (("2026-05-01 20:00", "22:30"), None, "2026-05-01 22:30"),
        (("31/12/2026 20:00", "2330", "1:15 am"), None, "2027-01-01 01:15"),
        (("2026-05-01T20:00+02:00", "00:10"), None, "2026-05-02 00:10+02:00"),
        (("2026-03-28T22:00Z", "04:00"), PARIS, "2026-03-29 04:00"),
    ],
)
def test_a_time_of_day_takes_its_date_from_the_exam_above(times, charting, last):
    assert follow(typed(*times), None, charting or labor.Charting()).predictions[-1].time == last


@pytest.mark.parametrize(
    ("times", "charting", "reason"),
    [
        (("2026-05-01 11:00", "1:00"), None, "could be before or after"),
        (("2026-05-01 01:00", "23:00"), None, "could be before or after"),
        (("9999-12-31 23:00",), PARIS, "for no date"),
        (("20:00", "2026-05-01 22:00"), None, "has no date"),
        (("2026-03-28T22:00+01:00", "04:00"), None, "change of the clocks"),
        (("2026-10-24 23:00", "02:30"), PARIS, "came twice or never"),
    ],
)
def test_a_time_of_day_whose_date_is_in_doubt_is_refused(times, charting, reason):
    with pytest.raises(CervikitError, match=reason):
        follow(typed(*times), None, charting or labor.Charting())


@pytest.mark.parametrize(
    ("first", "last", "is_in_doubt"),
    [
        ("2026-03-28 21:15", "2026-03-29 02:30", True),  # London's clocks go forward at 01:00
        ("2026-10-24 22:00", "2026-10-25 01:30", True),  # and show 01:30 twice
        ("2026-10-24 22:00", "2026-10-25 02:30", True),
        ("2026-03-29 03:00", "2026-03-29 08:00", True),  # Helsinki's go forward at 03:00
        ("2026-09-26 22:00", "2026-09-27 04:00", True),  # Auckland's
        ("2026-03-28 18:00", "2026-03-29 00:30", False),
        ("2026-10-25 04:30", "2026-10-25 09:00", False),
    ],
)
def test_a_change_of_the_clocks_is_suspected_at_each_zones_own_hour(first, last, is_in_doubt):
    hours = [(datetime.fromisoformat(text) - EPOCH) / timedelta(hours=1) for text in (first, last)]
    assert may_span_clock_change(*hours) == is_in_doubt


def test_an_events_time_of_day_is_placed_near_the_exams():
    pushed = typed("2026-05-01 22:00", pushing_time="22:30", delivery_time="01:45")
    assert follow(pushed, None, labor.Charting()).assessment.alerts == ["3.2 h of pushing; WHO's limit is 3 h"]
    with pytest.raises(CervikitError, match="more than one day"):
        follow(replace(pushed, details={"rupture_time": "09:00"}), None, labor.Charting())


def test_a_labor_that_cannot_be_read_is_saved_as_it_was_typed():
    saved = saved_tables(Transcript("=a", None, [{"time": "soon", "dilation": "16"}], {}), None, labor.Charting())
    assert saved.exams.splitlines() == ["birth,time,dilation", "'=a,soon,16"]


def test_slow_is_put_in_words_that_tell_hours_from_percentiles():
    row = Prediction(birth="a", time=0, slow_progress=True, stall_percentile=4.96, hours_without_progress=7)
    assert row.slow_text == "Slow: no progress for 7 h is at percentile 4.9"
    assert "since the last exam is at percentile 4.9" in replace(row, hours_without_progress=0).slow_text


def test_the_captions_give_the_rate_at_which_normal_labors_are_marked_slow(tmp_path):
    cohort = labor.simulate(600, arrested=0, seed=2)
    result = labor.predict(cohort.exams, model=MODEL, births=cohort.births)
    slow_exams = [bool(row.slow_progress) for row in result.predictions]
    slow_births = [summary.slow_progress for summary in result.summaries]
    assert sum(slow_exams) / len(slow_exams) == pytest.approx(1 / 10, abs=0.02)
    assert sum(slow_births) / len(slow_births) == pytest.approx(1 / 5, abs=0.04)
    assert "1 exam in 10" in HOW_OFTEN_SLOW and "1 labor in 5" in HOW_OFTEN_SLOW

    labor.predict(cohort.exams[:3], tmp_path, model=MODEL)
    for path in (tmp_path / "report.html", *tmp_path.glob("charts/*.svg")):
        assert HOW_OFTEN_SLOW in path.read_text() and "5% of exams" not in path.read_text()
