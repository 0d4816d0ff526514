"""Outlines, trace and ora as plain data, for meshing and finite-element models."""

from typing import Any

import cv2
import numpy as np

from cervikit.core import curves
from cervikit.core.arrays import Array
from cervikit.core.image import Box
from cervikit.ultrasound.classes import NAMES
from cervikit.ultrasound.measurement import Geometry

_TOLERANCE_PIXELS = 0.15


def export_geometry(geometry: Geometry) -> dict[str, Any]:
    """In mm, or in pixels where the image has no scale. x runs right and y down from the first pixel's centre."""
    anatomy, trace = geometry.anatomy, geometry.canal.trace

    def listed(points: Array) -> Any:
        return (points if anatomy.scale else geometry.in_pixels(points)).round(3).tolist()

    return {
        "format_version": 1,
        "units": "mm" if anatomy.scale else "px",
        "mm_per_pixel": anatomy.spacing.tolist() if anatomy.scale else None,
        "pixel_aspect": anatomy.pixel_aspect,
        "internal_os": listed(trace[0]),
        "external_os": listed(trace[-1]),
        "trace": listed(trace),
        "outlines": {
            NAMES[value]: [listed(polygon * anatomy.spacing) for polygon in _polygons(region)]
            for value, region in anatomy.regions.items()
        },
        "lines": {name: listed(line) for name, line in geometry.shape.drawn_lines.items() if name != "length"},
    }


def _polygons(region: Array) -> list[Array]:
    """Each piece's outer edge, on the pixels' borders so that neighbouring classes meet, without the staircase."""
    box = Box.around(region)
    if not box.area:
        return []
    doubled = cv2.resize(region[box.slices], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    # One more row and column puts the traced points exactly on the borders between the original pixels.
    doubled = cv2.dilate(np.pad(doubled, (0, 1)), np.ones((2, 2), np.uint8))
    polygons = []
    for outline in sorted(
        cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len, reverse=True
    ):
        points = outline[:, 0] / 2 - 0.5 + box[:2]
        smoothed = curves.smooth(np.pad(points, ((8, 8), (0, 0)), "wrap"), 2.5)[8:-8]
        polygons.append(cv2.approxPolyDP(smoothed.astype(np.float32), _TOLERANCE_PIXELS, True)[:, 0])
    return [polygon for polygon in polygons if len(polygon) > 2]
