"""The picture that a reviewer looks at: the scan area alone, with outlines, the measures' lines and the length."""

from collections.abc import Mapping

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import COLOURS, NAMES
from cervikit.ultrasound.measurement.measures import Measures
from cervikit.ultrasound.measurement.result import Measurement

TRACE = (255, 255, 255)
INTERNAL_OS = (255, 235, 59)
EXTERNAL_OS = (255, 82, 82)
ALERT = (255, 120, 110)
_SUBPIXEL_BITS = 3
# In the order of drawing, so that a line which hides another is the more important one.
LINE_COLOURS = {
    "closed_area": (150, 150, 150),
    "uterocervical_angle": (190, 150, 255),
    "diameter": (120, 130, 255),
    "anterior_thickness": (255, 200, 90),
    "posterior_thickness": (160, 220, 255),
    "lower_segment_thickness": (255, 140, 210),
    "funnel_width": (110, 255, 190),
    "funnel_length": (110, 255, 190),
    "canal_deviation": (200, 200, 200),
    "two_segment": (200, 200, 200),
    "straight": (170, 255, 80),
}
_OPEN_ENDED = ("closed_area", "uterocervical_angle", "two_segment", "straight", "canal_deviation")


def draw_scan(result: Measurement, size: tuple[int, int]) -> Array:
    """Grey, on the image's own grid. Nothing outside the scan area is copied, since banners name the patient."""
    grey = np.zeros(size[::-1], np.uint8)
    for area in result.areas:
        grey[area.box.slices] |= area.echoes
    return grey


def draw_classes(mask: Array) -> Array:
    """RGBA: each class as a faint tint within a strong edge."""
    edges = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    return np.dstack([np.array(COLOURS, np.uint8)[mask], (np.where(edges, 230, 36) * (mask > 0)).astype(np.uint8)])


def draw_overlay(result: Measurement, size: tuple[int, int]) -> Array:
    """RGB: the scan with its outlines, every measure's line, the trace and the calipers' length."""
    scan = draw_scan(result, size) if result.areas else None
    return draw_on_scan(scan, size, result.mask, result.lines, result.measures if result.geometry else "refused")


def draw_on_scan(
    scan: Array | None,
    size: tuple[int, int],
    mask: Array | None,
    lines: Mapping[str, Array],
    measures: Measures | str,
) -> Array:
    """`lines` are in pixels, and the trace is the one called length. In place of `measures`, a word says why not."""
    picture = cv2.cvtColor(np.zeros(size[::-1], np.uint8) if scan is None else scan, cv2.COLOR_GRAY2RGB)
    pen = max(1, round(max(size) / 450))
    if mask is not None:
        if scan is None:
            picture = (np.array(COLOURS) * 0.4).astype(np.uint8).take(mask, axis=0)
        for value in range(1, len(NAMES)):
            outlines, _ = cv2.findContours((mask == value).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(picture, outlines, -1, COLOURS[value], pen)
    _draw_measures(picture, lines, pen)
    if "length" in lines:
        points = np.rint(lines["length"] * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, [points], False, TRACE, pen + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        for point, colour in zip(points[[0, -1]].tolist(), (INTERNAL_OS, EXTERNAL_OS), strict=True):
            cv2.circle(picture, point, (3 * pen + 2) << _SUBPIXEL_BITS, colour, pen + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    caption = measures if isinstance(measures, str) else _caption(measures)
    colour = ALERT if isinstance(measures, str) or measures.short else TRACE
    corner = (size[0] // 60, size[1] - size[0] // 50)
    cv2.putText(picture, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, max(size) / 900, colour, pen, cv2.LINE_AA)
    return picture


def _draw_measures(picture: Array, lines: Mapping[str, Array], pen: int) -> None:
    for name, colour in LINE_COLOURS.items():
        if len(lines.get(name, ())) < 2:
            continue
        line = lines[name]
        strokes = [line]
        if name not in _OPEN_ENDED:
            # The diameter often lies under the two thicknesses, and then shows by its longer ticks.
            tick = curves.perpendicular(curves.unit(line[1] - line[0])) * pen * (9 if name == "diameter" else 4)
            strokes += [np.stack([end - tick, end + tick]) for end in line]
        points = [np.rint(stroke * 2**_SUBPIXEL_BITS).astype(np.int32) for stroke in strokes]
        cv2.polylines(picture, points, False, colour, pen, cv2.LINE_AA, _SUBPIXEL_BITS)


def _caption(measures: Measures) -> str:
    if measures.open_canal:
        return "open canal"
    return f"{measures.length_text}, short" if measures.short else measures.length_text
