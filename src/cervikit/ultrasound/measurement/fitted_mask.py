"""The default network's masks: the canal that they show, and the mask that is saved with the reported trace."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Scale
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, find_canal
from cervikit.ultrasound.geometry.following import source_positions
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.measurement.pane import Pane
from cervikit.ultrasound.measurement.result import Measurement
from cervikit.ultrasound.segmentation.class_scores import strongest_class
from cervikit.ultrasound.segmentation.survey import Survey

_GRID_CELLS = 48  # a side, on which the bending is worked out


@dataclass(frozen=True)
class MaskCanal:
    """Where the lips meet, or the middle of the opening between them, in the working copy's pixels."""

    axis: Array
    is_open: bool


def mask_canal(pane: Pane, survey: Survey) -> MaskCanal:
    """Raises Refusal if the masks show none."""
    mask = remove_islands(strongest_class(survey.classes, pane.working_size, cervix_first=True))
    scale = None
    if pane.scale:
        scale = Scale(*(pane.pixels_per_working_pixel * (pane.scale.x, pane.scale.y)).tolist())
    anatomy = Anatomy(mask, scale, view=np.full_like(mask, 255))
    canal = find_canal(anatomy, side_of(survey.canal))
    return MaskCanal(canal.axis / anatomy.spacing, canal.is_open)


def measure_along(pane: Pane, classes: Array, by_masks: MaskCanal, trace: Array) -> Measurement:
    """Bend the (5, h, w) class probabilities until their lips meet along the trace, and measure the shape around it.

    The trace is in the working copy's pixels. That of an open canal gives only the external os.
    """
    size = pane.area.box.size
    if by_masks.is_open:
        external_os = pane.in_image(trace[-1:])
        return pane.measure(strongest_class(classes, size, cervix_first=True), side_of(trace), external_os)
    cells = classes.shape[:0:-1]
    cells_per_pixel = np.divide(cells, pane.working_size)
    old, new = ((line + 0.5) * cells_per_pixel - 0.5 for line in (by_masks.axis, trace))
    x, y = source_positions(cells, old, new, _GRID_CELLS)
    bent = np.stack([cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in classes])
    return pane.measure(strongest_class(bent, size, cervix_first=True), side_of(trace), pane.in_image(trace))


def side_of(canal: Array) -> Side:
    return "left" if canal[0, 0] <= canal[-1, 0] else "right"
