"""Whose scale each reading and each settlement is measured at."""

import json

import pytest
from helpers import rows_of
from reading_steps import MM, disputed, drawn, final, lengths_by_reader, measured, read, record_of, set_scale, settle

from cervikit import CervikitError, ultrasound
from cervikit.ultrasound import Scale, study


def test_a_cines_scale_reaches_every_frame_and_chooses_none(tmp_path):
    out = measured(tmp_path, [34, 29, 30, 12], mm=None)
    results = ultrasound.Results(out)
    results.scale_cine(record_of(results), Scale(MM, MM))
    (cine,) = rows_of(out / "cines.csv")
    assert (float(cine["caliper_mm"]), cine["frame"], cine["review"]) == (pytest.approx(29, abs=0.3), "1", "")
    assert {row["final_mm_per_pixel_y"] for row in rows_of(out / "measurements.csv")} == {"0.2"}
    assert json.loads((out / "geometry/0_frame0003.json").read_text())["mm_per_pixel"] == [MM, MM]
    results.scale_cine(record_of(results), None)
    assert rows_of(out / "cines.csv")[0]["caliper_mm"] == ""


@pytest.mark.parametrize("whole_cine", [False, True])
def test_what_was_refused_for_its_scale_is_measured_once_that_is_fixed(tmp_path, whole_cine):
    out = measured(tmp_path, [30, 30], mm=2)
    results = ultrasound.Results(out)
    record = record_of(results)
    assert "check the scale" in record.reason
    finding = results.own_finding(record).with_ruler([(10, 10), (110, 10)], 20)
    results.scale_cine(record, finding.scale) if whole_cine else results.save(record, finding)
    lengths = [row["final_caliper_mm"] for row in rows_of(out / "measurements.csv")]
    assert lengths == ["30", "30" if whole_cine else ""]


def test_no_order_of_trace_and_scale_gives_a_length_that_no_cervix_has(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    results = ultrasound.Results(out, blind=True)
    record = record_of(results)
    blank = results.own_finding(record, size=(400, 260))
    with pytest.raises(CervikitError, match="check the scale"):
        blank.with_ruler([(10, 10), (110, 10)], 100).with_trace([(20, 130), (200, 130)])
    with pytest.raises(CervikitError, match="check the scale"):
        blank.with_trace([(20, 130), (200, 130)]).with_ruler([(10, 10), (110, 10)], 2)
    results.save(record, blank.with_trace([(20, 130), (380, 130)]).with_verdict("accepted"))
    ultrasound.measure(tmp_path / "in", out, from_masks=True, mm_per_pixel=0.3)
    assert final(out, "final_status", "final_caliper_mm") == ("refused", "")


def test_a_blind_reader_measures_in_the_scale_that_someone_else_set(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    results = ultrasound.Results(out, "A")
    record = record_of(results)
    results.save(record, results.own_finding(record).with_ruler([(10, 10), (110, 10)], 20))
    blind = ultrasound.Results(out, "B", blind=True)
    finding = blind.own_finding(record, size=(400, 260))
    assert finding.trace is None and not finding.painted.any()
    blind.save(record, finding.with_trace([(20, 130), (160, 130)]).with_verdict("accepted"))
    assert final(out) == ("measured", "28", "B")


def test_a_files_corrected_scale_reaches_the_readers_and_the_model_that_they_are_compared_with(tmp_path):
    out = measured(tmp_path, 30)
    read(out, "open", 28)
    read(out, "blind", 28, blind=True)
    set_scale(out, "lead", MM / 2)
    assert lengths_by_reader(out) == {"open": 14, "blind": 14, "lead": 15}
    assert final(out, "final_caliper_mm", "final_short") == ("14", "true")
    study.evaluate_calipers(out, tmp_path / "check")
    answers = {row["rater"]: row["caliper_mm"] for row in rows_of(tmp_path / "check/reader_lengths.csv")}
    assert (answers["blind (blind)"], answers["model"]) == ("14", "15")


@pytest.mark.parametrize("file_scale", [MM, None])
def test_a_scale_that_is_corrected_after_a_settlement_changes_its_length(tmp_path, file_scale):
    out = measured(tmp_path, 30, mm=file_scale)
    set_scale(out, "first", MM)
    read(out, "A", 22, blind=True)
    read(out, "B", 30, blind=True)
    lead = ultrasound.Results(out, "lead")
    record = record_of(lead)
    lead.settle(record, drawn(lead, record, 28).with_verdict("accepted"))
    assert final(out, "final_caliper_mm", "final_short") == ("28", "false")
    set_scale(out, "second", MM / 2)
    assert final(out, "final_caliper_mm", "final_short", "reader") == ("14", "true", "lead")
    assert json.loads((out / "geometry/0.json").read_bytes())["mm_per_pixel"] == pytest.approx([MM / 2, MM / 2])


def test_a_settlement_is_drawn_and_measured_at_a_scale_that_was_corrected_before_it(tmp_path):
    out = disputed(tmp_path)
    set_scale(out, "first", MM * 1.2)
    set_scale(out, "second", MM / 2)
    assert final(out, "final_status", "final_mm_per_pixel_y") == ("disputed", "0.1")
    assert settle(out).measures.caliper_mm == 14
    assert final(out) == ("measured", "14", "lead")


@pytest.mark.parametrize("reader", ["lead", "other"])
def test_a_scale_that_is_taken_back_leaves_the_settlement_too(tmp_path, reader):
    out = disputed(tmp_path)
    set_scale(out, reader, MM / 2)
    settle(out)
    results = ultrasound.Results(out, reader)
    results.save(record_of(results), None)
    assert final(out) == ("measured", "28", "lead")


def test_discarding_a_trace_keeps_the_scale_that_other_readings_use(tmp_path):
    out = measured(tmp_path, 30)
    set_scale(out, "lead", MM / 2)
    read(out, "A", 28, blind=True)
    read(out, "lead", 10)
    lead = ultrasound.Results(out, "lead")
    lead.save(record_of(lead), None)
    assert lengths_by_reader(out) == {"A": 14, "lead": 15} and final(out) == ("measured", "14", "A")
    lead.save(record_of(lead), None)
    assert lengths_by_reader(out) == {"A": 28}


def test_setting_a_scale_again_makes_it_the_latest(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    set_scale(out, "first", MM)
    read(out, "A", 28, blind=True)
    set_scale(out, "second", MM / 2)
    set_scale(out, "first", MM)
    assert final(out) == ("measured", "28", "A")


def test_of_readings_that_agree_one_in_millimetres_is_final(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    set_scale(out, "A", MM, blind=True)
    read(out, "A", 30, blind=True)
    read(out, "B", 29, blind=True)
    assert final(out) == ("measured", "30", "A")


def test_settling_with_a_reading_keeps_its_readers_own_scale(tmp_path):
    out = disputed(tmp_path)
    set_scale(out, "first", MM / 2)
    set_scale(out, "second", MM * 1.2)
    first = ultrasound.Results(out, "first")
    lead = ultrasound.Results(out, "lead")
    lead.settle(record_of(lead), first.own_finding(record_of(first)).with_verdict("accepted"))
    assert final(out) == ("measured", "15", "lead")


def test_a_settled_cine_keeps_its_scale_in_every_frame(tmp_path):
    out = disputed(tmp_path, [30, 30, 30])
    results = ultrasound.Results(out, "first")
    results.scale_cine(record_of(results), Scale(MM / 2, MM / 2))
    settle(out)
    assert [row["final_caliper_mm"] for row in rows_of(out / "measurements.csv")] == ["14", "15", "15"]


def test_a_blind_readers_scale_is_hers_alone(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    set_scale(out, "lead", MM)
    read(out, "A", 28, blind=True)
    read(out, "B", 28, blind=True)
    set_scale(out, "B", MM / 2, blind=True)
    assert lengths_by_reader(out) == {"lead": 30, "A": 28, "B": 14}


def test_accepting_an_image_does_not_make_its_older_scale_the_latest(tmp_path):
    out = measured(tmp_path, 30, mm=None)
    set_scale(out, "first", MM / 2)
    set_scale(out, "second", MM)
    read(out, "blind", 28, blind=True)
    first = ultrasound.Results(out, "first")
    first.save(record_of(first), first.own_finding(record_of(first)).with_verdict("accepted"))
    assert lengths_by_reader(out) == {"first": 15, "second": 30, "blind": 28}
