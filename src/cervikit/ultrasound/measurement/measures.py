"""Every number that is given for one image. docs/measures.md defines them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.images.image import Scale
from cervikit.core.tables.rows import Cell, TableRow, prefixed
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.geometry.shape import trace_lines
from cervikit.ultrasound.measurement import caliper
from cervikit.ultrasound.measurement.confidence import Confidence
from cervikit.ultrasound.measurement.quality_criteria import ClearCriteria
from cervikit.ultrasound.measurement.sonographer import SonographerLength

MIN_FUNNEL_MM = 5.0  # membranes that reach further into the internal os make a funnel


class KnownValues(dict[str, Cell]):
    """Holds the columns that are known. Asking for an unknown one gives None."""

    def __missing__(self, column: str) -> None:
        if column not in Measures.columns():
            raise KeyError(column)


@dataclass(frozen=True, kw_only=True)
class Measures(TableRow):
    """The measured columns of measurements.csv. None is unknown, and the ora are in the image's pixels."""

    length_mm: float | None = None
    length_px: float | None = None
    straight_mm: float | None = None
    internal_os_x: float | None = None
    internal_os_y: float | None = None
    external_os_x: float | None = None
    external_os_y: float | None = None
    confidence: Confidence = field(default=Confidence())
    caliper_mm: float | None = None
    short: bool | None = None
    open_canal: bool | None = None
    funnelled: bool | None = None
    funnel_percent: float | None = None
    two_segment_mm: float | None = None
    canal_deviation_mm: float | None = None
    funnel_length_mm: float | None = None
    funnel_width_mm: float | None = None
    diameter_mm: float | None = None
    anterior_thickness_mm: float | None = None
    posterior_thickness_mm: float | None = None
    lower_segment_thickness_mm: float | None = None
    uterocervical_angle_deg: float | None = None
    curvature_per_mm: float | None = None
    closed_area_mm2: float | None = None
    straight_px: float | None = None
    two_segment_px: float | None = None
    canal_deviation_px: float | None = None
    funnel_length_px: float | None = None
    funnel_width_px: float | None = None
    diameter_px: float | None = None
    anterior_thickness_px: float | None = None
    posterior_thickness_px: float | None = None
    lower_segment_thickness_px: float | None = None
    closed_area_px2: int | None = None
    uterus_side: Side | None = None
    uterus_side_source: str | None = None
    mm_per_pixel_x: float | None = None
    mm_per_pixel_y: float | None = None
    pixel_aspect: float | None = None
    scale_source: str | None = None
    scale_note: str | None = None
    clear: ClearCriteria = field(default=ClearCriteria())
    followed_from_frame: int | None = None
    sonographer: SonographerLength = field(default=SonographerLength(), metadata=prefixed("sonographer_"))

    def known(self) -> KnownValues:
        """By column name."""
        return KnownValues({column: value for column, value in self.view().items() if value is not None})

    @property
    def ora(self) -> Array:
        """(2, 2): the internal and the external os of a measured canal."""
        return np.array([[self.internal_os_x, self.internal_os_y], [self.external_os_x, self.external_os_y]], float)

    @property
    def is_in_two_segments(self) -> bool:
        """Whether the caliper length follows a curved canal."""
        return self.caliper_mm != self.straight_mm

    @property
    def length_text(self) -> str:
        return caliper.length_text(self.caliper_mm, self.length_px)


def measure_trace(trace: Array, scale: Scale | None, pixel_aspect: float = 1.0) -> Measures:
    """The ora, the lengths and `short`, from (N, 2) pixels. An open canal's trace is a single point."""
    spacing = np.array([scale.x, scale.y] if scale else [pixel_aspect, 1.0])
    return _along_lines(trace_lines(trace * spacing), spacing, scaled=scale is not None)


def measure_geometry(geometry: Geometry) -> Measures:
    """All that a mask gives. Whatever is in millimetres needs the anatomy to have a scale."""
    canal = geometry.canal
    shape = geometry.shape
    spacing = geometry.anatomy.spacing
    scaled = geometry.anatomy.scale is not None
    funnel = shape.distance("funnel_length")
    pixel_area = float(_pixel_unit(spacing, scaled).prod())
    measures = replace(
        _along_lines(shape.lines, spacing, scaled),
        uterus_side=canal.uterus_side,
        uterus_side_source=canal.uterus_from,
        uterocervical_angle_deg=_rounded(shape.uterocervical_angle, 1),
        funnel_percent=None if funnel is None else round(100 * funnel / (funnel + curves.length(canal.trace)), 1),
        closed_area_px2=None if shape.closed_area is None else round(shape.closed_area / pixel_area),
    )
    if not scaled:
        return measures
    return replace(
        measures,
        closed_area_mm2=_rounded(shape.closed_area, 1),
        curvature_per_mm=_rounded(shape.curvature, 4),
        funnelled=None if funnel is None else funnel > MIN_FUNNEL_MM,
    )


def _along_lines(lines: Mapping[str, Array], spacing: Array, scaled: bool) -> Measures:
    """Each line's length is the measure of its name. The lines are in the units of `spacing`."""
    distances: dict[str, Cell] = {}
    for name, line in lines.items():
        distances[f"{name}_px"] = round(curves.length(line / _pixel_unit(spacing, scaled)), 2)
        if scaled:
            distances[f"{name}_mm"] = round(curves.length(line), 2)
    measures = Measures.from_view(distances)

    trace = lines["length"]
    is_open = len(trace) == 1
    internal, external = (trace[[0, -1]] / spacing).round(2).tolist()
    is_curved = (measures.canal_deviation_mm or 0) > caliper.MAX_STRAIGHT_DEVIATION_MM
    caliper_mm = measures.two_segment_mm if is_curved else measures.straight_mm
    short = None if caliper_mm is None else caliper_mm <= caliper.SHORT_MM
    return replace(
        measures,
        internal_os_x=internal[0],
        internal_os_y=internal[1],
        external_os_x=external[0],
        external_os_y=external[1],
        open_canal=is_open,
        caliper_mm=caliper_mm,
        short=True if is_open else short,  # an open canal is short at any scale
    )


def _pixel_unit(spacing: Array, scaled: bool) -> Array:
    """Without a scale, distances in pixels are the result. They count pixel heights, so that direction has no say."""
    return spacing if scaled else spacing[[1, 1]]


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
