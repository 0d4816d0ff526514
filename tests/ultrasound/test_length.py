"""The closed canal's length and ora, on masks where they are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_masks import BASE, KINDS, blocks, measured, random_case

from cervikit.ultrasound import measure_mask
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, CANAL, LIPS, POSTERIOR


@pytest.mark.parametrize("kind", KINDS)
def test_known_lengths(kind):
    rng = np.random.default_rng(len(kind))
    phantoms = [random_case(kind, rng) for _ in range(15)]
    errors = [abs(measured(phantom).length_mm - phantom.length) for phantom in phantoms]
    assert np.mean(errors) <= 0.25
    assert max(errors) <= 1.0


@given(turn=st.floats(-180, 180), mirrored=st.booleans())
def test_the_ora_follow_any_turn_or_mirroring(turn, mirrored):
    phantom = replace(BASE, length=22, funnel_length=9, funnel_width=10, turn=turn, mirrored=mirrored, size=(520, 380))
    result = measured(phantom)
    assert curves.norm((result.trace - phantom.trace())[[0, -1]] * phantom.mm_per_pixel).max() < 0.8
    assert result.length_mm == pytest.approx(22, abs=0.6)


def test_coordinates_count_from_the_first_pixels_centre():
    result = measure_mask(blocks(), (0.2, 0.25))
    assert result.trace[[0, -1]] == pytest.approx(np.array([[69.5, 99.5], [219.5, 99.5]]), abs=0.3)
    assert (result.length_mm, result.length_px) == pytest.approx((30, 150), abs=0.1)
    assert result.values["uterus_side_source"] == "assumed"


def test_no_scale_no_millimetres():
    values = measure_mask(blocks()).values
    assert values["length_px"] == pytest.approx(150, abs=0.1)
    assert not [name for name in values if "mm" in name or name == "short"]


def test_the_side_of_the_uterus_can_be_given():
    assert measure_mask(blocks(), uterus="right").values["internal_os_x"] > 200


def test_a_funnels_tip_is_the_os_even_inside_an_unlabelled_gap():
    mask = blocks(gap=8)
    cv2.fillPoly(mask, [np.array([(70, 84), (130, 103), (130, 104), (70, 123)])], CANAL)
    assert measure_mask(mask, 0.2).length_mm == pytest.approx(18, abs=0.4)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_narrow_wedge_of_mucus_at_the_external_os_is_closed_canal(mirrored):
    mask = blocks()
    cv2.fillPoly(mask, [np.array([(70, 70), (140, 100), (70, 130)])], CANAL)
    cv2.fillPoly(mask, [np.array([(219, 93), (150, 100), (219, 106)])], CANAL)
    assert measure_mask(mask[:, ::-1] if mirrored else mask, 0.2).length_mm == pytest.approx(16, abs=0.6)


def test_a_plug_beside_a_much_larger_funnel_is_still_traced_through_its_middle():
    phantom = replace(BASE, length=16, funnel_length=18, funnel_width=20, funnel_shape="U", plug_width=5)
    result = measured(phantom)
    assert curves.norm((result.trace - phantom.trace()) * phantom.mm_per_pixel).max() < 0.6


@pytest.mark.parametrize("scale", [0.2, None])
@pytest.mark.parametrize("filling", [BACKGROUND, CANAL])
@pytest.mark.parametrize("gap", [20, 40, 90])
def test_an_open_canal_is_zero_and_short(gap, filling, scale):
    result = measure_mask(blocks(gap, filling), scale)
    assert result.length_px == 0
    assert result.short is True
    assert result.values["open_canal"] is True
    assert result.length_mm == (0 if scale else None)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_funnel_that_reaches_the_external_os_is_open(mirrored):
    phantom = replace(BASE, length=0.01, funnel_length=25, funnel_width=16, mirrored=mirrored, lower_segment=0)
    result = measured(phantom)
    assert result.length_mm == 0
    assert result.short is True
    assert result.values["funnel_percent"] == 100
    assert curves.norm((result.trace[0] - phantom.trace()[-1]) * phantom.mm_per_pixel) < 2


def test_a_few_closed_millimetres_are_measured():
    phantom = replace(BASE, length=4, funnel_length=22, funnel_width=16, funnel_shape="U")
    assert measured(phantom).length_mm == pytest.approx(4, abs=0.6)


def test_rough_edges_and_islands_do_not_add_length():
    rng = np.random.default_rng(0)
    y, x = np.indices(BASE.size[::-1], dtype=np.float32)
    x += rng.uniform(-1, 1, x.shape).astype(np.float32)
    y += rng.uniform(-1, 1, y.shape).astype(np.float32)
    mask = cv2.remap(BASE.mask(), x, y, cv2.INTER_NEAREST)
    mask[300:310, 20:40] = POSTERIOR
    mask[215:220, 270:280] = ANTERIOR
    assert measure_mask(mask, BASE.mm_per_pixel).length_mm == pytest.approx(BASE.length, abs=0.7)


def test_a_mask_resized_with_interpolation_keeps_its_length():
    phantom = replace(BASE, length=22, funnel_length=9, funnel_width=10, turn=20)
    blurred = cv2.resize(phantom.mask(), None, fx=1.3, fy=1.3, interpolation=cv2.INTER_LINEAR)
    assert measure_mask(blurred, (0.2 / 1.3, 0.28 / 1.3)).length_mm == pytest.approx(22, abs=0.8)


def test_a_hair_of_one_lip_along_the_other_is_not_canal():
    mask = blocks()
    mask[100:140, 220] = ANTERIOR
    assert measure_mask(mask, 0.2).length_mm == pytest.approx(30, abs=0.4)


def test_every_radiologists_mask_gives_a_trace_on_the_canal(data):
    paths = sorted((data / "fugc/train/labeled_data/labels").glob("*.png"))
    assert len(paths) == 50
    for path in paths:
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        result = measure_mask(mask)
        mirrored = measure_mask(mask[:, ::-1])
        to_lips = [cv2.distanceTransform(np.uint8(mask != lip), cv2.DIST_L2, 5) for lip in LIPS]
        to_farther_lip = np.max(to_lips, axis=0)
        x, y = np.rint(result.trace).astype(int).T
        assert to_farther_lip[y, x].max() <= 4.5, path.name
        # The trace also covers the whole line where the lips meet.
        meeting = np.argwhere(to_farther_lip <= 2)[:, ::-1].astype(float)
        assert curves.norm(meeting - result.trace[curves.nearest(meeting, result.trace)]).max() <= 6, path.name
        assert (result.values["uterus_side"], mirrored.values["uterus_side"]) == ("left", "right"), path.name
        assert mirrored.length_px == pytest.approx(result.length_px, rel=0.01), path.name
