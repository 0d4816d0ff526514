"""A mask, trace and scale for one image, as the model left them or as a reviewer has changed them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import cv2
import numpy as np

from cervikit.core import curves
from cervikit.core.arrays import Array
from cervikit.core.errors import CervikitError
from cervikit.core.image import Scale
from cervikit.ultrasound.canal import Side
from cervikit.ultrasound.classes import NAMES
from cervikit.ultrasound.measurement import Measurement, length_values, measure_mask

Verdict = Literal["accepted", "rejected"]
_TRACE_POINTS, _ANCHORS = 101, 15
_SHORTEST_RULER = 10  # pixels: over less, one pixel's slip is a tenth of the scale


class Stroke(NamedTuple):
    """A brush stroke of one class, in pixels."""

    value: int
    radius: float
    points: Sequence[Sequence[float]]


@dataclass(frozen=True, eq=False)
class Finding:
    """`painted` is the mask before it follows a dragged trace, and `painted_trace` is its own, in pixels."""

    painted: Array
    painted_trace: Array | None
    hand_trace: Array | None = None
    scale: Scale | None = None
    uterus: Side | None = None
    corrected: bool = False
    verdict: Verdict | None = None
    reason: str = ""  # why there is no trace

    @property
    def trace(self) -> Array | None:
        return self.painted_trace if self.hand_trace is None else self.hand_trace

    @property
    def state(self) -> str | None:
        return self.verdict or ("corrected" if self.corrected else None)

    @property
    def mask(self) -> Array | None:
        """The mask that goes with the trace: none for a trace drawn where the mask could not be measured."""
        if self.painted_trace is None:
            return None
        if self.hand_trace is None:
            return self.painted
        return _follow(self.painted, self.painted_trace, self.hand_trace) if len(self.painted_trace) > 1 else None

    @property
    def values(self) -> dict[str, Any]:
        """The lengths, the ora and `short`."""
        return {} if self.trace is None else length_values(self.trace, self.scale)

    def shape(self) -> Measurement | None:
        """Every other measure, from the mask."""
        return None if (mask := self.mask) is None else measure_mask(mask, self.scale, uterus=self.uterus)

    def with_trace(self, points: Array | Sequence[Sequence[float]]) -> Self:
        """From the internal to the external os."""
        trace = self._checked(points)
        if len(trace) < 2 or curves.norm(trace[-1] - trace[0]) < 1:
            raise CervikitError("a trace needs two ora that are apart")
        trace = trace if len(trace) >= _TRACE_POINTS else _subdivided(trace)
        uterus: Side = "left" if trace[0, 0] <= trace[-1, 0] else "right"
        return replace(self, hand_trace=trace.round(3), uterus=uterus, corrected=True, verdict=None, reason="")

    def with_strokes(self, strokes: Sequence[Stroke]) -> Self:
        """Paint on the mask, and trace it afresh. A trace drawn by hand stays only if the mask can't be measured."""
        mask = (self.painted if self.mask is None else self.mask).copy()
        for stroke in strokes:
            if stroke.value not in range(len(NAMES)) or not 0 < stroke.radius <= max(mask.shape):
                raise CervikitError(f"expected a stroke of a class from 0 to {len(NAMES) - 1} and a radius above 0")
            points = np.rint(self._checked(stroke.points)).astype(np.int32)
            cv2.polylines(
                mask, [np.concatenate([points[:1], points])], False, (stroke.value,), max(round(2 * stroke.radius), 1)
            )
        result = measure_mask(mask, self.scale, uterus=self.uterus)
        by_hand = self.hand_trace if result.trace is None and self.painted_trace is None else None
        reason = result.reason if by_hand is None else ""
        return replace(
            self,
            painted=mask,
            painted_trace=result.trace,
            hand_trace=by_hand,
            corrected=True,
            verdict=None,
            reason=reason,
        )

    def with_ruler(self, ends: Sequence[Sequence[float]], millimetres: float) -> Self:
        """Set the scale from a known distance. Pixels keep their known shape, and are otherwise taken to be square."""
        points = self._checked(ends)
        if len(points) != 2 or curves.length(points) < _SHORTEST_RULER or not 0 < millimetres < 1000:
            raise CervikitError(
                f"mark two points at least {_SHORTEST_RULER} pixels apart, and give their distance in mm"
            )
        shape = np.array([self.scale.x, self.scale.y] if self.scale else [1.0, 1.0])
        x, y = (shape * millimetres / curves.length(points * shape)).tolist()
        return replace(self, scale=Scale.of((x, y), "reviewer"), corrected=True, verdict=None)

    def with_verdict(self, verdict: Verdict | None) -> Self:
        if verdict == "accepted" and self.trace is None:
            raise CervikitError("there is no length to accept: measure it by hand, or reject it")
        return replace(self, verdict=verdict)

    def _checked(self, points: Array | Sequence[Sequence[float]]) -> Array:
        array = np.asarray(points, float)
        if (
            array.ndim != 2
            or array.shape[1] != 2
            or not len(array)
            or not ((array >= -1) & (array <= self.painted.shape[::-1])).all()
        ):
            raise CervikitError("expected points of x and y within the image")
        return array


def _subdivided(points: Array) -> Array:
    """More points along the same line, so that its corners and its length stay as drawn."""
    own = curves.arc_positions(points)
    return curves.interpolate(np.union1d(own, np.linspace(0, own[-1], _TRACE_POINTS)), own, points)


def _follow(mask: Array, old: Array, new: Array) -> Array:
    """Deform the mask so that its canal lies along the new trace, and less with distance from it."""
    source, target = (curves.resample(trace, _ANCHORS) for trace in (old, new))
    height, width = mask.shape
    cells = np.stack(np.meshgrid(*((np.arange(96) + 0.5) * side / 96 - 0.5 for side in (width, height))), axis=-1)
    distances = curves.norm(cells[:, :, None] - target) / curves.length(new)
    weights = 1 / (distances**2 + 1e-4) ** 2
    shift = (weights @ (source - target)) / weights.sum(axis=-1, keepdims=True)
    shift = cv2.resize(
        (shift * np.exp(-((distances.min(axis=-1, keepdims=True) / 0.6) ** 2))).astype(np.float32), (width, height)
    )
    y, x = np.indices(mask.shape, np.float32)
    return cv2.remap(mask, x + shift[..., 0], y + shift[..., 1], cv2.INTER_NEAREST)
