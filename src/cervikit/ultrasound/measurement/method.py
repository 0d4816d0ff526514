"""Which algorithm traces the canal: the default, or the paper's on the same mask."""

from dataclasses import replace
from typing import Literal, get_args

from cervikit.core.errors import CervikitError, Refusal
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.geometry.paper_trace import paper_trace
from cervikit.ultrasound.geometry.plausibility import check_canal, check_shape
from cervikit.ultrasound.geometry.shape import measure_shape
from cervikit.ultrasound.measurement.confidence import Confidence
from cervikit.ultrasound.measurement.result import Measurement

Method = Literal["default", "paper"]

OPEN_CANAL = "the paper's method has no length for a canal that is open throughout, so review this image first"
_LOST = "the paper's method loses the canal in this mask"
# The algorithm takes any gap between the lips for the canal's end, and would then call a long cervix short.
MAX_DEPARTURE = 0.25  # from the default's length
MAX_DEPARTURE_ACROSS_SHORT = 0.1  # where one method calls the cervix short, and the other does not


def check_method(method: Method) -> None:
    if method not in get_args(Method):
        raise CervikitError(f"the method must be 'default' or 'paper', not {method!r}")


def traced_by(method: Method, result: Measurement) -> Measurement:
    """From the default's result. What that refused stays refused, since the paper's algorithm has no checks."""
    if method == "default" or result.geometry is None:
        return result
    # The model's uncertainty was calibrated for its own trace.
    result_without_trace = replace(result, geometry=None, confidence=Confidence())
    if result.geometry.canal.is_open:
        return replace(result_without_trace, reason=OPEN_CANAL, may_be_open=True)
    try:
        traced = replace(result_without_trace, geometry=_along_paper_trace(result.geometry))
        _check_departure(traced, result)
    except Refusal as refusal:
        return replace(result_without_trace, reason=str(refusal), may_be_short=bool(result.short))
    return traced


def _check_departure(paper: Measurement, default: Measurement) -> None:
    assert paper.geometry and default.geometry
    ratios = [curves.length(paper.geometry.canal.trace) / curves.length(default.geometry.canal.trace)]
    # A trace that zigzags can have the right length between the wrong ora.
    if paper.caliper_mm and default.caliper_mm:
        ratios.append(paper.caliper_mm / default.caliper_mm)
    ratio = max(ratios, key=lambda ratio: abs(ratio - 1))
    if abs(ratio - 1) > (MAX_DEPARTURE if paper.short == default.short else MAX_DEPARTURE_ACROSS_SHORT):
        raise Refusal(f"{_LOST}: its length is {ratio:.0%} of the default's")


def _along_paper_trace(geometry: Geometry) -> Geometry:
    anatomy = geometry.anatomy
    canal = geometry.canal.along(paper_trace(anatomy, geometry.canal.uterus_side))
    try:
        check_canal(anatomy, canal)
        shape = measure_shape(anatomy, canal)
        check_shape(anatomy, canal, shape)
    except Refusal as refusal:
        # The default's trace passed these checks, so neither the mask nor the scale is at fault.
        raise Refusal(f"{_LOST}: its trace is not a plausible one") from refusal
    return Geometry(anatomy, canal, shape)
