"""The result for one image, and how a mask becomes one."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError, Refusal
from cervikit.core.images.image import Box, Image, Scale, ScaleLike, as_array, check_aspect
from cervikit.core.images.readers import Frame, ImageLike, as_frame
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.canal import Side, find_canal
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.geometry.islands import remove_islands
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.geometry.plausibility import check_canal, check_pieces, check_shape
from cervikit.ultrasound.geometry.shape import DISTANCES, measure_shape, trace_lines
from cervikit.ultrasound.segmentation.scan_area import ScanArea
from cervikit.ultrasound.segmentation.user_masks import ClassMapping

SHORT_MM = 25.0
CURVED_MM = 5.0
FUNNEL_MM = 5.0
_MAX_PIECES = 10
OUTSIDE_REGION = "the cervix is not inside one calibrated region"


@dataclass(frozen=True, eq=False)
class Measurement:
    """Measured, or refused with the `reason`. `values` holds every column of measurements.csv that is known."""

    mask: Array | None = None
    scale: Scale | None = None
    geometry: Geometry | None = None
    reason: str = ""
    areas: tuple[ScanArea, ...] = ()
    scale_note: str = ""
    quality: dict[str, Any] = field(default_factory=dict)
    pixel_aspect: float = 1.0  # the image's own, which a scale overrules

    def __repr__(self) -> str:
        found = f"length_mm={self.length_mm}, length_px={self.length_px}" if self.geometry else repr(self.reason)
        return f"Measurement({self.status}, {found})"

    @property
    def status(self) -> Literal["measured", "refused"]:
        return "measured" if self.geometry else "refused"

    @property
    def caliper_mm(self) -> float | None:
        return self.values.get("caliper_mm")

    @property
    def length_mm(self) -> float | None:
        return self.values.get("length_mm")

    @property
    def length_px(self) -> float | None:
        return self.values.get("length_px")

    @property
    def short(self) -> bool | None:
        return self.values.get("short")

    @property
    def trace(self) -> Array | None:
        """(N, 2) pixels, from the internal to the external os."""
        return self.geometry.in_pixels(self.geometry.canal.trace) if self.geometry else None

    @property
    def lines(self) -> dict[str, Array]:
        """The line behind each measure, as (N, 2) pixels. The trace is the one called length."""
        if not self.geometry:
            return {}
        return {name: self.geometry.in_pixels(line) for name, line in self.geometry.shape.drawn_lines.items()}

    @cached_property
    def values(self) -> dict[str, Any]:
        values = _measures(self.geometry, self.scale is not None) if self.geometry else {}
        if self.scale:
            values |= {"mm_per_pixel_x": self.scale.x, "mm_per_pixel_y": self.scale.y}
        values |= {"scale_source": self.scale.source if self.scale else "none", "scale_note": self.scale_note}
        values["pixel_aspect"] = round(self.scale.aspect if self.scale else self.pixel_aspect, 6)
        return values | self.quality


def measure_mask(
    mask: ImageLike, mm_per_pixel: ScaleLike | None = None, *, uterus: Side | None = None, pixel_aspect: float = 1.0
) -> Measurement:
    """Measure an (H, W) array of the five class values, or a mask's file or Pillow image. No model is involved.

    `pixel_aspect` is the width over the height of an array's pixels; a file says so itself.
    """
    if isinstance(mask, str | os.PathLike | Image) or hasattr(mask, "getexif"):
        frame = as_frame(mask)
        image = mask if isinstance(mask, Image) else frame.image()
        return measure_mask_frame(frame, image.with_scale(mm_per_pixel), ClassMapping(), uterus)
    check_aspect(pixel_aspect)
    scale = None if mm_per_pixel is None else Scale.of(mm_per_pixel).shaped(pixel_aspect)
    return measure_classes(_checked_classes(as_array(mask)), scale, uterus, pixel_aspect=pixel_aspect)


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
    mask: Array, scale: Scale | None, uterus: Side | None, view: Array | None = None, pixel_aspect: float = 1.0
) -> Measurement:
    """`view` marks the scan area of a network's mask."""
    check_side(uterus)
    cleaned = remove_islands(mask)
    try:
        anatomy = Anatomy(cleaned, scale, view, pixel_aspect)
        check_pieces(mask, anatomy)
        canal = find_canal(anatomy, uterus)
        check_canal(anatomy, canal)
        shape = measure_shape(anatomy, canal)
        check_shape(anatomy, canal, shape)
    except Refusal as refusal:
        return Measurement(cleaned, scale, reason=str(refusal), pixel_aspect=pixel_aspect)
    return Measurement(cleaned, scale, Geometry(anatomy, canal, shape), pixel_aspect=pixel_aspect)


def length_values(trace: Array, scale: Scale | None, pixel_aspect: float = 1.0) -> dict[str, Any]:
    """The ora, the lengths and `short`, from a trace in pixels. An open canal's is a single point."""
    spacing = np.array([scale.x, scale.y] if scale else [pixel_aspect, 1.0])
    return _lengths(trace * spacing, trace_lines(trace * spacing), spacing, scale is not None)


def _pixel_unit(spacing: Array, scaled: bool) -> Array:
    """Without a scale, distances in pixels are the result. They count pixel heights, so that direction has no say."""
    return spacing if scaled else spacing[[1, 1]]


def _lengths(trace: Array, lines: dict[str, Array], spacing: Array, scaled: bool) -> dict[str, Any]:
    ora = (trace[[0, -1]] / spacing).round(2).ravel().tolist()
    values: dict[str, Any] = dict(
        zip(("internal_os_x", "internal_os_y", "external_os_x", "external_os_y"), ora, strict=True)
    )
    values["open_canal"] = is_open = len(trace) == 1
    for name, line in lines.items():
        values[f"{name}_px"] = round(curves.length(line / _pixel_unit(spacing, scaled)), 2)
        if scaled:
            values[f"{name}_mm"] = round(curves.length(line), 2)
    if scaled:
        curved = values.get("canal_deviation_mm", 0) > CURVED_MM
        values["caliper_mm"] = values["two_segment_mm" if curved else "straight_mm"]
    if scaled or is_open:
        values["short"] = is_open or values["caliper_mm"] <= SHORT_MM
    return values


def _measures(geometry: Geometry, scaled: bool) -> dict[str, Any]:
    canal, shape = geometry.canal, geometry.shape
    spacing = geometry.anatomy.spacing
    values = _lengths(canal.trace, shape.lines, spacing, scaled)
    values["uterus_side"] = "left" if canal.axis[0, 0] <= canal.axis[-1, 0] else "right"
    values["uterus_side_source"] = canal.uterus_from
    if shape.uterocervical_angle is not None:
        values["uterocervical_angle_deg"] = round(shape.uterocervical_angle, 1)
    if (funnel := shape.distance("funnel_length")) is not None:
        values["funnel_percent"] = round(100 * funnel / (funnel + curves.length(canal.trace)), 1)
    if shape.closed_area is not None:
        values["closed_area_px2"] = round(shape.closed_area / float(_pixel_unit(spacing, scaled).prod()))
    if scaled:
        values["closed_area_mm2"] = None if shape.closed_area is None else round(shape.closed_area, 1)
        values["curvature_per_mm"] = None if shape.curvature is None else round(shape.curvature, 4)
        values["funnelled"] = None if funnel is None else funnel > FUNNEL_MM
    return values


COLUMNS = (
    *("length_mm", "length_px", "straight_mm", "internal_os_x", "internal_os_y", "external_os_x", "external_os_y"),
    *("uncertainty_mm", "uncertainty_px", "doubt", "caliper_mm", "short", "open_canal", "funnelled", "funnel_percent"),
    *(f"{name}_mm" for name in DISTANCES[2:]),
    *("uterocervical_angle_deg", "curvature_per_mm", "closed_area_mm2"),
    *(f"{name}_px" for name in DISTANCES[1:]),
    *("closed_area_px2", "uterus_side", "uterus_side_source"),
    *("mm_per_pixel_x", "mm_per_pixel_y", "pixel_aspect", "scale_source", "scale_note"),
)
