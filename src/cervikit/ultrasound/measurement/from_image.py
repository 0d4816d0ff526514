"""From an image to its measurement: find the scan, segment it, measure the mask and judge the result."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Image, Scale, ScaleLike
from cervikit.core.images.readers import ImageLike, as_image
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.measurement import confidence
from cervikit.ultrasound.measurement.from_mask import check_side, measure_classes
from cervikit.ultrasound.measurement.quality_criteria import clear_criteria
from cervikit.ultrasound.measurement.result import OUTSIDE_REGION, Measurement
from cervikit.ultrasound.segmentation.echo_texture import NOT_ULTRASOUND, is_colourful, shows_ultrasound
from cervikit.ultrasound.segmentation.model import Model, ModelLike, Prediction, as_model
from cervikit.ultrasound.segmentation.scan_area import ScanArea, find_scan_areas


def measure_image(
    image: ImageLike,
    mm_per_pixel: ScaleLike | None = None,
    *,
    model: ModelLike = None,
    uterus: Side | None = None,
) -> Measurement:
    """Measure the cervix in one transvaginal image.

    Args:
        image: A path, an `Image`, a Pillow image, or an array of shape (H, W) or (H, W, 3).
        mm_per_pixel: The height of a pixel, or its width and height. It applies only if the image has no scale.
        model: A `Model` or its folder. By default the bundled one, which is loaded once.
        uterus: Its side of the image. By default the model says.

    Returns:
        The measurement. An image whose length can't be trusted gives a refused one, with the reason.

    Raises:
        CervikitError: If the file can't be read or holds several frames, or an argument is not of the kind above.
    """
    check_side(uterus)
    image = as_image(image).with_scale(mm_per_pixel)
    return replace(_measure(image, as_model(model), uterus), pixel_aspect=image.pixel_aspect)


def _measure(image: Image, model: Model, uterus: Side | None) -> Measurement:
    try:
        panes = find_panes(image)
    except Refusal as refusal:
        scale = image.regions[0].scale if len(image.regions) == 1 else image.scale
        return Measurement(scale=scale, reason=str(refusal), scale_note=image.scale_note)
    results = [_measure_pane(image, area, scale, model, uterus) for area, scale in panes]
    areas = tuple(area for result in results for area in result.areas)
    measured = [result for result in results if result.geometry]
    if len(measured) > 1:
        result = Measurement(reason="both panes of a split screen show a cervix; save each pane as its own image")
    else:
        with_picture = [result for result in results if result.areas]
        result = (measured or with_picture or results)[0]
    region_unused = len(image.regions) == 1 and result.scale != image.regions[0].scale and len(measured) < 2
    note = OUTSIDE_REGION if region_unused else image.scale_note
    return replace(result, areas=areas, scale_note=note)


def raw_mask(image: Image, model: Model, *, clean: bool = False) -> Array:
    """The network's own mask, for scoring: nothing is refused, and islands stay unless `clean`."""
    mask = np.zeros(image.pixels.shape[:2], np.uint8)
    with suppress(Refusal):
        for area, _ in find_panes(image):
            mask[area.box.slices] = model.predict(area).mask(area.box.size) & area.inside
    return remove_islands(mask) if clean else mask


def find_panes(image: Image) -> list[tuple[ScanArea, Scale | None]]:
    """Each scan area with its own scale."""
    if len(image.regions) > 1:
        panes: list[tuple[ScanArea, Scale | None]] = []
        for box, scale in image.regions:
            try:
                panes += [(area, scale) for area in find_scan_areas(image.pixels, box)]
            except Refusal:
                if not panes and box == image.regions[-1].box:
                    raise
        return panes
    # Looking beyond the region first shows whether it still fits: enlarging an image leaves it behind.
    areas = find_scan_areas(image.pixels)
    regions = [image.region_of(area.box) for area in areas]
    if len(areas) == 1 and regions[0] and regions[0].box.overlap(areas[0].box) != areas[0].box:
        return [(area, regions[0].scale) for area in find_scan_areas(image.pixels, regions[0].box)]
    return [(area, region.scale if region else image.scale) for area, region in zip(areas, regions, strict=True)]


def _measure_pane(image: Image, area: ScanArea, scale: Scale | None, model: Model, uterus: Side | None) -> Measurement:
    """The result holds the area only if it shows ultrasound, since pictures are drawn from it."""
    prediction = model.predict(area)
    result = _measure_prediction(image, area, scale, prediction, model, uterus)
    # A network that judges the view vouches for what it measured, unless that could be a photo: it has taken one of
    # the cervix for a scan. The paper's networks segment anything.
    vouched_for = result.geometry is not None and prediction.views is not None and not is_colourful(image, area)
    if not vouched_for and not shows_ultrasound(image, area):
        return Measurement(scale=scale, reason=NOT_ULTRASOUND)
    return replace(result, areas=(area,))


def _measure_prediction(
    image: Image, area: ScanArea, scale: Scale | None, prediction: Prediction, model: Model, uterus: Side | None
) -> Measurement:
    mask = np.zeros(image.pixels.shape[:2], np.uint8)
    view = np.zeros_like(mask)
    view[area.box.slices] = area.inside
    try:
        image.check_pixel_shape()
        confidence.check_view(prediction)
        side = uterus or confidence.uterus_side(prediction)
    except Refusal as refusal:
        return Measurement(mask, scale, reason=str(refusal))
    mask[area.box.slices] = prediction.mask(area.box.size) & area.inside
    result = measure_classes(mask, scale, side, view, image.pixel_aspect)
    if not result.geometry:
        return result
    try:
        judged = confidence.judge(prediction, area, result.geometry, model.calibration)
    except Refusal as refusal:
        return replace(result, geometry=None, reason=str(refusal), may_be_open=result.geometry.canal.is_open)
    criteria = clear_criteria(area, result.geometry)
    return replace(result, confidence=judged, clear=criteria, side_from_model=bool(side) and not uterus)
