"""From a mask to its measurement. No model is involved."""

import os
from dataclasses import replace

import cv2
import numpy as np

from cervikit.core.arguments import as_array
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.images.image import Box, Image, Scale, ScaleLike, check_aspect
from cervikit.core.images.readers import Frame, ImageLike, as_frame
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, find_canal
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.geometry.plausibility import check_canal, check_fit, check_pieces, check_shape
from cervikit.ultrasound.geometry.shape import measure_shape
from cervikit.ultrasound.measurement.method import Method, check_method, traced_by
from cervikit.ultrasound.measurement.result import OUTSIDE_REGION, Measurement
from cervikit.ultrasound.segmentation.user_masks import ClassMapping

_MAX_PIECES = 10  # in a mask of one class; more are letters


def measure_mask(
    mask: ImageLike,
    mm_per_pixel: ScaleLike | None = None,
    *,
    uterus: Side | None = None,
    pixel_aspect: float = 1.0,
    method: Method = "default",
) -> Measurement:
    """Measure a cervix from its mask.

    Args:
        mask: An (H, W) array of the five class values, or a mask's file or Pillow image.
        mm_per_pixel: The height of a pixel, or its width and height. Without it, lengths are in pixels.
        uterus: Its side of the image. By default that is read from the mask.
        pixel_aspect: The width over the height of an array's pixels. A file says so itself.
        method: "paper" traces the canal with the published algorithm.

    Returns:
        The measurement. A mask that no cervix could have produced gives a refused one, with the reason.

    Raises:
        CervikitError: If the file can't be read, or an argument is not of the kind above.
    """
    check_method(method)
    if isinstance(mask, str | os.PathLike | Image) or hasattr(mask, "getexif"):
        frame = as_frame(mask)
        image = mask if isinstance(mask, Image) else frame.image()
        return traced_by(method, measure_mask_frame(frame, image.with_scale(mm_per_pixel), ClassMapping(), uterus))
    check_aspect(pixel_aspect)
    scale = None if mm_per_pixel is None else Scale.of(mm_per_pixel).shaped(pixel_aspect)
    classes = _checked_classes(as_array(mask, "the mask"))
    return traced_by(method, measure_classes(classes, scale, uterus, pixel_aspect=pixel_aspect))


def measure_mask_frame(frame: Frame, image: Image, mapping: ClassMapping, uterus: Side | None) -> Measurement:
    """Measure a mask that was read from a file. `image` is the frame's, with the user's scale filled in."""
    mask = mapping.read(frame)
    try:
        image.check_pixel_shape()
    except Refusal as refusal:
        return Measurement(reason=str(refusal))
    region = image.region_of(Box.around(mask > 0))
    result = measure_classes(mask, region.scale if region else image.scale, uterus, pixel_aspect=image.pixel_aspect)
    if not result.geometry and _looks_printed(mask):
        return replace(result, mask=None)
    return replace(result, scale_note=OUTSIDE_REGION if image.regions and not region else image.scale_note)


def _looks_printed(mask: Array) -> bool:
    """A faxed page is black and white, and so passes for a mask of one class in many pieces."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return len(outlines) > _MAX_PIECES and len(np.unique(mask)) <= 2


def _checked_classes(mask: Array) -> Array:
    if mask.ndim != 2 or not mask.size or mask.dtype.kind not in "biuf":
        raise CervikitError(f"expected a mask of numbers, of shape (H, W), got {mask.dtype} {mask.shape}")
    if not 0 <= mask.min() <= mask.max() < len(NAMES) or (mask.dtype.kind == "f" and (mask % 1).any()):
        raise CervikitError(f"expected whole mask values from 0 to {len(NAMES) - 1}, got {mask.min()} to {mask.max()}")
    return np.ascontiguousarray(mask, np.uint8)


def check_side(uterus: Side | None) -> None:
    if uterus not in (None, "left", "right"):
        raise CervikitError(f"the side of the uterus must be 'left' or 'right', not {uterus!r}")


def measure_classes(
    mask: Array,
    scale: Scale | None,
    uterus: Side | None,
    view: Array | None = None,
    pixel_aspect: float = 1.0,
    trace: Array | None = None,
) -> Measurement:
    """`view` marks the scan area of a network's mask. A `trace`, in pixels, replaces the mask's own if it fits."""
    check_side(uterus)
    cleaned = remove_islands(mask)
    try:
        anatomy = Anatomy(cleaned, scale, view, pixel_aspect)
        check_pieces(mask, anatomy)
        canal = find_canal(anatomy, uterus)
        if trace is not None:
            check_fit(canal, trace * anatomy.spacing)
            canal = canal.along(trace * anatomy.spacing)
        check_canal(anatomy, canal)
        shape = measure_shape(anatomy, canal)
        check_shape(anatomy, canal, shape)
    except Refusal as refusal:
        return Measurement(cleaned, scale, reason=str(refusal), pixel_aspect=pixel_aspect)
    return Measurement(cleaned, scale, Geometry(anatomy, canal, shape), pixel_aspect=pixel_aspect)
