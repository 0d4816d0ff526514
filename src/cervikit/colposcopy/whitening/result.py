"""A sequence's whitening: each region's curve, and its summary."""

from dataclasses import dataclass

from cervikit.core.tables.rows import TableRow

BASELINE = "baseline"
FIRST_FRAME = "first frame"


@dataclass(frozen=True, kw_only=True)
class Measures(TableRow):
    """Of one curve. Whitening is in percent, and time is in the sequence's `time_unit`."""

    peak: float | None = None
    time_to_peak: float | None = None
    area: float | None = None
    decay: float | None = None


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """One region in one frame. `coverage` is the share of the region in view; `reason` says why there is no value."""

    region: str
    frame: int
    time: float
    whitening: float | None
    coverage: float | None
    baseline: bool
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class RegionSummary:
    """`compared` is the share of the region that its curve is taken over. `reason` says why there are no measures."""

    region: str
    measures: Measures
    compared: float | None
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Whitening:
    """`curves` has a point for each frame and region, in the order in which the frames were taken."""

    curves: list[CurvePoint]
    regions: list[RegionSummary]
    relative_to: str  # BASELINE or FIRST_FRAME
    time_unit: str  # "seconds" or "frames"
    light_colour_from: str | None
    needs_fixed_light: bool
