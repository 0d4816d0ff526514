"""Each CLEAR criterion on both sides of its limit, and then on simulated scans."""

from dataclasses import replace

import numpy as np
import pytest
from known_masks import blocks

from cervikit.core.images.image import Box
from cervikit.ultrasound import measure_image, measure_mask
from cervikit.ultrasound.geometry.classes import BACKGROUND, BLADDER, CANAL
from cervikit.ultrasound.measurement.quality_criteria import ClearCriteria, clear_criteria
from cervikit.ultrasound.segmentation.scan_area import ScanArea, find_scan_areas
from cervikit.ultrasound.simulation.phantom import Phantom
from cervikit.ultrasound.simulation.scan import scan

WHOLE = Box(0, 0, 300, 260)
CLOSE_UP = Phantom(length=38, bend=15, turn=8, anterior=17, posterior=18, size=(480, 340), mm_per_pixel=(0.14, 0.14))
WIDE_VIEW = replace(CLOSE_UP, size=(544, 368), mm_per_pixel=(0.2, 0.2))


def judged(mask, box=WHOLE, echoes=None, uterus="left"):
    """The criteria for a mask whose scan area is `box`, with even echoes unless they are given."""
    if echoes is None:
        echoes = np.full(mask.shape, 100, np.uint8)
    area = ScanArea(box, echoes[box.slices], np.full_like(echoes[box.slices], 255))
    return clear_criteria(area, measure_mask(mask, (0.2, 0.25), uterus=uterus).geometry)


def shadows_seen(criteria):
    return (criteria.clear_internal_os_seen, criteria.clear_canal_seen, criteria.clear_external_os_seen)


@pytest.mark.parametrize(("width", "is_empty"), [(0, True), (44, True), (46, False)])
def test_the_bladder_may_have_15_percent_of_the_posterior_lips_area(width, is_empty):
    mask = blocks()
    mask[40:50] = BACKGROUND  # so that the anterior lip's area would give another answer
    mask[5:35, 10 : 10 + width] = BLADDER  # 15% of 150 × 60 is 45 × 30
    assert judged(mask).clear_bladder_empty is is_empty


@pytest.mark.parametrize(
    ("box", "is_filled"),
    [
        (Box(40, 0, 260, 260), True),  # the canal's 150 pixels are 2/3 of 225
        (Box(40, 0, 270, 260), False),
        (Box(0, 10, 300, 186), True),  # the diameter's 120 are 2/3 of 180
        (Box(0, 10, 300, 194), False),
    ],
)
def test_the_cervix_must_span_two_thirds_of_the_width_or_the_depth(box, is_filled):
    assert judged(blocks(), box).clear_field_filled is is_filled


def test_a_funnel_counts_towards_filling_the_field():
    mask = blocks()
    mask[85:115, 70:130] = CANAL
    assert judged(mask, Box(40, 0, 260, 260)).clear_field_filled is True


@pytest.mark.parametrize(("thickness", "are_equal"), [(47, True), (43, False)])
@pytest.mark.parametrize("lip", ["anterior", "posterior"])
def test_the_thinner_lip_must_be_three_quarters_of_the_thicker(lip, thickness, are_equal):
    mask = blocks()
    if lip == "anterior":
        mask[: 100 - thickness] = BACKGROUND
    else:
        mask[100 + thickness :] = BACKGROUND
    assert judged(mask).clear_lips_equal is are_equal


def test_lips_are_not_compared_if_one_runs_out_of_view():
    assert judged(blocks()[:150], Box(0, 0, 300, 150)).clear_lips_equal is None


@pytest.mark.parametrize(
    ("columns", "uterus", "seen"),
    [
        (np.s_[60:90], "left", (False, False, True)),
        (np.s_[60:90], "right", (True, False, False)),
        (np.s_[200:230], "left", (True, False, False)),
        (np.s_[135:155], "left", (True, False, True)),
        (np.s_[30:65], "left", (True, True, True)),
    ],
    ids=["internal os", "the same end as external os", "external os", "middle", "beyond the os"],
)
def test_a_shadow_is_placed_along_the_canal(columns, uterus, seen):
    echoes = np.full((260, 300), 100, np.uint8)
    echoes[:, columns] = 10
    assert shadows_seen(judged(blocks(), Box(25, 15, 290, 250), echoes, uterus)) == seen


@pytest.mark.parametrize("brightness", [40, 200])
@pytest.mark.parametrize(("share", "is_seen"), [(0.3, True), (0.2, False)])
def test_a_shadow_has_under_a_quarter_of_the_echoes_whatever_the_gain(brightness, share, is_seen):
    echoes = np.full((260, 300), brightness, np.uint8)
    echoes[:, 135:155] = share * brightness
    assert judged(blocks(), echoes=echoes).clear_canal_seen is is_seen


def test_dark_mucus_is_no_shadow():
    echoes = np.full((260, 300), 100, np.uint8)
    echoes[94:106, 120:170] = 0
    assert judged(blocks(), echoes=echoes).clear_canal_seen is True


def test_an_open_canal_is_not_judged_for_shadows():
    criteria = judged(blocks(gap=30, filling=CANAL))
    assert shadows_seen(criteria) == (None, None, None)
    assert criteria.clear_lips_equal is True


def test_only_criteria_that_are_not_met_are_faults():
    criteria = ClearCriteria(clear_bladder_empty=False, clear_field_filled=True, clear_canal_seen=False)
    assert criteria.faults == ["bladder not empty", "canal partly in shadow"]


@pytest.mark.parametrize(
    ("phantom", "faults"),
    [
        (CLOSE_UP, []),
        (WIDE_VIEW, ["cervix small in the field"]),
        (replace(CLOSE_UP, anterior=12, posterior=22), ["lips unequal"]),
    ],
    ids=["good", "small", "unequal"],
)
def test_a_scan_has_just_the_fault_that_it_was_drawn_with(phantom, faults):
    result = measure_image(scan(phantom, seed=101).pixels, phantom.mm_per_pixel)
    assert result.clear.faults == faults
    assert None not in result.clear.view().values()


@pytest.mark.parametrize(("depth", "is_empty"), [(0, True), (14, False)])
def test_a_full_bladder_in_a_scan_reaches_the_column(depth, is_empty):
    phantom = replace(WIDE_VIEW, length=30, turn=25, uterocervical_angle=135, bladder=depth)
    result = measure_image(scan(phantom, seed=101).pixels, phantom.mm_per_pixel)
    assert result.values["clear_bladder_empty"] is is_empty


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_shadow_over_a_phantoms_internal_os_is_found(mirrored):
    """The canal is the true one, since the network may take a shadowed os for a funnel."""
    scanned = scan(replace(CLOSE_UP, mirrored=mirrored), seed=101)
    is_shadowed = np.abs(scanned.phantom.layout().along) < 6
    (area,) = find_scan_areas(np.where(is_shadowed, scanned.pixels // 8, scanned.pixels))
    geometry = measure_mask(scanned.mask, CLOSE_UP.mm_per_pixel).geometry
    assert shadows_seen(clear_criteria(area, geometry)) == (False, False, True)
