"""The CLEAR image criteria that one still image can settle. The thresholds are cervikit's own."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.classes import BLADDER, POSTERIOR
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.segmentation.scan_area import ScanArea

# What a report says of each criterion that is not met.
_FAULT_PHRASES = {
    "clear_bladder_empty": "bladder not empty",
    "clear_field_filled": "cervix small in the field",
    "clear_lips_equal": "lips unequal",
    "clear_internal_os_seen": "internal os in shadow",
    "clear_external_os_seen": "external os in shadow",
    "clear_canal_seen": "canal partly in shadow",
}
MAX_BLADDER_SHARE = 0.15  # of the posterior lip's area
MIN_FIELD_SHARE = 2 / 3  # of the scan area's width or depth
MIN_LIP_RATIO = 0.75  # the thinner lip over the thicker
MIN_ECHO_SHARE = 0.25  # of the canal's brighter stretches; anything darker is in shadow
_BRIGHTER_PERCENTILE = 75
_STRETCHES = 20  # of the canal, each judged by its mean echo
_STRETCHES_AT_OS = 2
_BESIDE_TRACE_MM = np.linspace(-4, 4, 9)


@dataclass(frozen=True)
class ClearCriteria(TableRow):
    """Whether the image meets each criterion. None is one that could not be judged."""

    clear_bladder_empty: bool | None = None
    clear_field_filled: bool | None = None
    clear_lips_equal: bool | None = None
    clear_internal_os_seen: bool | None = None
    clear_external_os_seen: bool | None = None
    clear_canal_seen: bool | None = None

    @property
    def faults(self) -> list[str]:
        """A phrase for each criterion that is not met."""
        return [_FAULT_PHRASES[column] for column, is_met in self.view().items() if is_met is False]


def clear_criteria(area: ScanArea, geometry: Geometry) -> ClearCriteria:
    """Judge a measured image. A canal that is open throughout has no trace along which to look for shadows."""
    criteria = ClearCriteria(
        clear_bladder_empty=_is_bladder_empty(geometry),
        clear_field_filled=_fills_field(area, geometry),
        clear_lips_equal=_are_lips_equal(geometry),
    )
    if geometry.canal.is_open:
        return criteria
    brightness = _echo_by_stretch(area, geometry)
    is_seen = brightness >= MIN_ECHO_SHARE * np.percentile(brightness, _BRIGHTER_PERCENTILE)
    return replace(
        criteria,
        clear_internal_os_seen=bool(is_seen[:_STRETCHES_AT_OS].any()),
        clear_external_os_seen=bool(is_seen[-_STRETCHES_AT_OS:].any()),
        clear_canal_seen=bool(is_seen.all()),
    )


def _is_bladder_empty(geometry: Geometry) -> bool:
    regions = geometry.anatomy.regions
    return cv2.countNonZero(regions[BLADDER]) <= MAX_BLADDER_SHARE * cv2.countNonZero(regions[POSTERIOR])


def _fills_field(area: ScanArea, geometry: Geometry) -> bool:
    field_width, field_depth = area.box.size * geometry.anatomy.spacing
    cervix_length = curves.length(geometry.canal.axis)
    if not geometry.canal.is_open:  # an open canal's axis takes in its funnel already
        cervix_length += geometry.shape.distance("funnel_length") or 0
    diameter = geometry.shape.distance("diameter") or 0
    return bool(max(cervix_length / field_width, diameter / field_depth) >= MIN_FIELD_SHARE)


def _are_lips_equal(geometry: Geometry) -> bool | None:
    anterior = geometry.shape.distance("anterior_thickness")
    posterior = geometry.shape.distance("posterior_thickness")
    if not anterior or not posterior:
        return None
    return min(anterior, posterior) >= MIN_LIP_RATIO * max(anterior, posterior)


def _echo_by_stretch(area: ScanArea, geometry: Geometry) -> Array:
    """The mean echo beside the trace in each stretch, from the internal to the external os."""
    trace = geometry.canal.trace
    normals = curves.perpendicular(curves.unit(np.diff(trace, axis=0)))
    band_mm = trace[1:, None] + normals[:, None] * _BESIDE_TRACE_MM[:, None]  # (along, across, 2)
    band = (geometry.in_pixels(band_mm) - area.box[:2]).astype(np.float32)
    echoes = cv2.remap(area.echoes, band[..., 0], band[..., 1], cv2.INTER_LINEAR)
    return echoes.reshape(_STRETCHES, -1).mean(axis=1)
