"""How far a model's length can be trusted: a doubtful one is refused, and the rest get an uncertainty."""

from dataclasses import dataclass

import numpy as np

from cervikit.core.images.image import Scale
from cervikit.core.tables.rows import TableRow
from cervikit.ultrasound.segmentation.model import Calibration

MIN_VIEW_PROBABILITY = 0.8  # of being a cervix, and of the uterus's side
NOT_A_CERVIX = "this does not look like a sagittal view of the cervix"
UNKNOWN_SIDE = "the model can't tell on which side the uterus is; if you can, give --uterus"
UNSURE = "the model is unsure where the canal runs"
# It stays refused, since the opening may be a shadow; but nobody should pass over it.
MAY_BE_OPEN = f"{UNSURE}; it may be open throughout, so review this image first"


@dataclass(frozen=True)
class Confidence(TableRow):
    """The half-width of a 90% interval for the length, and the doubt that it comes from.

    An uncertainty needs a calibrated model, and the one in millimetres a scale too.
    """

    uncertainty_mm: float | None = None
    uncertainty_px: float | None = None
    doubt: float | None = None

    @classmethod
    def of(cls, doubt: float, size_px: float, scale: Scale | None, calibration: Calibration | None) -> "Confidence":
        """uncertainty = the calibration's error_per_doubt * doubt * the size that it was calibrated against."""
        if calibration is None:
            return cls(doubt=round(doubt, 3))
        uncertainty_px = calibration.error_per_doubt * doubt * size_px
        return cls(
            uncertainty_mm=round(uncertainty_px * float(np.sqrt(scale.x * scale.y)), 1) if scale else None,
            uncertainty_px=round(uncertainty_px, 1),
            doubt=round(doubt, 3),
        )


def is_too_doubtful(doubt: float, calibration: Calibration | None) -> bool:
    return calibration is not None and doubt > calibration.refuse_above


def is_side_unknown(on_right: float) -> bool:
    """From the probability that the uterus is on the right."""
    return 1 - MIN_VIEW_PROBABILITY < on_right < MIN_VIEW_PROBABILITY
