"""No curve is given from a wrong baseline or a wrong order."""

import pytest
from colposcopy_scenes import exam, requisition, save_frames
from helpers import dicom, save
from PIL import ExifTags, Image

from cervikit import colposcopy

HEIC = b"\0\0\0\x18ftypheic" + bytes(200)


def photo(path, pixels, taken_s=None):
    exif = Image.Exif()
    if taken_s is not None:
        moment = f"2026:03:01 {10 + taken_s // 3600}:{taken_s // 60 % 60:02}:{taken_s % 60:02}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = moment
    return save(path, pixels, exif=exif, quality=95)


def photos(folder, times_by_stem):
    """The exam's frames in turn, under these names and times."""
    for pixels, (stem, taken_s) in zip(exam().frames, times_by_stem.items(), strict=False):
        photo(folder / f"{stem}.jpg", pixels, taken_s)
    return folder


def stills(folder, names, **elements):
    for step, name in enumerate(names):
        taken = {"AcquisitionDateTime": f"2026030110{step:02}00"}
        dicom(folder / name, exam().frames[step], photometric="RGB", **taken | elements)
    return folder


def cut_short(path, length):
    path.write_bytes(path.read_bytes()[:length])


def why_no_curves(folder, **options):
    run = colposcopy.align(folder, folder.parent / "out", prune=True, **options)
    assert not run.curves and not run.whitening
    return run.sequences[0]["no_whitening"]


def curve_times(folder, **options):
    """By frame number, in the curves' order."""
    run = colposcopy.align(folder, folder.parent / "out", prune=True, **options)
    return [(row["frame"], row["time"]) for row in run.curves]


@pytest.mark.parametrize("name", ["0.jpg", "0.heic", "0.CR2"])
@pytest.mark.parametrize("timed", [True, False])
def test_no_later_photo_replaces_a_lost_baseline(tmp_path, name, timed):
    folder = photos(tmp_path / "A", {1: 30, 2: 60} if timed else {1: None, 2: None})
    (folder / name).write_bytes(HEIC)
    for options in ({"baseline": 1}, {"acid_time": 0, "interval": 30}, {}):
        assert name in why_no_curves(folder, **options)


def test_a_lost_photo_matters_only_where_it_may_be_the_baseline(tmp_path):
    folder = photos(tmp_path / "A", {1: 0, 2: 30, 4: 90})
    (folder / "1.dng").write_bytes(HEIC)  # the first photo again
    (folder / "3.jpg").touch()
    assert curve_times(folder, baseline=1) == [(0, 0), (1, 30), (3, 90)]
    (folder / "3.jpg").rename(folder / "pre.jpg")
    assert "pre.jpg" in why_no_curves(folder, baseline=1)


def test_a_cut_dicom_still_is_placed_by_its_tags_or_not_at_all(tmp_path):
    baseline_lost = stills(tmp_path / "A/in", "zbc")
    cut_short(baseline_lost / "z", 50_000)
    assert "the baseline in z" in why_no_curves(baseline_lost, baseline=1)

    last_lost = stills(tmp_path / "B/in", "bca")
    cut_short(last_lost / "a", 50_000)
    assert curve_times(last_lost, baseline=1) == [(0, 0), (1, 60)]
    cut_short(last_lost / "a", 200)
    assert "may be the baseline" in why_no_curves(last_lost, baseline=1)


@pytest.mark.parametrize("form_taken_s", [0, None])
def test_a_form_never_counts(tmp_path, form_taken_s):
    folder = photos(tmp_path / "A", {1: 100, 2: 130})
    photo(folder / "0.jpg", requisition(), form_taken_s)
    assert curve_times(folder, baseline=1) == [(1, 0), (2, 30)]
    assert curve_times(folder, acid_time=10) == [(1, -10), (2, 20)]
    assert curve_times(folder, acid_time=2, interval=7) == [(1, -2), (2, 5)]


def test_a_form_among_photos_without_times_takes_no_interval(tmp_path):
    folder = save_frames(tmp_path / "A", [requisition(), exam().frames[0], requisition(), exam().frames[1]])
    assert curve_times(folder, baseline=1, interval=7) == [(1, 0), (3, 7)]


def test_known_times_decide_the_order_or_forbid_a_curve(tmp_path):
    named = photos(tmp_path / "A/in", {"pre": 0, "30s": 30, "1min": 60})
    assert curve_times(named, baseline=1, interval=20) == [(2, 0), (1, 20), (0, 40)]

    rolled_over = photos(tmp_path / "B/in", {"IMG_9999": 0, "IMG_0001": 30, "IMG_0002": None})
    assert "contradict" in why_no_curves(rolled_over, baseline=1)
    assert "contradict" in why_no_curves(rolled_over, baseline=1, interval=30)
    times = {"IMG_9999": 0, "IMG_0001": 30, "IMG_0002": 60}
    assert curve_times(rolled_over, baseline=1, times=times) == [(2, 0), (0, 30), (1, 60)]

    in_order = photos(tmp_path / "C/in", {1: 0, 2: None, 3: 60})
    assert curve_times(in_order, baseline=1) == [(0, 0), (1, 1), (2, 2)]


def test_photos_of_two_visits_give_no_curve(tmp_path):
    assert "an hour apart" in why_no_curves(photos(tmp_path / "A", {1: 0, 2: 30, 3: 9000}), baseline=1)


@pytest.mark.parametrize("other", [{"StudyInstanceUID": "1.2.9"}, {"PatientID": "another"}])
def test_dicom_studies_and_patients_in_one_folder_are_split(tmp_path, other):
    stills(tmp_path / "exams", "ac")
    stills(tmp_path / "exams", "bd", **other)
    run = colposcopy.align(tmp_path / "exams", tmp_path / "out")
    assert [(row["sequence"], row["file"]) for row in run.frames] == [
        ("exams_study1", "a"),
        ("exams_study1", "c"),
        ("exams_study2", "b"),
        ("exams_study2", "d"),
    ]
