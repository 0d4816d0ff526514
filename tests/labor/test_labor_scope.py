"""What a model says of input that is unlike its cohort's, and of what its cohort can't tell."""

from dataclasses import replace

import pytest

from cervikit import CervikitError, labor
from cervikit.labor.cohort.loading import read_export
from cervikit.labor.prediction.chart import draw_chart

EXAMS = [{"birth": "a", "hours": hours, "sve": f"{cm}/80/-1"} for hours, cm in ((0, 4), (2, 5))]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Of any parity, charted in thirds and with a name in its words. Its caesareans have no delivery time."""
    cohort = labor.simulate(90, arrested=0.3, parous=0.5, seed=3)
    exams = [
        exam | {"station": round(exam["station"] * 3 / 5), "epidural": "Placed by Dr Patel" if exam["epidural"] else 0}
        for exam in cohort.exams
    ]
    births = [row | {"delivery_time": None} if row["delivery_mode"] == "caesarean" else row for row in cohort.births]
    mapping = [{"kind": "value", "under": "epidural", "text": "Placed by Dr Patel", "means": "yes"}]
    charting = labor.Charting(station="thirds", mapping=mapping)
    return labor.fit(exams, tmp_path_factory.mktemp("m"), births=births, charting=charting, skip_rules=["nulliparous"])


def test_an_ordinary_first_exam_is_within_the_forecasts_cohort():
    result = labor.predict(EXAMS, model="example")
    assert [row["outside_cohort"] for row in result.forecasts] == [None, None]
    assert not any("outside" in note for note in result.notes)


def test_a_missing_parity_is_said_and_counted_as_in_the_tables(model):
    result = labor.predict(EXAMS, model=model)
    assert [row["outside_cohort"] for row in result.rows + result.forecasts + result.births] == ["parity not given"] * 4
    assert any("1 in predictions.csv and 2 in forecasts.csv" in note for note in result.notes)
    assert any("uses parity" in note and "--births" in note for note in result.notes)
    given = labor.predict(EXAMS, model=model, births=[{"birth": "a", "parity": 1}])
    assert [row["outside_cohort"] for row in given.rows + given.forecasts] == [None] * 3


def test_the_birth_is_not_forecast_where_only_the_caesareans_lack_its_time(model):
    result = labor.predict(EXAMS, model=model)
    assert [(row["to_birth_median_h"], row["to_full_median_h"] > 0) for row in result.forecasts] == [(None, True)] * 2
    for notes in (model.notes, result.notes):
        assert any("until the birth are not forecast: 0 of" in note for note in notes)


def test_the_monitor_does_not_guess_the_scale_of_a_station(model):
    with pytest.raises(CervikitError, match="charted in thirds"):
        labor.Monitor(model).add(0, dilation="4/80/-3")
    assert labor.Monitor(model).add(0, dilation=4, station="-3/5")["station"] == -3
    for scale, station in (("thirds", -5), ("fifths", -3)):
        assert labor.Monitor(model, charting={"station": scale}).add(0, dilation="4/80/-3")["station"] == station


def test_fit_lists_the_words_that_the_card_keeps(model):
    assert any("word for word" in note and "placed by dr patel" in note for note in model.notes)


@pytest.mark.parametrize(
    ("probability", "words", "has_path"),
    [(0.003, "under 1%", True), (0.95, "95%", True), (0.96, "96%", False), (0.998, "over 99%", False)],
)
def test_the_chart_claims_no_certainty(probability, words, has_path):
    (forecast,) = labor.predict(EXAMS[:1], model="example").forecast_rows
    (birth,) = read_export(EXAMS[:1]).births
    chart = draw_chart(birth, [], replace(forecast, caesarean_probability=probability), simulated=False)
    assert f"cohort, {words} ended in a caesarean" in chart
    assert ('<polygon fill="#1b7a5a"' in chart, "reached 10 cm" in chart) == (has_path, has_path)


@pytest.fixture(scope="module")
def paper_model(tmp_path_factory):
    cohort = labor.simulate(500, seed=1, arrested=0)
    return labor.fit(cohort.exams, tmp_path_factory.mktemp("paper"), births=cohort.births, method="paper-adapted")


def test_the_papers_model_is_not_thrown_by_missing_counts(paper_model):
    exams = [dict(exam, contractions=None) for exam in labor.simulate(150, seed=5, arrested=0).exams]
    first = {row["birth"]: row for row in reversed(labor.predict(exams, model=paper_model).rows)}
    errors = [row["dilation_mean"] - row["dilation"] for row in first.values() if row["dilation"] is not None]
    assert abs(sum(errors) / len(errors)) < 0.5


def test_an_exam_beyond_the_papers_20_hours_is_outside_its_cohort(paper_model):
    exams = [{"birth": "a", "time": hours, "dilation": 3 + hours // 8} for hours in range(0, 28, 3)]
    rows = labor.predict(exams, model=paper_model).rows
    assert [row["hours"] for row in rows if "hours since the first" in (row["outside_cohort"] or "")] == [21, 24, 27]
