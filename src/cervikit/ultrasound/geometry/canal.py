"""The two ora and the closed canal between them."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from cervikit.core.arrays import Array
from cervikit.ultrasound.geometry import curves
from cervikit.ultrasound.geometry.anatomy import Anatomy
from cervikit.ultrasound.geometry.chords import Chords, find_chords
from cervikit.ultrasound.geometry.classes import ANTERIOR, BACKGROUND, BLADDER, CANAL

Side = Literal["left", "right"]

CLOSED_WIDTH_MM = 3.5
LEVEL_SLOPE = 0.15  # mm of narrowing per mm along the canal
_WIDTH_NOISE_MM = 0.35
_SMOOTHING_MM = 0.8
_PREDICTED_SMOOTHING_MM = 2.0  # a network's boundary wanders where the canal is faint, which would add length
_FACING_MM = 25.0  # walls this much further apart than at the narrowest are no longer the canal's
_TRACE_POINTS = 101


@dataclass(frozen=True)
class Canal:
    """`trace` runs from the internal to the external os; in a canal open throughout it is the external os alone.

    `axis` is the part of the passage that shape is measured on: the trace, or the whole of an open canal.
    """

    trace: Array
    axis: Array
    chords: Chords  # those between the ora
    narrowest: float
    uterus_from: Literal["given", "mask", "assumed"]

    @property
    def is_open(self) -> bool:
        return len(self.trace) == 1


def find_canal(anatomy: Anatomy, uterus: Side | None = None) -> Canal:
    """Trace the canal. The side of the uterus is read from the mask unless given."""
    chords = find_chords(anatomy)
    noise = max(_WIDTH_NOISE_MM, 1.25 * anatomy.pixel)
    narrowest = float(chords.widths.min())
    closed_width = max(CLOSED_WIDTH_MM, 2 * anatomy.pixel)
    limit = max(closed_width, narrowest + noise)
    start = _level_off(chords, limit, noise, anatomy.pixel)
    end = chords.positions[-1] - _level_off(chords.reversed(), limit, noise, anatomy.pixel)

    def passage(start: float, end: float) -> tuple[Array, bool]:
        is_open = narrowest > closed_width or end - start < 2 * noise
        if is_open:
            start, end = chords.positions[chords.widths <= narrowest + _FACING_MM][[0, -1]]
        return _smooth_curve(chords, start, end, anatomy), is_open

    axis, is_open = passage(start, end)
    from_start, uterus_from = _starts_at_uterus(axis, anatomy, uterus, is_open)
    if from_start and (further := _mucus_past(chords, end, closed_width)):
        end += further
        axis, is_open = passage(start, end)
    elif not from_start and (further := _mucus_past(chords.reversed(), chords.positions[-1] - start, closed_width)):
        start -= further
        axis, is_open = passage(start, end)
    axis = axis if from_start else axis[::-1]
    external = max(start, end) if from_start else min(start, end)
    trace = curves.interpolate(np.array([external]), chords.positions, chords.middles) if is_open else axis
    between = (chords.positions >= start) & (chords.positions <= end)
    return Canal(trace, axis, Chords(*(values[between] for values in chords)), narrowest, uterus_from)


def _mucus_past(chords: Chords, position: float, closed_width: float) -> float:
    """How far labelled canal goes on past `position`, if it never opens. At the external os that is no funnel."""
    beyond = (chords.positions > position) & (chords.classes == CANAL)
    if not beyond.any() or chords.widths[beyond].max() > closed_width:
        return 0.0
    return float(chords.positions[beyond][-1] - position)


def _level_off(chords: Chords, limit: float, noise: float, pixel: float) -> float:
    """The position, coming from the chords' first end, where the canal is within `limit` and has stopped narrowing."""
    positions, widths = chords.positions, chords.widths
    reach = noise / LEVEL_SLOPE
    for index in np.flatnonzero(widths <= limit):
        ahead = slice(index, np.searchsorted(positions, positions[index] + 2.5 * reach, "right"))
        allowed = np.maximum(noise, LEVEL_SLOPE * (positions[ahead] - positions[index]))
        if (widths[index] - widths[ahead] <= allowed).all():
            break
    ahead = slice(index, np.searchsorted(positions, positions[index] + reach, "right"))
    # That test fires before a gentle funnel's tip, so follow the walls' slope down to the level part.
    here, floor = float(positions[index]), np.sort(widths[ahead])[(ahead.stop - index) // 3]
    walls = slice(np.searchsorted(positions, here - 2 * reach), index + 1)
    if np.ptp(positions[walls]) < reach / 2:
        return here
    slope, width_here = np.polyfit(positions[walls] - here, widths[walls], 1)
    if slope > -LEVEL_SLOPE:
        return here
    # A chord joins the nearest pixels, and so reads a little narrow; only lips that touch escape that.
    floor -= noise / 3 * (floor < noise / 3)
    arrival = here + np.clip(min(width_here, widths[index] + noise / 3) - floor, 0, 1.5 * noise) / -slope
    # The mask's own word counts for more, if it comes soon: the lips touch, or a funnel ends in an unlabelled gap.
    ends = (widths < pixel / 2) | (chords.classes == BACKGROUND) & (chords.classes[index] == CANAL)
    soon = (positions >= here) & (positions <= here + 2 * (widths[index] + noise) / -slope)
    return float(max([arrival, *positions[ends & soon][:1]]))


def _smooth_curve(chords: Chords, start: float, end: float, anatomy: Anatomy) -> Array:
    points = curves.interpolate(np.linspace(start, end, _TRACE_POINTS), chords.positions, chords.middles)
    step = max(end - start, anatomy.pixel) / (_TRACE_POINTS - 1)
    smoothing = _PREDICTED_SMOOTHING_MM if anatomy.is_predicted else _SMOOTHING_MM
    curve = curves.smooth(points, max(smoothing, 2.5 * anatomy.pixel) / step)
    # Chords join pixel centres, and the lips reach half a pixel further.
    outward = curves.unit(curve[[0, -1]] - curve[[10, -11]])
    curve[[0, -1]] += outward * curves.norm(outward * anatomy.spacing)[:, None] / 2
    return curves.resample(curve, _TRACE_POINTS)


def _starts_at_uterus(
    axis: Array, anatomy: Anatomy, uterus: Side | None, is_open: bool
) -> tuple[bool, Literal["given", "mask", "assumed"]]:
    """The lower segment, the bladder and a funnel all lie towards the uterus. With none of them, it is on the left."""
    starts_left = bool(axis[0, 0] <= axis[-1, 0])
    if uterus:
        return starts_left == (uterus == "left"), "given"
    towards_start = curves.unit(axis[0] - axis[-1])
    reach_from_start, reach_from_end = (curves.norm(anatomy.walls[ANTERIOR] - end).max() for end in axis[[0, -1]])
    evidence = (reach_from_end - reach_from_start) / 2  # each term is in mm
    bladder = anatomy.centroid(BLADDER)
    if bladder is not None:
        evidence += np.clip((bladder - axis.mean(axis=0)) @ towards_start, -6, 6)
    if anatomy.pixel_outlines[CANAL]:
        canal = cv2.findNonZero(anatomy.regions[CANAL]).reshape(-1, 2) * anatomy.spacing
        along = (canal - (axis[0] + axis[-1]) / 2) @ towards_start
        # An open canal has no ends to lie beyond, but is wider towards the uterus.
        half = 0 if is_open else curves.norm(axis[0] - axis[-1]) / 2
        beyond = np.count_nonzero(along > half) - np.count_nonzero(along < -half)
        evidence += np.sign(beyond) * max(np.sqrt(abs(beyond) * anatomy.spacing.prod()) - 1.5, 0)
    if abs(evidence) < 1.0:
        return starts_left, "assumed"
    return bool(evidence > 0), "mask"
