"""The CLEAR image criteria that one still image can settle. The thresholds are cervikit's own."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BLADDER, POSTERIOR
from cervikit.ultrasound.measurement.result import Geometry
from cervikit.ultrasound.segmentation.scan_area import ScanArea

CRITERIA = {
    "clear_bladder_empty": "bladder not empty",
    "clear_field_filled": "cervix small in the field",
    "clear_lips_equal": "lips unequal",
    "clear_internal_os_seen": "internal os in shadow",
    "clear_external_os_seen": "external os in shadow",
    "clear_canal_seen": "canal partly in shadow",
}
_EMPTY_BLADDER = 0.15  # of the posterior lip's area
_FILLED = 2 / 3
_EQUAL_LIPS = 0.75
_SHADOW = 0.25  # of the brightness along the rest of the canal


def clear_criteria(area: ScanArea, geometry: Geometry) -> dict[str, bool | None]:
    regions, shape = geometry.anatomy.regions, geometry.shape
    anterior, posterior, diameter = map(shape.distance, ("anterior_thickness", "posterior_thickness", "diameter"))
    field = area.box.size * geometry.anatomy.spacing
    span = curves.length(geometry.canal.axis) + (0 if geometry.canal.is_open else shape.distance("funnel_length") or 0)
    criteria: dict[str, bool | None] = {
        "clear_bladder_empty": cv2.countNonZero(regions[BLADDER])
        <= _EMPTY_BLADDER * cv2.countNonZero(regions[POSTERIOR]),
        "clear_field_filled": bool(max(span / field[0], (diameter or 0) / field[1]) >= _FILLED),
        "clear_lips_equal": min(anterior, posterior) >= _EQUAL_LIPS * max(anterior, posterior)
        if anterior and posterior
        else None,
    }
    if not geometry.canal.is_open:
        brightness = _beside_canal(area, geometry)
        seen = brightness >= _SHADOW * np.percentile(brightness, 75)
        criteria |= {
            "clear_internal_os_seen": bool(seen[:2].any()),
            "clear_external_os_seen": bool(seen[-2:].any()),
            "clear_canal_seen": bool(seen.all()),
        }
    return criteria


def _beside_canal(area: ScanArea, geometry: Geometry) -> Array:
    """The mean echo within 4 mm of the trace, in 20 stretches."""
    trace = geometry.canal.trace
    normals = curves.perpendicular(curves.unit(np.diff(trace, axis=0)))
    band = geometry.in_pixels(trace[1:, None] + normals[:, None] * np.linspace(-4, 4, 9)[:, None]) - area.box[:2]
    x, y = np.moveaxis(band, 2, 0).astype(np.float32)
    echoes = cv2.remap(area.echoes, x, y, cv2.INTER_LINEAR)
    return echoes.reshape(20, -1).mean(axis=1)
