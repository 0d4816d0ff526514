"""Measure with networks that give only masks, and judge the result by how sure they were.

With p_i the class probabilities of ensemble member i, and p their mean over the members, a cell's doubt is

    1 - max_c p(c)  +  mean_i sum_c |p_i(c) - p(c)|

which is the probability not given to the winning class, plus the members' disagreement. An image's doubt is the mean
of that within half a lip of the canal, or OS_WEIGHT times its mean around either os if that is more. Such a model is
calibrated against the posterior lip's thickness.
"""

from dataclasses import replace

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.measurement import confidence
from cervikit.ultrasound.measurement.confidence import Confidence
from cervikit.ultrasound.measurement.pane import Pane
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.segmentation.mask_ensemble import IS_CERVIX, UTERUS_ON_RIGHT, Prediction
from cervikit.ultrasound.segmentation.model import Calibration
from cervikit.ultrasound.segmentation.scan_area import ScanArea

OS_WEIGHT = 0.6  # three classes meet at an os, so even a clear one leaves more doubt than the canal does
_TRACE_STRIDE = 5  # the band is far wider than the gaps between every fifth point
_MIN_BAND_CELLS = 2
_SUBPIXEL_BITS = 3  # OpenCV draws at fixed-point coordinates


def measure_prediction(
    pane: Pane, prediction: Prediction, calibration: Calibration | None, uterus: Side | None
) -> Measurement:
    side = uterus
    if prediction.views is not None:
        if prediction.views[:, IS_CERVIX].mean() < confidence.MIN_VIEW_PROBABILITY:
            return pane.refused(confidence.NOT_A_CERVIX)
        on_right = float(prediction.views[:, UTERUS_ON_RIGHT].mean())
        if not uterus and confidence.is_side_unknown(on_right):
            return pane.refused(confidence.UNKNOWN_SIDE)
        side = uterus or ("right" if on_right > 0.5 else "left")
    result = pane.measure(prediction.mask(pane.area.box.size), side)
    if not result.geometry:
        return result
    try:
        judged = judge(prediction, pane.area, result.geometry, calibration)
    except Refusal as refusal:
        return replace(result, geometry=None, reason=str(refusal), may_be_open=result.geometry.canal.is_open)
    return replace(result, confidence=judged, side_from_model=bool(side) and not uterus)


def judge(prediction: Prediction, area: ScanArea, geometry: Geometry, calibration: Calibration | None) -> Confidence:
    """The confidence in a measured canal. Raises Refusal if the doubt is above the calibration's limit."""
    doubt = _doubt(prediction, area, geometry)
    if confidence.is_too_doubtful(doubt, calibration):
        raise Refusal(confidence.MAY_BE_OPEN if geometry.canal.is_open else confidence.UNSURE)
    return Confidence.of(doubt, geometry.anatomy.posterior_pixels, geometry.anatomy.scale, calibration)


def _doubt(prediction: Prediction, area: ScanArea, geometry: Geometry) -> float:
    cell_doubt = _doubt_by_cell(prediction.members)
    cell_size = np.divide(area.box.size, cell_doubt.shape[::-1])  # (x, y), in the image's pixels
    trace_in_area = geometry.in_pixels(geometry.canal.axis[::_TRACE_STRIDE]) - area.box[:2]
    trace = (trace_in_area + 0.5) / cell_size - 0.5
    lip_cells = round(geometry.anatomy.posterior_pixels / np.sqrt(cell_size.prod()))
    band_width = max(lip_cells, _MIN_BAND_CELLS)

    along_canal = _mean_along(cell_doubt, trace, band_width)
    # An os that was guessed spoils the length even if the rest of the canal is plain. A line of no length is a disc.
    at_internal_os = _mean_along(cell_doubt, trace[[0, 0]], band_width)
    at_external_os = _mean_along(cell_doubt, trace[[-1, -1]], band_width)
    return max(along_canal, OS_WEIGHT * at_internal_os, OS_WEIGHT * at_external_os)


def _doubt_by_cell(members: Array) -> Array:
    """(h, w), from the members' class probabilities, (N, 5, h, w)."""
    mean = members.mean(axis=0)
    not_the_winner = 1 - mean.max(axis=0)
    disagreement = np.abs(members - mean).sum(axis=1).mean(axis=0)
    return not_the_winner + disagreement


def _mean_along(values: Array, line: Array, width: int) -> float:
    """The mean of (h, w) values in a band of this width along a line of (x, y) cells."""
    fixed_point = np.rint(line * 2**_SUBPIXEL_BITS).astype(np.int32)
    band = np.zeros(values.shape, np.uint8)
    cv2.polylines(band, [fixed_point], isClosed=False, color=(1,), thickness=width, shift=_SUBPIXEL_BITS)
    return float(cv2.mean(values, band)[0])
