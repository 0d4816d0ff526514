"""Times are read rightly or refused by name, and the time rules count what was charted."""

import random

import pytest

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export


def table(header, *rows):
    return [{"birth": "a"} | dict(zip(header.split("|"), row.split("|"), strict=True)) for row in rows]


def timed(heading, times, dilations=(4, 5, 6, 7)):
    return table(f"{heading}|dilation", *(f"{time}|{cm}" for time, cm in zip(times, dilations, strict=False)))


def hours_of(exams, **options):
    export = read_export(exams, charting=options)
    export.check("")
    (birth,) = export.births
    return [round(exam.hours - birth.exams[0].hours, 3) for exam in birth.exams]


@pytest.mark.parametrize("heading", ["hour", "hours", "time", "Hour (0-23)", "Time (h)"])
@pytest.mark.parametrize(
    "times",
    [
        ("20:00", "23:00", "02:00"),
        ("20", "23", "2"),
        ("2000", "2300", "200"),
        ("20.00", "23.00", "02.00"),
        ("8 PM", "11 PM", "2 AM"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_date_beside_the_time_of_day(heading, times, order):
    days = ("2026-03-14", "2026-03-14", "2026-03-15")
    rows = [f"{day}|{time}|{cm}" for day, time, cm in zip(days, times, (4, 5, 6), strict=True)]
    assert hours_of(table(f"date|{heading}|dilation", *rows[::order])) == [0, 3, 6]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("date|hours", "2026-03-14|0", "2026-03-15|6.5"),
        ("date|time", "2026-03-14|0", "2026-03-15|6.5"),
        ("date|elapsed hours", "2026-03-14|1", "2026-03-15|7.5"),
        ("date|hour|minute", "2026-03-14|20|0", "2026-03-15|2|30"),
        ("hours|minutes", "0|0", "6|30"),
        ("hours|minutes", "0|0", "6.5|390"),
        ("date|time|hours", "2026-03-14|20:00|0", "2026-03-15|02:30|6.5"),
        ("date|time", "14MAR2026:00:00:00|20:00:00.000000", "15MAR2026:00:00:00|2:30:00"),
        ("date|time", "2026-03-14|1899-12-30 20:00:00", "2026-03-15|1899-12-30 02:30:00"),
        ("date|time", "2026-03-14|14.03.2026 20:00", "2026-03-14|15 Mar 2026 02:30"),
        ("Date (dd/mm/yyyy)|Time (hh:mm)", "03/04/2026|20:00", "04/04/2026|02:30"),
        ("time", "14MAR2026:20:00:00", "15MAR26:02:30:00.000"),
        ("time", "14-MAR-26 08.00.00.000000000 PM", "15-MAR-26 02.30.00.000000000 AM"),
        ("time", "14-MAR-26 08.00.00.000000 PM +01:00", "15-MAR-2026 01.30.00 AM EUROPE/LONDON"),
        ("time", "2026-03-14-20.00.00.000000", "15.03.2026 02.30"),
    ],
)
def test_six_and_a_half_hours(header, first, second):
    assert hours_of(table(f"{header}|dilation", f"{first}|4", f"{second}|6")) == [0, 6.5]


def dated(heading, *rows):
    """Rows such as `14 830`: the day in March, and the time."""
    cells = [row.split(" ", 1) for row in rows]
    return table(f"date|{heading}|dilation", *(f"2026-03-{day}|{time}|6" for day, time in cells))


@pytest.mark.parametrize("heading", ["time", "hour"])
@pytest.mark.parametrize(
    ("rows", "hours"),
    [
        (("14 1945", "14 2230", "15 15"), [0, 2.75, 4.5]),
        (("14 2230", "15 5", "15 45"), [0, 1.583, 2.25]),
        (("14 800.0", "14 830.0"), [0, 0.5]),
        (("14 0.333333", "14 0.625"), [0, 7]),
        (("14 0.916667", "15 0.104167"), [0, 4.5]),
        (("14 8.50", "14 11.45"), [0, 2.917]),
        (("14 8.5", "14 11.75"), [0, 3.25]),
        (("14 1899-12-30 22:00:00", "15 1899-12-30 02:30:00"), [0, 4.5]),
        (("14 0", "14 20", "15 2"), [0, 20, 26]),
        (("14 20.5", "15 26.25"), [0, 5.75]),
    ],
)
def test_numbers_beside_a_date_are_read_as_their_column_writes_them(heading, rows, hours):
    assert hours_of(dated(heading, *rows)) == hours


@pytest.mark.parametrize(
    ("heading", "rows"),
    [
        ("time", ("14 8.5", "14 11.45")),
        ("time", ("14 8", "14 10", "14 1230")),
        ("time", ("14 0800", "14 10", "14 1230")),
        ("time", ("14 1.5", "15 7.5")),
        ("hour", ("14 1.3", "15 6.85")),
        ("time", ("14 0", "14 45")),
        ("time", ("14 0", "14 0.333333")),
        ("time", ("14 1185", "14 1350")),
        ("hours", ("14 8.30", "14 11.45")),
        ("hours", ("14 0.333333", "14 0.625")),
    ],
)
def test_numbers_beside_a_date_that_have_two_readings_are_refused(heading, rows):
    with pytest.raises(CervikitError, match="write times of day as 08:30"):
        hours_of(dated(heading, *rows))


def test_elapsed_hours_are_read_where_the_dates_bear_them_out():
    rows = [row | {"birth": birth} for birth in "abc" for row in dated("time", "14 1.5", "15 7.25")]
    assert [[exam.hours for exam in birth.exams] for birth in read_export(rows).births] == [[1.5, 7.25]] * 3


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("date|time|AM/PM", "2026-03-14|2:00|AM", "2026-03-14|3:00|PM"),
        ("date|hour|AM/PM", "2026-03-14|11|a", "2026-03-15|12|a"),
        ("date|time|AM/PM", "2026-03-14|200|AM", "2026-03-14|1500|PM"),
        ("time|am_pm", "3/14/2026 2:00|a.m.", "3/14/2026 3:00|p.m."),
    ],
)
def test_am_and_pm_in_a_column_of_their_own(header, first, second):
    assert hours_of(table(f"{header}|dilation", f"{first}|4", f"{second}|6")) == [0, 13]


def test_a_time_that_lacks_its_am_or_pm_is_refused():
    with pytest.raises(CervikitError, match=r"row 3: .* needs AM or PM"):
        hours_of(table("date|time|AM/PM|dilation", "2026-03-14|2:00|AM|4", "2026-03-14|3:00||6"))


@pytest.mark.parametrize(
    ("first", "second", "zone"),
    [
        ("03/14/2026 22:00 EDT", "03/15/2026 02:30 EDT", "America/New_York"),
        ("03/14/2026 10:00 PM EDT", "2026-03-15T06:30Z", None),
        ("14/03/2026 22:00 AEDT", "15/03/2026 02:30", "Australia/Sydney"),
        ("2026-03-14 22:00 CST", "2026-03-15 02:30", "Asia/Shanghai"),
        ("03/14/26 1930", "03/14/26 2400", None),
        ("202603142200", "20260315023000", None),
        ("202603142200-0500", "20260315073000+0000", None),
    ],
)
def test_timestamps_as_record_systems_write_them(first, second, zone):
    assert hours_of(timed("time", (first, second)), timezone=zone) == [0, 4.5]


def test_hours_beside_a_date_that_could_be_either_are_refused():
    with pytest.raises(CervikitError, match="hours could be the time of day or elapsed"):
        hours_of(table("date|hours|dilation", "2026-03-14|8|4", "2026-03-15|10|6"))


@pytest.mark.parametrize("thousand", ["1,080", "1.080", "1 080", "1,080.0"])
@pytest.mark.parametrize("order", [1, -1])
def test_thousands_of_minutes(thousand, order):
    assert hours_of(timed("minutes", (0, 480, 900, thousand))[::order]) == [0, 8, 15, 18]


def test_decimal_commas_with_three_digits_stay_decimals():
    assert hours_of(timed("hours", (0, "1,250", 3))) == [0, 1.25, 3]
    assert hours_of(timed("minutes", (0, "90,000", 180))) == [0, 1.5, 3]


def test_thousands_of_contractions():
    (birth,) = read_export(table("hours|dilation|contractions", "0|2|0", "12|4|400", "30|8|1,080")).births
    assert [exam.contractions for exam in birth.exams] == [0, 400, 1080]


@pytest.mark.parametrize(
    ("heading", "times", "dilations"),
    [
        ("time", ("02.00", "20.00", "23.00"), (6, 4, 5)),
        ("time", (20, 23, 2), (4, 5, 6)),
        ("time", (2, 23, 20), (6, 5, 4)),
        ("time", (20, 23, 2), (6, 6, 6)),
        ("time", (2, 20, 23), (6, 4, 5)),
        ("time", ("2026-03-14 02:00", "2026-03-14 20:00", "2026-03-14 23:00"), (6, 4, 5)),
        ("time", (22, 0, 2), (5, 5, 6)),
        ("time", (9, 11, 1), (4, 5, 6)),
        ("time", ("11:00", "1:00"), (4, 5)),
        ("time", ("20:00", "23:00", "21:00"), (4, 6, 5)),
        ("time", ("02:00", "20:00"), (6, 6)),
        ("time", (800, 830, 850), (6, 6, 7)),
        ("time", (1400, 1405), (6, 7)),
        ("time", ("800.0", "830.0"), (6, 7)),
        ("time", ("14.30", "16.15", "19.45"), (4, 5, 6)),
        ("time", (0, 30, 60, 120), (6, 6, 6, 7)),
        ("time", (0.33, 0.42, 0.5), (4, 6, 8)),
        ("hours", (1400, 1430, 1450), (6, 6, 7)),
        ("hours", ("20:00", "23:00", "02:00"), (4, 5, 6)),
        ("hours", (10, 7, 3, 0), (3, 5, 8, 10)),
        ("minutes", (0, "1,080"), (4, 8)),
        ("time", ("2026-11-01 00:30", "2026-11-01 01:40", "2026-11-01 01:20"), (5, 6, 7)),
        ("time", ("2026-10-25 01:30", "2026-10-25 02:40", "2026-10-25 02:20"), (6, 6, 6)),
        ("time", ("2026-03-14 20:00", "2026-03-14 23:00", "2026-03-14 02:00"), (4, 5, 6)),
        ("time", ("2026-03-14 20:00", "2026-03-14 23:00", "2026-03-14 02:00"), (6, 6, 6)),
        ("time", ("2026-03-14 09:00", "2026-03-14 11:00", "2026-03-14 01:00"), (4, 5, 6)),
        ("time", ("2026-03-14 14:00", "2026-03-14 16:00", "2026-03-13 18:00"), (4, 6, 8)),
        ("time", ("2026-03-14 00:00:00", "2026-03-15 00:00:00"), (6, 6)),
    ],
)
def test_times_that_may_have_been_misread_are_refused_by_name(heading, times, dilations):
    with pytest.raises(CervikitError, match=rf"row \d: {heading} '"):
        hours_of(timed(heading, times, dilations))


@pytest.mark.parametrize(
    ("times", "dilations", "hours"),
    [
        (("20.00", "23.00", "02.00"), (4, 5, 6), [0, 3, 6]),
        (("0800", "0830", "0850"), (6, 6, 7), [0, 0.5, 0.833]),
        (("20:00", "23:30", "2:00"), (6, 6, 6), [0, 3.5, 6]),
        (("2:00", "23:30", "20:00"), (8, 6, 4), [0, 3.5, 6]),
        (("8 PM", "11:30 pm", "12:15 AM"), (4, 6, 8), [0, 3.5, 4.25]),
        (("2200", "0600", "1500", "0100"), (2, 3, 5, 9), [0, 8, 17, 27]),
        (("22:00", "01:00"), (6, 5), [0, 3]),
    ],
)
def test_one_labors_clock_times_roll_over_midnight(times, dilations, hours):
    rows = timed("time", times, dilations)
    assert hours_of(rows) == hours
    assert hours_of([{"time": row["time"], "dilation": row["dilation"]} for row in rows]) == hours
    with pytest.raises(CervikitError, match=r"row \d: time '"):
        hours_of(rows + [row | {"birth": "b"} for row in rows])


def test_a_flowsheet_that_is_sorted_by_measure_does_not_show_its_midnights():
    rows = ("20:00|dilation|4", "10:00|dilation|8", "20:00|station|-2", "10:00|station|0")
    for night in (rows, [row.replace("10:00", "08:00") for row in rows]):
        with pytest.raises(CervikitError, match="next day"):
            hours_of(table("time|measure|value", *night))


def test_events_beside_clock_times_are_placed_on_the_night_of_the_exams():
    exams = {"time": ["20:00", "23:00", "03:00"], "dilation": [4, 6, 10]}
    (birth,) = read_export(exams, [{"rupture_time": "18:30", "epidural_time": "00:30", "pushing_time": "03:15"}]).births
    assert (birth.facts.rupture_time, birth.facts.epidural_time, birth.facts.pushing_time) == (18.5, 24.5, 27.25)
    assert [(exam.time, exam.epidural) for exam in birth.exams] == [("20:00", 0), ("23:00", 0), ("03:00", 1)]
    assert "more than one day" in str(read_export(exams, [{"rupture_time": "11:00"}]).problems[0])


@pytest.mark.parametrize("dilations", [(4, 5, 6, 7), (6, 6, 6, 6), (4, 6, 5, 8)])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 2, 1, 3), (2, 0, 3, 1), (1, 2, 3, 0)])
@pytest.mark.parametrize(
    "times", [(0, 2, 4, 7), ("2026-03-14 20:00", "2026-03-14 22:00", "2026-03-15 00:00", "2026-03-15 03:00")]
)
def test_plain_times_are_read_in_any_order(times, order, dilations):
    rows = timed("time", times, dilations)
    assert hours_of([rows[index] for index in order]) == [0, 2, 4, 7]


@pytest.mark.parametrize("arrangement", ["newest first", "shuffled", "twice", "by dilation"])
def test_a_cohort_is_the_same_in_any_arrangement(arrangement):
    rows = labor.simulate(300, arrested=0.2).exams
    arranged = {
        "newest first": rows[::-1],
        "shuffled": random.Random(0).sample(rows, len(rows)),
        "twice": rows + rows,
        "by dilation": sorted(rows, key=lambda row: float(row["dilation"] or 0)),
    }[arrangement]
    assert labor.guidelines(arranged).rows == labor.guidelines(rows).rows


def test_an_event_beside_exams_in_minutes_needs_its_unit():
    exams = timed("minutes", (0, 120, 240))
    assert "could be in hours" in str(read_export(exams, table("epidural_time", "60")).problems[0])
    (birth,) = read_export(exams, table("Epidural time (min)", "60")).births
    assert [exam.epidural for exam in birth.exams] == [0, 1, 1]


@pytest.mark.parametrize(
    ("dilations", "verdict", "hours"),
    [
        (("6", "6-7", "6-7"), "alert", 7),
        (("6-7", "7", "7"), "alert", 4),
        (("5", "5-6", "6"), "no alert", 0),
        (("8", "9", "lip"), "alert", 4),
    ],
)
def test_whos_clock_runs_by_whole_centimetres(dilations, verdict, hours):
    row = labor.guidelines(timed("hours", (0, 3, 7), dilations)).rows[-1]
    assert (row["who"], row["hours_at_centimetre"]) == (verdict, hours)


@pytest.mark.parametrize(
    ("entries", "verdict"),
    [
        (("1.2|oxytocin|no", "3.8|oxytocin|yes", "4.2|oxytocin|no", "6.8|oxytocin|yes"), "no arrest"),
        (("0.5|oxytocin|yes", "3|oxytocin|yes", "5|oxytocin|no", "5.5|oxytocin|yes"), "no arrest"),
        (("3.8|oxytocin|yes", "6.8|oxytocin|yes"), "missing: oxytocin"),
        (("0.5|oxytocin|yes", "3|oxytocin|yes", "6|oxytocin|yes"), "arrest"),
        (("0.5|oxytocin|yes", "3|oxytocin|yes", "3|oxytocin|no", "6|oxytocin|yes"), "missing: oxytocin"),
        (("1|oxytocin|yes", "3|oxytocin|yes", "4|oxytocin|yes", "4|oxytocin|no", "6|oxytocin|y"), "missing: oxytocin"),
        (("1|oxytocin|yes", "2|oxytocin|unknown", "3|oxytocin|yes", "6|oxytocin|yes"), "missing: oxytocin"),
        (("0|oxytocin|no", "2|oxytocin|yes", "6|oxytocin|yes"), "no arrest"),
    ],
)
def test_acogs_oxytocin_is_followed_between_exams(entries, verdict):
    exams = [f"{hours}|{finding}" for hours in (1, 4, 7) for finding in ("dilation|6", "adequate|no", "ruptured|yes")]
    assert labor.guidelines(table("hours|measure|value", *exams, *entries)).rows[-1]["acog"] == verdict


def test_acogs_clocks_start_when_a_flowsheet_charts_them():
    rows = ("0|dilation|6", "0|adequate|no", "0.5|adequate|yes", "1|ruptured|yes", "5|dilation|6", "5|adequate|yes")
    assert labor.guidelines(table("hours|measure|value", *rows)).rows[-1]["acog"] == "arrest"


@pytest.mark.parametrize(
    ("first", "verdict"), [("yes", "arrest"), ("no", "missing: oxytocin"), ("", "missing: oxytocin")]
)
def test_one_yes_does_not_stand_for_the_gap_before_it(first, verdict):
    exams = table("hours|dilation|ruptured|adequate|oxytocin", f"0|6|yes|no|{first}", "6|6|yes|no|yes")
    assert labor.guidelines(exams).rows[-1]["acog"] == verdict


@pytest.mark.parametrize(
    ("clock", "dilations", "hours"),
    [(("23:00", "01:00"), (6, 6), 22), (("11:30", "01:30"), (6, 6), 10), (("20:30", "23:00", "02:00"), (7, 7, 6), 21)],
)
def test_a_forgotten_midnight_or_noon_is_not_sorted_into_a_stall(clock, dilations, hours):
    exams = timed("time", [f"2026-03-14 {time}" for time in clock], dilations)
    with pytest.raises(CervikitError, match="sort the rows by time"):
        hours_of(exams)
    assert hours_of(sorted(exams, key=lambda exam: exam["time"]))[-1] == hours


@pytest.mark.parametrize(("zone", "meant"), [("EST", "New_York"), ("mst", "Denver"), ("GMT", "London")])
def test_a_zone_that_would_hide_a_clock_change_is_refused(zone, meant):
    with pytest.raises(CervikitError, match=meant):
        hours_of(timed("time", ("2026-03-07 23:00", "2026-03-08 04:30")), timezone=zone)
