"""No whitening is given that the light, the view or a wrong field could have made."""

import cv2
import nrrd
import numpy as np
import pytest
from colposcopy_scenes import close_up, exam, requisition, save_frames, swabbed, tinted, whitened

from cervikit import CervikitError, colposcopy
from cervikit.colposcopy.whitening.curves import measure_curve
from cervikit.colposcopy.whitening.light import Change, read_light

BLUER = (0.94, 1.02, 1.03)


def test_close_ups_get_no_whitening_unless_the_light_is_fixed(tmp_path):
    still = close_up(exam().frames[0])
    folder = save_frames(tmp_path / "A", [still, tinted(still, BLUER), still])
    run = colposcopy.align(folder, tmp_path / "out")
    assert run.sequences[0]["aligned"] == 2 and "--fixed-light" in run.sequences[0]["no_whitening"]
    assert not run.curves and not run.whitening and not list(tmp_path.glob("out/A/maps/*"))
    with pytest.raises(CervikitError, match=r"has no whitening: .*--fixed-light"):
        colposcopy.region_curve(tmp_path / "out/A", exam().lesion)

    locked = colposcopy.align(
        save_frames(tmp_path / "B", [still, whitened(still, 0.3)]), tmp_path / "locked", fixed_light=True
    )
    assert locked.whitening[0]["peak"] == pytest.approx(30, abs=2)
    assert locked.sequences[0]["light_colour_from"] == "--fixed-light"


def test_one_close_up_does_not_borrow_its_neighbours_light(tmp_path):
    wide = exam().frames[0]
    folder = save_frames(tmp_path / "A", [wide, wide, tinted(close_up(wide), BLUER), wide, wide])
    run = colposcopy.align(folder, tmp_path / "out")
    assert [row["whitening"] for row in run.curves] == pytest.approx([0, 0, None, 0, 0], abs=0.5)
    assert [row["in_curves"] for row in run.frames] == [True, True, False, True, True]
    assert run.frames[2]["status"] == "aligned" and "light's colour" in run.curves[2]["reason"]


def test_a_drawn_border_is_not_taken_for_the_speculum(tmp_path):
    still = close_up(exam().frames[0])
    frames = [
        cv2.copyMakeBorder(frame, 0, 0, 70, 70, cv2.BORDER_CONSTANT, value=(128, 128, 128))
        for frame in (still, tinted(still, BLUER))
    ]
    run = colposcopy.align(save_frames(tmp_path / "A", frames), tmp_path / "out")
    assert run.sequences[0]["aligned"] == 1 and not run.curves


def test_a_speculum_that_changes_colour_overrules_the_fixed_light():
    unknown = [Change(), Change()]
    assert read_light(unknown, [1, 1.01], fixed=True).casts.tolist() == [1, 1]
    assert read_light(unknown, [1, 1.1], fixed=True).casts.tolist() == [1, 1.1]


def test_a_region_is_compared_over_the_same_tissue():
    stack = np.zeros((10, 60, 80), np.float16)
    stack[:, :, :20] = 40  # a lesion that never changes
    region = np.ones((60, 80), bool)
    for frame in range(10):
        stack[frame, 5 * frame : 5 * frame + 6, 30:36] = np.nan  # glare, which wanders
    assert measure_curve(stack, region).whitening == [10] * 10

    stack[4, :, :50] = np.nan  # one narrow view is left out
    assert measure_curve(stack, region).whitening == [10] * 4 + [None] + [10] * 5

    stack[5:, :, :30] = np.nan  # the lesion leaves the view for good
    curve = measure_curve(stack, region)
    assert set(curve.whitening) <= {0, None} and curve.whitening.count(0) >= 9 and curve.compared < 0.65


def test_there_is_no_peak_from_a_few_of_the_frames(tmp_path):
    wide = exam().frames[0]
    run = colposcopy.align(save_frames(tmp_path / "A", [wide, wide, *[close_up(wide)] * 2]), tmp_path / "out")
    assert run.curves[1]["whitening"] == 0
    assert run.whitening[0]["peak"] is None and "under half" in run.whitening[0]["reason"]


def blurred(frame):
    return cv2.GaussianBlur(frame, (0, 0), 6)


@pytest.mark.parametrize("spoil", [swabbed, blurred, np.zeros_like], ids=lambda spoil: spoil.__name__)
def test_there_is_no_peak_where_most_frames_are_spoiled(tmp_path, spoil):
    still = exam().frames[0]
    run = colposcopy.align(save_frames(tmp_path / "A", [still, *[spoil(still)] * 3, still]), tmp_path / "out")
    assert [row["frame"] for row in run.curves] == [0, 4]
    assert run.whitening[0]["peak"] is None and "under half" in run.whitening[0]["reason"]
    assert np.isnan(nrrd.read(str(tmp_path / "out/A/maps/peak.nrrd"))[0]).all()


@pytest.mark.parametrize(("lost", "peak"), [((3, 4), None), ((3,), 35), ((6, 7), 40)])
def test_there_is_no_peak_where_a_run_of_lost_frames_may_hide_it(tmp_path, lost, peak):
    still = exam().frames[0]
    frames = [whitened(still, opacity) for opacity in (0, 0.1, 0.25, 0.4, 0.35, 0.28, 0.22, 0.18, 0.15)]
    frames = [swabbed(frame) if number in lost else frame for number, frame in enumerate(frames)]
    run = colposcopy.align(save_frames(tmp_path / "A", frames), tmp_path / "out", baseline=1, fixed_light=True)
    (cervix,) = run.whitening
    assert cervix["peak"] == (peak and pytest.approx(peak, abs=2))
    assert ("may hide the peak" in cervix["reason"]) == (peak is None)
    assert np.isnan(nrrd.read(str(tmp_path / "out/A/maps/peak.nrrd"))[0]).all() == (peak is None)


@pytest.mark.parametrize(
    ("times", "peak"),
    [
        ((0, 8, 15, 23, 105, 113), None),
        ((0, 8, 15, 100, 108, 115), None),
        ((0, 10, 20, 150, 300, 450), None),
        ((0, 15, 30, 60, 120, 180), 40),
        ((0, 15, 30, 60, 180, 190), 40),
        ((0, 60, 63, 125, 128, 190), 40),
        ((0, 120, 240, 360, 480, 600), 40),
        ((0, 15, 30, 45, 60, 300), 40),
    ],
)
def test_there_is_no_peak_where_a_pause_between_photos_may_hide_it(tmp_path, times, peak):
    still = exam().frames[0]
    folder = save_frames(tmp_path / "A", [whitened(still, opacity) for opacity in (0, 0.1, 0.25, 0.4, 0.3, 0.2)])
    by_file = {f"{number}.png": time for number, time in enumerate(times, 1)}
    (cervix,) = colposcopy.align(folder, tmp_path / "out", baseline=1, times=by_file, fixed_light=True).whitening
    assert cervix["peak"] == (peak and pytest.approx(peak, abs=2))
    assert ("may hide the peak" in cervix["reason"]) == (peak is None)


def test_a_blank_photo_in_the_baselines_place_is_named(tmp_path):
    still = exam().frames[0]
    folder = save_frames(tmp_path / "A", [np.zeros_like(still), still, whitened(still, 0.3)])
    run = colposcopy.align(folder, tmp_path / "out", baseline=1, fixed_light=True)
    assert f"{run.frames[0]['file']} shows no cervix" in run.sequences[0]["notes"]


def test_frames_that_are_not_of_this_cervix_in_white_light_cost_no_peak(tmp_path):
    still = exam().frames[0]
    green = tinted(still, (0.2, 1, 0.6))
    for name, other in {"green": green, "stranger": exam(seed=4).frames[0], "form": requisition()}.items():
        folder = save_frames(tmp_path / name, [still, other, other, still])
        assert colposcopy.align(folder, tmp_path / f"out-{name}").whitening[0]["peak"] == 0
    fading_out = save_frames(tmp_path / "fading", [still, still, *[np.zeros_like(still)] * 2])
    assert colposcopy.align(fading_out, tmp_path / "out").whitening[0]["peak"] == 0


def test_a_blurred_frame_is_aligned_but_stays_out_of_the_curves(tmp_path):
    still = exam().frames[0]
    soft = cv2.GaussianBlur(still, (0, 0), 4)
    run = colposcopy.align(save_frames(tmp_path / "A", [still, soft, still]), tmp_path / "out")
    assert (run.frames[1]["status"], run.frames[1]["in_curves"]) == ("aligned", False)
    assert "blurred" in run.frames[1]["reason"]


@pytest.mark.parametrize("first", ["blank", "stranger"])
def test_a_useless_reference_points_to_the_option(tmp_path, first):
    useless = np.zeros_like(exam().frames[0]) if first == "blank" else exam(seed=4).frames[0]
    run = colposcopy.align(save_frames(tmp_path / "A", [useless, *exam().frames[:2]]), tmp_path / "out", reference=0)
    assert "--reference" in run.sequences[0]["no_whitening"]


def test_the_papers_method_is_judged_by_its_own_field(tmp_path):
    first = exam().frames[0]
    folder = save_frames(tmp_path / "A", [first, first, np.roll(first, 80, axis=1)])
    run = colposcopy.align(folder, tmp_path / "out", method="paper", fields=True)
    assert [row["status"] for row in run.frames] == ["reference", "aligned", "unaligned"]
    assert run.frames[2]["from_default_px"] > 20 and run.frames[1]["likeness"] is None
    assert not list(tmp_path.glob("out/A/*/3*"))
    assert run.sequences[0]["method"] == run.features[0]["method"] == "paper"
    assert any("The paper's network aligned" in note for note in run.notes)
    assert "by the method paper" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
