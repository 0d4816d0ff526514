"""One length for a cine and for a visit."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import dicom, rows_of, whole
from known_masks import lips
from PIL import Image

from cervikit import CervikitError, ultrasound
from cervikit.ultrasound import study
from cervikit.ultrasound.measurement.caliper import length_text
from cervikit.ultrasound.simulation.scan import scan


def visit(folder, *files):
    """Each file is a still's length in mm, or a list of a cine's. Returns the results, measured from masks."""
    for number, lengths in enumerate(files):
        frames = np.stack([np.roll(lips(5 * length), number, axis=0) for length in np.atleast_1d(lengths)])
        dicom(folder / f"in/{number}.dcm", frames.squeeze(), whole(frames[0], 0.2))
    return ultrasound.measure(folder / "in", folder / "out", from_masks=True)


def review(folder, file, verdict, frame=0, **options):
    results = ultrasound.Results(folder / "out")
    record = next(record for record in results.records.values() if (record.file, record.frame) == (file, frame))
    results.save(record, results.finding(record).with_verdict(verdict, **options))


def summary(folder, table="studies"):
    (row,) = rows_of(folder / f"out/{table}.csv")
    return row["caliper_mm"], row["needs_review"]


@pytest.mark.parametrize(
    ("files", "length", "needs_review"),
    [
        ([30], 30, True),
        ([29, 30], 29, False),
        ([22, 17, 13], 13, True),
        ([30, 30, [17] * 12], 17, True),
        ([18, 30, [17] * 12], 17, False),
        ([30, [29] * 11 + [9]], 29, True),
    ],
)
def test_a_visit_takes_its_shortest_file(tmp_path, files, length, needs_review):
    (row,) = visit(tmp_path, *files).studies
    assert (row["caliper_mm"], row["short"], row["needs_review"]) == (length, length <= 25, needs_review)


@pytest.mark.parametrize(
    ("frames", "length", "needs_review"),
    [
        ([30, 29], 29, False),
        ([20, 30], 20, True),
        ([9, 29, 30], 29, True),
        ([9, 9] + [30] * 10, 30, True),
        ([17] * 3 + [30] * 7, 17, False),
        ([17] * 4 + [30] * 26, 17, True),
        ([9] * 4 + [30] * 96, 30, True),
    ],
)
def test_a_cine_is_robust_to_stray_frames(tmp_path, frames, length, needs_review):
    (cine,) = visit(tmp_path, frames).cines
    assert (cine["caliper_mm"], cine["needs_review"], cine["lowest_mm"]) == (length, needs_review, min(frames))


def test_an_accepted_length_wins_and_a_rejected_one_never_does(tmp_path):
    visit(tmp_path, 13, 27, 30)
    review(tmp_path, "0.dcm", "rejected")
    assert summary(tmp_path) == ("27", "true")
    review(tmp_path, "2.dcm", "accepted")
    assert summary(tmp_path) == ("30", "false")


def test_a_cine_has_one_chosen_frame_through_its_reviews(tmp_path):
    visit(tmp_path, [20, 21, 22, 28])
    review(tmp_path, "0.dcm", "rejected", 0)
    assert summary(tmp_path, "cines") == ("21", "true")
    review(tmp_path, "0.dcm", "rejected", 1, whole_cine=True)
    assert summary(tmp_path, "cines") == summary(tmp_path) == ("", "false")
    assert {row["final_status"] for row in rows_of(tmp_path / "out/measurements.csv")} == {"rejected"}
    review(tmp_path, "0.dcm", "accepted", 3)
    assert summary(tmp_path, "cines") == summary(tmp_path) == ("28", "false")


def test_a_copy_confirms_nothing_even_when_compressed(tmp_path, scanned):
    compressed = io.BytesIO()
    Image.fromarray(scanned.pixels).save(compressed, "JPEG", quality=85)
    regions = whole(scanned.pixels, 0.18)
    for name, pixels in {"a": scanned.pixels, "b": scanned.pixels, "c": np.array(Image.open(compressed))}.items():
        dicom(tmp_path / "in" / name, pixels, regions)
    (row,) = ultrasound.measure(tmp_path / "in", tmp_path / "out").studies
    assert (row["files"], row["measured"], row["needs_review"]) == (3, 1, True)
    review(tmp_path, "b", "rejected")
    assert summary(tmp_path)[0] == ""

    dicom(tmp_path / "in/d", scan(replace(scanned.phantom), seed=7).pixels, regions)
    (row,) = ultrasound.measure(tmp_path / "in", tmp_path / "again").studies
    assert (row["measured"], row["needs_review"]) == (2, False)


def test_rounding_never_shows_a_length_on_the_wrong_side_of_short():
    assert [length_text(mm, None) for mm in (25, 25.04, 25.06, 24.96)] == [
        "25.0 mm",
        "25.04 mm",
        "25.1 mm",
        "25.0 mm",
    ]


def test_a_reviewers_own_short_length_is_never_hidden_by_an_accepted_one(tmp_path):
    visit(tmp_path, 29, 30)
    results = ultrasound.Results(tmp_path / "out")
    record = results.chosen("0.dcm")
    results.save(record, results.finding(record).with_trace([(70, 130), (170, 130)]))
    review(tmp_path, "1.dcm", "accepted")
    assert summary(tmp_path) == ("30", "true")


def test_a_file_that_cannot_be_read_keeps_its_visit_in_doubt(tmp_path):
    visit(tmp_path, 29, 30, 12)
    cut = tmp_path / "in/2.dcm"
    cut.write_bytes(cut.read_bytes()[:5000])
    (row,) = ultrasound.measure(tmp_path / "in", tmp_path / "out", from_masks=True).studies
    assert (row["files"], row["caliper_mm"], row["needs_review"]) == (3, 29, True)


def test_sonographers_readings_of_one_image_make_one_pair_in_the_right_unit(tmp_path):
    visit(tmp_path, 29, 30)
    table = [{"file": "0", "length_mm": 28}, {"file": "0", "frame": 0, "length_mm": 26}, {"file": "1", "length_mm": 31}]
    agreement = study.evaluate_lengths(tmp_path / "out", table, tmp_path / "agreement")
    assert [(pair.readings, pair.difference_mm) for pair in agreement.pairs] == [(2, 2), (1, -1)]
    in_centimetres = [row | {"length_mm": row["length_mm"] / 10} for row in table]
    with pytest.raises(CervikitError, match="length_cm"):
        study.evaluate_lengths(tmp_path / "out", in_centimetres, tmp_path / "agreement")


def test_a_cine_that_was_rejected_in_0_2_0_stays_rejected(tmp_path):
    visit(tmp_path, [20, 21, 22])
    review(tmp_path, "0.dcm", "rejected")
    (path,) = (tmp_path / "out/reviews").glob("*.json")
    stored = json.loads(path.read_text())
    del stored["whole_cine"], stored["saved_ns"]
    path.write_text(json.dumps(stored))
    (cine,) = ultrasound.measure(tmp_path / "in", tmp_path / "out", from_masks=True).cines
    assert (cine["caliper_mm"], cine["review"]) == (None, "rejected")
    review(tmp_path, "0.dcm", "accepted", 2)
    assert summary(tmp_path, "cines") == ("22", "false")
