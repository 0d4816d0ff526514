"""Outlines, trace and ora as plain data, for meshing and finite-element models."""

import json
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Box, Scale
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.measurement.result import Measurement

_TOLERANCE_PIXELS = 0.15


def export_geometry(result: Measurement) -> bytes:
    """The geometry file of a measured image."""
    assert result.geometry
    return encode_geometry(result.lines, result.geometry.anatomy.regions, result.scale, result.pixel_aspect)


def encode_geometry(
    lines: Mapping[str, Array], regions: Mapping[int, Array], scale: Scale | None, pixel_aspect: float
) -> bytes:
    """JSON in mm, or in pixels where there is no scale. x runs right and y down from the first pixel's centre.

    `lines` are in pixels, and the trace is the one called length. `regions` are each class's pixels.
    """
    spacing = np.array([scale.x, scale.y] if scale else [1.0, 1.0])

    def listed(points: Array) -> Any:
        return (points * spacing).round(3).tolist()

    trace = lines["length"]
    geometry = {
        "format_version": 1,
        "units": "mm" if scale else "px",
        "mm_per_pixel": spacing.tolist() if scale else None,
        "pixel_aspect": scale.aspect if scale else pixel_aspect,
        "internal_os": listed(trace[0]),
        "external_os": listed(trace[-1]),
        "trace": listed(trace),
        "outlines": {
            NAMES[value]: list(map(listed, _polygons(regions[value]))) if regions else []
            for value in range(1, len(NAMES))
        },
        "lines": {name: listed(line) for name, line in lines.items() if name != "length"},
    }
    return json.dumps(geometry, separators=(",", ":")).encode()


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
