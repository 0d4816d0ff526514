"""The bundled model on real images. It was trained on them, so these guard the pipeline and prove no accuracy."""

import cv2
import numpy as np
import pytest
from PIL import Image

from cervikit.ultrasound import measure, measure_image, measure_mask, read_image


@pytest.fixture(scope="module")
def frames(data):
    paths = sorted((data / "fugc/train/unlabeled_data/images").iterdir())[::12]
    return [read_image(path).pixels for path in paths + sorted((data / "fetal-planes/cervix").iterdir())]


@pytest.fixture(scope="module")
def measured(frames):
    """Each frame with its measurement."""
    return [(pixels, measure_image(pixels)) for pixels in frames]


@pytest.fixture(scope="module")
def on_their_side(frames):
    return [measure_image(np.rot90(pixels)) for pixels in frames[::3]]


def test_a_folder_of_real_frames_is_measured(data, tmp_path):
    run = measure(data / "fugc/train/unlabeled_data/images", tmp_path)
    assert run.counts["failed"] == 0
    assert run.counts["measured"] >= 0.95 * len(run.rows)
    for row in run.rows:
        if row["length_px"]:
            assert 100 < row["length_px"] < 290, row["file"]
            assert row["uterus_side"] == "left", row["file"]


def test_the_canal_follows_the_radiologists_and_ends_inside_the_vaginal_wall(data):
    """In the radiologist's masks the lips stay in contact across that wall, which is 18 to 34 pixels thick."""
    for path in sorted((data / "fugc/train/labeled_data/images").iterdir())[::5]:
        truth = measure_mask(cv2.imread(str(path.parents[1] / "labels" / path.name), cv2.IMREAD_GRAYSCALE))
        result = measure_image(path)
        assert 10 < truth.length_px - result.length_px < 45, path.name
        assert np.hypot(*(result.trace[0] - truth.trace[0])) < 0.1 * truth.length_px, path.name


def test_other_anatomy_is_refused(data, tmp_path):
    assert measure(data / "fetal-planes/other", tmp_path).counts == {"measured": 0, "refused": 19, "failed": 0}


def test_a_photograph_is_refused(data):
    assert {measure_image(path).status for path in sorted(data.glob("annocerv/*/frames/*"))[::6]} == {"refused"}


def test_a_photograph_that_the_network_takes_for_a_scan_is_refused(data):
    assert "not look like an ultrasound" in measure_image(data / "annocerv/case086/frames/1.jpg").reason


def test_a_scan_on_a_tinted_display_is_measured(measured):
    for grey, plain in measured[:30:6]:
        sepia = (grey[..., None] * (1, 0.8, 0.5)).astype(np.uint8)
        assert measure_image(sepia).length_px == pytest.approx(plain.length_px, rel=0.05)


def test_a_frame_on_its_side_is_refused(on_their_side):
    assert {result.status for result in on_their_side} == {"refused"}


def test_at_most_one_ovary_is_measured(data, tmp_path):
    """The model never learnt from these."""
    run = measure(data / "mmotu", tmp_path)
    assert len(run.rows) >= 489
    assert run.counts["measured"] <= 1
    assert not any("may be open" in row["reason"] for row in run.rows)


@pytest.mark.parametrize(("name", "length"), [("Patient00102_Plane4_1_of_2", 360), ("Patient01623_Plane4_1_of_3", 235)])
def test_the_trace_keeps_to_the_visible_canal_or_is_refused(data, name, length):
    """The lengths are model-labelled. Following the lips' contact would give 40 to 90% more."""
    result = measure_image(data / f"fetal-planes/cervix/{name}.png")
    assert "unsure" in result.reason or result.length_px == pytest.approx(length, rel=0.15)


@pytest.mark.parametrize(("end", "name"), [(0, "internal"), (-1, "external")])
def test_a_hidden_os_is_refused(measured, end, name):
    for pixels, plain in measured[:30:5]:
        x, y = plain.trace[end].astype(int)
        for hidden in (np.s_[y - 27 : y + 27, x - 60 : x + 60], np.s_[max(y - 45, 0) :, x - 50 : x + 50]):
            darkened = pixels.copy()
            darkened[hidden] //= 25
            assert f"the {name} os can't be seen" in measure_image(darkened).reason


def test_a_blurred_out_internal_os_gives_no_wrong_length(measured):
    for pixels, plain in measured[:30:3]:
        y, x = np.indices(pixels.shape)
        in_disc = np.hypot(x - plain.trace[0, 0], y - plain.trace[0, 1]) < 0.3 * plain.length_px
        length = measure_image(np.where(in_disc, cv2.medianBlur(pixels, 61), pixels)).length_px
        assert length is None or length == pytest.approx(plain.length_px, rel=0.1)


def test_the_saved_mask_fits_the_trace(measured):
    for _, result in measured[:30:3]:
        own = measure_mask(result.mask, uterus="left")
        assert own.length_px == pytest.approx(result.length_px, rel=0.05)
        assert own.trace[[0, -1]] == pytest.approx(result.trace[[0, -1]], abs=0.05 * result.length_px)


@pytest.mark.parametrize(
    ("change", "factor"),
    [
        (lambda pixels: pixels[:, ::-1], 1),
        (lambda pixels: pixels[::-1], 1),
        (lambda pixels: np.asarray(Image.fromarray(pixels).rotate(12, Image.Resampling.BILINEAR, expand=True)), 1),
        (lambda pixels: cv2.resize(pixels, None, fx=1.6, fy=1.6), 1.6),
        (lambda pixels: np.pad(pixels, ((70, 20), (30, 110))), 1),
        (lambda pixels: (pixels * 0.55).astype(np.uint8), 1),
    ],
    ids=["mirrored", "probe at the bottom", "turned", "enlarged", "framed", "darkened"],
)
def test_the_length_does_not_depend_on_the_presentation(measured, change, factor):
    changes = []
    for pixels, plain in measured:
        before = plain.length_px
        after = measure_image(change(pixels)).length_px
        if before and after:
            changes.append(abs(after / factor / before - 1))
    assert len(changes) >= 0.9 * len(measured)
    assert np.median(changes) < 0.015


def test_a_mirrored_frames_ora_are_mirrored(measured):
    pixels, result = measured[0]
    mirrored = measure_image(pixels[:, ::-1])
    assert mirrored.values["uterus_side"] == "right"
    assert mirrored.trace * (-1, 1) + (pixels.shape[1] - 1, 0) == pytest.approx(result.trace, abs=3)


def test_an_internal_os_that_can_only_be_guessed_is_refused(data):
    assert "unsure" in measure_image(data / "fetal-planes/cervix/Patient00101_Plane4_1_of_2.png").reason


def test_a_canal_cut_off_by_the_frame_is_refused(measured):
    for pixels, plain in measured[:30:3]:
        left, right = np.quantile(plain.trace[:, 0], [0.25, 0.75]).astype(int)
        assert measure_image(pixels[:, left:]).status == "refused"
        assert measure_image(pixels[:, :right]).status == "refused"


def test_refused_scans_keep_their_pictures_and_photographs_have_none(data, on_their_side):
    assert all(result.areas for result in on_their_side)
    assert all(measure_image(path).areas for path in (data / "fetal-planes/other").iterdir())
    assert not any(measure_image(path).areas for path in sorted(data.glob("annocerv/*/frames/*"))[::9])
