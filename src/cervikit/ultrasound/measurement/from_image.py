"""From an image to its measurement: find the scan, have the model measure it, and keep only pictures of ultrasound."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import Refusal
from cervikit.core.images.image import Image, ScaleLike
from cervikit.core.images.readers import ImageLike, as_image
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.measurement.along_canal import sonographer_length
from cervikit.ultrasound.measurement.from_ensemble import measure_prediction
from cervikit.ultrasound.measurement.from_mask import check_side
from cervikit.ultrasound.measurement.from_survey import measure_survey, survey_fully
from cervikit.ultrasound.measurement.method import Method, check_method, traced_by
from cervikit.ultrasound.measurement.pane import Pane, find_panes
from cervikit.ultrasound.measurement.quality_criteria import clear_criteria
from cervikit.ultrasound.measurement.result import OUTSIDE_REGION, Measurement
from cervikit.ultrasound.segmentation.canal_network import CanalNetwork
from cervikit.ultrasound.segmentation.class_scores import strongest_class
from cervikit.ultrasound.segmentation.echo_texture import (
    NOT_ULTRASOUND,
    OTHER_MODALITIES,
    is_colourful,
    shows_ultrasound,
)
from cervikit.ultrasound.segmentation.model import Model, ModelLike, as_model
from cervikit.ultrasound.segmentation.survey import Survey

BOTH_PANES = "both panes of a split screen show a cervix; save each pane as its own image"


def measure_image(
    image: ImageLike,
    mm_per_pixel: ScaleLike | None = None,
    *,
    model: ModelLike = None,
    uterus: Side | None = None,
    method: Method = "default",
) -> Measurement:
    """Measure the cervix in one transvaginal image.

    Args:
        image: A path, an `Image`, a Pillow image, or an array of shape (H, W) or (H, W, 3).
        mm_per_pixel: The height of a pixel, or its width and height. It applies only if the image has no scale.
        model: A `Model` or its folder. By default the bundled one, which is loaded once.
        uterus: Its side of the image. By default the model says.
        method: "paper" traces the canal with the published algorithm, on the model's mask.

    Returns:
        The measurement. An image whose length can't be trusted gives a refused one, with the reason.

    Raises:
        CervikitError: If the file can't be read or holds several frames, or an argument is not of the kind above.
    """
    check_side(uterus)
    check_method(method)
    image = as_image(image).with_scale(mm_per_pixel)
    model = as_model(model)
    try:
        panes = find_panes(image)
    except Refusal as refusal:
        scale = image.regions[0].scale if len(image.regions) == 1 else image.scale
        return Measurement(
            scale=scale, reason=str(refusal), scale_note=image.scale_note, pixel_aspect=image.pixel_aspect
        )
    return traced_by(method, of_whole_image(image, [_measure_pane(pane, model, uterus) for pane in panes]))


def of_whole_image(image: Image, results: Sequence[Measurement]) -> Measurement:
    """From the result of each of its panes."""
    areas = tuple(area for result in results for area in result.areas)
    cervices = [result for result in results if result.geometry or result.is_refused_cervix]
    if len(cervices) > 1:
        result = Measurement(
            reason=BOTH_PANES,
            may_be_short=any(pane.short or pane.may_be_short or pane.may_be_open for pane in cervices),
        )
    else:
        with_picture = [result for result in results if result.areas]
        result = (cervices or with_picture or results)[0]
        if len(areas) > 1:
            result = replace(result, pane=result.areas[0].box if result.areas else None)
    region_unused = len(image.regions) == 1 and result.scale != image.regions[0].scale and len(cervices) < 2
    note = OUTSIDE_REGION if region_unused else image.scale_note
    return replace(result, areas=areas, scale_note=note, pixel_aspect=image.pixel_aspect)


def raw_mask(image: Image, model: Model, *, clean: bool = False) -> Array:
    """The network's own mask, for scoring: nothing is refused, and islands stay unless `clean`."""
    mask = np.zeros(image.pixels.shape[:2], np.uint8)
    with suppress(Refusal):
        for pane in find_panes(image):
            mask |= pane.whole_mask(_raw_classes(pane, model))
    return remove_islands(mask) if clean else mask


def with_picture(pane: Pane, result: Measurement, *, judges_view: bool = True) -> Measurement:
    """Add the scan area, for pictures, the image's quality and the sonographer's length. Only ultrasound has them."""
    # A network that judges the view vouches for what it measured, unless that could be a photo or an MRI.
    # The paper's networks segment anything.
    could_be_other = is_colourful(pane.image, pane.area) or pane.image.modality in OTHER_MODALITIES
    vouched_for = result.geometry is not None and judges_view and not could_be_other
    if not vouched_for and not shows_ultrasound(pane.image, pane.area):
        return Measurement(scale=pane.scale, reason=NOT_ULTRASOUND)
    if result.geometry:
        result = replace(result, clear=clear_criteria(pane.area, result.geometry))
    return replace(result, areas=(pane.area,), sonographer=sonographer_length(pane, result))


def _measure_pane(pane: Pane, model: Model, uterus: Side | None) -> Measurement:
    try:
        pane.image.check_pixel_shape()
    except Refusal as refusal:
        return with_picture(pane, pane.refused(str(refusal)))
    network = model.network
    if isinstance(network, CanalNetwork):
        survey = survey_fully(Survey.begin(network, pane.echoes), network)
        return with_picture(pane, measure_survey(pane, survey, model.calibration, uterus))
    prediction = network.predict(pane.area)
    result = measure_prediction(pane, prediction, model.calibration, uterus)
    return with_picture(pane, result, judges_view=prediction.views is not None)


def _raw_classes(pane: Pane, model: Model) -> Array:
    network = model.network
    if isinstance(network, CanalNetwork):
        survey = survey_fully(Survey.begin(network, pane.echoes), network)
        return strongest_class(survey.classes, pane.area.box.size, cervix_first=True)
    return network.predict(pane.area).mask(pane.area.box.size)
