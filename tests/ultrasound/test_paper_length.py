"""The paper's length algorithm: `--method paper`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli, dicom, rows_of, save, whole
from known_masks import BASE, blocks, measured

from cervikit import CervikitError, ultrasound
from cervikit.ultrasound import measure_image, measure_mask
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, CANAL, POSTERIOR

MM_PER_PIXEL = (0.2, 0.3)


def with_wedge(mask):
    """A funnel in the blocks, 40 pixels wide at x = 70, whose tip is at x = 110."""
    y, x = np.indices(mask.shape)
    return np.where((x >= 70) & (np.abs(y - 99.5) < (110 - x) / 2), CANAL, mask).astype(np.uint8)


def test_without_a_funnel_the_ora_are_the_outermost_contacts():
    result = measure_mask(blocks(), MM_PER_PIXEL, method="paper")
    assert result.trace[[0, -1]] == pytest.approx(np.array([[69.5, 99.5], [219.5, 99.5]]), abs=0.01)
    assert result.length_mm == pytest.approx(30, abs=0.01)


def test_the_internal_os_is_where_the_funnel_stops_narrowing():
    mask = with_wedge(blocks())
    mask[98:102, 106:150] = CANAL  # mucus goes on from the funnel, so the lips first touch far beyond the os
    result = measure_mask(mask, MM_PER_PIXEL, method="paper")
    assert result.trace[0] == pytest.approx([106, 99.5], abs=2.5)


def test_the_trace_takes_the_middle_of_a_plug():
    mask = blocks()
    mask[84:100, 120:170] = CANAL
    trace = measure_mask(mask, MM_PER_PIXEL, method="paper").trace
    assert np.interp([90, 145, 200], *trace.T) == pytest.approx([99.5, 91.5, 99.5], abs=0.1)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turn", [-30, 0, 25])
@pytest.mark.parametrize("shape", ["V", "U"])
def test_a_turned_funnel_is_set_upright(shape, turn, mirrored):
    phantom = replace(BASE, length=18, funnel_length=12, funnel_width=14, funnel_shape=shape)
    phantom = replace(phantom, turn=turn, mirrored=mirrored)
    result = measured(phantom, method="paper")
    assert result.length_mm == pytest.approx(18, abs=1.2)
    assert result.short and result.measures.uterus_side == ("right" if mirrored else "left")


def test_lips_that_never_touch_are_refused():
    result = measure_mask(blocks(gap=3), MM_PER_PIXEL, method="paper")
    assert result.status == "refused" and "where the lips touch" in result.reason


@pytest.mark.parametrize(("last_contact", "share"), [(130, "40%"), (190, "80%")])
def test_a_sliver_between_the_lips_does_not_make_a_long_cervix_short(last_contact, share):
    mask = blocks()
    mask[100, last_contact:] = BACKGROUND
    assert measure_mask(mask, MM_PER_PIXEL).length_mm == pytest.approx(30, abs=0.2)
    result = measure_mask(mask, MM_PER_PIXEL, method="paper")
    assert result.length_mm is None and f"{share} of the default's" in result.reason


def test_a_zigzag_of_the_right_length_between_the_wrong_ora_is_refused(monkeypatch):
    x = np.linspace(14, 38, 200)
    zigzag = np.column_stack([x, 29.85 + 1.7 * np.sin((x - 14) * np.pi / 4)])
    assert np.hypot(*np.diff(zigzag, axis=0).T).sum() == pytest.approx(32, abs=2)
    monkeypatch.setattr("cervikit.ultrasound.measurement.method.paper_trace", lambda *_: zigzag)
    result = measure_mask(blocks(), MM_PER_PIXEL, method="paper")
    assert result.length_mm is None and "80% of the default's" in result.reason


def test_a_lost_trace_does_not_blame_the_scale(monkeypatch):
    far_too_long = np.linspace([14, 29.85], [95, 29.85], 101)
    monkeypatch.setattr("cervikit.ultrasound.measurement.method.paper_trace", lambda *_: far_too_long)
    reason = measure_mask(blocks(), MM_PER_PIXEL, method="paper").reason
    assert "not a plausible one" in reason and "scale" not in reason


def test_an_open_canal_is_refused_and_flagged():
    result = measured(replace(BASE, length=26, canal_width=7), method="paper")
    assert result.status == "refused" and result.may_be_open


def test_an_image_is_traced_on_the_mask_that_is_saved(scanned):
    default, paper = (measure_image(scanned.pixels, 0.18, method=method) for method in ("default", "paper"))
    assert np.array_equal(paper.mask, default.mask)
    columns = np.flatnonzero(((paper.mask[:-1] == ANTERIOR) & (paper.mask[1:] == POSTERIOR)).any(axis=0))
    assert paper.trace[-1, 0] == pytest.approx(columns[-1], abs=1)
    assert paper.length_mm == pytest.approx(default.length_mm, rel=0.1)
    assert default.values["uncertainty_mm"] and paper.values["uncertainty_mm"] is None


def test_the_command_records_its_method_and_another_method_measures_again(tmp_path):
    save(tmp_path / "in/wedge.png", with_wedge(blocks()))
    out = tmp_path / "out"
    done = cli("ultrasound", "measure", tmp_path / "in", "--out", out, "--from-masks", "--method", "paper")
    assert done.returncode == 0, done.stderr
    (row,) = rows_of(out / "measurements.csv")
    assert row["method"] == json.loads((out / "run.json").read_text())["options"]["method"] == "paper"
    assert float(row["length_px"]) == measure_mask(with_wedge(blocks()), method="paper").length_px

    (again,) = ultrasound.measure(tmp_path / "in", out, from_masks=True).rows
    assert again["method"] == "default"
    assert again["length_px"] == measure_mask(with_wedge(blocks())).length_px != float(row["length_px"])


def test_exports_and_comparisons_say_whose_trace_gave_the_length(scanned, tmp_path):
    image = dicom(tmp_path / "in/a.dcm", scanned.pixels, whole(scanned.pixels, 0.18))
    out = tmp_path / "out"

    def names_the_paper():
        return [
            b"paper's algorithm" in (out / name).read_bytes()
            for name in ("fhir/a.json", "dicom/a_sr.dcm", "dicom/a_obgyn.dcm")
        ]

    ultrasound.measure(image, out, method="paper", dicom=True)
    assert names_the_paper() == [True] * 3

    (by_default,) = ultrasound.measure(image, out, dicom=True).rows
    assert names_the_paper() == [False] * 3
    results = ultrasound.Results(out)
    record = results.chosen("a.dcm")
    results.save(record, results.finding(record).with_verdict("accepted"))

    run = ultrasound.measure(image, out, method="paper", dicom=True)
    assert run.rows[0]["final_caliper_mm"] == pytest.approx(by_default["caliper_mm"], abs=0.02)
    assert names_the_paper() == [False] * 3
    assert any("accepted from another model or method" in note for note in run.notes)
    (tmp_path / "lengths.csv").write_text("file,length_mm\na.dcm,30\n")
    done = cli("ultrasound", "evaluate", out, "--lengths", tmp_path / "lengths.csv", "--out", tmp_path / "check")
    assert "paper's algorithm" in done.stderr and "accepted from another model or method: 1" in done.stderr


def test_an_unknown_method_is_a_wrong_call():
    with pytest.raises(CervikitError, match="'default' or 'paper'"):
        measure_mask(blocks(), method="Paper's")
