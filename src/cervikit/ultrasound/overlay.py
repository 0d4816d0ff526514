"""The picture that a reviewer looks at: the scan area alone, with outlines, trace and length."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.classes import COLOURS, NAMES
from cervikit.ultrasound.measurement import Measurement

TRACE, INTERNAL_OS, EXTERNAL_OS, ALERT = (255, 255, 255), (255, 235, 59), (255, 82, 82), (255, 120, 110)
_SUBPIXEL_BITS = 3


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
    """RGB: the scan with its outlines, trace and length."""
    picture = cv2.cvtColor(draw_scan(result, size), cv2.COLOR_GRAY2RGB)
    pen = max(1, round(max(size) / 450))
    if result.mask is not None:
        if not result.areas:
            picture = (np.array(COLOURS) * 0.4).astype(np.uint8).take(result.mask, axis=0)
        for value in range(1, len(NAMES)):
            outlines, _ = cv2.findContours(
                (result.mask == value).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
            )
            cv2.drawContours(picture, outlines, -1, COLOURS[value], pen)
    if result.trace is not None:
        points = np.rint(result.trace * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, [points[::4].copy()], False, TRACE, pen + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        for point, colour in zip(points[[0, -1]].tolist(), (INTERNAL_OS, EXTERNAL_OS), strict=True):
            cv2.circle(picture, point, (3 * pen + 2) << _SUBPIXEL_BITS, colour, pen + 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    colour = ALERT if result.short or not result.geometry else TRACE
    corner, height = (size[0] // 60, size[1] - size[0] // 50), max(size) / 900
    cv2.putText(picture, _caption(result), corner, cv2.FONT_HERSHEY_SIMPLEX, height, colour, pen, cv2.LINE_AA)
    return picture


def _caption(result: Measurement) -> str:
    if not result.geometry:
        return "refused"
    if result.geometry.canal.is_open:
        return "open canal"
    if result.length_mm is None:
        return f"{result.length_px:.0f} px"
    return f"{result.length_mm:.1f} mm" + (", short" if result.short else "")
