"""Several readers: their reviews are kept apart, give one final length, and are compared."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from helpers import rows_of
from reading_steps import MM, disputed, drawn, final, lengths_by_reader, measured, read, record_of, settle

from cervikit import CervikitError, ultrasound
from cervikit.ultrasound import study
from cervikit.ultrasound.evaluation.concordance import cohens_kappa
from cervikit.ultrasound.results.reviewable import ChangedElsewhere
from cervikit.ultrasound.results.training_set import TrainingSet


def test_one_reader_never_overwrites_another_and_each_review_has_its_reader_and_time(tmp_path):
    out = measured(tmp_path, 30)
    started = datetime.now(UTC).replace(microsecond=0)
    read(out, "A", 31)
    read(out, "=B", 32)
    read(out, " a ", 33)  # the first reader again
    readings = rows_of(out / "reviews/readings.csv")
    assert [(row["reader"], row["caliper_mm"], row["final"]) for row in readings] == [
        ("'=B", "32", "true"),
        ("a", "33", "false"),
    ]
    assert all(started <= datetime.fromisoformat(row["reviewed_at"]) <= datetime.now(UTC) for row in readings)
    results = ultrasound.Results(out, "=B")
    results.save(record_of(results), None)
    assert final(out) == ("measured", "33", "a")


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([32, 30], "30"),
        ([31, 30, 32.5], "31"),
        ([10, 11.8], "10"),
        ([30, 33.5], "disputed"),
        ([24.5, 25.5], "disputed"),
        ([30, None], "disputed"),
        ([None, None], "rejected"),
    ],
)
def test_readers_who_agree_give_their_median_and_others_give_no_length(tmp_path, lengths, expected):
    out = measured(tmp_path, 30)
    for number, length in enumerate(lengths):
        read(out, f"reader {number}", length)
    status, length = final(out, "final_status", "final_caliper_mm")
    (visit,) = rows_of(out / "studies.csv")
    assert (length or status) == (visit["caliper_mm"] or visit["review"]) == expected
    assert visit["needs_review"] == str(expected == "disputed").lower()
    assert (out / "geometry/0.json").exists() == bool(length)


def test_a_correction_without_a_verdict_yields_to_one_with_and_a_blind_one_never_counts(tmp_path):
    out = measured(tmp_path, 30)
    read(out, "A", 12, verdict=None, blind=True)
    assert final(out) == ("measured", "30", "")
    read(out, "B", 20, verdict=None)
    assert final(out) == ("measured", "20", "B")
    read(out, "C", 31)
    read(out, "B", 21, verdict=None)
    assert final(out) == ("measured", "31", "C")


def test_a_settlement_keeps_every_reading_and_holds_until_a_later_one_contradicts_it(tmp_path):
    out = measured(tmp_path, 30)
    read(out, "A", 22, blind=True)
    read(out, "B", 30, blind=True)
    results = ultrasound.Results(out, "A")
    record = record_of(results)
    results.settle(record, drawn(results, record, 24).with_verdict("accepted"))
    assert final(out) == ("measured", "24", "A")
    roles = [(row["role"], row["caliper_mm"]) for row in rows_of(out / "reviews/readings.csv")]
    assert roles == [("blind", "22"), ("blind", "30"), ("settling", "24")]
    read(out, "C", 23)
    assert final(out) == ("measured", "24", "A")
    read(out, "D", 35)
    assert final(out) == ("disputed", "", "")
    with pytest.raises(ChangedElsewhere):  # she has not seen the last two
        results.settle(record, drawn(results, record, 24).with_verdict("accepted"))
    with pytest.raises(CervikitError, match="blind"):
        ultrasound.Results(out, "A", blind=True).settle(record, None)


def test_readers_of_a_cine_are_compared_whichever_frames_they_chose(tmp_path):
    out = measured(tmp_path, [30, 30, 30])
    read(out, "A", 29, frame=2)
    read(out, "B", 28, frame=1)
    (cine,) = rows_of(out / "cines.csv")
    assert (cine["caliper_mm"], cine["frame"]) == ("28", "1")
    read(out, "C", 20, frame=0)
    (cine,) = rows_of(out / "cines.csv")
    assert (cine["caliper_mm"], cine["review"], cine["needs_review"]) == ("", "disputed", "true")


def test_a_stored_review_without_a_reader_is_the_unnamed_readers(tmp_path):
    out = measured(tmp_path, 30)
    read(out, "A", 28)
    (path,) = out.glob("reviews/*.json")
    stored = {
        key: value for key, value in json.loads(path.read_text()).items() if key not in ("reader", "role", "time")
    }
    path.unlink()
    path.with_name(path.stem.rpartition("-")[0] + ".json").write_text(json.dumps(stored | {"format_version": 1}))
    read(out, "A", 29)
    readings = rows_of(out / "reviews/readings.csv")
    assert [(row["reader"], row["caliper_mm"]) for row in readings] == [("unnamed", "28"), ("A", "29")]
    assert readings[0]["reviewed_at"]
    read(out, None, 27)
    assert final(out) == ("measured", "27", "unnamed") and len(list(out.glob("reviews/*.json"))) == 2


def test_only_a_new_answer_of_a_blind_reader_reopens_a_settlement(tmp_path):
    out = disputed(tmp_path, [30, 30])
    settle(out)
    blind = ultrasound.Results(out, "A", blind=True)
    blind.save(record_of(blind), blind.own_finding(record_of(blind)).with_verdict("accepted"))
    assert final(out) == ("measured", "28", "lead")
    read(out, "A", 20, frame=1, verdict=None, blind=True)
    assert final(out) == ("measured", "28", "lead")
    read(out, "A", 21, blind=True)
    assert final(out) == ("disputed", "", "")


def test_a_reader_who_has_seen_the_answers_does_not_count_as_blind(tmp_path):
    out = measured(tmp_path, 30, 30)
    read(out, "early", 30, file=1)
    read(out, "early", 28, blind=True)
    read(out, "late", 29, blind=True)
    read(out, "late", 30, file=1)
    rows = study.evaluate_calipers(out, tmp_path / "check").readers
    assert [(row.first, row.second) for row in rows if row.blind] == [("late (blind)", "model")]


def test_a_blind_reading_gets_the_models_mask_but_its_reader_never_sees_it(tmp_path):
    out = measured(tmp_path, 30)
    blind = ultrasound.Results(out, "B", blind=True)
    record = record_of(blind)
    blind.save(
        record, blind.own_finding(record, (300, 260)).with_trace([(70, 99.5), (210, 99.5)]).with_verdict("accepted")
    )
    assert ultrasound.measure_mask(out / "masks/0.png", MM).length_mm == pytest.approx(28, abs=0.5)
    assert not blind.own_finding(record).shown_mask.any()


def test_a_blind_reader_gives_one_length_for_a_cine(tmp_path):
    out = measured(tmp_path, [30, 31, 32])
    read(out, "B", 24, frame=0, blind=True)
    read(out, "B", 29, frame=2, blind=True)
    assert lengths_by_reader(out) == {"B": 29}


def test_whoever_opens_a_settled_image_sees_the_settlement_and_can_accept_it(tmp_path):
    out = measured(tmp_path, 30)
    read(out, "A", 22, blind=True)
    read(out, "B", 28, blind=True)
    lead = ultrasound.Results(out, "lead")
    record = record_of(lead)
    lead.settle(record, drawn(lead, record, 23).with_verdict("accepted"))
    assert lead.own(record).measures.caliper_mm == 23
    lead.save(record, lead.own_finding(record).with_verdict("accepted"))
    assert final(out) == ("measured", "23", "lead")


def test_a_training_set_says_why_reviewed_images_are_left_out(tmp_path):
    out = measured(tmp_path, 30, 30, 30)
    read(out, "A", 28, verdict=None)
    read(out, "A", 20, file=1)
    read(out, "B", 30, file=1)
    read(out, "A", None, file=2)
    left_out = TrainingSet.of(ultrasound.Results(out)).left_out
    assert left_out == {"corrected, but not accepted": 1, "the readers disagree": 1, "rejected": 1}


def test_evaluate_gives_the_agreement_of_readers_and_with_the_model(tmp_path):
    model = np.array([14, 20, 23, 27, 30, 28, 29, 30])
    first = np.array([15, 21, 26, 26, 31, 35, 35, 40])
    second = np.array([13, 22, 22, 24, 28, 34, 37, 37])
    out = measured(tmp_path, *model, 30)
    for file, lengths in enumerate([*zip(first, second, strict=True), (30, None)]):
        for reader, length in zip("AB", lengths, strict=True):
            read(out, reader, length, file=file)
    agreement = study.evaluate_calipers(out, tmp_path / "agreement")
    rows = {(row["first"][0], row["second"][0]): row for row in rows_of(agreement.folder / "readers.csv")}
    assert list(rows) == [("A", "B"), ("A", "m"), ("B", "m")]

    # Shrout and Fleiss's ICC(2,1), from the two-way analysis of variance.
    table = np.stack([first, second], axis=1)
    subjects = 2 * table.mean(1).var(ddof=1)
    raters = len(table) * table.mean(0).var(ddof=1)
    residual = ((table - table.mean(0) - table.mean(1)[:, None] + table.mean()) ** 2).sum() / (len(table) - 1)
    icc = (subjects - residual) / (subjects + residual + 2 * (raters - residual) / len(table))
    differences = first - second
    expected = {
        "n": 8,
        "icc": icc,
        "bias_mm": differences.mean(),
        "upper_limit_mm": differences.mean() + 1.96 * differences.std(ddof=1),
        "kappa": (6 / 8 - 0.5) / 0.5,
        "short_to_second_only": 2,
        "measured_by_first_only": 1,
    }
    assert {name: float(rows["A", "B"][name]) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert float(rows["A", "B"]["icc_low"]) < icc < float(rows["A", "B"]["icc_high"])
    assert float(rows["B", "m"]["bias_mm"]) == pytest.approx((second - model).mean(), abs=0.05)
    assert rows["A", "B"]["blind"] == "false" and "flatters" in rows["A", "B"]["note"]
    assert "Kappa at 25 mm" in (agreement.folder / "report.html").read_text()


def test_kappa_is_cohens_and_is_unknown_where_nobody_is_short():
    first, second = np.array([[1, 1]] * 20 + [[1, 0]] * 5 + [[0, 1]] * 10 + [[0, 0]] * 15, bool).T
    kappa = cohens_kappa(first, second, range(50))
    assert (kappa.value, kappa.high - kappa.value) == pytest.approx((0.4, 2.01 * 0.127), abs=0.01)
    assert cohens_kappa(np.zeros(9, bool), np.zeros(9, bool), range(9)) is None
