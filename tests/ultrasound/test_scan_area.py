"""Finding the echoes on a screen, and removing what the scanner drew over them."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from cervikit.ultrasound import measure_image
from cervikit.ultrasound.formats.overlay import draw_overlay
from cervikit.ultrasound.segmentation.scan_area import find_scan_areas


def on_a_screen(pixels, banner, ink):
    screen = np.pad(np.dstack([pixels] * 3), ((30, 25), (40, 150), (0, 0)))
    screen[:30] = banner
    picture = Image.fromarray(screen)
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(18)
    draw.text((10, 6), "QUILLFEATHER, Zebediah   1987-04-12   PID-77310   General Hospital", ink, font)
    draw.multiline_text((600, 60), "Gain 12\nZebediah\n" * 5, (210, 210, 210), font)
    return np.asarray(picture)


@pytest.mark.parametrize("banner", [0, 60, 225, (40, 60, 120)])
@pytest.mark.parametrize("ink", [(255, 255, 255), (130, 130, 130), (255, 255, 0)])
def test_banners_and_side_text_reach_neither_network_nor_overlay(scanned, banner, ink):
    screen = on_a_screen(scanned.pixels, banner, ink)
    result = measure_image(screen)
    overlay = draw_overlay(result, screen.shape[1::-1])
    assert not overlay[:28].any()
    assert not overlay[:, 592:].any()
    assert result.trace - (40, 30) == pytest.approx(measure_image(scanned.pixels).trace, abs=4)


@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 255, 0), (0, 220, 220)])
def test_calipers_and_text_over_the_echoes_are_inpainted(scanned, colour):
    marked = np.dstack([scanned.pixels] * 3)
    ends = scanned.phantom.trace()[[0, -1]].astype(int)
    for point in ends.tolist():
        cv2.drawMarker(marked, point, colour, cv2.MARKER_CROSS, 13)
    for point in np.linspace(*ends, 20).astype(int).tolist():
        cv2.circle(marked, point, 1, colour, -1)
    cv2.putText(marked, "Zebediah", (120, 250), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour)
    (area,) = find_scan_areas(marked)
    drawn = (marked == colour).all(axis=2)[area.box.slices]
    assert abs(area.echoes[drawn].mean() - scanned.pixels[area.box.slices][drawn].mean()) < 10


def test_a_tinted_display_is_not_taken_for_graphics(scanned):
    (area,) = find_scan_areas((scanned.pixels[..., None] * (1, 0.85, 0.6)).astype(np.uint8))
    original = scanned.pixels[area.box.slices] & area.inside
    assert np.corrcoef(area.echoes.ravel(), original.ravel())[0, 1] > 0.995


@pytest.mark.parametrize(
    "pixels", [np.zeros((200, 300), np.uint8), np.full((200, 300), 255, np.uint8), np.eye(9, dtype=np.uint8) * 99]
)
def test_a_blank_image_is_refused(pixels):
    assert "no scan area" in measure_image(pixels).reason
