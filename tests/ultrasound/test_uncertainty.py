"""The doubt and the uncertainty: on probabilities whose answer is known, and then on simulated scans."""

import numpy as np
import pytest
from known_masks import blocks

from cervikit.core.errors import Refusal
from cervikit.core.images.image import Box
from cervikit.ultrasound import measure_image, measure_mask
from cervikit.ultrasound.geometry.classes import BLADDER, CANAL
from cervikit.ultrasound.measurement.confidence import Confidence
from cervikit.ultrasound.measurement.from_ensemble import judge
from cervikit.ultrasound.segmentation.mask_ensemble import Prediction
from cervikit.ultrasound.segmentation.model import Calibration
from cervikit.ultrasound.segmentation.scan_area import ScanArea
from cervikit.ultrasound.simulation.phantom import Phantom
from cervikit.ultrasound.simulation.scan import random_phantom, scan

CALIBRATION = Calibration(error_per_doubt=2.0, refuse_above=0.35)
BOX = Box(40, 20, 280, 240)
LIP_PIXELS = 60


def member(mask, astray):
    """Probabilities on cells of 2 × 4 pixels: the share `astray` (a number or an image) goes to the bladder."""
    probabilities = np.stack([np.where(mask == value, 1 - astray, 0) for value in range(5)])
    probabilities[BLADDER] = astray
    return probabilities[:, BOX.top : BOX.bottom : 4, BOX.left : BOX.right : 2].astype(np.float32)


def judged(*astray, scale=0.2, mask=None, calibration=CALIBRATION):
    """The confidence in the blocks, for an ensemble with one member for each value of `astray`."""
    mask = blocks() if mask is None else mask
    prediction = Prediction(np.stack([member(mask, share) for share in astray]), views=None, vote=False)
    area = ScanArea(BOX, mask[BOX.slices], mask[BOX.slices])
    return judge(prediction, area, measure_mask(mask, scale).geometry, calibration)


def astray_only_in(rows, columns, share):
    astray = np.zeros(blocks().shape)
    astray[rows, columns] = share
    return astray


@pytest.mark.parametrize("doubt", [0, 0.05, 0.1, 0.3])
def test_the_uncertainty_is_the_calibration_times_the_doubt_times_the_lip(doubt):
    pixels = 2.0 * doubt * LIP_PIXELS
    expected = {"uncertainty_mm": 0.2 * pixels, "uncertainty_px": pixels, "doubt": doubt}
    assert judged(doubt).view() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("scale", "lip_mm"), [(0.1, 6), (0.3, 18), ((0.15, 0.3), 18), ((0.3, 0.15), 9)])
def test_the_uncertainty_follows_the_scale(scale, lip_mm):
    """The lip's thickness is known to a pixel or two of its 60."""
    assert judged(0.25, scale=scale).uncertainty_mm == pytest.approx(0.5 * lip_mm, rel=0.05)


def test_without_a_scale_the_uncertainty_is_in_pixels_only():
    assert judged(0.1, scale=None) == Confidence(uncertainty_mm=None, uncertainty_px=12, doubt=0.1)


def test_an_uncalibrated_model_gives_no_uncertainty_and_refuses_nothing():
    assert judged(0.45, calibration=None) == Confidence(doubt=0.45)


def test_members_that_disagree_add_to_the_doubt():
    assert judged(0.1, 0.1).doubt == 0.1
    assert judged(0, 0.2).doubt == 0.3  # each is 0.1 from the mean, in two classes


def test_doubt_far_from_the_canal_does_not_count():
    assert judged(astray_only_in(np.s_[150:], np.s_[:], 0.4)).doubt == 0


@pytest.mark.parametrize("columns", [np.s_[40:98], np.s_[192:250]], ids=["internal", "external"])
def test_doubt_at_one_os_is_not_diluted_by_a_plain_canal(columns):
    assert judged(astray_only_in(np.s_[:], columns, 0.4)).doubt == pytest.approx(0.6 * 0.4, abs=0.01)


def test_too_much_doubt_is_refused():
    assert judged(0.34).uncertainty_mm is not None
    with pytest.raises(Refusal, match=r"unsure where the canal runs$"):
        judged(0.36)


def test_a_doubtful_open_canal_is_refused_as_urgent():
    with pytest.raises(Refusal, match="may be open throughout"):
        judged(0.36, mask=blocks(gap=30, filling=CANAL))


def test_a_scans_uncertainty_is_in_its_own_millimetres(scanned):
    for mm_per_pixel in (0.12, 0.3):
        values = measure_image(scanned.pixels, mm_per_pixel).values
        assert values["uncertainty_mm"] > 0
        assert values["uncertainty_mm"] == pytest.approx(values["uncertainty_px"] * mm_per_pixel, abs=0.07)


def test_an_os_that_fades_into_shadow_is_less_certain(scanned):
    from_external_os = scanned.phantom.layout().along - scanned.phantom.total
    gain = 1 - 0.9 * np.exp(-((from_external_os / 6) ** 2))
    plain = measure_image(scanned.pixels, 0.18).values
    shadowed = measure_image((scanned.pixels * gain).astype(np.uint8), 0.18).values
    assert shadowed["doubt"] > 1.4 * plain["doubt"]
    assert shadowed["uncertainty_mm"] > 1.4 * plain["uncertainty_mm"]
    assert abs(shadowed["length_mm"] - scanned.phantom.length) <= shadowed["uncertainty_mm"]


def test_the_uncertainty_covers_the_error_without_being_wide():
    rng = np.random.default_rng(909)
    errors = []
    uncertainties = []
    for seed in range(20):
        phantom = random_phantom(rng)
        result = measure_image(scan(phantom, seed).pixels, phantom.mm_per_pixel)
        is_closed = phantom.canal_width < 3.5
        if is_closed and result.status == "measured":
            errors.append(abs(result.length_mm - phantom.length))
            uncertainties.append(result.values["uncertainty_mm"])
    assert len(errors) >= 15
    assert np.mean(np.less_equal(errors, uncertainties)) >= 0.9
    assert np.median(uncertainties) < 2.5


@pytest.fixture(scope="module")
def plugged():
    """The demo's 32 mm cervix with a mucus plug."""
    phantom = Phantom(length=32, plug_width=4, turn=12, size=(544, 368), mm_per_pixel=(0.18, 0.18))
    return measure_image(scan(phantom, 2).pixels, 0.18)


def test_a_plugged_canal_is_measured_within_its_uncertainty(plugged):
    assert abs(plugged.length_mm - 32) <= plugged.confidence.uncertainty_mm < 2.5


@pytest.mark.xfail(reason="a known miss: the bundled model ends this canal early, and reads 1.55 mm short")
def test_a_plugged_canal_is_measured_as_closely_as_the_demos_other_phantoms(plugged):
    assert plugged.length_mm == pytest.approx(32, abs=1.5)
