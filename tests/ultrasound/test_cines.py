"""A cine's best frames are measured in full, and followed through those that match them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import dicom, whole

from cervikit.ultrasound import measure, measure_image
from cervikit.ultrasound.measurement.cine import NOT_AMONG_BEST
from cervikit.ultrasound.simulation.scan import scan


def measured_cine(folder, frames, **elements):
    path = dicom(folder / "cine.dcm", np.stack(frames), whole(frames[0], 0.18), **elements)
    return measure(path, folder / "out")


def shifted(pixels, x, y):
    return cv2.warpAffine(pixels, np.float32([[1, 0, x], [0, 1, y]]), pixels.shape[::-1])


def test_the_ora_move_with_the_cervix(tmp_path, scanned):
    shifts = [(frame - 20, frame // 4) for frame in range(44)]
    run = measured_cine(tmp_path, [shifted(scanned.pixels, *shift) for shift in shifts], FrameTime=40)
    still = measure_image(scanned.pixels, 0.18)
    assert run.counts["measured"] == 44
    in_full = {row["frame"] for row in run.rows if row["followed_from_frame"] is None}
    assert len(in_full) == 6
    for row, shift in zip(run.rows, shifts, strict=True):
        assert row["followed_from_frame"] in {None, *in_full}
        assert row["length_mm"] == pytest.approx(still.length_mm, abs=0.7)
        assert [row["external_os_x"], row["external_os_y"]] == pytest.approx(still.trace[-1] + shift, abs=4)


@pytest.mark.parametrize(("first", "count"), [(18, 5), (13, 3)])
def test_a_funnel_that_opens_for_a_moment_gives_the_cines_length(tmp_path, scanned, first, count):
    funnelled = scan(replace(scanned.phantom, length=20, funnel_length=13, funnel_width=10), 101).pixels
    is_open = [first <= frame < first + count for frame in range(32)]
    frames = [funnelled if opened else scanned.pixels for opened in is_open]
    run = measured_cine(tmp_path, frames, FrameTime=40)
    assert [row["length_mm"] for row in run.rows] == pytest.approx([20 if opened else 33 for opened in is_open], abs=2)
    assert run.cines[0]["short"]


def test_a_frame_whose_os_is_covered_takes_no_length_from_its_neighbours(tmp_path, scanned):
    x, y = scanned.phantom.trace()[-1].astype(int)
    frames = [scanned.pixels] * 32
    frames[5:8] = [cv2.rectangle(scanned.pixels.copy(), (x - 20, y - 15), (x + 20, y + 15), 0, -1)] * 3
    rows = measured_cine(tmp_path, frames, FrameTime=40).rows
    assert [row["frame"] for row in rows if row["status"] != "measured"] == [5, 6, 7]
    assert rows[6]["reason"] == NOT_AMONG_BEST


def test_every_frame_of_a_short_cine_is_measured_even_if_none_match(tmp_path, scanned):
    lengths = range(20, 40, 4)
    frames = [scan(replace(scanned.phantom, length=length), length).pixels for length in lengths]
    rows = measured_cine(tmp_path, frames, FrameTime=40).rows
    assert [row["length_mm"] for row in rows] == pytest.approx(list(lengths), abs=2)


def test_every_frame_of_an_untimed_file_is_measured_in_full(tmp_path, scanned):
    rows = measured_cine(tmp_path, [scanned.pixels] * 5).rows
    assert {(row["status"], row["followed_from_frame"]) for row in rows} == {("measured", None)}
