"""What reaches the pictures: ultrasound without its text, every measure's line, and nothing else."""

import json

import cv2
import numpy as np
import pytest
from helpers import dicom, save
from paperwork import KINDS, paperwork, scanned_form

from cervikit.core.images.image import to_grey
from cervikit.ultrasound import measure, measure_image, measure_mask
from cervikit.ultrasound.formats.outlines import export_geometry
from cervikit.ultrasound.formats.overlay import LINE_COLOURS, draw_overlay, draw_scan
from cervikit.ultrasound.geometry.shape import DISTANCES
from cervikit.ultrasound.segmentation.echo_texture import NOT_ULTRASOUND
from cervikit.ultrasound.segmentation.lettering import find_text
from cervikit.ultrasound.simulation.phantom import Phantom


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_paperwork_leaves_nothing_to_draw(kind, seed):
    result = measure_image(paperwork(kind, seed))
    assert result.status == "refused"
    assert result.areas == ()
    assert result.mask is None


def test_a_run_writes_no_picture_of_a_form_or_of_another_modality(tmp_path, scanned):
    save(tmp_path / "in/form.jpg", paperwork(scanned_form, 0))
    dicom(tmp_path / "in/mr.dcm", scanned.pixels[::-1].copy(), Modality="MR")
    run = measure(tmp_path / "in", tmp_path / "out")
    assert [row["reason"] for row in run.rows] == [NOT_ULTRASOUND] * 2
    assert not list((tmp_path / "out").rglob("*.png"))


def test_a_faxed_page_is_not_drawn_as_a_mask(tmp_path):
    save(tmp_path / "in/fax.tif", paperwork(scanned_form, 1) > 128)
    assert measure(tmp_path / "in", tmp_path / "out", from_masks=True).counts["refused"] == 1
    assert not list((tmp_path / "out").rglob("*.png"))


def test_a_refused_scan_keeps_its_picture(scanned):
    result = measure_image(scanned.pixels, uterus="right")
    assert result.status == "refused"
    assert draw_scan(result, (544, 368)).mean() == pytest.approx(scanned.pixels.mean(), rel=0.05)


@pytest.mark.parametrize("colour", [(0, 255, 0), (0, 255, 255), (255, 0, 0), (255, 160, 0), (0, 0, 255)])
@pytest.mark.parametrize(("size", "stroke"), [(0.5, 1), (0.8, 2)])
def test_coloured_text_saved_as_grey_is_removed(scanned, colour, size, stroke):
    marked = np.dstack([scanned.pixels] * 3)
    cv2.putText(marked, "QUILLFEATHER 77310", (150, 275), cv2.FONT_HERSHEY_SIMPLEX, size, colour, stroke, cv2.LINE_AA)
    grey = to_grey(marked)
    visible = np.abs(grey.astype(int) - scanned.pixels) > 30
    result = measure_image(grey)
    surviving = draw_scan(result, (544, 368))[visible] == grey[visible]
    assert surviving.mean() < 0.1
    assert result.length_px == pytest.approx(measure_image(scanned.pixels).length_px, rel=0.02)


def test_text_is_found_in_a_large_image_of_any_size():
    screen = np.zeros((1057, 1399), np.uint8)
    cv2.putText(screen, "QUILLFEATHER", (1100, 1030), cv2.FONT_HERSHEY_SIMPLEX, 1, 150, 2)
    assert find_text(screen)[screen > 0].all()


def test_echoes_without_text_are_left_alone(scanned):
    assert measure_image(scanned.pixels).areas[0].text_share == 0


def test_every_measure_has_its_line_in_the_geometry_and_the_overlay():
    phantom = Phantom(funnel_length=9, funnel_width=12, length=24, bend=50, bladder=7)
    result = measure_mask(phantom.mask(), 0.2)
    lines = json.loads(export_geometry(result))["lines"]
    assert set(lines) == set(LINE_COLOURS) == {*DISTANCES[1:], "uterocervical_angle", "closed_area"}
    enclosed = cv2.contourArea(np.array(lines["closed_area"], np.float32))
    assert enclosed == pytest.approx(result.values["closed_area_mm2"], rel=0.05)
    overlay = draw_overlay(result, phantom.size)
    for name, line in lines.items():
        x, y = np.rint(np.mean(line[:2], axis=0) / 0.2).astype(int)
        assert overlay[y - 1 : y + 2, x - 1 : x + 2].max() > 110, name  # the classes' fills are darker
