"""The length that cervikit leads with: the one that a sonographer's calipers give, and that `short` is judged on."""

from collections.abc import Mapping
from typing import Any

from cervikit.ultrasound.measurement.result import SHORT_MM


def rounded_mm(length: float) -> float:
    """To 0.1 mm, unless that would show a cervix which is not short as 25.0."""
    coarse = round(length, 1)
    return coarse if (coarse <= SHORT_MM) == (length <= SHORT_MM) else round(length, 2)


def length_text(values: Mapping[str, Any]) -> str:
    """The caliper length or, without a scale, the traced one in pixels."""
    if values.get("caliper_mm") is not None:
        return f"{float(rounded_mm(values['caliper_mm']))} mm"
    return "–" if values.get("length_px") is None else f"{values['length_px']:.0f} px"
