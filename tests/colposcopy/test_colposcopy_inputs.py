"""The order and times of frames, whose regions are whose, and the forms that Python's arguments take."""

import cv2
import numpy as np
import pandas as pd
import pytest
from colposcopy_scenes import SIZE, exam, save_frames
from helpers import cli, dicom, rows_of, save

from cervikit import CervikitError, colposcopy
from cervikit.colposcopy.whitening.masks import as_mask
from cervikit.core.datasets.metrics import dice


def test_names_shared_with_another_sequence_do_not_change_the_order(tmp_path):
    first = save_frames(tmp_path / "A", exam().frames)
    second = save_frames(tmp_path / "B", exam(seed=4).frames[:2])
    run = colposcopy.align([first, second], tmp_path / "out")
    assert [row["file"][-5] for row in run.frames if row["sequence"] == "A"] == list("1234")
    alone = colposcopy.align(first, tmp_path / "alone")
    assert [row for row in run.curves if row["sequence"] == "A"] == alone.curves


@pytest.mark.parametrize("tags", ["times", "numbers", "one time for all"])
def test_dicom_stills_follow_their_tags(tmp_path, tags):
    for step, name in enumerate("cadb"):
        elements = {
            "times": {"AcquisitionDateTime": f"2026030110{step:02}00", "InstanceNumber": 9 - step},
            "numbers": {"InstanceNumber": 8 + step},
            "one time for all": {"AcquisitionDateTime": "20260301100000", "InstanceNumber": 8 + step},
        }[tags]
        dicom(tmp_path / f"in/{name}.dcm", exam().frames[step], photometric="RGB", **elements)
    run = colposcopy.align(tmp_path / "in", tmp_path / "out")
    assert [row["file"][0] for row in run.frames] == list("cadb")
    assert [row["time_s"] for row in run.frames] == ([0, 60, 120, 180] if tags == "times" else [None] * 4)
    assert run.sequences[0]["times_from"] == ("DICOM tags" if tags == "times" else None)


@pytest.mark.parametrize("start", [-20, 100, 1_772_400_000])
def test_the_acid_time_counts_from_the_first_frame_of_a_table(tmp_path, start):
    times = {f"{number + 1}.png": np.int64(start + 10 * number) for number in range(4)}
    run = colposcopy.align(save_frames(tmp_path / "A", exam().frames), tmp_path / "out", times=times, acid_time=15)
    assert [(row["time"], row["baseline"]) for row in run.curves] == [(-15, True), (-5, True), (5, False), (15, False)]


def test_times_that_were_given_are_used_or_refused(tmp_path):
    folder = save_frames(tmp_path / "A", exam().frames)
    coarse = pd.Series([0, 0, 60, 60], index=[f"{number}.png" for number in (1, 2, 3, 4)])
    assert [row["time_s"] for row in colposcopy.align(folder, tmp_path / "out", times=coarse).frames] == list(coarse)
    video = dicom(tmp_path / "exam.dcm", np.stack(exam().frames), photometric="RGB")
    with pytest.raises(CervikitError, match="--times is for photos"):
        colposcopy.align(video, tmp_path / "video", times={"exam.dcm": 3})


def test_a_region_belongs_to_one_sequence(tmp_path):
    save_frames(tmp_path / "in/A", exam().frames[:2])
    save_frames(tmp_path / "in/B", exam(seed=4).frames[:2])
    mask = save(tmp_path / "lesion.png", exam().lesion)
    call = ("colposcopy", "align", tmp_path / "in", "--out", tmp_path / "out", "--region")
    refused = cli(*call, mask)
    assert refused.returncode == 2 and "SEQUENCE=MASK" in refused.stderr and not (tmp_path / "out").exists()
    assert cli(*call, f"A={mask}").returncode == 0
    regions = [(row["sequence"], row["region"]) for row in rows_of(tmp_path / "out/whitening.csv")]
    assert regions == [("A", "cervix"), ("A", "lesion"), ("B", "cervix")]


def painted(background, colour):
    """The lesion in `colour`, on a photo or on a flat `background`."""
    picture = np.full((*exam().lesion.shape, len(colour)), background, np.uint8)
    picture[exam().lesion] = colour
    return picture


@pytest.mark.parametrize(
    ("name", "background", "colour"),
    [
        ("red.png", 0, (255, 0, 0)),
        ("white.jpg", 0, (255, 255, 255)),
        ("black-layer.png", 0, (0, 0, 0, 255)),
        ("red-layer.png", (255, 255, 255, 0), (255, 0, 0, 128)),
    ],
)
def test_a_region_on_black_or_on_a_transparent_layer_is_read(tmp_path, name, background, colour):
    path = save(tmp_path / name, painted(background, colour))
    assert dice(as_mask(path, "the mask"), exam().lesion) > 0.99


def test_a_picture_that_is_no_mask_is_refused(tmp_path):
    on_photo = painted(exam().frames[0], (0, 255, 0))
    with_black_border = np.pad(on_photo, ((9, 9), (9, 9), (0, 0)))
    for picture in (painted(255, (255, 0, 0)), painted(255, (0, 0, 0)), on_photo, with_black_border):
        with pytest.raises(CervikitError, match=r"region\.png: this is no mask"):
            as_mask(save(tmp_path / "region.png", picture), "the mask")
    with pytest.raises(CervikitError, match="the mask is no mask"):
        as_mask(on_photo[..., 1], "the mask")


def test_pixels_that_are_not_square(tmp_path):
    made = exam()
    for number in (0, 3):
        narrow = cv2.resize(made.frames[number], (SIZE[0] // 2, SIZE[1]), interpolation=cv2.INTER_AREA)
        dicom(tmp_path / f"in/{number}.dcm", narrow, photometric="RGB", PixelAspectRatio=[1, 2])
    field = colposcopy.Reference(made.frames[0]).align(tmp_path / "in/3.dcm").field
    true_x, true_y = made.truth(3)[0].points_to_frame([(150, 120)])[0]
    assert field.points_to_frame([(150, 120)])[0] == pytest.approx(((true_x - 0.5) / 2, true_y), abs=0.7)
    colposcopy.segment(tmp_path / "in/0.dcm", tmp_path / "out")
    height, width = cv2.imread(str(tmp_path / "out/overlays/0.jpg")).shape[:2]
    assert width / height == pytest.approx(SIZE[0] / SIZE[1], rel=0.01)
    assert cv2.imread(str(tmp_path / "out/masks/0.png")).shape[:2] == (SIZE[1], SIZE[0] // 2)


def test_natural_arguments_work(tmp_path):
    made = exam()
    folder = save_frames(tmp_path / "A", made.frames[:2])
    run = colposcopy.align(
        folder,
        str(tmp_path / "out"),
        reference=np.int64(0),
        interval=np.float32(7.5),
        baseline=1.0,
        fields=np.True_,
        regions={"lesion": made.lesion.astype(float)},
        segmenter=colposcopy.Segmenter.BUNDLED,
    )
    assert [row["time_s"] for row in run.frames] == [0, 7.5]
    lesion = [row["whitening"] for row in run.curves if row["region"] == "lesion"]
    assert colposcopy.region_curve(tmp_path / "out/A", save(tmp_path / "lesion.png", made.lesion)) == lesion
    assert colposcopy.align(folder, tmp_path / "second", reference=folder / "2.png").sequences[0]["reference"] == 1
    assert str(tmp_path) not in (tmp_path / "second/run.json").read_text()

    cervix = colposcopy.segment_image(made.frames[0], model=colposcopy.Segmenter.BUNDLED)
    overshooting = made.frames[0] / 255
    overshooting[0, 0] = 1.04
    assert np.mean(colposcopy.segment_image(overshooting) == cervix) > 0.999
    field = (
        colposcopy.Reference(made.frames[0], segmenter=str(colposcopy.Segmenter.BUNDLED)).align(made.frames[1]).field
    )
    assert field.warp(made.frames[1].astype(np.int64)) == pytest.approx(field.warp(made.frames[1]), abs=4)
    assert field.mask_to_reference(made.frames[1]).shape == made.frames[0].shape
    assert len(colposcopy.write_simulation(tmp_path / "made", size=np.array([96, 64]), frames=np.int8(2)).frames) == 2

    for wrong in (made.lesion.T, made.lesion[::2, ::2], made.frames[0], made.lesion[0], None):
        with pytest.raises(CervikitError, match="the mask"):
            colposcopy.region_curve(tmp_path / "out/A", wrong)
    with pytest.raises(CervikitError, match="points"):
        field.points_to_frame(np.ones((2, 3)))


@pytest.mark.parametrize(
    "options",
    [
        {"interval": "soon"},
        {"interval": float("nan")},
        {"baseline": 1.5},
        {"fields": "no"},
        {"method": ["paper"]},
        {"reference": np.zeros((4, 4))},
        {"times": [0, 5]},
        {"times": 5},
        {"times": {"1.png": 0, "2.png": "later"}},
        {"regions": np.ones(SIZE[::-1])},
        {"regions": {"cervix": np.ones(SIZE[::-1])}},
        {"regions": {"spot": None}},
        {"regions": {"Z": {"spot": np.ones(SIZE[::-1])}}},
        {"segmenter": 3},
        {"segmenter": "no/such/model"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_wrong_arguments_are_named_before_anything_is_written(tmp_path, options):
    with pytest.raises(CervikitError):
        colposcopy.align(save_frames(tmp_path / "A", exam().frames[:2]), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
