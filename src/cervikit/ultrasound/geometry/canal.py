"""The closed canal, traced from the internal to the external os.

With m(s) the middle of the chord at position s along the passage, and s1 and s2 the positions of the two ora,

    trace  = m(s) for s from s1 to s2, smoothed by a Gaussian, and half a pixel longer at each end
    length = the sum of the distances between the trace's points

A canal is open throughout if it is nowhere as narrow as a closed one, or if its ora are too close to tell apart.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.chords import Chords, find_chords
from cervikit.ultrasound.geometry.direction import MIN_EVIDENCE_MM, evidence_for_first_end
from cervikit.ultrasound.geometry.ora import Tolerances, find_os, mucus_beyond

Side = Literal["left", "right"]
SideSource = Literal["given", "mask", "assumed"]

# The Gaussian's standard deviation. Every wiggle that it leaves adds length.
SMOOTHING_MM = 0.8
PREDICTED_SMOOTHING_MM = 2.0  # a network's boundary wanders where the canal is faint
MIN_SMOOTHING_PIXELS = 2.5

MIN_CLOSED_LENGTH_NOISES = 2  # each os is uncertain by about the noise of a width
MAX_OPEN_FLARE_MM = 25.0  # walls this much further apart than at the narrowest are no longer an open canal's
_TRACE_POINTS = 101
_END_DIRECTION_POINTS = 10  # the direction at an end is that of the last tenth


@dataclass(frozen=True)
class Canal:
    """The canal of one mask. Points and widths are in mm."""

    trace: Array  # (N, 2), from the internal to the external os; if open throughout, the external os alone
    axis: Array  # what shape is measured along: the trace, or the whole of an open canal, from the uterus's end
    chords: Chords  # those between the ora
    narrowest: float
    uterus_from: SideSource

    @property
    def is_open(self) -> bool:
        return len(self.trace) == 1

    @property
    def uterus_side(self) -> Side:
        return "left" if self.axis[0, 0] <= self.axis[-1, 0] else "right"

    def along(self, trace: Array) -> "Canal":
        """This canal, with a trace that was found in another way."""
        return replace(self, trace=trace, axis=self.axis if self.is_open else curves.resample(trace, _TRACE_POINTS))


@dataclass(frozen=True)
class _Span:
    """The passage between two positions, in the chords' own order."""

    start: float
    end: float
    axis: Array
    is_open: bool


def find_canal(anatomy: Anatomy, uterus: Side | None = None) -> Canal:
    """Trace the canal. The side of the uterus is read from the mask unless given.

    Raises Refusal if the lips do not face each other.
    """
    chords = find_chords(anatomy)
    tolerances = Tolerances.of(chords, anatomy.pixel)
    total = chords.positions[-1]
    start = find_os(chords, tolerances)
    end = total - find_os(chords.reversed(), tolerances)
    span = _span(chords, start, end, tolerances, anatomy)
    starts_at_uterus, uterus_from = _orient(span, anatomy, uterus)

    # A narrow wedge of mucus is a funnel at the internal os, but closed canal at the external one.
    if starts_at_uterus:
        end += mucus_beyond(chords, end, tolerances)
    else:
        start -= mucus_beyond(chords.reversed(), total - start, tolerances)
    if start != span.start or end != span.end:
        span = _span(chords, start, end, tolerances, anatomy)

    axis = span.axis if starts_at_uterus else span.axis[::-1]
    if span.is_open:
        external_os = max(start, end) if starts_at_uterus else min(start, end)  # the two searches may have crossed
        trace = chords.middles_at(np.array([external_os]))
    else:
        trace = axis
    return Canal(trace, axis, chords.between(start, end), float(chords.widths.min()), uterus_from)


def outward_at_ends(trace: Array) -> Array:
    """(2, 2): the unit direction in which a trace leaves by its first end, and by its last."""
    further_in = trace[[_END_DIRECTION_POINTS, -1 - _END_DIRECTION_POINTS]]
    return curves.unit(trace[[0, -1]] - further_in)


def smooth_trace(points: Array, anatomy: Anatomy) -> Array:
    """From points along the canal that follow the pixel grid, to a trace whose length does not depend on that grid."""
    chord = curves.length(points[[0, -1]])
    return _smoothed(curves.resample(points, _TRACE_POINTS), chord, anatomy)


def _span(chords: Chords, start: float, end: float, tolerances: Tolerances, anatomy: Anatomy) -> _Span:
    narrowest = chords.widths.min()
    never_closes = narrowest > tolerances.closed_width
    closes_at_a_point = end - start < MIN_CLOSED_LENGTH_NOISES * tolerances.noise
    if never_closes or closes_at_a_point:
        facing = chords.positions[chords.widths <= narrowest + MAX_OPEN_FLARE_MM]
        return _Span(start, end, _smooth_axis(chords, facing[0], facing[-1], anatomy), is_open=True)
    return _Span(start, end, _smooth_axis(chords, start, end, anatomy), is_open=False)


def _smooth_axis(chords: Chords, start: float, end: float, anatomy: Anatomy) -> Array:
    return _smoothed(chords.middles_at(np.linspace(start, end, _TRACE_POINTS)), end - start, anatomy)


def _smoothed(middles: Array, length_mm: float, anatomy: Anatomy) -> Array:
    """`middles` are evenly spaced over about this length."""
    step_mm = max(length_mm, anatomy.pixel) / (_TRACE_POINTS - 1)
    sigma_mm = PREDICTED_SMOOTHING_MM if anatomy.is_predicted else SMOOTHING_MM
    sigma_mm = max(sigma_mm, MIN_SMOOTHING_PIXELS * anatomy.pixel)
    axis = curves.smooth(middles, sigma_mm / step_mm)

    # The middles lie between pixels' centres, and the lips reach half a pixel further.
    outward = outward_at_ends(axis)
    one_pixel = curves.norm(outward * anatomy.spacing)[:, None]
    axis[[0, -1]] += outward * one_pixel / 2
    return curves.resample(axis, _TRACE_POINTS)


def _orient(span: _Span, anatomy: Anatomy, uterus: Side | None) -> tuple[bool, SideSource]:
    """Whether the span starts at the uterus, and how that is known. By convention the uterus is on the left."""
    starts_left = bool(span.axis[0, 0] <= span.axis[-1, 0])
    if uterus:
        return starts_left == (uterus == "left"), "given"
    evidence = evidence_for_first_end(span.axis, anatomy, is_open=span.is_open)
    if abs(evidence) < MIN_EVIDENCE_MM:
        return starts_left, "assumed"
    return evidence > 0, "mask"
