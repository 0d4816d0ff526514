"""How far a network's mask can be trusted: refuse the doubtful ones, and give the rest an uncertainty.

With p_i the class probabilities of ensemble member i, and p their mean over the members, a cell's doubt is

    1 - max_c p(c)  +  mean_i sum_c |p_i(c) - p(c)|

which is the probability not given to the winning class, plus the members' disagreement. An image's doubt is the mean
of that within half a lip of the canal, or OS_WEIGHT times its mean around either os if that is more. Then

    uncertainty = error_per_doubt * doubt * the posterior lip's thickness

where `error_per_doubt` is the model's calibration.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.segmentation.model import IS_CERVIX, UTERUS_ON_RIGHT, Calibration, Prediction
from cervikit.ultrasound.segmentation.scan_area import ScanArea

MIN_VIEW_PROBABILITY = 0.8  # of being a cervix, and of the uterus's side
OS_WEIGHT = 0.6  # three classes meet at an os, so even a clear one leaves more doubt than the canal does
_TRACE_STRIDE = 5  # the band is far wider than the gaps between every fifth point
_MIN_BAND_CELLS = 2
_SUBPIXEL_BITS = 3  # OpenCV draws at fixed-point coordinates


@dataclass(frozen=True)
class Confidence(TableRow):
    """The half-width of a 90% interval for the length, and the doubt that it comes from.

    An uncertainty needs a calibrated model, and the one in millimetres a scale too.
    """

    uncertainty_mm: float | None = None
    uncertainty_px: float | None = None
    doubt: float | None = None


def check_view(prediction: Prediction) -> None:
    """Raises Refusal if the model judges views, and does not take this one for a cervix."""
    if prediction.views is not None and prediction.views[:, IS_CERVIX].mean() < MIN_VIEW_PROBABILITY:
        raise Refusal("this does not look like an upright sagittal view of the cervix")


def uterus_side(prediction: Prediction) -> Side | None:
    """The side on which the model sees the uterus, or None if it does not judge that. Raises Refusal if unsure."""
    if prediction.views is None:
        return None
    on_right = prediction.views[:, UTERUS_ON_RIGHT].mean()
    if 1 - MIN_VIEW_PROBABILITY < on_right < MIN_VIEW_PROBABILITY:
        raise Refusal("the model can't tell on which side the uterus is; if you can, give --uterus")
    return "right" if on_right > 0.5 else "left"


def judge(prediction: Prediction, area: ScanArea, geometry: Geometry, calibration: Calibration | None) -> Confidence:
    """The confidence in a measured canal. Raises Refusal if the doubt is above the calibration's limit."""
    doubt = _doubt(prediction, area, geometry)
    if calibration is None:
        return Confidence(doubt=round(doubt, 3))
    if doubt > calibration.refuse_above:
        reason = "the model is unsure where the canal runs"
        if geometry.canal.is_open:
            # It stays refused, since the opening may be a shadow; but nobody should pass over it.
            reason += "; it may be open throughout, so review this image first"
        raise Refusal(reason)

    anatomy = geometry.anatomy
    uncertainty_px = calibration.error_per_doubt * doubt * anatomy.posterior_pixels
    mm_per_pixel = float(np.sqrt(anatomy.spacing.prod()))
    return Confidence(
        uncertainty_mm=round(uncertainty_px * mm_per_pixel, 1) if anatomy.scale else None,
        uncertainty_px=round(uncertainty_px, 1),
        doubt=round(doubt, 3),
    )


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
