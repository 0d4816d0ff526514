import subprocess
import sys
import tracemalloc
from fractions import Fraction
from itertools import permutations

import av
import cv2
import numpy as np
import pytest
import SimpleITK
from colposcopy_scenes import swabbed
from helpers import ROOT, dicom, rows_of
from PIL import ExifTags, Image

from cervikit import CervikitError, colposcopy
from cervikit.colposcopy.whitening.kinetics import Kinetics
from cervikit.core.datasets.metrics import dice
from cervikit.core.images.image import encode_png

SIZE = (480, 352)
WHOLE_VIEW_ERROR = 1.2 * SIZE[0] / 1024  # under a quarter of the best general tool's, at this width


@pytest.fixture(scope="module")
def made():
    return colposcopy.simulate(size=SIZE, frames=9, seed=3)


@pytest.fixture(scope="module")
def reference(made):
    return colposcopy.Reference(made.frames[0])


def save(folder, frames, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        (folder / (names[number] if names else f"frame{number}.png")).write_bytes(
            encode_png(np.ascontiguousarray(frame))
        )
    return folder


def error(field, made, index, scale=1, within=True):
    """The mean distance from the true field, for a frame that was enlarged by `scale`."""
    truth, seen = made.truth(index)
    x = (field.x + 0.5) / scale - 0.5
    y = (field.y + 0.5) / scale - 0.5
    return np.hypot(x - truth.x, y - truth.y)[seen & within].mean()


def test_the_tissue_is_followed_through_whitening_glare_and_speculum(made, reference):
    for index, frame in enumerate(made.frames[1:], 1):
        field = reference.align(frame).field
        assert error(field, made, index) < WHOLE_VIEW_ERROR and field.folded == 0
        assert error(field, made, index, within=made.cervix) < 0.3
    again = colposcopy.Reference(made.frames[0]).align(frame).field
    assert np.array_equal(again.x, field.x) and np.array_equal(again.y, field.y)


def test_other_sizes_zoom_and_defocus(made, reference):
    larger = reference.align(cv2.resize(made.frames[5], None, fx=2.5, fy=2.5)).field
    assert error(larger, made, 5, 2.5) < 0.4 and larger.frame_size == (1200, 880)
    assert error(reference.align(cv2.GaussianBlur(made.frames[5], (0, 0), 1.5)).field, made, 5) < 0.6
    closer = reference.align(cv2.resize(made.frames[0][80:256, 130:370], SIZE)).field
    assert closer.points_to_frame([(200, 150)])[0] == pytest.approx((140.5, 140.5), abs=1)
    assert not closer.valid[:60].any() and not closer.warp(made.frames[0])[:60].any()


def test_what_cannot_be_aligned_is_refused(made, reference):
    noise = np.random.default_rng(0).integers(0, 255, made.frames[0].shape, np.uint8)
    # Another cervix of the same outline, behind the same speculum.
    stranger = np.where(
        made.open_view[..., None], colposcopy.simulate(size=SIZE, frames=2, seed=4).frames[0], made.frames[0]
    )
    for frame in (stranger, noise, np.zeros_like(noise), np.full_like(noise, 255)):
        assert reference.align(frame).status == "unaligned"
    assert "swab" in reference.align(swabbed(made.frames[2])).reason


def test_a_point_near_the_cervixs_edge_is_followed_too(made, reference):
    found = reference.align(made.frames[8]).field.points_to_frame([(100.5, 90)])
    truth = made.truth(8)[0].points_to_frame([(100.5, 90)])
    assert found == pytest.approx(truth, abs=0.7)


def test_points_and_masks_map_both_ways(made, reference):
    field = reference.align(made.frames[8]).field
    points = np.array([(160.5, 130.0), (300, 200), (-30, 5)])
    there = field.points_to_frame(points)
    assert (
        there[:2] == pytest.approx(made.truth(8)[0].points_to_frame(points[:2]), abs=0.5) and np.isnan(there[2]).all()
    )
    assert field.points_to_reference(there[:2]) == pytest.approx(points[:2], abs=0.01)
    moved = field.mask_to_frame(made.lesion)
    assert dice(field.mask_to_reference(moved), made.lesion) > 0.99 > dice(moved, made.lesion)


@pytest.mark.parametrize("method", ["default", "paper", "paper-grey"])
def test_saved_fields_give_the_same_picture_in_simpleitk(tmp_path, method):
    made = colposcopy.simulate(size=SIZE, frames=2, motion=0.05, seed=3)  # so that the paper's field is accepted
    frame = cv2.resize(made.frames[1], (600, 400))
    colposcopy.align(save(tmp_path / "a", [made.frames[0], frame]), tmp_path / "out", fields=True, method=method)
    aligned, valid = (np.array(Image.open(tmp_path / f"out/a/{kind}/frame1.png")) for kind in ("aligned", "valid"))
    for channel, colour in enumerate(("_red", "_green", "_blue") if method == "paper" else ("",) * 3):
        field = SimpleITK.ReadImage(tmp_path / f"out/a/fields/frame1{colour}.nrrd", SimpleITK.sitkVectorFloat64)
        grid = SimpleITK.Image(field.GetSize(), SimpleITK.sitkFloat32)
        transform = SimpleITK.DisplacementFieldTransform(field)
        theirs = SimpleITK.Resample(
            SimpleITK.GetImageFromArray(frame[..., channel].astype(np.float32)), grid, transform
        )
        assert np.abs(SimpleITK.GetArrayFromImage(theirs) - aligned[..., channel])[valid > 0].max() < 3
    assert not aligned[valid == 0].any()


@pytest.mark.parametrize("kind", ["lesion", "whole cervix", "none"])
def test_whitening_is_recovered(tmp_path, kind):
    options = {"whole_cervix": kind == "whole cervix", "whitening": 0 if kind == "none" else 0.35}
    made = colposcopy.simulate(size=SIZE, seed=5, **options)
    run = colposcopy.align(
        save(tmp_path / "a", made.frames), tmp_path / "out", interval=7.5, baseline=1, regions={"lesion": made.lesion}
    )
    cervix, lesion = run.whitening
    if kind == "none":
        assert max(abs(row["whitening"]) for row in run.curves) < 1.5 and lesion["time_to_peak"] is None
        return
    assert lesion["peak"] == pytest.approx(max(made.whitening), rel=0.1)
    assert lesion["time_to_peak"] == pytest.approx(made.times[np.argmax(made.whitening)], abs=7.5)
    assert lesion["area"] == pytest.approx(np.trapezoid(made.whitening, made.times), rel=0.1)
    assert (cervix["peak"] > 0.8 * lesion["peak"]) == (kind == "whole cervix")
    peak = SimpleITK.Resample(
        SimpleITK.ReadImage(tmp_path / "out/a/maps/peak.nrrd"), SimpleITK.Image(SIZE, SimpleITK.sitkFloat32)
    )
    assert np.nanmedian(SimpleITK.GetArrayFromImage(peak)[made.lesion]) == pytest.approx(lesion["peak"], rel=0.1)
    own = [row["whitening"] for row in run.curves if row["region"] == "lesion"]
    assert colposcopy.region_curve(tmp_path / "out/a", made.lesion) == pytest.approx(own, abs=0.05)


def test_a_multi_frame_dicom_has_its_times(tmp_path, made):
    run = colposcopy.align(
        dicom(tmp_path / "exam.dcm", np.stack(made.frames[:3]), photometric="RGB", FrameTime=7500), tmp_path / "out"
    )
    assert [(row["time_s"], row["status"]) for row in run.frames] == [
        (0, "reference"),
        (7.5, "aligned"),
        (15, "aligned"),
    ]


def test_kinetics():
    kinetics = Kinetics((2,))
    for time, values in ((10, (20, 1)), (20, (40, np.nan)), (40, (30, 2))):
        kinetics.add(time, np.array(values, float))
    found = np.array(list(kinetics.measures().values())).T
    np.testing.assert_allclose(found, [(40, 20, 1100, 0.5), (2, np.nan, 50, np.nan)])


def test_odd_frames_stay_out_of_the_curves_and_the_baseline_is_apart_from_the_reference(tmp_path, made):
    green, iodine = ((made.frames[3] * tint).astype(np.uint8) for tint in ((0.2, 1, 0.6), (0.7, 0.55, 0.2)))
    folder = save(tmp_path / "a", [*made.frames, green, iodine, swabbed(made.frames[3])])
    (folder / "frame12.png").write_bytes(b"broken")
    run = colposcopy.align(folder, tmp_path / "out", reference="frame4")
    assert [row["file"] for row in run.frames] == [f"frame{number}.png" for number in range(13)]
    assert [row["status"] for row in run.frames if row["status"] != "aligned"] == ["reference", "unaligned", "failed"]
    assert [row["light"] for row in run.frames[8:11]] == ["white", "green", "iodine"]
    assert [row["frame"] for row in run.curves] == list(range(9))
    assert run.curves[0]["whitening"] == 0 < run.curves[4]["whitening"]
    assert (run.curves[0]["relative_to"], run.curves[0]["time_unit"]) == ("first frame", "frames")
    assert run.frames[1]["time_s"] is None
    assert "by frame" in (tmp_path / "out/report.html").read_text()
    assert not (tmp_path / "out/a/aligned/frame11.png").exists()
    timed = colposcopy.align(folder, tmp_path / "out", interval=10, acid_time=15).curves
    assert [(row["time"], row["baseline"]) for row in timed[:3]] == [(-15, True), (-5, True), (5, False)]


def test_exif_gives_times_and_rotation_and_goes_no_further(tmp_path, made):
    (tmp_path / "a").mkdir()
    for number, taken in enumerate(("2026:03:01 23:59:50", "2026:03:02 00:00:05")):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6
        exif[ExifTags.Base.Artist] = "Planted^Name"
        exif.get_ifd(ExifTags.IFD.Exif).update(
            {ExifTags.Base.DateTimeOriginal: taken, ExifTags.Base.SubsecTimeOriginal: str(5 * number)}
        )
        Image.fromarray(np.rot90(made.frames[number])).save(tmp_path / f"a/{number}.jpg", exif=exif, quality=95)
    run = colposcopy.align(tmp_path / "a", tmp_path / "out")
    assert [row["time_s"] for row in run.frames] == [0, 15.5]
    assert Image.open(tmp_path / "out/a/aligned/1.png").size == SIZE
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert b"Planted" not in written and b"2026:" not in written and str(tmp_path).encode() not in written


def test_twelve_bits_in_sixteen_and_multi_page_tiff(tmp_path, made):
    save(tmp_path / "in/deep", [frame.astype(np.uint16) * 16 for frame in made.frames[:2]])
    first, *rest = map(Image.fromarray, made.frames[:3])
    first.save(tmp_path / "in/stack.tif", save_all=True, append_images=rest)
    run = colposcopy.align(tmp_path / "in", tmp_path / "out")
    assert [(row["sequence"], row["frame"]) for row in run.frames if row["status"] == "aligned"] == [
        ("deep", 1),
        ("stack", 1),
        ("stack", 2),
    ]
    deep, plain = (
        cv2.imread(str(tmp_path / "out" / name), cv2.IMREAD_UNCHANGED)
        for name in ("deep/aligned/frame1.png", "stack/aligned/stack_frame0001.png")
    )
    assert deep.dtype == np.uint16 and np.abs(deep / 16 - plain).mean() < 1


def video(path, frames, milliseconds):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=10)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuv444p"
        for pixels, time in zip(frames, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = time
            frame.time_base = Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_video_is_sampled_by_its_true_times(tmp_path, made):
    sharp = made.frames[0]
    frames = [sharp if number in (0, 3, 6, 7) else cv2.GaussianBlur(sharp, (0, 0), 2) for number in range(9)]
    path = video(tmp_path / "exam.mkv", frames, [0, 100, 900, 1000, 1300, 2600, 2700, 3000, 3100])
    run = colposcopy.align(path, tmp_path / "out", every=1, reference=4)
    assert [(row["frame"], row["time_s"]) for row in run.frames] == [(0, 0), (3, 1), (4, 1.3), (6, 2.7), (7, 3)]
    assert run.frames[2]["status"] == "reference" and run.frames[0]["sequence"] == "exam"


def test_memory_does_not_grow_with_a_videos_length(tmp_path, made):
    peaks = []
    small = [cv2.resize(frame, (240, 176)) for frame in made.frames]
    for count in (27, 108):
        path = video(tmp_path / f"{count}.mkv", small * (count // 9), range(0, 100 * count, 100))
        tracemalloc.start()
        colposcopy.align(path, tmp_path / f"out{count}", every=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.25 * peaks[0]


def test_sequences_of_one_name_and_a_second_run(tmp_path, made):
    for case in ("one", "two"):
        save(tmp_path / "in" / case / "frames", made.frames[:2])
    first = colposcopy.align(tmp_path / "in", tmp_path / "out", fields=True)
    assert [row["sequence"] for row in first.sequences] == ["one_frames", "two_frames"]
    kept = (tmp_path / "out/one_frames/aligned/frame1.png").stat().st_mtime_ns
    save(tmp_path / "in/two/frames", [made.frames[0], np.zeros_like(made.frames[0])])
    second = colposcopy.align(tmp_path / "in", tmp_path / "out", fields=True)
    assert second.frames[:2] == first.frames[:2] and second.frames[3]["status"] == "unaligned"
    assert (tmp_path / "out/one_frames/aligned/frame1.png").stat().st_mtime_ns == kept
    assert not list(tmp_path.glob("out/two_frames/*/frame1*"))
    with pytest.raises(CervikitError, match="not written by cervikit"):
        colposcopy.align(tmp_path / "in/one/frames", tmp_path / "in/one")


def test_a_stopped_sequence_leaves_nothing_stale(tmp_path, made):
    def stop(done, _total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        colposcopy.align(save(tmp_path / "a", made.frames[:3]), tmp_path / "out", fields=True, progress=stop)
    assert list(tmp_path.glob("out/a/fields/*"))
    assert colposcopy.align(tmp_path / "a", tmp_path / "out").sequences[0]["aligned"] == 2
    assert not list(tmp_path.glob("out/a/fields/*"))


def test_segmentation(tmp_path, made):
    grey = cv2.cvtColor(made.frames[0], cv2.COLOR_RGB2GRAY)
    rows = colposcopy.segment(
        save(tmp_path / "a", [made.frames[0], grey, np.full_like(made.frames[0], (200, 120, 130))]), tmp_path / "out"
    ).rows
    assert [row["status"] for row in rows] == ["measured", "refused", "refused"]
    assert dice(np.array(Image.open(tmp_path / "out/masks/frame0.png")) == 1, made.cervix) > 0.9


def test_the_commands_simulate_and_evaluate_without_torch(tmp_path):
    def cervikit(*arguments):
        blocked = "import sys; sys.modules['torch'] = None; from cervikit.cli import main; main()"
        return subprocess.run(
            [sys.executable, "-c", blocked, "colposcopy", *map(str, arguments)], capture_output=True
        ).returncode

    assert cervikit("simulate", "--size", "400x304", "--frames", 4, "--out", tmp_path / "made") == 0
    assert cervikit("evaluate", tmp_path / "made/simulated", "--out", tmp_path / "scores") == 0
    scores = {row["method"]: row for row in rows_of(tmp_path / "scores/methods.csv")}
    assert (
        float(scores["default"]["error_px"])
        < 0.5
        < float(scores["paper"]["error_px"])
        < float(scores["none"]["error_px"])
    )
    assert float(scores["default"]["dice"]) > float(scores["none"]["dice"]) and float(scores["default"]["folded"]) == 0
    assert cervikit("align", tmp_path / "made/simulated", "--reference", 9, "--out", tmp_path / "out") == 1


def test_real_cases_that_no_network_learnt_from(data):
    sys.path.append(str(ROOT / "recipes" / "colposcopy"))
    from annocerv import AnnoCerv

    photos = AnnoCerv(data)
    references = {name: colposcopy.Reference(photos.pixels(name)) for name in photos.names(photos.left_out)}
    fields = {
        (first, second): references[first].align(references[second].photo).field
        for first, second in photos.scored_pairs
    }
    assert np.mean([bool(field) for field in fields.values()]) >= 0.9
    moved = {
        pair: field.mask_to_reference(photos.lesions[pair[1]]) if field else photos.lesions[pair[1]]
        for pair, field in fields.items()
    }
    lesion_dice = np.mean([dice(photos.lesions[first], mask) for (first, _), mask in moved.items()])
    assert lesion_dice > 0.76, "it has fallen from the 0.764 that the manual gives"

    firsts = [references[photos.cases[case][0]] for case in photos.left_out]
    assert not any(one.align(other.photo).field for one, other in permutations(firsts, 2))

    outline_dice = [
        dice(colposcopy.segment_image(reference.photo) > 0, photos.mask(name) > 0)
        for name, reference in references.items()
    ]
    assert np.mean(outline_dice) >= 0.94
