"""Every measure but the length, island removal, and the masks that are refused."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from known_masks import BASE, blocks, measured

from cervikit import CervikitError
from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.formats.outlines import export_geometry
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, CANAL, POSTERIOR
from cervikit.ultrasound.geometry.islands import remove_islands

POSES = [{}, {"turn": 30}, {"turn": -25, "mirrored": True}]


@pytest.mark.parametrize("pose", POSES)
def test_the_measures_of_an_arc(pose):
    values = measured(replace(BASE, length=36, bend=70, anterior=11, posterior=16, lower_segment=0, **pose)).values
    angle = math.radians(70)
    radius = 36 / angle
    assert values["straight_mm"] == pytest.approx(2 * radius * math.sin(angle / 2), abs=0.4)
    assert values["two_segment_mm"] == pytest.approx(4 * radius * math.sin(angle / 4), abs=0.4)
    assert values["canal_deviation_mm"] == pytest.approx(radius * (1 - math.cos(angle / 2)), abs=0.3)
    assert values["curvature_per_mm"] == pytest.approx(1 / radius, rel=0.06)
    assert values["anterior_thickness_mm"] == pytest.approx(11, abs=0.3)
    assert values["posterior_thickness_mm"] == pytest.approx(16, abs=0.3)
    assert values["diameter_mm"] == pytest.approx(27, abs=0.3)
    ring_sector = angle / 2 * ((radius + 16) ** 2 - (radius - 11) ** 2)
    rounded_corners = 2 * 6**2 * (1 - math.pi / 4)
    assert values["closed_area_mm2"] == pytest.approx(ring_sector - rounded_corners, rel=0.03)
    assert values["funnel_length_mm"] == 0
    assert values["funnelled"] is False
    assert "uterocervical_angle_deg" not in values


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("shape", ["V", "U"])
def test_the_funnel(pose, shape):
    values = measured(replace(BASE, length=18, funnel_length=12, funnel_width=14, funnel_shape=shape, **pose)).values
    assert (values["funnel_length_mm"], values["funnel_width_mm"]) == pytest.approx((12, 14), abs=0.7)
    assert values["funnel_percent"] == pytest.approx(40, abs=2)
    assert values["funnelled"] is True


def test_an_unlabelled_funnel_is_unknown_rather_than_absent():
    mask = replace(BASE, length=18, funnel_length=12, funnel_width=14).mask()
    values = measure_mask(np.where(mask == CANAL, BACKGROUND, mask), BASE.mm_per_pixel).values
    assert values["length_mm"] == pytest.approx(18, abs=0.6)
    assert "funnel_length_mm" not in values
    assert values["funnelled"] is None


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("bladder", [0, 8])
@pytest.mark.parametrize("angle", [85, 110, 140])
def test_the_lower_segment(pose, bladder, angle):
    phantom = replace(BASE, uterocervical_angle=angle, lower_segment=6, bladder=bladder, size=(600, 400), **pose)
    values = measured(phantom).values
    assert values["uterocervical_angle_deg"] == pytest.approx(angle, abs=2)
    assert values["lower_segment_thickness_mm"] == pytest.approx(6, abs=0.4)


@pytest.mark.parametrize(
    ("length", "bend", "short"),
    [(24.6, 0, True), (25.6, 0, False), (25.6, 55, True), (27, 100, False)],
    ids=["under", "over", "straight length decides", "two segments decide"],
)
def test_short_is_judged_on_the_calipers_length(length, bend, short):
    assert measured(replace(BASE, length=length, bend=bend, anterior=10)).short is short


def test_islands_go_to_the_class_that_borders_them_most():
    dirty = blocks()
    dirty[120:130, 100:110] = ANTERIOR  # inside the posterior lip
    dirty[220:230, 10:30] = POSTERIOR  # in the background
    dirty[60:64, 90:94] = BACKGROUND  # inside the anterior lip
    mostly_in_background = np.s_[155:175, 150:160]
    dirty[mostly_in_background] = ANTERIOR
    expected = blocks()
    expected[mostly_in_background] = BACKGROUND
    assert np.array_equal(remove_islands(dirty), expected)


@pytest.mark.parametrize(("width", "kept"), [(45, False), (46, True)])
def test_an_island_is_at_most_a_quarter_of_the_largest_piece(width, kept):
    mask = blocks()
    mask[200:250, 10 : 10 + width] = POSTERIOR
    assert remove_islands(mask)[200:].any() == kept


def test_the_probes_face_is_not_an_island():
    mask = blocks()[40:]
    mask[:15, 130:160] = BACKGROUND
    assert np.array_equal(remove_islands(mask), mask)


def changed(*edits):
    mask = blocks()
    for where, value in edits:
        mask[where] = value
    return mask


@pytest.mark.parametrize(
    ("mask", "scale", "reason"),
    [
        (np.zeros((50, 60), np.uint8), 0.2, "no anterior or posterior lip"),
        (changed((np.s_[100:], BACKGROUND)), 0.2, "no posterior lip"),
        (changed((np.s_[100:, 140:150], BACKGROUND)), 0.2, "posterior lip is in 2 separate pieces"),
        (changed((np.s_[103:], BACKGROUND)), 0.2, "sliver"),
        (
            changed((np.s_[40:160, 70:220], ANTERIOR), (np.s_[80:120, 100:190], POSTERIOR)),
            0.2,
            "do not face each other",
        ),
        (changed((np.s_[80:120, 110:180], BACKGROUND)), 0.2, "not labelled as canal"),
        (blocks()[:, :200], 0.2, "external os is not in the image"),
        (blocks(), 1, "check the scale"),
        (blocks(), 0.02, "check the scale"),
        (np.random.default_rng(0).integers(0, 5, (120, 160)), 0.2, "scattered"),
    ],
)
def test_implausible_masks_are_refused_with_the_reason(mask, scale, reason):
    result = measure_mask(mask, scale)
    assert (result.status, result.length_px, result.length_mm) == ("refused", None, None)
    assert reason in result.reason


def test_random_blobs_are_never_a_crash():
    rng = np.random.default_rng(1)
    for _ in range(150):
        rows, columns = rng.integers(2, 5, 2)
        scores = cv2.resize(rng.standard_normal((rows, columns, 4)), (150, 100), interpolation=cv2.INTER_CUBIC)
        margin = rng.choice([0, 9])
        result = measure_mask(np.pad(scores.argmax(axis=2), margin), rng.choice([None, 0.3]))
        if result.reason:
            assert result.length_px is None
        else:
            assert result.length_px >= 0


@pytest.mark.parametrize("mask", [np.full((9, 9), 5), np.zeros((9, 9, 3)), np.full((9, 9), 0.5), np.full((9, 9), -1)])
def test_what_is_not_a_mask_is_an_error(mask):
    with pytest.raises(CervikitError, match="expected"):
        measure_mask(mask)


def test_outlines_are_exported_in_millimetres():
    exported = json.loads(export_geometry(measure_mask(blocks(), (0.2, 0.25))))
    (anterior,) = np.array(exported["outlines"]["anterior"], np.float32)
    (posterior,) = np.array(exported["outlines"]["posterior"], np.float32)
    assert exported["units"] == "mm"
    assert exported["internal_os"] == pytest.approx([69.5 * 0.2, 99.5 * 0.25], abs=0.05)
    assert cv2.contourArea(anterior) == pytest.approx(30 * 15, rel=0.01)
    assert anterior[:, 1].max() == pytest.approx(posterior[:, 1].min(), abs=0.04)  # 0.15 pixel


def with_lower_segment(width):
    """Lips 12 mm thick, with a lower segment that rises for 20 mm from `width` pixels of the anterior one."""
    mask = np.pad(blocks(), ((100, 0), (0, 0)))
    mask[40:140, 70 : 70 + width] = ANTERIOR
    return mask


def test_a_lower_segment_over_the_canal_is_no_part_of_the_lip():
    plain = measure_mask(blocks(), 0.2).values
    values = measure_mask(with_lower_segment(70), 0.2).values
    for name in ("anterior_thickness_mm", "diameter_mm", "closed_area_mm2"):
        assert values[name] == pytest.approx(plain[name], rel=0.02)


@pytest.mark.parametrize("width", [80, 95, 110])
def test_a_line_up_the_lower_segment_is_no_thickness(width):
    values = measure_mask(with_lower_segment(width), 0.2).values
    assert (values["length_mm"], values["posterior_thickness_mm"]) == pytest.approx((30, 12), abs=0.4)
    for name in ("anterior_thickness_mm", "diameter_mm", "closed_area_mm2"):
        assert values.get(name) is None, name


def test_a_lip_that_stops_just_short_of_the_edge_has_no_thickness():
    assert "anterior_thickness_mm" not in measure_mask(blocks()[37:], 0.2).values
