from datetime import datetime
from math import isnan

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervikit import CervikitError
from cervikit.labor import Charting
from cervikit.labor.birth import RANGES
from cervikit.labor.cohort.inclusion import select
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.cohort.preprocessing import preprocess
from cervikit.labor.reading import values
from cervikit.labor.reading.delivery_mode import is_vaginal
from cervikit.labor.reading.times import Clock

HEADER = "birth,time,dilation,effacement,station\n"
CLEAN = [(0, 3, 50, -2), (2.5, 4.5, 80, -1), (5, 10, 100, 1)]


def read(tmp_path, text, births=None, **options):
    (tmp_path / "exams.csv").write_text(text)
    (tmp_path / "births.csv").write_text(births or "")
    return read_export(tmp_path / "exams.csv", births and tmp_path / "births.csv", charting=Charting(**options))


def exams_of(export):
    export.check("")
    exams = export.births[0].exams
    return [(round(exam.hours - exams[0].hours, 6), exam.dilation, exam.effacement, exam.station) for exam in exams]


def at(*times):
    return HEADER + "".join(f'a,"{time}",{d},{e},{s}\n' for time, (_, d, e, s) in zip(times, CLEAN, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        at(0, 2.5, 5),
        "Ward 4\n\nSTATION;Effacement (%);Dilation (cm);Time;Birth ID\n"
        "+1;complete;Complete;5;a\n;;;;\n-2;50%;3 cm;0;a\n−1;80 %;4-5;2,5;a\n",
        HEADER + "a,0,3,0.5,-2\na,2.5,4 – 5 cm,0.8,-1/5\na,5,10,1,+1/5\n",
        HEADER + "a,0,3,50,-2\na,0,3,50,-2\n" + HEADER + "a,2.5,4-May,0.8,-2 to 0\na,5,fully,100,1\n",
        "birth,time (min),dilation,effacement,station\na,0,3,50,-2\na,150,4.5,80,-1\na,300,10,100,1\n",
        "birth,hours,dilation,effacement,station\na,0:00,3,50,-2\na,2:30,4.5,80,-1\na,5:00,10,100,1\n",
        "birth,date,time,dilation,effacement,station\n"
        "a,2026-03-01,22:00,3,50,-2\na,2026-03-02,0:30,4.5,80,-1\na,2026-03-02,3:00 am,10,100,1\n",
        at("2026-12-31 22:00", "2027-01-01T00:30:00", "1 Jan 2027 3:00 AM"),
        at("12/03/2026 22:00", "13/03/2026 00:30", "13.03.26 03:00"),
        at("3/12/2026 10:00 PM", "3/13/2026 12:30 AM", "3/13/2026 0300"),
        at("2026-10-25 00:00+02:00", "2026-10-25 02:30+02:00", "2026-10-25 04:00 UTC+1"),
        at("2026-11-01 00:00 EDT", "2026-11-01 01:30 EST", "2026-11-01T09:00Z"),
    ],
)
def test_tables_as_charts_export_them(tmp_path, text):
    assert exams_of(read(tmp_path, text)) == CLEAN


def test_excel_parquet_and_data_frames(tmp_path):
    times = [datetime(2026, 3, 1, 21, 30), datetime(2026, 3, 2), datetime(2026, 3, 2, 2, 30)]
    book = openpyxl.Workbook()
    book.active.append(HEADER.strip().split(","))
    for time, row in zip(times, [(3, 0.5, -2), (datetime(2026, 4, 5), 0.8, -1), (10, 1, 1)], strict=True):
        book.active.append([7, time, *row])
    book.save(tmp_path / "exams.xlsx")
    frame = pd.DataFrame(CLEAN, columns=HEADER.strip().split(",")[1:]).assign(birth=7, time=times)
    frame.to_parquet(tmp_path / "exams.parquet")
    durations = frame.assign(time=frame.time - times[0]).set_index("birth")
    for table in (tmp_path / "exams.xlsx", tmp_path / "exams.parquet", frame, durations):
        assert exams_of(read_export(table)) == CLEAN


def test_a_flowsheet_with_a_mapping_events_and_a_conflict(tmp_path):
    rows = [
        "0,SVE,3",
        "0,Effacement,50",
        "0.01,Station,-2",
        "1,Epidural,yes",
        "1,Pulse,80",
        "2,SVE,5",
        "2,SVE,6",
        "2,Station,0",
    ]
    export = read(
        tmp_path,
        "CSN,time,measure,value\n" + "".join(f"a,{row}\n" for row in rows),
        columns={"birth": "csn", "dilation": "SVE"},
    )
    first, second = export.births[0].exams
    assert (first.hours, first.dilation, first.effacement, first.station) == (0, 3, 50, -2)
    assert isnan(first.epidural)
    assert isnan(second.dilation) and (second.station, second.epidural) == (0, 1)
    assert "rows 7 and 8 conflict: dilation is 5 and 6" in str(export.problems[0]) and "Pulse" in export.notes[0]


def test_a_zone_mends_a_clock_change_and_its_absence_is_noted(tmp_path):
    text = at("2026-03-29 00:00", "2026-03-29 03:30", "2026-03-29 06:00")
    assert exams_of(read(tmp_path, text, timezone="Europe/Paris")) == CLEAN
    assert "--timezone" in read(tmp_path, text).notes[0]
    with pytest.raises(CervikitError, match=r"row 3.*twice or never"):
        exams_of(read(tmp_path, text.replace("03:30", "02:30"), timezone="Europe/Paris"))


def test_day_and_month_are_not_guessed(tmp_path):
    text = at("03/04/2026 22:00", "04/04/2026 00:30", "04/04/2026 03:00")
    with pytest.raises(CervikitError, match=r"exams\.csv.*ambiguous.*--date-order"):
        read(tmp_path, text)
    assert exams_of(read(tmp_path, text, date_order="dmy")) == CLEAN


@pytest.mark.parametrize(
    ("cell", "scale", "value"),
    [
        ("-1/3", "fifths", -1.67),
        ("+3/3", "fifths", 5),
        ("-1", "thirds", -1.67),
        ("-1/5", "thirds", -1),
        ("-2/-1", "fifths", -1.5),
    ],
)
def test_stations_are_in_fifths(cell, scale, value):
    assert values.Habits(scale).station_in_fifths(cell) == value


def test_words():
    assert [values.dilation(word) for word in ("Closed", "finger tip", "COMPLETE")] == [0, 0.5, 10]
    assert [
        is_vaginal(word) for word in ("Vaginal, Vacuum", "C-Section", "caesarean after failed forceps", "VBAC")
    ] == [1, 0, 0, 1]
    assert [round(values.weeks(text), 2) for text in ("34+6", "34w6d", "244", "34 6/7")] == [34.86] * 4


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,1,11,50,0", "dilation '11' is outside 0 to 10"),
        ("a,1,45387,50,0", "outside"),
        ("a,1,2026-05-07,50,0", "is a date"),
        ("a,1,2-9,50,0", "could not be understood"),
        ("a,1,4,120,0", "effacement '120'"),
        ("a,1,4,1,0", "1% or 100%"),
        ("a,1,4,50,3/5", "abdominal"),
        ("a,1,4,50,-0.333333333", "fraction"),
        ("a,1,4,50,03-Jan", "is a date"),
        ("a,,4,50,0", "time is empty"),
        ("a,23:30,4,50,0", "lacks a full date"),
        ("a,2026-03-01,4,50,0", "time of day"),
        ("a,46100.5,4,50,0", "too large"),
        ("a,2026-03-01 10:00,4,50,0", "both timestamps and elapsed"),
        ("a,9000,4,50,0", "two deliveries"),
    ],
)
def test_a_bad_row_is_named_and_costs_only_its_birth(tmp_path, row, message):
    export = read(tmp_path, f"{HEADER}a,0,3,50,-2\n{row}\nb,0,3,50,-2\n")
    assert [birth.id for birth in export.births] == ["b"]
    with pytest.raises(CervikitError, match=rf"exams\.csv, row 3: .*{message}"):
        export.check("")


def test_two_deliveries_whose_hours_both_start_at_zero(tmp_path):
    assert "two deliveries" in str(read(tmp_path, at(0, 2.5, 5) + "a,0,3,50,-2\na,6,5,80,-1\n").problems[0])


def test_a_count_must_be_cumulative(tmp_path):
    assert "row 4: contractions fall" in str(
        read(tmp_path, "birth,time,dilation,contractions\na,0,3,0\na,1,4,4\na,2,5,3\n").problems[0]
    )


@given(st.text("0123456789+-/.,: %cmtoTZ", max_size=20) | st.text(max_size=8))
def test_any_cell_is_read_within_range_or_refused(text):
    for name, parser in values.Habits().parsers().items():
        try:
            value = parser(text)
        except ValueError:
            continue
        assert RANGES[name][0] <= value <= RANGES[name][1]


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M", "%d.%m.%y %I:%M %p", "%b %d, %Y %H:%M", "%Y/%m/%d %H:%M"]),
)
def test_every_spelling_of_a_time_is_the_same_moment(when, spelling):
    assert Clock("dmy").read(when.strftime(spelling)) == Clock().read(when.isoformat(timespec="minutes"))


def test_events_come_from_the_births_table_only_as_times(tmp_path):
    exams = read(tmp_path, at(0, 2.5, 5), "birth,epidural,ROM time,induced\na,2.5,,yes\n").births[0].exams
    assert [(exam.epidural, exam.ruptured, exam.induced) for exam in exams] == [(0, 0, 1), (1, 0, 1), (1, 0, 1)]
    export = read(tmp_path, at(0, 2.5, 5), "birth,epidural\na,yes\n")
    assert isnan(export.births[0].exams[0].epidural) and "has no times" in export.notes[0]


def test_each_inclusion_rule_is_counted(tmp_path):
    births = [
        "a,39,0,SVD,9,",
        "b,34+6,0,SVD,9,",
        "c,39,1,SVD,9,",
        "d,39,0,Cesarean,9,",
        "e,39,0,SVD,6,no",
        "f,39,0,SVD,9,yes",
        "g,39,0,SVD,,",
    ]
    exams = HEADER + "".join(f"{name},0,3,50,-2\n{name},2,6,80,0\n" for name in "abcdefgh")
    cohort = select(read(tmp_path, exams, "birth,GA,parity,mode,apgar5,NICU\n" + "\n".join(births)), preselected=False)
    assert [birth.id for birth in cohort.births + cohort.caesareans] == ["a", "d"]
    broken = (
        "gestational_age",
        "nulliparous",
        "vaginal",
        "apgar_5",
        "newborn_icu",
        "apgar_5 unknown",
        "not in the births table",
    )
    assert {name: count for name, count in cohort.removed.items() if count} == dict.fromkeys(broken, 1)
    assert set(cohort.not_applied) == {
        "live_birth",
        "singleton",
        "vertex",
        "shoulder_dystocia",
        "maternal_icu",
        "pressure",
    }
    with pytest.raises(CervikitError, match="caesareans for arrest"):
        select(read(tmp_path, exams, "birth,parity\na,0\n"), preselected=False)


def test_the_papers_preprocessing(tmp_path):
    rows = [
        "0,1,20,-3,0",
        "10,3,50,-2,100",
        "10.05,3,50,-2,101",
        "12,2,50,-2,130",
        "14,,70,-1,160",
        "18,7,90,0,220",
        "25,10,,1,300",
    ]
    export = read(tmp_path, HEADER.strip() + ",contractions\n" + "".join(f"a,{row}\n" for row in rows))
    (birth,), counts = preprocess(export.births)
    assert set(counts.values()) == {1}
    assert [(exam.hours, exam.dilation) for exam in birth.exams] == [(10, 3), (14, 5), (18, 7)]
    from cervikit.labor.models.design import design_of

    design = design_of([birth])
    assert (design.column("hours").tolist(), design.column("contractions").tolist()) == ([4, 8], [60, 120])
