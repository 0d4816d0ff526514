"""How far a network's mask can be trusted: refuse the doubtful ones, and give the rest an uncertainty."""

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.measurement.result import Geometry
from cervikit.ultrasound.segmentation.model import Calibration, Prediction
from cervikit.ultrasound.segmentation.scan_area import ScanArea

_SURE = 0.8
_AT_OS = 0.6  # three classes meet there, so even a clear os leaves more doubt than the canal does


def check_view(prediction: Prediction) -> None:
    if prediction.views is not None and prediction.views[:, 0].mean() < _SURE:
        raise Refusal("this does not look like an upright sagittal view of the cervix")


def uterus_side(prediction: Prediction) -> Side | None:
    """None where the model does not say, and the mask must."""
    if prediction.views is None:
        return None
    right = prediction.views[:, 1].mean()
    if 1 - _SURE < right < _SURE:
        raise Refusal("the model can't tell on which side the uterus is; if you can, give --uterus")
    return "right" if right > 0.5 else "left"


def judge(
    prediction: Prediction, area: ScanArea, geometry: Geometry, calibration: Calibration | None
) -> dict[str, float]:
    """The doubt and, from a calibrated model, the half-width of a 90% interval for the length."""
    doubt = _doubt(prediction, area, geometry)
    quality = {"doubt": round(doubt, 3)}
    if calibration is None:
        return quality
    if doubt > calibration.refuse_above:
        # It stays refused, since the opening may be a shadow; but nobody should pass over it.
        urgent = "; it may be open throughout, so review this image first" if geometry.canal.is_open else ""
        raise Refusal(f"the model is unsure where the canal runs{urgent}")
    pixels = calibration.error_per_doubt * doubt * geometry.anatomy.posterior_pixels
    quality["uncertainty_px"] = round(pixels, 1)
    if geometry.anatomy.scale:
        quality["uncertainty_mm"] = round(pixels * float(np.sqrt(geometry.anatomy.spacing.prod())), 1)
    return quality


def _doubt(prediction: Prediction, area: ScanArea, geometry: Geometry) -> float:
    """Within half a lip of the canal: the probability not given to the winning class, plus the opinions' spread."""
    opinions = prediction.opinions
    mean = opinions.mean(axis=0)
    unsure = 1 - mean.max(axis=0) + np.abs(opinions - mean).sum(axis=1).mean(axis=0)
    cell = np.divide(area.box.size, unsure.shape[::-1])
    trace = (geometry.in_pixels(geometry.canal.axis[::5]) - area.box[:2] + 0.5) / cell - 0.5
    width = max(round(geometry.anatomy.posterior_pixels / np.sqrt(cell.prod())), 2)
    points = np.rint(trace * 8).astype(np.int32)

    def around(line: Array) -> float:
        band = cv2.polylines(np.zeros(unsure.shape, np.uint8), [line], False, (1,), width, shift=3)
        return float(cv2.mean(unsure, band)[0])

    # An os that was guessed spoils the length even if the rest of the canal is plain.
    return max(around(points), *(_AT_OS * around(points[[end, end]]) for end in (0, -1)))
