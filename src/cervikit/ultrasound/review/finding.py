"""A mask, trace and scale for one image, as the model left them or as a reviewer has changed them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.images.image import Box, Scale
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.canal import Side
from cervikit.ultrasound.geometry.classes import NAMES
from cervikit.ultrasound.geometry.following import MAX_MISFIT, follow_trace, misfit
from cervikit.ultrasound.geometry.measured import Geometry
from cervikit.ultrasound.geometry.plausibility import CHECK_THE_SCALE, is_about_scale, why_too_long
from cervikit.ultrasound.geometry.shape import measure_shape, trace_lines
from cervikit.ultrasound.measurement.from_mask import measure_mask
from cervikit.ultrasound.measurement.measures import KnownValues, Measures, measure_trace
from cervikit.ultrasound.measurement.result import Measurement

Verdict = Literal["accepted", "rejected"]
ACCEPTED = "accepted"
CORRECTED = "corrected"
REJECTED = "rejected"
DISPUTED = "disputed"
REVIEW_STATES = (ACCEPTED, DISPUTED, CORRECTED, REJECTED, None)  # from the most to the least decisive
REVIEWER = "reviewer"  # the source of a scale that is stored with a review
_TRACE_POINTS = 101
_MAX_RULER_MM = 1000
_MIN_RULER_PX = 10  # over less, one pixel's slip is a tenth of the scale
_PICTURE_MM = (20, 1000)  # its longer side, from the closest zoom to a whole screen around a deep view


class Stroke(NamedTuple):
    """A brush stroke of one class, in pixels."""

    value: int
    radius: float
    points: Sequence[Sequence[float]]


@dataclass(frozen=True, eq=False)
class Finding:
    """`painted` is the mask before it follows a dragged trace, and `painted_trace` is where its canal lies, in pixels.

    `whole_cine` extends a rejection to every frame of the file. `rescaled` says that a ruler has just set the scale.
    """

    painted: Array
    painted_trace: Array | None
    hand_trace: Array | None = None
    scale: Scale | None = None
    pixel_aspect: float = 1.0
    uterus: Side | None = None
    corrected: bool = False
    verdict: Verdict | None = None
    whole_cine: bool = False
    rescaled: bool = False
    reason: str = ""  # why there is no trace

    @property
    def trace(self) -> Array | None:
        return self.painted_trace if self.hand_trace is None else self.hand_trace

    @property
    def state(self) -> str | None:
        return self.verdict or (CORRECTED if self.corrected else None)

    @cached_property
    def mask(self) -> Array | None:
        """The mask that goes with the trace. There is none if its own canal would give another length."""
        if self.hand_trace is None:
            return None if self.painted_trace is None else self.painted
        return self._followed if self._fits_hand_trace() else None

    @property
    def shown_mask(self) -> Array:
        """What a reviewer sees and paints on."""
        return self.painted if self.mask is None else self.mask

    @property
    def measures(self) -> Measures:
        """The ora, the lengths and `short`."""
        return Measures() if self.trace is None else measure_trace(self.trace, self.scale, self.pixel_aspect)

    @property
    def values(self) -> KnownValues:
        return self.measures.known()

    def shape(self) -> Measurement | None:
        """Every measure: the mask's, taken along this trace."""
        if self.mask is None or self.trace is None:
            return None
        measured = self._from_mask
        if measured is None or measured.geometry is None:
            return None
        if measured.geometry.canal.is_open or len(self.trace) == 1:
            return measured if measured.geometry.canal.is_open and len(self.trace) == 1 else None
        anatomy = measured.geometry.anatomy
        canal = measured.geometry.canal.along(self.trace * anatomy.spacing)
        return replace(measured, geometry=Geometry(anatomy, canal, measure_shape(anatomy, canal)))

    def lines(self) -> dict[str, Array]:
        """The line behind each measure, as (N, 2) pixels. A trace that no mask fits has only those of the lengths."""
        shape = self.shape()
        if shape and shape.geometry:
            return shape.lines
        if self.trace is None:
            return {}
        pixel = (self.pixel_aspect, 1.0)
        return {name: line / pixel for name, line in trace_lines(self.trace * pixel).items()}

    def with_trace(self, points: Array | Sequence[Sequence[float]]) -> Self:
        """From the internal to the external os."""
        trace = self._checked(points)
        if len(trace) < 2 or curves.norm(trace[-1] - trace[0]) < 1:
            raise CervikitError("a trace needs two ora that are apart")
        trace = trace if len(trace) >= _TRACE_POINTS else _subdivided(trace)
        uterus: Side = "left" if trace[0, 0] <= trace[-1, 0] else "right"
        traced = self._corrected(hand_trace=trace.round(3), uterus=uterus, reason="")
        traced._check_length()
        return traced

    def with_strokes(self, strokes: Sequence[Stroke]) -> Self:
        """Paint on the mask. A trace drawn by hand stays as it is; otherwise the canal is traced afresh."""
        mask = self.shown_mask.copy()
        for stroke in strokes:
            if stroke.value not in range(len(NAMES)) or not 0 < stroke.radius <= max(mask.shape):
                raise CervikitError(f"expected a stroke of a class from 0 to {len(NAMES) - 1} and a radius above 0")
            points = np.rint(self._checked(stroke.points)).astype(np.int32)
            line = np.concatenate([points[:1], points])  # a single point makes a dot
            cv2.polylines(mask, [line], False, (stroke.value,), max(round(2 * stroke.radius), 1))
        if self.hand_trace is None:
            return self._traced_on(mask)
        # What was painted under this trace must not be moved to follow it.
        return self._corrected(painted=mask, painted_trace=self.hand_trace)

    def with_masks_trace(self) -> Self:
        """Give up the trace drawn by hand for the mask's own."""
        traced = self._traced_on(self.shown_mask)
        if traced.trace is None:
            raise CervikitError(f"this mask can't be measured: {traced.reason}")
        return traced

    def with_ruler(self, ends: Sequence[Sequence[float]], millimetres: float) -> Self:
        """Set the scale from a known distance. Pixels keep their shape."""
        points = self._checked(ends)
        if len(points) != 2 or curves.length(points) < _MIN_RULER_PX or not 0 < millimetres < _MAX_RULER_MM:
            raise CervikitError(f"mark two points at least {_MIN_RULER_PX} pixels apart, and give their distance in mm")
        pixel_shape = np.array([self.pixel_aspect, 1.0])
        width, height = (pixel_shape * millimetres / curves.length(points * pixel_shape)).tolist()
        scaled = self._corrected(rescaled=True).at_scale(Scale(width, height, REVIEWER))
        # Centimetres typed for millimetres would make any cervix short.
        reason = scaled._measured(self.shown_mask).reason
        if is_about_scale(reason):
            raise CervikitError(f"with that distance {reason}")
        scaled._check_length()
        picture_mm = max(width * self.painted.shape[1], height * self.painted.shape[0])
        if not _PICTURE_MM[0] <= picture_mm <= _PICTURE_MM[1]:
            raise CervikitError(
                f"with that distance the picture would be {picture_mm:.0f} mm across; {CHECK_THE_SCALE}"
            )
        return scaled

    def at_scale(self, scale: Scale | None) -> Self:
        """A mask that was refused only for its size is measured again."""
        scaled = replace(self, scale=scale)
        if self.trace is not None or not is_about_scale(self.reason):
            return scaled
        result = scaled._measured(self.painted)
        return replace(scaled, painted_trace=result.trace, reason=result.reason)

    def with_fixed_scale(self) -> Self:
        """A scale that came from a cine or from another reviewer becomes this finding's own, and is stored with it."""
        if self.scale is None or REVIEWER not in self.scale.source:
            return self
        return replace(self, scale=replace(self.scale, source=REVIEWER))

    def with_verdict(self, verdict: Verdict | None, *, whole_cine: bool = False) -> Self:
        if verdict == ACCEPTED and self.trace is None:
            raise CervikitError("there is no length to accept: measure it by hand, or reject it")
        if verdict == ACCEPTED:
            self._check_length()
        if whole_cine and verdict != REJECTED:
            raise CervikitError("only a rejection can apply to a whole cine; accept one of its frames")
        return replace(self, verdict=verdict, whole_cine=whole_cine)

    def _check_length(self) -> None:
        if reason := why_too_long(self.measures.length_mm):
            raise CervikitError(reason)

    def _corrected(self, **changes: Any) -> Self:
        """Any change takes back the verdict."""
        return replace(self, corrected=True, verdict=None, whole_cine=False, **changes)

    def _measured(self, mask: Array) -> Measurement:
        return measure_mask(mask, self.scale, uterus=self.uterus, pixel_aspect=self.pixel_aspect)

    def _traced_on(self, mask: Array) -> Self:
        result = self._measured(mask)
        return self._corrected(painted=mask, painted_trace=result.trace, hand_trace=None, reason=result.reason)

    @cached_property
    def _followed(self) -> Array | None:
        if self.hand_trace is None:
            return self.painted
        if self.painted_trace is None or len(self.painted_trace) == 1:
            return None
        return follow_trace(self.painted, self.painted_trace, self.hand_trace)

    @cached_property
    def _from_mask(self) -> Measurement | None:
        return None if self._followed is None else self._measured(self._followed)

    def _fits_hand_trace(self) -> bool:
        own_trace = self._from_mask.trace if self._from_mask else None
        if own_trace is None or self.hand_trace is None:
            return False
        return misfit(own_trace, self.hand_trace) <= MAX_MISFIT * curves.length(self.hand_trace)

    def _checked(self, points: Array | Sequence[Sequence[float]]) -> Array:
        array = np.asarray(points, float)
        are_points = array.ndim == 2 and array.shape[1] == 2 and len(array) > 0
        if not are_points or not ((array >= -1) & (array <= Box.of(self.painted).size)).all():
            raise CervikitError("expected points of x and y within the image")
        return array


NO_FINDING = Finding(np.zeros((1, 1), np.uint8), None)


def decode_png(content: bytes, path: Path) -> Array:
    """Grey values. `path` is where the content was kept, for the error."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE) if content else None
    if pixels is None:
        raise CervikitError(f"{path}: the picture is damaged")
    return pixels


def _subdivided(points: Array) -> Array:
    """More points along the same line, so that its corners and its length stay as drawn."""
    own = curves.arc_positions(points)
    return curves.interpolate(np.union1d(own, np.linspace(0, own[-1], _TRACE_POINTS)), own, points)
