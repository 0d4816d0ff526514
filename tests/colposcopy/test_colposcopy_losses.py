"""No run of `align` or `segment` drops finished results unasked, and no file vanishes uncounted."""

import json
import shutil

import numpy as np
import pytest
from colposcopy_scenes import close_up, contents, exam, save_frames
from helpers import cli, dicom, rows_of

from cervikit import CervikitError, colposcopy
from cervikit.core.images.nrrd import encode_plane

OPTIONS = {"fields": True, "interval": 10, "acid_time": 5}


@pytest.fixture
def finished(tmp_path):
    """Two patients' sequences, and their results."""
    save_frames(tmp_path / "in/A", exam().frames[:3])
    save_frames(tmp_path / "in/B", exam(seed=4).frames[:2])
    colposcopy.align(tmp_path / "in", tmp_path / "out", **OPTIONS)
    return tmp_path


def stops(out, message, command, inputs, **options):
    before = contents(out)
    with pytest.raises(CervikitError, match=message):
        command(inputs, out, **options)
    assert contents(out) == before


def test_fewer_inputs_stop_the_run_unless_it_prunes(finished):
    out = finished / "out"
    stops(out, r"results of 1 input \(B\)", colposcopy.align, finished / "in/A", **OPTIONS)
    stops(out, r"A/2\.png, A/3\.png", colposcopy.align, [finished / "in/A/1.png", finished / "in/B"], **OPTIONS)
    assert cli("colposcopy", "align", finished / "in/A", "--out", out).returncode == 2
    assert cli("colposcopy", "align", finished / "in/A", "--out", out, "--prune").returncode == 0
    assert not list(out.glob("B/aligned/*")) and not list(out.glob("A/fields/*"))


def test_options_that_would_undo_results_stop_the_run(finished):
    for change, message in (
        ({"fields": False}, "the fields"),
        ({"reference": "nothing.png"}, "no frame nothing.png"),
        ({"reference": 2}, r"no frame 2.* of 1 input \(B\)"),
        ({"regions": {"A": {"spot": np.ones((9, 9))}}}, "the region spot is 9 × 9"),
        ({"interval": None}, "--acid-time needs times"),
        ({"acid_time": 15}, r"must come after it\) of 1 input \(B\)"),
    ):
        stops(finished / "out", message, colposcopy.align, finished / "in", **OPTIONS | change)
    assert colposcopy.align(finished / "in", finished / "out", **OPTIONS | {"reference": 1}).curves


def test_an_unmounted_drive_and_another_patient_of_the_same_names(finished):
    save_frames(finished / "other/A", exam(seed=5).frames[:3])
    stops(finished / "out", r"\(A\)", colposcopy.align, [finished / "other/A", finished / "in/B"], **OPTIONS)
    photo = finished / "in/A/2.png"
    photo.unlink()
    photo.symlink_to(finished / "unmounted/2.png")
    stops(finished / "out", r"A/2\.png", colposcopy.align, finished / "in", **OPTIONS)


def test_another_patients_photos_at_the_very_same_path(tmp_path):
    logo = np.zeros_like(exam().frames[0])
    folder = save_frames(tmp_path / "A", [*exam().frames[:2], logo])
    colposcopy.align(folder, tmp_path / "out")
    save_frames(folder, [exam().frames[0], exam().frames[2]])
    assert colposcopy.align(folder, tmp_path / "out").curves, "one edited photo is no loss"
    save_frames(folder, exam(seed=4).frames[:2])
    stops(tmp_path / "out", r"results of 1 input \(A\)", colposcopy.align, folder)
    assert colposcopy.align(folder, tmp_path / "out", prune=True).curves


def test_moved_renamed_and_added_photos_are_no_loss(finished):
    moved = shutil.move(finished / "in", finished / "archive")
    (moved / "A").rename(moved / "C")
    (moved / "B/2.png").rename(moved / "B/second.png")
    save_frames(moved / "C", exam().frames)
    stops(finished / "out", "the fields", colposcopy.align, moved, interval=10)
    run = colposcopy.align(moved, finished / "out", **OPTIONS)
    assert [(row["sequence"], row["aligned"]) for row in run.sequences] == [("B", 1), ("C", 3)]


def test_a_copy_in_another_sequence_is_no_move(tmp_path):
    first = save_frames(tmp_path / "A", exam().frames[:3])
    second = save_frames(tmp_path / "B", exam().frames[:2])
    colposcopy.align([first, second], tmp_path / "out")
    stops(tmp_path / "out", r"\(B\)", colposcopy.align, first)
    stops(tmp_path / "out", r"\(B/2\.png\)", colposcopy.align, [first, second / "1.png"])
    (first / "3.png").rename(second / "3.png")
    assert [row["aligned"] for row in colposcopy.align([first, second], tmp_path / "out").sequences] == [1, 2]


def test_leaving_out_a_region_or_the_fixed_light(tmp_path):
    folder = save_frames(tmp_path / "A", map(close_up, exam(motion=0.1).frames[:2]))
    regions = {"lesion": exam().lesion}
    colposcopy.align(folder, tmp_path / "out", fixed_light=True, regions=regions)
    stops(tmp_path / "out", "the curve of lesion", colposcopy.align, folder, fixed_light=True)
    stops(tmp_path / "out", "without --fixed-light", colposcopy.align, folder, regions=regions)


def test_sampling_a_finished_video_more_thinly(tmp_path):
    path = dicom(tmp_path / "exam.dcm", np.stack(exam().frames), photometric="RGB", FrameTime=1000)
    colposcopy.align(path, tmp_path / "out", every=2)
    assert len(colposcopy.align(path, tmp_path / "out", every=1).frames) == 4
    for every in (2, 9):
        stops(tmp_path / "out", r"frames \(--every\)", colposcopy.align, path, every=every)


def test_segment_keeps_its_results_too(tmp_path):
    folder = save_frames(tmp_path / "A", exam().frames[:2])
    colposcopy.segment(folder, tmp_path / "out")
    stops(tmp_path / "out", r"2\.png", colposcopy.segment, folder / "1.png")
    moved = folder.rename(tmp_path / "B")
    assert len(colposcopy.segment(moved, tmp_path / "out").rows) == 2
    assert len(colposcopy.segment(moved / "1.png", tmp_path / "out", prune=True).rows) == 1


@pytest.mark.parametrize("command", ["align", "segment"])
def test_files_passed_over_are_counted_and_listed(tmp_path, command):
    folder = save_frames(tmp_path / "A", exam().frames[:2])
    (folder / "3.heic").write_bytes(b"a format that is not read")
    (folder / "field.nrrd").write_bytes(encode_plane(np.zeros((4, 6, 2), np.float32)))
    finished = cli("colposcopy", command, folder, "--out", tmp_path / "out")
    assert finished.returncode == 0 and "2 files were passed over" in finished.stderr
    assert [row["file"] for row in rows_of(tmp_path / "out/passed_over.csv")] == ["3.heic", "field.nrrd"]
    assert json.loads((tmp_path / "out/run.json").read_text())["passed_over"] == 2
    assert "passed over" in (tmp_path / "out/report.html").read_text()
